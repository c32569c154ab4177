"""git's part of `gz init`, `uninstall` and `doctor`."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from gzhooks.config.layout import Project
from gzhooks.config.planned import PlannedFiles
from gzhooks.errors import GzError
from gzhooks.git.repository import create_clone_secret
from gzhooks.git.whereabouts import find_whereabouts
from gzhooks.hosts.git import diagnosis, setup
from gzhooks.hosts.git.catalog import STAGES, ids_at
from gzhooks.hosts.git.wiring import Wiring
from gzhooks.hosts.host import DoctorCheck, Host, SetupReport


class Git(Host):
    def add_options(self, parser: ArgumentParser) -> None:
        group = parser.add_mutually_exclusive_group()
        group.add_argument(
            "--repo",
            metavar="URL",
            help="gzhooks' git URL, for pre-commit to install it from",
        )
        group.add_argument(
            "--no-git-hooks", action="store_true", help="leave out the commit checks"
        )

    def plan_install(self, files: PlannedFiles, options: Namespace) -> SetupReport:
        if not options.no_git_hooks:
            setup.plan_hooks(files, options.repo, upgrade=options.upgrade)
        return SetupReport()

    def activate(self, project: Project, options: Namespace) -> SetupReport:
        # An agent's sandbox could not write this later.
        create_clone_secret(find_whereabouts(project.root))
        lines = []
        if not options.no_git_hooks:
            lines = setup.switch_on(project)
        missing = ids_at(STAGES)
        # With --no-git-hooks, a manager's unreadable config is no reason to fail.
        with suppress(GzError):
            missing = ids_at(Wiring(project.root).missing_stages())
        return SetupReport(lines, {"missing_git_hooks": missing})

    def plan_removal(self, files: PlannedFiles) -> None:
        setup.plan_removal(files)

    def deactivate(self, root: str) -> list[str]:
        return setup.switch_off(root)

    def checks(self) -> list[DoctorCheck]:
        return [
            ("git", diagnosis.check_rules),
            ("git", diagnosis.check_git_hooks),
            ("git", diagnosis.check_authors),
        ]


HOST = Git()
