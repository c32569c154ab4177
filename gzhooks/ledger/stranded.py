"""Finds stranded events, says how to get them back, and claims or gives them up.

An event is stranded if it is not in this ledger, and no ref's commit holds it. It is
then in a spare copy, in a stash, or in a commit that only a reflog leads to. Only
`claim` and `give_up` write, and their caller holds the ledger's lock.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from glob import escape, glob
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.errors import GzError
from gzhooks.git.branches import Head, branch_names
from gzhooks.git.run import try_git
from gzhooks.git.worktrees import list_worktrees
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.committed import (
    added_lines,
    dropped_stash_commits,
    hash_in,
    stash_commits,
    stashed_lines,
)
from gzhooks.ledger.files import SET_ASIDE, append, lines, set_aside, sources
from gzhooks.ledger.fold import fold
from gzhooks.ledger.repair import predecessors_in_history
from gzhooks.ledger.spare_copies import (
    ChainFields,
    SpareCopies,
    chain_fields,
    folder_in_worktree,
    sort_missing,
    times_by_hash,
)
from gzhooks.ledger.validate import intact_entry
from gzhooks.pipeline import ids
from gzhooks.project.layout import Project
from gzhooks.text import counted, file_text, listed, one_line, output_text

# The name of a file of events that the user gave up starts with this.
_GIVEN_UP = "stranded-"
# Besides the refs, `--all` takes in the HEAD of each worktree.
_EVERY_REF = ("--exclude=refs/stash", "--all")
# In order of how easily the event can be brought back.
_StrandedReason = Literal[
    "discarded",
    "stashed",
    "other branch",
    "no predecessor",
    "branch gone",
    "detached",
    "unreachable",
]
_MOST_EVENTS = 5
_MOST_LOCATIONS = 3
_WHY: dict[_StrandedReason, str] = {
    "discarded": "were discarded by git",
    "stashed": "are in the stash {commit}",
    "other branch": "were recorded on the branch {name}",
    "no predecessor": "follow an event that this ledger lacks",
    "branch gone": "were recorded on a branch {name} that is gone or was replaced",
    "detached": "were recorded on a detached HEAD at {commit}",
    "unreachable": "are only in commits that no branch holds, such as {commit}",
}


class Stranded(Struct, frozen=True):
    """A stranded event, and why it is not in the ledger."""

    line: str
    event: ChainFields
    reason: _StrandedReason
    # The branch's name, or the id of the stash or the commit, as the reason needs.
    where: str = ""


def find_stranded(project: Project, spare_copies: SpareCopies) -> list[Stranded]:
    """Every stranded event, in order of OBPI and revision."""
    copied = stranded_copies(project, spare_copies)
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


def stranded_copies(project: Project, spare_copies: SpareCopies) -> list[Stranded]:
    """The stranded events that have a spare copy, which are quicker to find."""
    if not spare_copies.copies:
        return []
    obpi_ids = {copy.obpi_id for copy in spare_copies.copies}
    in_ledger = set(times_by_hash(fold(project, obpi_ids)))
    gone = [copy for copy in spare_copies.copies if copy.payload_hash not in in_ledger]
    missing = sort_missing(project, spare_copies.location, gone, in_ledger)

    found = [_stranded(copy.line, "discarded") for copy in missing.lost]
    for copy, stash in missing.stashed.items():
        found.append(_stranded(copy.line, "stashed", stash))
    for copy in missing.without_predecessor:
        found.append(_stranded(copy.line, "no predecessor"))
    branches = branch_names(project.root) if missing.elsewhere else []
    for copy in missing.elsewhere:
        name = spare_copies.location.branch_of(copy)
        if name and name in branches:
            found.append(_stranded(copy.line, "other branch", name))
        elif copy.branch:
            found.append(_stranded(copy.line, "branch gone", copy.branch))
        else:
            commit = copy.rebased_from or copy.base or ""
            found.append(_stranded(copy.line, "detached", commit))
    return found


def _stranded(line: str, reason: _StrandedReason, where: str = "") -> Stranded:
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
        text = output_text(line)
        if commit not in of_stashes and text not in seen:
            seen.add(text)
            yield _stranded(text, "unreachable", commit)


def _given_up(project: Project) -> set[str]:
    folder = escape(project.path(SET_ASIDE))
    given_up: set[str] = set()
    for path in glob(os.path.join(folder, f"{_GIVEN_UP}*")):
        text = file_text(Path(path).read_bytes(), any_bytes=True)
        given_up.update(line.strip() for line in text.split("\n"))
    return given_up


def _in_no_worktree(project: Project, hashes: set[str]) -> set[str]:
    """The hashes that no worktree's ledger has on disk, whether committed or not."""
    if not hashes:
        return hashes
    hashes = hashes - _hashes_on_disk(project)
    folder = folder_in_worktree(project.root)
    for checkout in list_worktrees(project.root):
        root = os.path.normpath(os.path.join(checkout.top, folder))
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


