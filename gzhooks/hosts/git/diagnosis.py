"""Asks git about its rules for our files, its hooks, and who shares the ledger."""

import os
from collections.abc import Iterator

from gzhooks.agents import local_files
from gzhooks.config.git_rules import attribute_faults, is_ignored
from gzhooks.config.joining import is_joining, sharing_authors
from gzhooks.config.layout import CACHE, CONFIG, LATEST_MARKER, MARKERS, Project
from gzhooks.config.sparse import require_whole_project
from gzhooks.git.run import git, path_text, records
from gzhooks.hints import NextCommand
from gzhooks.hosts.git import chain
from gzhooks.hosts.git.catalog import HOOKS, PROGRAM, STAGES
from gzhooks.hosts.git.setup import describe_outdated_runner, how_to_wire
from gzhooks.hosts.git.trial import Outcome, try_stages
from gzhooks.hosts.git.wiring import Wiring
from gzhooks.hosts.host import Finding
from gzhooks.text import listed, one_line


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
    if not all(chain.can_install(wiring.hooks, stage) for stage in missing):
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
