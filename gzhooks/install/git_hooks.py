"""Sets up, removes and checks git's hooks.

Each of git's stages reaches us through a hook manager, or a file of our own. A
manager's files are committed, so we add as little as we can: whatever is there also
reaches teammates who lack gzhooks. Every stage at which no manager calls us in this
clone gets a file of our own in git's hooks folder.
"""

import os
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.git.branches import remove_branch_ids
from gzhooks.git.hooks import command_for_hook
from gzhooks.git.index import scratch_index
from gzhooks.git.pinned_config import Environment, with_real_hooks
from gzhooks.git.run import git, head_commit, run_as_the_user
from gzhooks.hints import NextCommand
from gzhooks.hosts.git import HOOKS, PROGRAM, STAGES, TRIAL_VARIABLE, ids_at
from gzhooks.install import Finding, PlannedFiles
from gzhooks.install.hooks_folder import HookFolder, calls_us
from gzhooks.install.managers import Manager
from gzhooks.install.managers.husky import Husky
from gzhooks.install.managers.lefthook import Lefthook
from gzhooks.install.managers.pre_commit import Runner
from gzhooks.install.origin import origin_at
from gzhooks.install.own_files import has_other_projects
from gzhooks.project import is_root
from gzhooks.project.layout import CACHE, CONFIG, Project
from gzhooks.text import listed, one_line, output_text, without_colours

_OWN_FILE = "our own git hooks"
_PROBE = f"{CACHE}/trial-of-gz-doctor"


class _StageTrial(NamedTuple):
    # How many times the stage reached us, and we then stopped it.
    calls: int
    output: str


class _Routes:
    """How each of git's stages reaches us in this clone."""

    def __init__(self, root: str, files: PlannedFiles | None = None) -> None:
        """Find the hook managers. They read and write `files`, or else the disk."""
        self.hooks = HookFolder(root)
        files = files or PlannedFiles(root)
        self.runner = Runner(self.hooks, files)
        self._all = self.runner, Lefthook(self.hooks, files), Husky(self.hooks, files)

    @property
    def managers(self) -> list[Manager]:
        return [manager for manager in self._all if manager.is_present()]

    def manager_in_use(self) -> Manager | None:
        """The manager that git calls here, or else the one that the team has chosen."""
        managers = self.managers
        installed = [each for each in managers if any(map(each.is_installed, STAGES))]
        calling_us = [each for each in managers if each.our_stages()]
        # Once husky or lefthook is installed, it is in pre-commit's way.
        candidates = [*installed, *calling_us, *reversed(managers)]
        return candidates[0] if candidates else None

    def route(self, stage: str) -> str | None:
        """The name of what calls us at this stage, or None if nothing does."""
        other = self.other_route(stage)
        if other is None and self.hooks.runs_ours(stage):
            return _OWN_FILE
        return other

    def other_route(self, stage: str) -> str | None:
        """The name of what calls us at this stage, apart from our own file."""
        for manager in self.managers:
            if manager.is_installed(stage) and stage in manager.our_stages():
                return manager.title
        theirs = (self.hooks.other_program(stage), self.hooks.configured(stage))
        return "your own git hooks" if any(map(calls_us, theirs)) else None

    def missing_stages(self) -> list[str]:
        return [stage for stage in STAGES if not self.route(stage)]


def plan_hooks(files: PlannedFiles, url: str | None, *, upgrade: bool) -> None:
    """Plan the hook manager's files. With a `url`, the runner installs us from it."""
    routes = _Routes(files.root, files)
    manager = routes.manager_in_use()
    if url:
        routes.runner.plan_pinning(origin_at(url), move_rev=upgrade)
    if manager:
        manager.plan_adding()


def plan_removal(files: PlannedFiles) -> None:
    routes = _Routes(files.root, files)
    if not has_other_projects(routes.hooks.top, files.root):
        for manager in routes.managers:
            manager.plan_removal()


def switch_on(project: Project) -> list[str]:
    """Write our file for each stage where nothing else calls us. Returns a report."""
    routes = _Routes(project.root)
    kept = routes.hooks.kept_files()
    for hooks in (routes.hooks, *_in_other_worktrees(routes.hooks)):
        hooks.fill_if_vacant()
    for stage in STAGES:
        if routes.other_route(stage):
            routes.hooks.remove(stage)
        elif routes.hooks.can_install(stage):
            routes.hooks.install(stage)
    lines = _describe_kept(routes.hooks.kept_files() - kept)
    return [*lines, *_summary(routes), *_warnings(routes, project)]


