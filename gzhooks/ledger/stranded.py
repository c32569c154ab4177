"""Finds the events that are not in this ledger, and that no ref's commit holds.

They are in spare copies, in stashes, or in commits that only a reflog leads to.
Nothing here writes.
"""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from glob import escape, glob
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.config.layout import Project
from gzhooks.git.branches import branch_names
from gzhooks.git.checkouts import list_checkouts
from gzhooks.ledger.append import SET_ASIDE
from gzhooks.ledger.committed import (
    added_lines,
    dropped_stash_commits,
    hash_in,
    stash_commits,
    stashed_lines,
)
from gzhooks.ledger.copies import ChainFields, chain_fields, place_in_worktree
from gzhooks.ledger.files import BOM, lines, sources
from gzhooks.ledger.fold import fold
from gzhooks.ledger.missing import sort_missing
from gzhooks.ledger.pending import Pending, times_by_hash
from gzhooks.ledger.validate import intact_entry

# The name of a file of events that the user gave up starts with this.
GIVEN_UP = "stranded-"
# Besides the refs, `--all` takes in the HEAD of each worktree.
_EVERY_REF = ("--exclude=refs/stash", "--all")

Predicament = Literal[
    "discarded",
    "stashed",
    "other branch",
    "no predecessor",
    "branch gone",
    "detached",
    "unreachable",
]


class Stranded(Struct, frozen=True):
    line: str
    event: ChainFields
    reason: Predicament
    # The branch's name, or the id of the stash or the commit, as the reason needs.
    where: str = ""


def find_stranded(project: Project, pending: Pending) -> list[Stranded]:
    copied = stranded_copies(project, pending)
    known = {each.line for each in copied} | _given_up(project)
    abandoned = [each for each in _abandoned(project) if each.line not in known]
    found = copied + abandoned
    # The next command puts a discarded event back, whoever else has the same one.
    unsure = {each.event.payload_hash for each in found if each.reason != "discarded"}
    unsure = _on_no_ref(project, _in_no_worktree(project, unsure))
    found = [
        each
        for each in found
        if each.reason == "discarded" or each.event.payload_hash in unsure
    ]
    intact = [each for each in found if intact_entry(each.line.encode())]
    return sorted(intact, key=lambda each: (each.event.id, each.event.revision))


def stranded_copies(project: Project, pending: Pending) -> list[Stranded]:
    """Those that have a spare copy, which are quicker to find."""
    if not pending.copies:
        return []
    obpi_ids = {copy.obpi_id for copy in pending.copies}
    in_ledger = set(times_by_hash(fold(project, obpi_ids)))
    gone = [copy for copy in pending.copies if copy.payload_hash not in in_ledger]
    missing = sort_missing(project, pending.place, gone, in_ledger)

    found = [_stranded(copy.line, "discarded") for copy in missing.lost]
    for copy, stash in missing.stashed.items():
        found.append(_stranded(copy.line, "stashed", stash))
    for copy in missing.without_predecessor:
        found.append(_stranded(copy.line, "no predecessor"))
    branches = branch_names(project.root) if missing.elsewhere else []
    for copy in missing.elsewhere:
        name = pending.place.branch_of(copy)
        if name and name in branches:
            found.append(_stranded(copy.line, "other branch", name))
        elif copy.branch:
            found.append(_stranded(copy.line, "branch gone", copy.branch))
        else:
            commit = copy.rebased_from or copy.base or ""
            found.append(_stranded(copy.line, "detached", commit))
    return found


def _stranded(line: str, reason: Predicament, where: str = "") -> Stranded:
    return Stranded(line, chain_fields(line), reason, where)


def _abandoned(project: Project) -> Iterator[Stranded]:
    """The lines that stashes add, and those of commits that no ref leads to."""
    stashes = stash_commits(project)
    of_stashes = {*stashes, *dropped_stash_commits(project)}
    seen = set()
    for text, stash in stashed_lines(project, stashes).items():
        seen.add(text)
        yield _stranded(text, "stashed", stash)
    for commit, line in added_lines(project, "--reflog", "--not", *_EVERY_REF):
        text = line.removeprefix(BOM).decode(errors="replace")
        if commit not in of_stashes and text not in seen:
            seen.add(text)
            yield _stranded(text, "unreachable", commit)


def _given_up(project: Project) -> set[str]:
    folder = escape(project.path(SET_ASIDE))
    given_up: set[str] = set()
    for path in glob(os.path.join(folder, f"{GIVEN_UP}*")):
        with open(path, "rb") as file:
            given_up.update(line.strip().decode(errors="replace") for line in file)
    return given_up


def _in_no_worktree(project: Project, hashes: set[str]) -> set[str]:
    """Those that no worktree's ledger has on disk, whether committed or not."""
    if not hashes:
        return hashes
    hashes = hashes - _hashes_on_disk(project)
    place = place_in_worktree(project.root)
    for checkout in list_checkouts(project.root):
        root = os.path.normpath(os.path.join(checkout.top, place))
        if hashes and root != project.root:
            # Another worktree may be on a disk that is not mounted.
            with suppress(OSError):
                hashes -= _hashes_on_disk(replace(project, root=root))
    return hashes


def _hashes_on_disk(project: Project) -> set[str]:
    hashes: set[str] = set()
    for source in sources(project):
        with source.open() as file:
            hashes.update(map(hash_in, lines(file)))
    return hashes


def _on_no_ref(project: Project, hashes: set[str]) -> set[str]:
    remaining = set(hashes)
    if remaining:
        with closing(added_lines(project, *_EVERY_REF)) as added:
            for _, line in added:
                remaining.discard(hash_in(line))
                if not remaining:
                    break
    return remaining
