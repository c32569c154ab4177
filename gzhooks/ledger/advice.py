"""What to tell the user of stranded events, and what to type to bring them back."""

from collections import defaultdict
from typing import get_args

from gzhooks.config.layout import Project
from gzhooks.git.branches import Head
from gzhooks.git.checkouts import list_checkouts
from gzhooks.git.run import try_git
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.stranded import Predicament, Stranded
from gzhooks.text import listed, one_line

_MOST_EVENTS = 5
_MOST_PLACES = 3
_WHY: dict[Predicament, str] = {
    "discarded": "were discarded by git",
    "stashed": "are in the stash {commit}",
    "other branch": "were recorded on the branch {name}",
    "no predecessor": "follow an event that this ledger lacks",
    "branch gone": "were recorded on a branch {name} that is gone or was replaced",
    "detached": "were recorded on a detached HEAD at {commit}",
    "unreachable": "are only in commits that no branch holds, such as {commit}",
}


def waiting_notices(project: Project, stranded: list[Stranded]) -> list[str]:
    """For a repair, which has put back all that it could."""
    notices = []
    for each in stranded:
        said = f"Uncommitted events of {each.event.id} {_why(each)}."
        if each.reason == "other branch":
            notices.append(f"{said} Repair there.")
        elif each.reason != "stashed":
            claim = project.program.claim_events(each.event.id)
            notices.append(str(Hint(f"{said} If they belong here, run:", claim)))
    return list(dict.fromkeys(notices))


def describe(project: Project, stranded: list[Stranded]) -> str:
    """For the events of one OBPI."""
    obpi_id = stranded[0].event.id
    groups: dict[tuple[Predicament, str], list[Stranded]] = defaultdict(list)
    for each in sorted(stranded, key=_ease):
        # A deleted branch may have had a commit for each event.
        where = "" if each.reason == "unreachable" else each.where
        groups[each.reason, where].append(each)

    sentences = []
    for group in list(groups.values())[:_MOST_PLACES]:
        event_ids = list(dict.fromkeys(each.event.event_id for each in group))
        named = listed(event_ids, _MOST_EVENTS)
        sentences.append(f"Events of {obpi_id} {_why(group[-1])}: {named}.")
    if len(groups) > _MOST_PLACES:
        sentences.append("It has more elsewhere.")
    if any(each.reason != "discarded" for each in stranded):
        give_up = project.program.set_events_aside(obpi_id)
        sentences.append(f"If they are not wanted, run `{give_up}`.")
    return " ".join(sentences)


def way_back(
    project: Project, head: Head, stranded: list[Stranded]
) -> NextCommand | str:
    """For the events of one OBPI. It starts with those that are easiest to get."""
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
    return get_args(Predicament).index(stranded.reason)


def _is_checked_out(project: Project, branch: str) -> bool:
    return any(each.branch == branch for each in list_checkouts(project.root))


def _when_git_is_ready(project: Project, head: Head, command: str) -> str:
    if head.is_rebasing:
        return f"Finish or abort the rebase, then run: {command}"
    if try_git(project.root, "status", "--porcelain", "--untracked-files=no"):
        return f"Commit your changes, then run: {command}"
    return command
