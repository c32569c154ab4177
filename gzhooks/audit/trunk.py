"""Finds what no human has seen, in commits that are pushed to a trunk.

A branch may hold work in progress and exceptions, since its reviewer hears of those.
A push to a trunk has no reviewer. So only a human may take there what nobody attested.
"""

from collections.abc import Iterator
from contextlib import suppress

from gzhooks.audit.history import Demands, examined
from gzhooks.audit.policy import policy_files
from gzhooks.audit.problems import CommitProblem
from gzhooks.change.account import UNGUARDED, Account
from gzhooks.change.claims import active
from gzhooks.change.exceptions import Excuse
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError
from gzhooks.git.versions import FILE_MODES, mode_of
from gzhooks.hints import Hint, NextCommand
from gzhooks.text import listed


def check_trunk_push(
    folder: str, tip: str, excluded: list[str], push: NextCommand, *, is_agent: bool
) -> Iterator[CommitProblem | Excuse]:
    """What refuses an agent's push, or what a human is warned of.

    `push` is the command with which a human would make the same push.
    """
    with examined(folder, tip, excluded, None, Demands()) as (_, projects):
        for account, _ in projects:
            gate = account.starts[0].project.config.gate
            if gate == "off":
                continue
            problems = list(_unattested(account))
            if is_agent:
                problems += _needing_a_human(account, push)
            for problem in problems:
                if is_agent and gate != "warn":
                    yield problem
                else:
                    yield Excuse(None, "warning", problem.message, problem.paths)


def _unattested(account: Account) -> Iterator[CommitProblem]:
    """The problem of the files that neither a run nor an exception accounts for."""
    whole, runs = account.whole, []
    with suppress(GzError):  # The audit reports a damaged ledger.
        runs = active(whole, account.tally.ledgers.unfinished(whole.after))

    def awaits_only_completion(path: str) -> bool:
        at_sync = (run for run in runs if run.covers(path) and not run.is_open)
        return any(run.attests(path, whole.after.version(path)) for run in at_sync)

    paths = account.gaps()
    if whole.project.config.gate == "planned":
        # There, a file that no run covers is free.
        paths = [path for path in paths if path in account.tally.in_progress]
    paths += [path for path in account.with_dropped_edits() if path not in paths]
    paths = [path for path in paths if not awaits_only_completion(path)]
    if not paths:
        return
    covering = (run.obpi_id for run in runs if any(map(run.covers, paths)))
    obpi_id = next(covering, None)
    done = whole.program.done(obpi_id, base=None if obpi_id else account.base)
    advice = "Push it to another branch, or first have a human run:"
    shown = tuple(whole.folder + path for path in paths)
    message = f"This takes work that nobody has attested to a trunk: {listed(shown)}."
    yield CommitProblem(None, "UNFINISHED", message, Hint(advice, done), shown)


def _needing_a_human(account: Account, push: NextCommand) -> Iterator[CommitProblem]:
    """The problems of what passes the audit, although no human was shown it."""
    whole, differing = account.whole, account.differing()
    policy = policy_files(account.starts[0], whole.after, differing)
    guarded = filter(account.is_guarded, differing)
    excused = [path for path in guarded if _rests_on_an_exception(account, path)]
    if not excused and whole.removed_lines & account.tally.reverted_lines:
        excused = [whole.after.project.config.ledger]
    found = {
        "a change to the rules": [
            path for path in policy if not _is_attested(account, path)
        ],
        "what only a waiver, a revert or an exempt author excuses": excused,
        "work that came before the set-up, or with it": _trusted_as_set_up(account),
    }
    hint = Hint("Push it to another branch, or ask the user to run:", push)
    for what, paths in found.items():
        if paths:
            shown = tuple(whole.folder + path for path in paths)
            message = f"Only a human may push to a trunk {what}: {listed(shown)}."
            yield CommitProblem(None, "HUMAN_REQUIRED", message, hint, shown)


def _trusted_as_set_up(account: Account) -> list[str]:
    """The guarded files that change on the way from the trunk to the set-up.

    The audit trusts those. Whatever `gz init` itself writes has our name in it.
    """
    whole, set_up = account.whole, account.starts[0]
    if whole.is_judged or not whole.commit.parents:
        return []
    changes = whole.objects.changes(whole.before[0].tree, set_up.tree)
    return [
        path
        for path, delta in changes.items()
        if whole.is_guarded(path, set_up.project)
        and not (mode_of(delta.after) in FILE_MODES and _names_us(set_up, path))
        and not any(link.after == delta.after for link in account.chains(path).links)
    ]


def _names_us(snapshot: Snapshot, path: str) -> bool:
    return b"gzhooks" in (snapshot.read(path) or b"")


def _rests_on_an_exception(account: Account, path: str) -> bool:
    return account.chains(path).tip_stands and not _is_attested(account, path)


def _is_attested(account: Account, path: str) -> bool:
    """Whether runs alone lead to the path's content at the tip."""
    links = [
        link
        for link in account.chains(path).links
        if link.source != "exception" or link.name == UNGUARDED
    ]
    return account.chains_along(path, links).tip_stands
