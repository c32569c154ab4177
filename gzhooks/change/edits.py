"""The edits that a human is asked to attest: from valid content to the work tree's.

Each begins where the file's chain ends (see chain.py), and not at `HEAD`. So it takes
in committed work in progress, leaves out what an earlier run attested, and once
attested is the very link that the audit needs.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from gzhooks.change.chain import Chain
from gzhooks.change.commits import Projects
from gzhooks.change.history import ProjectHistory
from gzhooks.git.objects import read_range
from gzhooks.git.patches import Trials
from gzhooks.git.repository import Repository
from gzhooks.git.versions import Changes, Delta, Selector, Version
from gzhooks.pipeline.events import Edit


class DraftEdit(NamedTuple):
    """An edit's versions, before its patch is hashed."""

    own: Delta
    # From the merge base, if earlier attested edits lead from there to `own`.
    whole: Delta | None

    @property
    def earlier(self) -> Delta | None:
        """The delta of the earlier attested edits, from the merge base to `own`."""
        return Delta(self.whole.before, self.own.before) if self.whole else None


@lru_cache(8)
def history_since(
    repository: Repository,
    head: str | None,
    bases: tuple[str, ...],
    policy_base: str | None,
) -> ProjectHistory:
    """The project's history from `bases` to `head`.

    It is cached: a command asks for the same one often, and commits never change.
    """
    objects, trials = repository.objects, repository.trials
    folder = repository.where.folder
    span = read_range(objects, head, list(bases))
    projects = Projects(objects, trials, (*span.boundary, *filter(None, [policy_base])))
    history = ProjectHistory(projects, span, folder, policy_base, trusts_set_up=False)
    for commit in projects.walk(span, policy_base):
        if commit.folder == folder:
            history.timeline.add(commit)
    return history


def paths_to_attest(history: ProjectHistory, selects: Selector) -> list[str]:
    """The selected paths with committed work that would not pass the audit."""
    paths = filter(selects, sorted(history.touched()))
    return [path for path in paths if not history.passes(path)]


def draft_edits(
    history: ProjectHistory, selects: Selector, uncommitted: Changes
) -> dict[str, DraftEdit]:
    """An edit for each path with work to attest, committed or not.

    A path that is back at its valid content has an edit that changes nothing. That
    still tells the human, and the audit, of what was committed meanwhile.
    """
    drafts = {}
    for path in {*paths_to_attest(history, selects), *uncommitted}:
        in_head = history.whole.after.version(path)
        after = uncommitted[path].after if path in uncommitted else in_head
        before, root = _last_valid(history, path)
        whole = Delta(root, after) if root != before else None
        drafts[path] = DraftEdit(Delta(before, after), whole)
    return drafts


def last_valid_chain(history: ProjectHistory, path: str) -> Chain | None:
    """The chain to the version from which an edit to the path would start."""
    chains = history.chains(path)
    at_tip = chains.valid_chain(history.whole.after.version(path))
    valid = filter(None, map(chains.valid_chain, history.versions(path)))
    return at_tip or max(valid, key=lambda each: each.rank, default=None)


def _last_valid(history: ProjectHistory, path: str) -> tuple[Version, Version]:
    """The latest valid version, and the earliest from which edits alone lead to it."""
    chains, versions = history.chains(path), history.versions(path)
    chain = last_valid_chain(history, path)
    if chain is None:
        return versions[0], versions[0]
    earliest = chain.version
    for each in chain.prefixes():
        link = chains.links[each.rank]
        if link.source != "edit" or link.from_anywhere or each.previous is None:
            return chain.version, chain.version
        earliest = each.previous.version
    return chain.version, earliest if earliest in versions else chain.version


def delta_of(edit: Edit) -> Delta:
    return Delta(edit.before, edit.after)


def changes_of(edits: Iterable[Edit]) -> Changes:
    """Each edit's versions before and after, by its path."""
    return {edit.path: delta_of(edit) for edit in edits}


def with_patches(trials: Trials, drafts: dict[str, DraftEdit]) -> list[Edit]:
    """The edits in order of path, each with its hashes and its counts of lines."""
    deltas: list[Delta] = []
    for draft in drafts.values():
        deltas += filter(None, (draft.own, draft.whole, draft.earlier))
    summaries = dict(zip(deltas, trials.patch_summaries(deltas), strict=True))
    edits = []
    for path, draft in sorted(drafts.items()):
        patch, added, removed = summaries[draft.own]
        whole = summaries[draft.whole].hash if draft.whole else None
        earlier = summaries[draft.earlier].hash if draft.earlier else None
        edits.append(Edit(path, *draft.own, patch, whole, added, removed, earlier))
    return edits
