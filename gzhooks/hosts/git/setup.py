"""Switches the git hooks on and off: the files to write, and what to say."""

import shutil

from gzhooks.config.layout import Project
from gzhooks.config.planned import PlannedFiles
from gzhooks.git.branches import remove_branch_ids
from gzhooks.hosts.git import chain
from gzhooks.hosts.git.catalog import MINIMUM_PRE_COMMIT, PROGRAM, STAGES
from gzhooks.hosts.git.projects import has_other_projects
from gzhooks.hosts.git.wiring import OWN_FILE, Wiring
from gzhooks.hosts.installation import origin_at
from gzhooks.text import listed, one_line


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
    kept = chain.kept_files(wiring.hooks)
    for stage in STAGES:
        if wiring.other_route(stage):
            chain.remove(wiring.hooks, stage)
        elif chain.can_install(wiring.hooks, stage):
            chain.install(wiring.hooks, stage)
    lines = _describe_kept(chain.kept_files(wiring.hooks) - kept)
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
        kept = chain.kept_files(hooks)
        removed += [stage for stage in STAGES if chain.remove(hooks, stage)]
        lines += _describe_kept(chain.kept_files(hooks) - kept)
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