def waiting_notices(project: Project, stranded: list[Stranded]) -> list[str]:
    """What to tell the user of the events that a repair could not put back."""
    notices = []
    for each in stranded:
        notice = f"Uncommitted events of {each.event.id} {_why(each)}."
        if each.reason == "other branch":
            notices.append(f"{notice} Repair there.")
        elif each.reason != "stashed":
            claim = project.program.claim_events(each.event.id)
            notices.append(str(Hint(f"{notice} If they belong here, run:", claim)))
    return list(dict.fromkeys(notices))


def describe(project: Project, stranded: list[Stranded]) -> str:
    """Says where one OBPI's stranded events are."""
    obpi_id = stranded[0].event.id
    groups: dict[tuple[_StrandedReason, str], list[Stranded]] = defaultdict(list)
    for each in sorted(stranded, key=_ease):
        # A deleted branch may have had a commit for each event.
        where = "" if each.reason == "unreachable" else each.where
        groups[each.reason, where].append(each)

    sentences = []
    for group in list(groups.values())[:_MOST_LOCATIONS]:
        event_ids = list(dict.fromkeys(each.event.event_id for each in group))
        named = listed(event_ids, _MOST_EVENTS)
        sentences.append(f"Events of {obpi_id} {_why(group[-1])}: {named}.")
    if len(groups) > _MOST_LOCATIONS:
        sentences.append("It has more elsewhere.")
    if any(each.reason != "discarded" for each in stranded):
        give_up = project.program.set_events_aside(obpi_id)
        sentences.append(f"If they are not wanted, run `{give_up}`.")
    return " ".join(sentences)


def way_back(
    project: Project, head: Head, stranded: list[Stranded]
) -> NextCommand | str:
    """The command that brings one OBPI's stranded events back, the easiest first."""
    first, program = min(stranded, key=_ease), project.program
    if first.reason == "discarded":
        return program.repair_markers()
    if first.reason == "stashed":
        # A stash's number changes with each pop, and its id does not.
        apply = NextCommand("git", "stash", "apply", first.where)
        return _when_git_is_ready(project, head, str(apply))
    if first.reason == "other branch" and not _is_checked_out(project, first.where):
        switch = NextCommand("git", "switch", first.where)
        both = f"{switch} && {program.repair_markers()}"
        return _when_git_is_ready(project, head, both)
    return program.claim_events(first.event.id)


def _why(stranded: Stranded) -> str:
    where = one_line(stranded.where)
    return _WHY[stranded.reason].format(name=where, commit=where[:12])


def _ease(stranded: Stranded) -> int:
    return get_args(_StrandedReason).index(stranded.reason)


def _is_checked_out(project: Project, branch: str) -> bool:
    return any(each.branch == branch for each in list_worktrees(project.root))


def _when_git_is_ready(project: Project, head: Head, command: str) -> str:
    if head.is_rebasing:
        return f"Finish or abort the rebase, then run: {command}"
    if try_git(project.root, "status", "--porcelain", "--untracked-files=no"):
        return f"Commit your changes, then run: {command}"
    return command


def claim(project: Project, typed_id: str) -> list[str]:
    """Put an OBPI's stranded events in this ledger, with predecessors that it lacks."""
    spare_copies = SpareCopies(project)
    obpi_id, stranded = _stranded_of(project, spare_copies, typed_id)
    by_hash = {each.event.payload_hash: each.line for each in stranded}
    present = {*times_by_hash(fold(project, [obpi_id])), *by_hash}
    needed = {each.event.prev for each in stranded if each.event.prev}
    earlier = predecessors_in_history(project, present, needed)

    lines = [*by_hash.values(), *(entry.line.decode() for entry in earlier)]
    lines.sort(key=lambda line: chain_fields(line).revision)
    done = append(project, obpi_id, [line.encode() + b"\n" for line in lines])
    spare_copies.keep_claimed(lines)
    done.append(f"Claimed {counted(len(by_hash), 'event')} of {obpi_id}.")
    if earlier:
        count = counted(len(earlier), "earlier event")
        done.append(f"Restored {count} of {obpi_id} from git's history.")
    return done


def give_up(project: Project, typed_id: str) -> list[str]:
    """Move an OBPI's stranded events to an ignored file, and stop reporting them."""
    spare_copies = SpareCopies(project)
    obpi_id, stranded = _stranded_of(project, spare_copies, typed_id)
    lines = [each.line for each in stranded]
    content = "".join(line + "\n" for line in lines).encode()
    saved = set_aside(project, f"{_GIVEN_UP}{obpi_id}.jsonl", content)
    spare_copies.forget(set(lines))
    return [f"Saved {counted(len(lines), 'event')} of {obpi_id} in {saved}."]


def _stranded_of(
    project: Project, spare_copies: SpareCopies, typed_id: str
) -> tuple[str, list[Stranded]]:
    stranded = find_stranded(project, spare_copies)
    known = sorted({each.event.id for each in stranded})
    obpi_id = ids.pick(typed_id, known)
    if obpi_id:
        return obpi_id, [each for each in stranded if each.event.id == obpi_id]
    advice = "Nor has any other OBPI. To check the rest of the project, run:"
    if known:
        advice = f"These have some: {listed(known)}. To see where they are, run:"
    message = f"'{one_line(typed_id)}' has no stranded events."
    raise GzError("NOTHING_STRANDED", message, Hint(advice, project.program.doctor()))
