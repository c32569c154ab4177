"""The messages of the commits that complete a run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from gzhooks import disk
from gzhooks.briefs.reader import find_brief
from gzhooks.config.layout import CACHE, Project
from gzhooks.git.commit import NewCommit
from gzhooks.runs.workspace import Workspace
from gzhooks.state.cache import cache_folder
from gzhooks.text import one_line

_TRAILER = r"[\w-]+: .+"
# These lines say something of one commit that would be false of another.
_OF_ONE_COMMIT = r"(?im)^(?:OBPI[\w-]*:|Change-Id:|This reverts commit ).*\n?"


def keep_message(project: Project, obpi_id: str, message: str) -> None:
    """What a human typed stays until a commit has it, whatever fails meanwhile."""
    path = os.path.join(cache_folder(project.root), "messages", obpi_id)
    disk.replace(path, message.encode())


def forget_message(project: Project, obpi_id: str) -> None:
    with suppress(OSError):
        os.unlink(project.path(f"{CACHE}/messages/{obpi_id}"))


def work_message(
    workspace: Workspace, obpi_id: str, commit: NewCommit, *, has_files: bool
) -> str:
    """What a human typed, or else the brief's title.

    Where the commit has no file of the change, any message that the hooks take will do.
    """
    typed = disk.read_file(workspace.project.root, f"{CACHE}/messages/{obpi_id}")
    if typed:
        return typed.decode(errors="replace")
    brief = find_brief(workspace.project, obpi_id)
    title = one_line(brief.title if brief else obpi_id)
    if not has_files:
        return _first_accepted(workspace, obpi_id, commit, title)
    return title


def completion_message(workspace: Workspace, obpi_id: str, commit: NewCommit) -> str:
    """For the commit that holds only the ledger's last line."""
    return _first_accepted(workspace, obpi_id, commit, f"Complete {obpi_id}")


def with_trailer(message: str, obpi_id: str) -> str:
    trailer = f"OBPI: {obpi_id}"
    _, blank_line, last = message.rpartition("\n\n")
    lines = last.split("\n")
    if trailer in lines:
        return message
    # git takes only the last paragraph for trailers, so ours joins any that are there.
    if blank_line and all(re.fullmatch(_TRAILER, line) for line in lines):
        return f"{message}\n{trailer}"
    return f"{message}\n\n{trailer}"


def _first_accepted(
    workspace: Workspace, obpi_id: str, commit: NewCommit, preferred: str
) -> str:
    """If the hooks accept none, the commit itself will say why."""
    for message in dict.fromkeys([preferred, *_stand_ins(workspace, obpi_id)]):
        whole = with_trailer(message, obpi_id)
        if workspace.hooks.objection_to_message(commit, whole) is None:
            return message
    return preferred


def _stand_ins(workspace: Workspace, obpi_id: str) -> Iterator[str]:
    """A conventional commit's message, and then the last one that was committed.

    That one has whatever this repository demands, such as a ticket's number.
    """
    yield f"chore: complete {obpi_id}"
    objects = workspace.objects
    head = objects.resolve("HEAD")
    if head is None:
        return
    last = objects.commit(head)
    while len(last.parents) > 1:
        last = objects.commit(last.parents[0])
    message = re.sub(_OF_ONE_COMMIT, "", last.message).strip()
    subject = message.partition("\n")[0]
    if subject:
        yield f"{subject} (complete)"
        yield subject
        yield message
