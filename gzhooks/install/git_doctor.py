"""MERGED: write this module's docstring."""

import os
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

from gzhooks import disk
from gzhooks.agents import local_files
from gzhooks.git.hooks import command_for_hook
from gzhooks.git.index import scratch_index
from gzhooks.git.run import git, head_commit, path_text, records, run_as_the_user
from gzhooks.git.settings import Environment, with_real_hooks
from gzhooks.hints import NextCommand
from gzhooks.hosts.git.catalog import HOOKS, PROGRAM, STAGES
from gzhooks.hosts.git.entry import TRIAL_VARIABLE
from gzhooks.install import hooks_folder
from gzhooks.install.first_config import is_joining, sharing_authors
from gzhooks.install.git_hooks import Wiring, describe_outdated_runner, how_to_wire
from gzhooks.install.git_rules import attribute_faults, is_ignored
from gzhooks.install.setup import Finding
from gzhooks.project.layout import CACHE, CONFIG, LATEST_MARKER, MARKERS, Project
from gzhooks.project.sparse import require_whole_project
from gzhooks.text import listed, one_line, without_colours

# MERGED hosts.git.trial:
# Tries the hooks as git runs them, on a commit that exists only in a scratch index.
#
# The commit adds a file to the cache, which `ledger-guard` must refuse whatever the
# config says. Every path is flagged as unchanged, so that no hook manager stashes or
# formats the real files, and the managers are told to skip the user's own hooks.


_PROBE = f"{CACHE}/trial-of-gz-doctor"


class Outcome(NamedTuple):
    # How many times the stage reached us, and we then stopped it.
    calls: int
    output: str


def try_stages(wiring: Wiring, stages: list[str]) -> dict[str, Outcome]:
    with scratch_index(None) as index:
        _stage_probe(wiring, index)
        scratch = os.path.dirname(index["GIT_INDEX_FILE"])
        env = index | {"GIT_EDITOR": ":", "SKIP": "", "PREK_SKIP": ""}
        env |= wiring.without_other_hooks() | with_real_hooks()
        return {stage: _try(wiring, stage, scratch, env) for stage in stages}


def _stage_probe(wiring: Wiring, index: Environment) -> None:
    top, folder = wiring.hooks.top, os.fsdecode(wiring.hooks.where.prefix)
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


def _try(wiring: Wiring, stage: str, scratch: str, env: Environment) -> Outcome:
    message, trace = os.path.join(scratch, "message"), os.path.join(scratch, stage)
    disk.replace(message, b"chore: try the hooks\n", durable=False)
    arguments = {
        "prepare-commit-msg": [message, "message"],
        "commit-msg": [message],
        "pre-push": ["origin", scratch],
    }
    done = _run(wiring, stage, arguments.get(stage, []), env | {TRIAL_VARIABLE: trace})
    output = without_colours(done.stdout.decode(errors="replace"))
    # Two scripts that share a stage are one call of us.
    names = (disk.read_file(scratch, stage) or b"").split()
    calls = max(map(names.count, names), default=0)
    if stage == "pre-commit" and _PROBE not in output:
        calls = 0
    return Outcome(calls if done.returncode else 0, output)


def _run(
    wiring: Wiring, stage: str, arguments: list[str], env: Environment
) -> subprocess.CompletedProcess[bytes]:
    command = command_for_hook(wiring.hooks.where, stage, *arguments)
    return run_as_the_user(wiring.hooks.top, *command, env=env)


# MERGED hosts.git.diagnosis:
# Asks git about its rules for our files, its hooks, and who shares the ledger.


def check_rules(project: Project) -> Iterator[Finding]:
    if os.path.exists(project.path(CONFIG)):
        # Without the config, its own check has said so.
        require_whole_project(project)
    faults = list(_broken_rules(project))
    for message, fix in faults:
        yield Finding("git", "fault", message, fix)
    if not faults:
        message = "The markers are ignored. The ledger is stored as is, and merges."
        yield Finding("git", "ok", message)


