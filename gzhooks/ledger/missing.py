"""What has become of the events that have a spare copy, but are not in the ledger."""

from collections import defaultdict

from msgspec import Struct

from gzhooks.config.layout import Project
from gzhooks.ledger.committed import (
    added_lines,
    dropped_stash_commits,
    stash_commits,
    stashed_lines,
)
from gzhooks.ledger.copies import Copy, chain_fields
from gzhooks.ledger.place import Place

NAMED_REFS = ("--branches", "--remotes", "--tags")


class Missing(Struct):
    committed: list[Copy] = []
    # Each with the commit id of its stash.
    stashed: dict[Copy, str] = {}
    # git has none of the rest.
    elsewhere: list[Copy] = []
    without_predecessor: list[Copy] = []
    # These can be put back, in this order.
    lost: list[Copy] = []


def sort_missing(
    project: Project, place: Place, copies: list[Copy], in_ledger: set[str]
) -> Missing:
    """`in_ledger` has the hashes of the ledger's events, for the copies' OBPIs."""
    missing = Missing()
    committed, stashed = _held_by_git(project, place, copies)
    available = set(in_ledger)
    for copy in sorted(copies, key=lambda copy: chain_fields(copy.line).revision):
        predecessor = chain_fields(copy.line).prev
        if copy in committed:
            missing.committed.append(copy)
        elif copy.line in stashed:
            missing.stashed[copy] = stashed[copy.line]
        elif not place.owns(copy):
            missing.elsewhere.append(copy)
        elif predecessor and predecessor not in available:
            missing.without_predecessor.append(copy)
        else:
            missing.lost.append(copy)
            available.add(copy.payload_hash)
    # The file has the order in which they were written, across OBPIs too.
    missing.lost.sort(key=copies.index)
    return missing


def _held_by_git(
    project: Project, place: Place, copies: list[Copy]
) -> tuple[set[Copy], dict[str, str]]:
    """The copies that count as committed, and the lines that stashes hold."""
    anywhere = holders(project, copies, "--all", "--reflog")
    if not anywhere:
        return set(), {}
    stashes = stash_commits(project)
    of_stashes = {*stashes, *dropped_stash_commits(project)}
    held = [copy for copy in copies if anywhere.get(copy.line, set()) - of_stashes]
    lasting = list(NAMED_REFS)
    if not place.head.is_rebasing:
        lasting.append("HEAD")
    on_a_ref = holders(project, [copy for copy in held if copy.needs_a_ref], *lasting)
    committed = {copy for copy in held if copy.line in on_a_ref or not copy.needs_a_ref}
    if len(committed) == len(copies):
        return committed, {}
    return committed, stashed_lines(project, stashes)


def holders(
    project: Project, copies: list[Copy], *revisions: str
) -> dict[str, set[str]]:
    """For each of the copies' lines that git has, the commits that added it."""
    wanted = {copy.line for copy in copies}
    found = defaultdict(set)
    for base in {copy.base for copy in copies}:
        since_base = [*revisions, f"^{base}"] if base else revisions
        for commit, line in added_lines(project, *since_base):
            text = line.decode(errors="replace")
            if text in wanted:
                found[text].add(commit)
    return dict(found)
