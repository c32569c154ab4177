"""MERGED: write this module's docstring."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from gzhooks.errors import GzError
from gzhooks.git.repository import create_clone_secret
from gzhooks.git.worktrees import find_whereabouts
from gzhooks.hosts.git.catalog import STAGES, ids_at
from gzhooks.install import git_doctor
from gzhooks.install.git_hooks import (
    Wiring,
    plan_hooks,
    plan_removal,
    switch_off,
    switch_on,
)
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.install.setup import DoctorCheck, Host, SetupReport
from gzhooks.project.layout import Project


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
            plan_hooks(files, options.repo, upgrade=options.upgrade)
        return SetupReport()

    def activate(self, project: Project, options: Namespace) -> SetupReport:
        # An agent's sandbox could not write this later.
        create_clone_secret(find_whereabouts(project.root))
        lines = []
        if not options.no_git_hooks:
            lines = switch_on(project)
        missing = ids_at(STAGES)
        # With --no-git-hooks, a manager's unreadable config is no reason to fail.
        with suppress(GzError):
            missing = ids_at(Wiring(project.root).missing_stages())
        return SetupReport(lines, {"missing_git_hooks": missing})

    def plan_removal(self, files: PlannedFiles) -> None:
        plan_removal(files)

    def deactivate(self, root: str) -> list[str]:
        return switch_off(root)

    def checks(self) -> list[DoctorCheck]:
        return [
            ("git", git_doctor.check_rules),
            ("git", git_doctor.check_git_hooks),
            ("git", git_doctor.check_authors),
        ]


HOST = Git()
