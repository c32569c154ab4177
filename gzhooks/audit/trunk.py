"""Finds what no human has seen, in commits that are pushed to a trunk.

A branch may hold work in progress and exceptions, since its reviewer hears of those.
A push to a trunk has no reviewer. So only a human may take there what nobody attested.
"""

from collections.abc import Iterator
from contextlib import closing

from gzhooks.audit.policy import policy_files
from gzhooks.audit.problems import CommitProblem
from gzhooks.change.exceptions import CommitException
from gzhooks.change.history import ProjectHistory, walk_range
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError
from gzhooks.git.objects import open_objects
from gzhooks.git.patches import Trials
from gzhooks.git.ranges import read_range
from gzhooks.git.versions import FILE_MODES, mode_of
from gzhooks.hints import Hint, NextCommand
from gzhooks.text import listed


def check_trunk_push(
    folder: str, tip: str, excluded: list[str], push: NextCommand, *, is_agent: bool
) -> Iterator[CommitProblem | CommitException]:
    """The problems that refuse an agent's push, or the warnings for a human's.

    `push` is the command with which a human would make the same push.
    """
    with open_objects(folder) as objects, closing(Trials(objects)) as trials:
        walk = walk_range(objects, trials, read_range(objects, tip, excluded), None)
        for history in dict.fromkeys(history for history, _, _ in walk):
            gate = history.starts[0].project.config.gate
            if gate == "off":
                continue
            problems = list(_unattested(history))
            if is_agent:
                problems += _needing_a_human(history, push)
            for problem in problems:
                yield problem if is_agent and gate != "warn" else problem.as_warning()


def _unattested(history: ProjectHistory) -> Iterator[CommitProblem]:
    """The problem of the files that neither a run nor an exception vouches for."""
    whole = history.whole
    try:
        runs = history.active_runs()
    except GzError:
        runs = []  # That only refuses more, since no file can await a completion.

    def awaits_only_completion(path: str) -> bool:
        at_sync = (run for run in runs if run.covers(path) and not run.is_open)
        return any(run.attests(path, whole.after.version(path)) for run in at_sync)

    paths = history.gaps()
    if whole.project.config.gate == "planned":
        # There, a file that no run covers is free.
        paths = [path for path in paths if path in history.timeline.in_progress]
    paths += [path for path in history.with_dropped_edits() if path not in paths]
    paths = [path for path in paths if not awaits_only_completion(path)]
    if not paths:
        return
    covering = (run.obpi_id for run in runs if any(map(run.covers, paths)))
    obpi_id = next(covering, None)
    done = whole.program.done(obpi_id, base=None if obpi_id else history.base)
    advice = "Push it to another branch, or first have a human run:"
    shown = whole.from_top(paths)
    message = f"This takes work that nobody has attested to a trunk: {listed(shown)}."
    yield CommitProblem(None, "UNFINISHED", message, Hint(advice, done), shown)


def _needing_a_human(
    history: ProjectHistory, push: NextCommand
) -> Iterator[CommitProblem]:
    """The problems of what passes the audit, although no human was shown it."""
    whole, differing = history.whole, history.differing
    policy = policy_files(history.starts[0], whole.after, differing)
    unattested = [path for path in policy if not _is_attested(history, path)]
    guarded = filter(history.is_guarded, differing)
    valid = (path for path in guarded if history.chains(path).tip_is_valid)
    excepted = [path for path in valid if not _is_attested(history, path)]
    if not excepted and whole.removed_lines & history.timeline.reverted_lines:
        excepted = [whole.after.project.config.ledger]
    found = {
        "a change to the rules": unattested,
        "what only a waiver, a revert or an exempt author excuses": excepted,
        "work that came before the set-up, or with it": _trusted_as_set_up(history),
    }
    hint = Hint("Push it to another branch, or ask the user to run:", push)
    for what, paths in found.items():
        if paths:
            shown = whole.from_top(paths)
            message = f"Only a human may push to a trunk {what}: {listed(shown)}."
            yield CommitProblem(None, "HUMAN_REQUIRED", message, hint, shown)


def _trusted_as_set_up(history: ProjectHistory) -> list[str]:
    """The guarded files that change on the way from the trunk to the set-up.

    The audit trusts those. Whatever `gz init` itself writes has our name in it.
    """
    whole, set_up = history.whole, history.starts[0]
    if whole.is_judged or not whole.parents:
        return []
    changes = whole.objects.changes(whole.before[0].tree, set_up.tree)
    return [
        path
        for path, delta in changes.items()
        if whole.is_guarded(path, set_up.project)
        and not (mode_of(delta.after) in FILE_MODES and _names_us(set_up, path))
        and not any(link.after == delta.after for link in history.chains(path).links)
    ]


def _names_us(snapshot: Snapshot, path: str) -> bool:
    return b"gzhooks" in (snapshot.read(path) or b"")


def _is_attested(history: ProjectHistory, path: str) -> bool:
    """Whether the path's content at the tip is valid without any exception."""
    links = [link for link in history.chains(path).links if link.source != "exception"]
    return history.chains_along(path, links).tip_is_valid