def switch_off(root: str) -> list[str]:
    """Remove our own files from git's hooks folder. Returns what to say."""
    routes = _Routes(root)
    if has_other_projects(routes.hooks.top, root):
        return [
            "The git hooks stay, since another project in this repository uses them."
        ]
    removed, lines = [], []
    # husky may have pointed git elsewhere since our files were written.
    folders = [routes.hooks, routes.hooks.default(), *routes.hooks.in_other_worktrees()]
    for hooks in folders:
        kept = hooks.kept_files()
        removed += [stage for stage in STAGES if hooks.remove(stage)]
        lines += _describe_kept(hooks.kept_files() - kept)
        hooks.vacate()
    remove_branch_ids(root)
    if removed:
        stages = ", ".join(dict.fromkeys(removed))
        lines.append(f"Removed our git hooks, for every worktree: {stages}")
    left = [stage for stage in STAGES if routes.route(stage)]
    if left:
        lines.append(
            f"Your own hooks still call us at {listed(left)}. Edit those by hand."
        )
    return lines


def _in_other_worktrees(hooks: HookFolder) -> list[HookFolder]:
    """The hooks folder of each other worktree that has the project, if it differs."""
    folder = os.fsdecode(hooks.where.prefix)
    others = hooks.in_other_worktrees()
    return [each for each in others if is_root(os.path.join(each.top, folder))]


def missing_stages(root: str) -> list[str]:
    """The stages at which git does not reach us, by any route."""
    return _Routes(root).missing_stages()


def missing_ids(project: Project) -> list[str]:
    """The ids of our hooks that git does not run."""
    try:
        return ids_at(missing_stages(project.root))
    except GzError:
        # With --no-git-hooks, a manager's unreadable config is no reason to fail.
        return ids_at(STAGES)


def _how_to_add_missing(routes: _Routes, project: Project) -> str:
    """What to do about the stages that `gz init` could not set up."""
    folder, missing = one_line(routes.hooks.path), routes.missing_stages()
    manager = routes.manager_in_use()
    if manager and manager.our_stages().issuperset(missing):
        return f"Have {manager.title} install its hooks in {folder}."
    planned = PlannedFiles(project.root)
    plan_hooks(planned, None, upgrade=False)
    if planned.changed:
        upgrade = project.program.init("--upgrade")
        return f"To add them to the shared files, run `{upgrade}`."
    calls = [f'  {stage + ":":<20}{PROGRAM} {stage} "$@" || exit' for stage in missing]
    advice = f"Add each line to the hook of that name that runs from {folder}:"
    if "pre-push" in missing:
        calls.append("At pre-push it reads git's list of refs from standard input.")
    return "\n".join([advice, *calls])


def _describe_kept(paths: set[str]) -> list[str]:
    text = "WARNING: a hook of yours has no place to run from, and is kept as"
    return [f"{text} {one_line(path)}" for path in sorted(paths)]


def _summary(routes: _Routes) -> list[str]:
    by_route: dict[str, list[str]] = {}
    for stage in STAGES:
        route = routes.route(stage)
        if route:
            by_route.setdefault(route, []).append(stage)
    return [f"Through {route}: {', '.join(by_route[route])}" for route in by_route]


def _warnings(routes: _Routes, project: Project) -> list[str]:
    lines = []
    missing = routes.missing_stages()
    if missing:
        advice = _how_to_add_missing(routes, project)
        lines.append(f"WARNING: nothing calls us at {', '.join(missing)}. {advice}")
    outdated = routes.runner.describe_outdated()
    if outdated:
        again = project.program.init("--upgrade")
        lines.append(f"WARNING: {outdated} Upgrade it, then run `{again}`.")
    relies_on_path = routes.route("pre-commit") not in (None, _OWN_FILE)
    if relies_on_path and not routes.runner.installs_us() and not shutil.which(PROGRAM):
        lines.append(
            f"WARNING: commits are not checked until {PROGRAM} is on your PATH."
        )
    return lines


def check_git_hooks(project: Project) -> Iterator[Finding]:
    """Check that each stage reaches us, and then try it."""
    routes = _Routes(project.root)
    outdated = routes.runner.describe_outdated()
    if outdated:
        fix = "Upgrade pre-commit, and run `pre-commit install` again."
        is_in_use = bool(routes.runner.our_stages())
        yield Finding("git", "fault" if is_in_use else "warning", outdated, fix)
    yield from _missing_stages(project, routes)
    yield from _unchecked_worktrees(project, routes.hooks)
    yield from _skipping_variables()
    calling_us = [stage for stage in STAGES if routes.route(stage)]
    if routes.route("pre-push") == routes.runner.title:
        # A runner starts no hook for a push of no refs, which is what the trial makes.
        calling_us.remove("pre-push")
    if calling_us:
        yield from _judge_trial(project, _try_stages(routes, calling_us))


def _missing_stages(project: Project, routes: _Routes) -> Iterator[Finding]:
    missing = routes.missing_stages()
    if not missing:
        return
    message = (
        "Commits are not fully checked: "
        f"these git hooks are not installed: {', '.join(missing)}."
    )
    fix: NextCommand | str = project.program.init()
    if not (routes.hooks.is_vacant or all(map(routes.hooks.can_install, missing))):
        fix = _how_to_add_missing(routes, project)
    yield Finding("git", "warning", message, fix)


