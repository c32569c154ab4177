"""MERGED: write this module's docstring."""

import shutil

from gzhooks.git.branches import remove_branch_ids
from gzhooks.git.settings import Environment
from gzhooks.hosts.git.catalog import MINIMUM_PRE_COMMIT, PROGRAM, STAGES
from gzhooks.hosts.git.projects import has_other_projects
from gzhooks.hosts.origin import origin_at
from gzhooks.install import hooks_folder
from gzhooks.install.hooks_folder import HookFolder, calls_us
from gzhooks.install.managers import Manager
from gzhooks.install.managers.husky import Scripts
from gzhooks.install.managers.lefthook import Lefthook
from gzhooks.install.managers.pre_commit import Runner
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.project.layout import Project
from gzhooks.text import listed, one_line

# MERGED hosts.git.wiring:
# How each of git's stages reaches us: through a hook manager, or a file of our own.
#
# A manager's files are committed, so they get as little as will do: whatever is there
# also reaches teammates who lack gzhooks. Every stage that no manager brings to us in
# this clone gets a file of our own in git's hooks folder.


OWN_FILE = "our own git hooks"


class Wiring:
    def __init__(self, root: str, files: PlannedFiles | None = None) -> None:
        """With `files`, the managers read and write those, and not the disk."""
        self.hooks = HookFolder(root)
        files = files or PlannedFiles(root)
        self.runner = Runner(self.hooks, files)
        self._all = [
            self.runner,
            Lefthook(self.hooks, files),
            Scripts(self.hooks, files),
        ]

    @property
    def managers(self) -> list[Manager]:
        return [manager for manager in self._all if manager.is_present()]

    def manager_in_use(self) -> Manager | None:
        """The one that git calls here, or else the one that the team has chosen."""
        managers = self.managers
        installed = [each for each in managers if any(map(each.is_installed, STAGES))]
        wired = [each for each in managers if each.our_stages()]
        # Once husky or lefthook is installed, it is in pre-commit's way.
        candidates = [*installed, *wired, *reversed(managers)]
        return candidates[0] if candidates else None

    def route(self, stage: str) -> str | None:
        """What brings this stage to us, in words."""
        other = self.other_route(stage)
        if other is None and hooks_folder.runs(self.hooks, stage):
            return OWN_FILE
        return other

    def other_route(self, stage: str) -> str | None:
        """The same, leaving our own file aside."""
        for manager in self.managers:
            if manager.is_installed(stage) and stage in manager.our_stages():
                return manager.title
        theirs = (
            hooks_folder.other_program(self.hooks, stage),
            self.hooks.configured(stage),
        )
        return "your own git hooks" if any(map(calls_us, theirs)) else None

    def missing_stages(self) -> list[str]:
        return [stage for stage in STAGES if not self.route(stage)]

    def without_other_hooks(self) -> Environment:
        skips = (manager.without_other_hooks() for manager in self.managers)
        return {name: value for each in skips for name, value in each.items()}


# MERGED hosts.git.setup:
# Switches the git hooks on and off: the files to write, and what to say.


def plan_hooks(files: PlannedFiles, url: str | None, *, upgrade: bool) -> None:
    """Plan the hook manager's files. With a `url`, the runner installs us from it."""
    wiring = Wiring(files.root, files)
    manager = wiring.manager_in_use()
    if url:
        wiring.runner.plan_pinning(origin_at(url), move_rev=upgrade)
    if manager:
        manager.plan_adding()


def plan_removal(files: PlannedFiles) -> None:
    wiring = Wiring(files.root, files)
    if not has_other_projects(wiring.hooks.top, files.root):
        for manager in wiring.managers:
            manager.plan_removal()