def _broken_rules(project: Project) -> Iterator[tuple[str, NextCommand | str]]:
    """Each fault, with its fix."""
    root, ledger = project.root, project.config.ledger
    ledger_file = project.ledger_for("OBPI")
    set_up = project.program.init()
    if is_joining(root):
        set_up = project.program.init("--upgrade")

    local = (LATEST_MARKER, f"{ledger}.lock", *local_files())
    exposed = [path for path in local if not is_ignored(root, path)]
    if exposed:
        yield f"git does not ignore {listed(exposed)}.", set_up

    if is_ignored(root, ledger_file):
        explain = NextCommand("git", "check-ignore", "-v", "--no-index", ledger_file)
        fix = f"Remove the rule that `{explain}` names."
        yield f"git ignores {ledger}, so events are not committed.", fix

    caches = (CACHE, f"{MARKERS}*")
    tracked = records(git(root, "ls-files", "-z", "--", *caches))
    if tracked:
        names = listed([path_text(path) for path in tracked])
        untrack = NextCommand(
            "git", "rm", "-r", "--cached", "--ignore-unmatch", *caches
        )
        yield f"git tracks {names}, which only copy the ledger.", untrack

    yield from attribute_faults(project, set_up)


def check_git_hooks(project: Project) -> Iterator[Finding]:
    wiring = Wiring(project.root)
    yield from _outdated_runner(wiring)
    yield from _missing_stages(project, wiring)
    yield from _skipping_variables()
    wired = [stage for stage in STAGES if wiring.route(stage)]
    if wiring.route("pre-push") == wiring.runner.title:
        # A runner starts no hook for a push of no refs, which is what the trial makes.
        wired.remove("pre-push")
    if wired:
        yield from _judge_trial(project, try_stages(wiring, wired))


def _outdated_runner(wiring: Wiring) -> Iterator[Finding]:
    message = describe_outdated_runner(wiring)
    if message:
        fix = "Upgrade pre-commit, and run `pre-commit install` again."
        is_in_use = bool(wiring.runner.our_stages())
        yield Finding("git", "fault" if is_in_use else "warning", message, fix)


def _missing_stages(project: Project, wiring: Wiring) -> Iterator[Finding]:
    missing = wiring.missing_stages()
    if not missing:
        return
    message = (
        "Commits are not fully checked: "
        f"these git hooks are not installed: {', '.join(missing)}."
    )
    fix: NextCommand | str = project.program.init()
    if not all(hooks_folder.can_install(wiring.hooks, stage) for stage in missing):
        fix = how_to_wire(wiring, project)
    yield Finding("git", "warning", message, fix)


def _skipping_variables() -> Iterator[Finding]:
    """The trial sets these itself, so it cannot notice them."""
    for variable in ("SKIP", "PREK_SKIP", "LEFTHOOK_EXCLUDE"):
        selectors = os.environ.get(variable, "").split(",")
        # To prek, `FOLDER:ID` is a hook of the project in that folder.
        named = {each.rpartition(":")[2].strip() for each in selectors}
        for hook in HOOKS:
            if hook.id in named:
                message = f"{variable}={hook.id} is set here, which skips that check."
                yield Finding("git", "warning", message, f"Unset {variable}.")


def _judge_trial(project: Project, outcomes: dict[str, Outcome]) -> Iterator[Finding]:
    for stage, (calls, _) in outcomes.items():
        if calls > 1:
            message = f"In a trial, git's {stage} hook called us {calls} times."
            fix = f"Run `{project.program.init()}`, and remove any call that you added."
            yield Finding("git", "warning", message, fix)
    failed = [stage for stage in outcomes if not outcomes[stage].calls]
    if not failed:
        message = (
            f"A trial commit was checked, and git reaches us at {', '.join(outcomes)}."
        )
        yield Finding("git", "ok", message)
        return
    said = " ".join(outcomes[failed[0]].output.split())[-400:]
    message = (
        f"In a trial, our checks could not stop git at {', '.join(failed)}. "
        f"The hook said: {one_line(said) or 'nothing'}"
    )
    fix = (
        f"Mend that, put {PROGRAM} on PATH, unset any variable that skips hooks, "
        f"then run `{project.program.init('--upgrade')}`."
    )
    yield Finding("git", "fault", message, fix)


def check_authors(project: Project) -> Iterator[Finding]:
    message = sharing_authors(project)
    if message:
        yield Finding("git", "warning", message, project.program.init("--team"))
