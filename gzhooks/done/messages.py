"""Chooses the messages of a run's commits, so that git's hooks accept them."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gzhooks import disk
from gzhooks.git.commit import HookRefusal
from gzhooks.markers.cache import cache_folder
from gzhooks.project.layout import CACHE, Project
from gzhooks.runs.work import Work
from gzhooks.text import one_line, output_text

_TRAILER = r"[\w-]+: .+"
# These lines say something of one commit that would be false of another.
_OF_ONE_COMMIT = r"(?im)^(?:OBPI[\w-]*:|Change-Id:|This reverts commit ).*\n?"


# Runs git's hooks on a message. Returns it as they leave it, or else their refusal.
AskHooks = Callable[[str], str | HookRefusal]


class TriedMessage(NamedTuple):
    """A message, and what git's hooks said to it."""

    # Without our trailer.
    text: str
    # With it, and as the hooks left it, or else their refusal.
    answer: str | HookRefusal


def keep_message(project: Project, obpi_id: str, message: str) -> None:
    """Save what a human typed until a commit has it, whatever fails meanwhile."""
    cache_folder(project.root)  # So that git ignores it.
    disk.replace(project.path(_kept_at(obpi_id)), message.encode())


def forget_message(project: Project, obpi_id: str) -> None:
    path = project.path(_kept_at(obpi_id))
    if os.path.exists(path):
        os.unlink(path)


def work_message(work: Work) -> str:
    """The message for the work's commit: what a human typed, or the brief's title."""
    title = work.brief.title if work.has_brief else work.obpi_id
    return _typed(work) or one_line(title)


def try_work_message(work: Work, ask: AskHooks) -> TriedMessage:
    """Ask the hooks about `work_message`.

    If the commit has no file of the change, and nobody typed one, any message will do.
    """
    message = work_message(work)
    if work.uncommitted or _typed(work):
        return _try(work, ask, message)
    return _first_accepted(work, ask, message)


def try_completion_message(work: Work, ask: AskHooks) -> TriedMessage:
    """Find a message for the commit that holds only the ledger's last line."""
    return _first_accepted(work, ask, f"Complete {work.obpi_id}")


def without_trailer(message: str, obpi_id: str) -> str:
    lines = [line for line in message.split("\n") if line != _trailer(obpi_id)]
    return "\n".join(lines).strip()


def _trailer(obpi_id: str) -> str:
    return f"OBPI: {obpi_id}"


def _kept_at(obpi_id: str) -> str:
    return f"{CACHE}/messages/{obpi_id}"


def _with_trailer(message: str, obpi_id: str) -> str:
    trailer = _trailer(obpi_id)
    _, blank_line, last = message.rpartition("\n\n")
    lines = last.split("\n")
    if trailer in lines:
        return message
    # git takes only the last paragraph for trailers, so ours joins any that are there.
    if blank_line and all(re.fullmatch(_TRAILER, line) for line in lines):
        return f"{message}\n{trailer}"
    return f"{message}\n\n{trailer}"


def _typed(work: Work) -> str:
    """The message that `keep_message` saved, with its line endings as typed."""
    saved = disk.read_file(work.project.root, _kept_at(work.obpi_id))
    return output_text(saved or b"")


def _try(work: Work, ask: AskHooks, message: str) -> TriedMessage:
    whole = _with_trailer(message, work.obpi_id)
    return TriedMessage(message, ask(whole))


def _first_accepted(work: Work, ask: AskHooks, preferred: str) -> TriedMessage:
    """The first message that the hooks accept, or else their refusal of `preferred`."""
    first = _try(work, ask, preferred)
    if isinstance(first.answer, str):
        return first
    for message in _fallbacks(work):
        subject = one_line(message.partition("\n")[0])
        work.session.tell(f"Trying another message for that commit: {subject}")
        other = _try(work, ask, message)
        if isinstance(other.answer, str):
            return other
    return first


def _fallbacks(work: Work) -> Iterator[str]:
    """Other messages to try: a conventional one, and then the last commit's.

    That one has whatever this repository demands, such as a ticket's number.
    """
    yield f"chore: complete {work.obpi_id}"
    objects = work.repository.objects
    head = objects.resolve("HEAD")
    if head is None:
        return
    last = objects.commit(head)
    while len(last.parents) > 1:
        last = objects.commit(last.parents[0])
    message = re.sub(_OF_ONE_COMMIT, "", last.message).strip()
    subject = message.partition("\n")[0]
    if subject:
        yield from dict.fromkeys([f"{subject} (complete)", subject, message])
