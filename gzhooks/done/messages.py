"""MERGED: write this module's docstring."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gzhooks import disk
from gzhooks.change.commits import Projects
from gzhooks.errors import GzError
from gzhooks.git.commit import NewCommit, Objection
from gzhooks.git.hooks import CHECKING_HOOKS, MESSAGE_HOOKS, installed_hooks, own_hooks
from gzhooks.git.versions import Version
from gzhooks.markers.cache import cache_folder
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.layout import CACHE, Project
from gzhooks.runs.work import Work
from gzhooks.text import listed, one_line

# MERGED done.hooks:
# Asks git's hooks about a run's commit, before it is made.
#
# So nobody attests what cannot be committed, and no hook changes what they attested.


class ContentTrial(NamedTuple):
    """What the pre-commit hook made of a commit."""

    objection: Objection | None
    # The other files that it staged.
    added: dict[bytes, Version]


class CommitHooks:
    """The hooks that have a say in one commit of this work."""

    def __init__(self, work: Work, commit: NewCommit) -> None:
        self._work, self._commit = work, commit

    @cached_property
    def to_ask(self) -> set[str]:
        """The hooks that must be started.

        Our own need not, if their checks pass in this process, which is much quicker.
        Otherwise they run like any other, and say what is wrong. An agent's commit
        always meets them, since they also vet who is committing.
        """
        repository, actor = self._work.repository, self._work.session.actor
        hooks = installed_hooks(repository).intersection(CHECKING_HOOKS)
        ours = hooks & own_hooks(repository)
        if ours and not actor.agent and self._passes_our_checks():
            return hooks - ours
        return hooks

    def ask_about_content(self) -> ContentTrial:
        """Run the pre-commit hook. To stage a guarded file counts as refusing."""
        if "pre-commit" not in self.to_ask:
            return ContentTrial(None, {})
        work = self._work
        work.session.tell("Asking git's pre-commit hook")
        objection, added = self._commit.try_content()
        guarded = compile_patterns(work.project.config.guarded)
        unseen = listed(list(filter(guarded.covers, added_paths(work, added))))
        if unseen and objection is None:
            text = f"It stages guarded files that the change does not hold: {unseen}"
            objection = Objection("pre-commit", text)
        return ContentTrial(objection, added)

    def ask_about_message(self, message: str) -> str | Objection:
        """The message as the hooks leave it, or else their refusal."""
        hooks = self.to_ask.intersection(MESSAGE_HOOKS)
        return self._commit.try_message(message, hooks) if hooks else message

    def _passes_our_checks(self) -> bool:
        # A project with no hooks of ours need not load these.
        from gzhooks.audit.ledger_guard import check_staged_ledger
        from gzhooks.audit.staged import check_staged

        repository = self._work.repository
        try:
            commit, changes = self._commit.pretend()
            projects = Projects(repository.objects, repository.trials, commit.parents)
            return not any(
                any(check_staged(step)) or any(check_staged_ledger(step))
                for step in projects.steps_with(commit, changes)
            )
        except GzError:
            return False


def added_paths(work: Work, added: dict[bytes, Version]) -> list[str]:
    """The paths of the files that a hook staged, apart from the pipeline's own."""
    paths = map(work.tree.where.path_of, added)
    return sorted(path for path in paths if not work.own_files.covers(path))


# MERGED done.messages:
# The messages of the commits that complete a run.


_TRAILER = r"[\w-]+: .+"
# These lines say something of one commit that would be false of another.
_OF_ONE_COMMIT = r"(?im)^(?:OBPI[\w-]*:|Change-Id:|This reverts commit ).*\n?"


class TriedMessage(NamedTuple):
    """A message, and what git's hooks said to it."""

    # Without our trailer.
    text: str
    # With it, and as the hooks left it, or else their refusal.
    answer: str | Objection


def keep_message(project: Project, obpi_id: str, message: str) -> None:
    """Save what a human typed until a commit has it, whatever fails meanwhile."""
    cache_folder(project.root)  # So that git ignores it.
    disk.replace(project.path(_kept_at(obpi_id)), message.encode())


def forget_message(project: Project, obpi_id: str) -> None:
    path = project.path(_kept_at(obpi_id))
    if os.path.exists(path):
        os.unlink(path)


def work_message(work: Work) -> str:
    """What a human typed, or else the brief's title."""
    return _typed(work) or _title(work)


def try_work_message(work: Work, hooks: CommitHooks) -> TriedMessage:
    """Ask the hooks about `work_message`.

    If the commit has no file of the change, and nobody typed one, any message will do.
    """
    message = work_message(work)
    if work.uncommitted or _typed(work):
        return _tried(work, hooks, message)
    return _first_accepted(work, hooks, message)


def try_completion_message(work: Work, hooks: CommitHooks) -> TriedMessage:
    """Find a message for the commit that holds only the ledger's last line."""
    return _first_accepted(work, hooks, f"Complete {work.obpi_id}")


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
    saved = disk.read_file(work.project.root, _kept_at(work.obpi_id))
    return (saved or b"").decode(errors="replace")


def _title(work: Work) -> str:
    return one_line(work.brief.title if work.has_brief else work.obpi_id)


def _tried(work: Work, hooks: CommitHooks, message: str) -> TriedMessage:
    whole = _with_trailer(message, work.obpi_id)
    return TriedMessage(message, hooks.ask_about_message(whole))


def _first_accepted(work: Work, hooks: CommitHooks, preferred: str) -> TriedMessage:
    """The first message that the hooks accept, or else their refusal of `preferred`."""
    first = _tried(work, hooks, preferred)
    if isinstance(first.answer, str):
        return first
    for message in _stand_ins(work):
        subject = one_line(message.partition("\n")[0])
        work.session.tell(f"Trying another message for that commit: {subject}")
        other = _tried(work, hooks, message)
        if isinstance(other.answer, str):
            return other
    return first


def _stand_ins(work: Work) -> Iterator[str]:
    """A conventional commit's message, and then the last one that was committed.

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