def _unchecked_worktrees(project: Project, hooks: HookFolder) -> Iterator[Finding]:
    for other in _in_other_worktrees(hooks):
        missing = missing_stages(other.top)
        if not missing:
            continue
        message = (
            f"Commits are not fully checked in the worktree {one_line(other.top)}: "
            f"these git hooks are not installed there: {', '.join(missing)}."
        )
        fix: NextCommand | str = project.program.init()
        if not other.is_vacant:
            share = NextCommand("git", "config", "core.hooksPath", hooks.path)
            fix = f"Install them there, or give every worktree these: `{share}`"
        yield Finding("git", "warning", message, fix)


def _skipping_variables() -> Iterator[Finding]:
    """Warn of variables that skip our checks. The trial sets these itself."""
    for variable in ("SKIP", "PREK_SKIP", "LEFTHOOK_EXCLUDE"):
        selectors = os.environ.get(variable, "").split(",")
        # To prek, `FOLDER:ID` is a hook of the project in that folder.
        named = {each.rpartition(":")[2].strip() for each in selectors}
        for hook in HOOKS:
            if hook.id in named:
                message = f"{variable}={hook.id} is set here, which skips that check."
                yield Finding("git", "warning", message, f"Unset {variable}.")


def _judge_trial(project: Project, trials: dict[str, _StageTrial]) -> Iterator[Finding]:
    for stage, (calls, _) in trials.items():
        if calls > 1:
            message = f"In a trial, git's {stage} hook called us {calls} times."
            fix = f"Run `{project.program.init()}`, and remove any call that you added."
            yield Finding("git", "warning", message, fix)
    failed = [stage for stage in trials if not trials[stage].calls]
    if not failed:
        stages = ", ".join(trials)
        message = f"A trial commit was checked, and git reaches us at {stages}."
        yield Finding("git", "ok", message)
        return
    said = " ".join(trials[failed[0]].output.split())[-400:]
    message = (
        f"In a trial, our checks could not stop git at {', '.join(failed)}. "
        f"The hook said: {one_line(said) or 'nothing'}"
    )
    fix = (
        f"Mend that, put {PROGRAM} on PATH, unset any variable that skips hooks, "
        f"then run `{project.program.init('--upgrade')}`."
    )
    yield Finding("git", "fault", message, fix)


def _try_stages(routes: _Routes, stages: list[str]) -> dict[str, _StageTrial]:
    """Run the hooks as git does, on a commit that exists only in a scratch index.

    The commit adds a file to the cache, which `ledger-guard` must refuse whatever the
    config says. Every path is flagged as unchanged, so that no hook manager stashes or
    formats the real files, and the managers are told to skip the user's own hooks.
    """
    with scratch_index(None) as index:
        _stage_probe(routes.hooks, index)
        scratch = os.path.dirname(index["GIT_INDEX_FILE"])
        env = index | {"GIT_EDITOR": ":", "SKIP": "", "PREK_SKIP": ""}
        for manager in routes.managers:
            env |= manager.without_other_hooks()
        env |= with_real_hooks()
        return {stage: _try(routes.hooks, stage, scratch, env) for stage in stages}


def _stage_probe(hooks: HookFolder, index: Environment) -> None:
    top, folder = hooks.top, os.fsdecode(hooks.where.prefix)
    git(top, "read-tree", head_commit(top) or "--empty", env=index)
    # The set-up may not be committed yet.
    config = disk.read_file(top, folder + CONFIG) or b""
    blob = git(top, "hash-object", "-w", "--stdin", stdin=config).decode().strip()
    for name in (CONFIG, _PROBE):
        entry = ("--cacheinfo", "100644", blob, folder + name)
        git(top, "update-index", "--add", *entry, env=index)
    paths = git(top, "ls-files", "-z", env=index)
    # In a sparse checkout, git clears the first flag of every file that is present.
    for flag in ("--skip-worktree", "--assume-unchanged"):
        git(top, "update-index", flag, "-z", "--stdin", stdin=paths, env=index)


def _try(hooks: HookFolder, stage: str, scratch: str, env: Environment) -> _StageTrial:
    message, trace = os.path.join(scratch, "message"), os.path.join(scratch, stage)
    disk.replace(message, b"chore: try the hooks\n", durable=False)
    arguments = {
        "prepare-commit-msg": [message, "message"],
        "commit-msg": [message],
        "pre-push": ["origin", scratch],
    }
    command = command_for_hook(hooks.where, stage, *arguments.get(stage, []))
    done = run_as_the_user(hooks.top, *command, env=env | {TRIAL_VARIABLE: trace})
    output = without_colours(output_text(done.stdout))
    # Two scripts that share a stage are one call of us.
    names = (disk.read_file(scratch, stage) or b"").split()
    calls = max(map(names.count, names), default=0)
    if stage == "pre-commit" and _PROBE not in output:
        calls = 0
    return _StageTrial(calls if done.returncode else 0, output)