def switch_on(project: Project) -> list[str]:
    """Once the managers' files are written, cover the stages that they leave."""
    wiring = Wiring(project.root)
    kept = hooks_folder.kept_files(wiring.hooks)
    for stage in STAGES:
        if wiring.other_route(stage):
            hooks_folder.remove(wiring.hooks, stage)
        elif hooks_folder.can_install(wiring.hooks, stage):
            hooks_folder.install(wiring.hooks, stage)
    lines = _describe_kept(hooks_folder.kept_files(wiring.hooks) - kept)
    return [*lines, *_summary(wiring), *_warnings(wiring, project)]


def switch_off(root: str) -> list[str]:
    wiring = Wiring(root)
    if has_other_projects(wiring.hooks.top, root):
        return [
            "The git hooks stay, since another project in this repository uses them."
        ]
    removed, lines = [], []
    # husky may have pointed git elsewhere since our files were written.
    for hooks in (wiring.hooks, wiring.hooks.default()):
        kept = hooks_folder.kept_files(hooks)
        removed += [stage for stage in STAGES if hooks_folder.remove(hooks, stage)]
        lines += _describe_kept(hooks_folder.kept_files(hooks) - kept)
    remove_branch_ids(root)
    if removed:
        lines.append(f"Removed our git hooks, for every worktree: {', '.join(removed)}")
    left = [stage for stage in STAGES if wiring.route(stage)]
    if left:
        lines.append(
            f"Your own hooks still call us at {listed(left)}. Edit those by hand."
        )
    return lines


def how_to_wire(wiring: Wiring, project: Project) -> str:
    """What to do about the stages that `gz init` could not wire."""
    hooks, missing = wiring.hooks, wiring.missing_stages()
    manager = wiring.manager_in_use()
    if manager and manager.our_stages().issuperset(missing):
        return f"Have {manager.title} install its hooks in {one_line(hooks.path)}."
    planned = PlannedFiles(project.root)
    plan_hooks(planned, None, upgrade=False)
    if planned.changed:
        upgrade = project.program.init("--upgrade")
        return f"To add them to the shared files, run `{upgrade}`."
    calls = [f'  {stage + ":":<20}{PROGRAM} {stage} "$@" || exit' for stage in missing]
    advice = (
        f"Add each line to the hook of that name that runs from {one_line(hooks.path)}:"
    )
    if "pre-push" in missing:
        calls.append("At pre-push it reads git's list of refs from standard input.")
    return "\n".join([advice, *calls])


def describe_outdated_runner(wiring: Wiring) -> str | None:
    version = wiring.runner.is_present() and wiring.runner.outdated_version()
    if not version:
        return None
    needs = f"our entry in its config needs {MINIMUM_PRE_COMMIT} or later"
    return f"pre-commit is {version}, and {needs}."


def _describe_kept(paths: set[str]) -> list[str]:
    text = "WARNING: a hook of yours has no place to run from, and is kept as"
    return [f"{text} {one_line(path)}" for path in sorted(paths)]


def _summary(wiring: Wiring) -> list[str]:
    by_route: dict[str, list[str]] = {}
    for stage in STAGES:
        route = wiring.route(stage)
        if route:
            by_route.setdefault(route, []).append(stage)
    return [f"Through {route}: {', '.join(by_route[route])}" for route in by_route]


def _warnings(wiring: Wiring, project: Project) -> list[str]:
    lines = []
    missing = wiring.missing_stages()
    if missing:
        advice = how_to_wire(wiring, project)
        lines.append(f"WARNING: nothing calls us at {', '.join(missing)}. {advice}")
    outdated = describe_outdated_runner(wiring)
    if outdated:
        again = project.program.init("--upgrade")
        lines.append(f"WARNING: {outdated} Upgrade it, then run `{again}`.")
    relies_on_path = wiring.route("pre-commit") not in (None, OWN_FILE)
    if relies_on_path and not wiring.runner.installs_us() and not shutil.which(PROGRAM):
        lines.append(
            f"WARNING: commits are not checked until {PROGRAM} is on your PATH."
        )
    return lines


# MERGED hosts.git.host:
# git's part of `gz init`, `uninstall` and `doctor`.
