"""Finds every commit that completes a run of one file.

Such a commit need not change the file, so git cannot list them. The runs are taken from
the tip's ledger instead, and each is searched for.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from gzhooks.blame.past import Past
from gzhooks.change.completions import CompletionSearch, obpis_that_may_change
from gzhooks.change.runs import history_in
from gzhooks.git.ancestry import Ancestry, first_commit_with
from gzhooks.pipeline.history import completions

# From a commit, finds one in its history that completes a certain run.
_Search = Callable[[str], str | None]


def find_ends(past: Past, path: str, tips: list[str]) -> list[str]:
    """The commits before the `tips` that complete a run of the path, in order."""
    # By the hash of a completion, or else by the id of another tool's run.
    found: dict[str, list[str]] = defaultdict(list)
    for commit in past.changes(path):
        for run in past.completed_in(commit):
            found[run.completion or run.obpi_id].append(commit)
    for key, search in (_our_runs(past, path) | _followed_runs(past, path)).items():
        found[key] = _on_every_branch(past.ancestry, search, tips, found[key])
    return past.ancestry.in_order({oid for each in found.values() for oid in each})


def _our_runs(past: Past, path: str) -> dict[str, _Search]:
    """A search for each completion of an OBPI whose events name the path."""
    tip = past.snapshot(past.tip)
    search = CompletionSearch(past.objects, tip.project, past.folder)
    return {
        event.payload_hash: partial(search.commit_adding, obpi_id, event.payload_hash)
        for obpi_id in obpis_that_may_change(tip.ledger_contents(), path)
        for event, _ in completions(history_in(tip, obpi_id))
    }


def _followed_runs(past: Past, path: str) -> dict[str, _Search]:
    """A search for each run of another tool's that was active as the path changed."""

    def search(obpi_id: str, tip: str) -> str | None:
        def is_finished(commit: str) -> bool:
            return obpi_id in past.snapshot(commit).folded.state.finished

        return first_commit_with(past.objects, tip, is_finished)

    histories = past.snapshot(past.tip).folded.histories
    followed = {obpi_id for obpi_id in histories if histories[obpi_id].followed}
    active: set[str] = set()
    for commit in past.changes(path) if followed else ():
        active.update(past.commit(commit).after.folded.state.unfinished)
    return {obpi_id: partial(search, obpi_id) for obpi_id in followed & active}


def _on_every_branch(
    ancestry: Ancestry, search: _Search, tips: list[str], known: list[str]
) -> list[str]:
    """The `known` commits, and those that the search finds beside them.

    A branch that lives on after its squash has each of its runs in two commits.
    """
    found, waiting = list(known), list(tips)
    for commit in found:
        waiting += ancestry.branches_beside(commit)
    while waiting:
        start = waiting.pop()
        if any(ancestry.reaches(start, commit) for commit in found):
            continue
        new = search(start)
        if new and new in ancestry.parents:
            found.append(new)
            waiting += ancestry.branches_beside(new)
    return found
