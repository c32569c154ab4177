"""The edits that lead from what is accounted for to what a work tree holds."""

from functools import lru_cache
from typing import NamedTuple

from gzhooks.change.account import Account
from gzhooks.change.commits import Projects
from gzhooks.git.patches import Trials
from gzhooks.git.ranges import read_range
from gzhooks.git.repository import Repository
from gzhooks.git.versions import Changes, Delta, Selector, Version
from gzhooks.pipeline.events import Edit


@lru_cache(8)
def account_since(
    repository: Repository,
    head: str | None,
    bases: tuple[str, ...],
    policy_base: str | None,
    afresh: bool,
) -> Account:
    """The account of the project's commits from `bases` to `head`.

    A command asks for the same one at each step, and those commits never change.
    """
    objects, trials = repository.objects, repository.trials
    folder = repository.where.folder
    span = read_range(objects, head, list(bases))
    projects = Projects(objects, trials, (*span.boundary, *filter(None, [policy_base])))
    account = Account(
        projects, span, folder, policy_base, trusts_set_up=False, afresh=afresh
    )
    for step in projects.walk(span, policy_base):
        if step.folder == folder:
            account.tally.enter(step)
    return account


def unsettled(account: Account, selects: Selector) -> list[str]:
    """The selected paths with committed work that nothing accounts for."""
    paths = filter(selects, sorted(account.touched()))
    return [path for path in paths if not account.is_settled(path)]


class DraftEdit(NamedTuple):
    own: Delta
    # From the merge base, if earlier attested edits lead from there to `own`.
    whole: Delta | None

    @property
    def earlier(self) -> Delta | None:
        """What those earlier edits did."""
        return Delta(self.whole.before, self.own.before) if self.whole else None


def draft_edits(
    account: Account, selects: Selector, uncommitted: Changes
) -> dict[str, DraftEdit]:
    """A path that is back at its accounted content has an edit that changes nothing.

    That still tells the human, and the audit, of what was committed meanwhile.
    """
    drafts = {}
    for path in {*unsettled(account, selects), *uncommitted}:
        in_head = account.whole.after.version(path)
        after = uncommitted[path].after if path in uncommitted else in_head
        before, root = _accounted(account, path, in_head)
        whole = Delta(root, after) if root != before else None
        drafts[path] = DraftEdit(Delta(before, after), whole)
    return drafts


def _accounted(
    account: Account, path: str, in_head: Version
) -> tuple[Version, Version]:
    """The latest version that stands, and the earliest that edits alone lead from."""
    chains, held = account.chains(path), account.held(path)
    arrival = chains.standing(in_head)
    if arrival is None:
        standing = filter(None, map(chains.standing, held))
        arrival = max(standing, key=lambda each: each.rank, default=None)
    if arrival is None:
        return held[0], held[0]
    earliest = arrival.version
    for each in arrival.chain():
        link = chains.links[each.rank]
        if link.source != "edit" or link.from_anywhere or each.previous is None:
            return arrival.version, arrival.version
        earliest = each.previous.version
    return arrival.version, earliest if earliest in held else arrival.version


def delta_of(edit: Edit) -> Delta:
    return Delta(edit.before, edit.after)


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
