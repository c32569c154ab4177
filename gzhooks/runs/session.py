"""One command's view of a project, through which it records its events.

`Session.record` is the dual write. Under the ledger's lock it folds the ledger, asks
the rules for the command's events, appends them, and then refreshes the markers.
"""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import reduce
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.errors import GzError, Tell
from gzhooks.git.identity import actor_with
from gzhooks.git.repository import Repository
from gzhooks.git.worktrees import linked_name
from gzhooks.ledger.files import LedgerFiles, append, as_if_appended, list_ledger
from gzhooks.ledger.fold import LedgerState
from gzhooks.ledger.spare_copies import SpareCopies, copies_folder
from gzhooks.markers.cache import Stamper
from gzhooks.markers.conversations import is_news, noted_model
from gzhooks.markers.refresh import Briefs, refresh
from gzhooks.markers.stamps import Stamp
from gzhooks.pipeline.commands import RunCommand, Situation
from gzhooks.pipeline.decide import decide, repeated_event
from gzhooks.pipeline.events import Actor, Entry, Event, encode
from gzhooks.pipeline.history import History, trace
from gzhooks.pipeline.state import ENDINGS, Obpi, Run, extend
from gzhooks.project import find_root
from gzhooks.project.config import load_project, require_whole_project
from gzhooks.project.layout import Project
from gzhooks.text import one_line

_MAY_NOT_WRITE = (errno.EROFS, errno.EACCES, errno.EPERM)


class Recorded(Struct, frozen=True):
    """What a command did to an OBPI."""

    obpi: Obpi
    # Empty if the command was a repeat.
    events: list[Event]
    # The last of those, or the one that was repeated.
    event_id: str | None

    def with_earlier(self, earlier: Iterable[Event]) -> "Recorded":
        return replace(self, events=[*earlier, *self.events])


class Session:
    """The project, its repository, the actor and the state, loaded once for a command.

    The state is that of the last hold of the ledger's lock. A caller prepares its
    command from it, and `record` then decides on a fresh fold.
    """

    def __init__(self, project: Project, tell: Tell) -> None:
        """Load it all, and put back any uncommitted events that git has discarded."""
        self.tell = tell
        self._stack = ExitStack()
        self._also_wanted: list[str] = []
        try:
            self._open(project)
        except BaseException:
            self._stack.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        # An error uses short names, unless the user needs whole ids to choose between.
        if isinstance(error, GzError) and error.code != "AMBIGUOUS_ID":
            named = (each for each in self.state.ids if each in error.message)
            error.names |= {each: self.name_of(each) for each in named}
        self._stack.close()

    def start_over(self) -> None:
        """Read the config, git's settings and the ledger, as a new command would."""
        self._open(load_project(self.project.root))

    def _open(self, project: Project) -> None:
        self.project = project
        self.repository = self._stack.enter_context(Repository(project.root))
        settings, folder = self.repository.settings, self.repository.git_folder
        if "core.sparsecheckout" in settings:
            require_whole_project(project)
        actor = replace(actor_with(settings), worktree=linked_name(folder))
        self.actor = _with_model(actor)
        self._has_noted_read_only = False
        # The ledger's files as last read, with the stamps of `project.ledgers`.
        self._last_files: tuple[list[Stamp], LedgerFiles] | None = None
        self.reload()

    @property
    def state(self) -> LedgerState:
        return self._folded.state

    def name_of(self, obpi_id: str) -> str:
        """The OBPI's short name, for messages."""
        return self.state.name_of(obpi_id)

    def reload(self, *obpi_ids: str) -> None:
        """Fold again, with the whole histories of these OBPIs."""
        with disk.locked(self.project.lock):
            self._fold(*obpi_ids)

    def history(self, obpi_id: str) -> History:
        # Unless it is asked for, a fold keeps only the ending of a finished OBPI.
        if obpi_id in self.state.ended and obpi_id not in self._folded.histories:
            self.reload(obpi_id)
        return self._folded.history(obpi_id)

    def current(self, obpi_id: str) -> Obpi:
        """The OBPI's state. A followed run has the scope that its brief gives now."""
        return Briefs(self.project).scoped(self.history(obpi_id).obpi)

    def never_completed(self) -> list[Run]:
        """The latest run of each OBPI, where that is unfinished or was aborted."""
        ended = self.state.ended
        aborted = [key for key in ended if ended[key].ending == "aborted"]
        if not set(aborted) <= self._folded.histories.keys():
            # Later folds keep them too, so that this happens once.
            self._also_wanted = aborted
            self.reload(*self._folded.histories)
        histories = self._folded.histories.values()
        runs = [run for history in histories for run in history.obpi.runs]
        return [run for run in runs if run.ending != "completed" and not run.followed]

    def own_obpis(self) -> list[Obpi]:
        """The unfinished OBPIs with a run that counts as the actor's."""
        return [
            obpi
            for obpi in self.state.unfinished.values()
            if any(run.counts_for(self.actor.person) for run in obpi.runs)
        ]

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self.project.path(path))

    def _is_committed(self, run: Run) -> bool:
        """Whether `HEAD` has the run's verified edits."""
        # Few commands meet another verified run, and the rest need not load these.
        from gzhooks.change.snapshots import snapshot_at
        from gzhooks.runs.stack import committed_edits

        commit = self.repository.head().commit
        head = snapshot_at(self.repository, commit)
        return bool(commit and committed_edits(self.project, run, head, commit))

    def record(self, obpi_id: str, command: RunCommand) -> Recorded:
        """Append the events that the rules give for the command. Raises their refusal.

        They decide on what the ledger shows under its lock, never on a cache.
        """
        with disk.locked(self.project.lock):
            spare_copies = self._fold(obpi_id)
            situation = self._situation(obpi_id, spare_copies.head)
            events = decide(situation, command)
            if events:
                self._append(obpi_id, [encode(event) for event in events])
                with self._keeping_spare_copy():
                    spare_copies.keep(events)
            self._refresh_markers()
        history = self._folded.history(obpi_id)
        if not events:
            earlier = repeated_event(history, command)
            return Recorded(situation.obpi, [], earlier.event_id if earlier else None)
        # The situation's OBPI has the scope that a followed run takes from its brief.
        return self._recorded(replace(history, obpi=situation.obpi), events)

    def preview(self, obpi_id: str, command: RunCommand) -> list[Event]:
        """The events that `record` would append, going by the state as last read."""
        self.history(obpi_id)
        return decide(self._situation(obpi_id, None), command)

    def ledger_after(self, obpi_id: str, command: RunCommand) -> bytes:
        """What the OBPI's ledger file would hold after `preview`'s events."""
        lines = [encode(event) for event in self.preview(obpi_id, command)]
        with disk.locked(self.project.lock):
            content, notices = as_if_appended(self.project, obpi_id, lines)
        for notice in notices:
            self.tell(notice)
        return content

    def record_committed(self, event: Event, line: bytes) -> Recorded:
        """Append an event that a commit already holds, as that commit spells it."""
        with disk.locked(self.project.lock):
            spare_copies = self._fold(event.id)
            with self._keeping_spare_copy():
                spare_copies.keep_committed(event, line)
            history = self._folded.history(event.id)
            known = {each.event.payload_hash for each in history.entries}
            if event.payload_hash in known:
                return Recorded(history.obpi, [], event.event_id)
            self._append(event.id, [line + b"\n"])
            self._refresh_markers()
        return self._recorded(history, [event])

    def completed_but_uncommitted(self) -> list[str]:
        """The ids of the OBPIs whose completion no commit holds yet."""
        ended = self.state.ended
        copies = SpareCopies(self.project, self.repository)
        return [obpi_id for obpi_id in copies.completed() if obpi_id in ended]

    def _refresh_markers(self) -> None:
        # The events are safe by now, and the next read does whatever fails here.
        with suppress(OSError, GzError):
            refresh(self.project.root, holding_lock=True)

    def _recorded(self, before: History, events: list[Event]) -> Recorded:
        """Add the appended events to the state, which was folded before the write."""
        history = _extended(before, events)
        self._folded.histories[history.obpi.id] = history
        self.state.put(history.obpi)
        if events[-1].kind in ENDINGS:
            # If this fails, the next start releases them.
            with suppress(GzError):
                self.repository.kept.release(history.obpi.id)
        return Recorded(history.obpi, events, events[-1].event_id)

    def _fold(self, *obpi_ids: str) -> SpareCopies:
        """Fold the ledger. Returns the spare copies, valid while the lock is held."""
        spare_copies = SpareCopies(self.project, self.repository)
        self._folded = spare_copies.restore_and_fold(
            self.tell, {*obpi_ids, *self._also_wanted}, self._ledger_files
        )
        return spare_copies

    def _ledger_files(self) -> LedgerFiles:
        """The ledger's files, which are listed again only if their folder has changed.

        Whatever adds a file, replaces one, or appends to a finished one changes it.
        """
        if not self.project.team:
            return list_ledger(self.project)
        stamper = Stamper(self.project.root)
        stamps = [stamper.add(name) for name in self.project.ledgers]
        if self._last_files and self._last_files[0] == stamps:
            return self._last_files[1]
        files = list_ledger(self.project)
        self._last_files = (stamps, files) if stamper.reliable else None
        return files

    def _situation(self, obpi_id: str, head: str | None) -> Situation:
        briefs = Briefs(self.project)
        obpi = briefs.scoped(self._folded.history(obpi_id).obpi)
        others = tuple(
            briefs.scoped(other)
            for other in self.state.unfinished.values()
            if other.id != obpi_id
        )
        return Situation(
            obpi,
            others,
            self.actor,
            ts=_time_after(obpi),
            head_commit=head,
            program=self.project.program,
            is_folder=self.is_folder,
            is_committed=self._is_committed,
        )

    def _append(self, obpi_id: str, lines: list[bytes]) -> None:
        for notice in append(self.project, obpi_id, lines):
            self.tell(notice)

    @contextmanager
    def _keeping_spare_copy(self) -> Iterator[None]:
        """Turn a failure to keep an event's spare copy into a warning."""
        try:
            yield
        except OSError as error:
            if error.errno in _MAY_NOT_WRITE:
                self._note_read_only()
            else:
                self.tell(
                    f"The event is recorded, but its spare copy is not ({error}). "
                    "Commit the ledger soon."
                )

    def _note_read_only(self) -> None:
        """Warn that no spare copies are kept, once for each conversation or command.

        An agent's sandbox refuses the copy of every event, and one note is enough.
        """
        if self._has_noted_read_only:
            return
        self._has_noted_read_only = True
        conversation = self.actor.session
        if conversation and not is_news(self.project.root, conversation, "no-copies"):
            return
        folder = copies_folder(self.repository.git_folder or "")
        self.tell(
            "Note: events go in the ledger as usual, but get no spare copy, "
            "since git's folder is read-only here. Until they are committed, "
            "`git reset --hard` would lose them. To keep copies, the user can "
            f"let the sandbox write in {one_line(folder)}"
        )


def _with_model(actor: Actor) -> Actor:
    """The actor, with the model that the gate noted where the command was typed."""
    root = find_root(os.getcwd()) if actor.session else None
    if root is None:
        return actor
    return replace(actor, model=noted_model(root, str(actor.session)))


def _extended(history: History, events: list[Event]) -> History:
    """The history with these events added."""
    new = tuple(Entry(event, encode(event)) for event in events)
    if history.obpi.sides or events[0].prev != history.obpi.head:
        # The event settles a conflict or opens one, which changes the path.
        return trace(history.obpi.id, history.entries + new)
    obpi = reduce(extend, events, history.obpi)
    return History(obpi, history.entries + new, history.path + new, history.followed)


def _time_after(obpi: Obpi) -> str:
    """The time for the OBPI's next event: now, unless another tool's clock is ahead.

    Only the time puts our events after the rows that we follow.
    """
    now = datetime.now(UTC)
    if obpi.run and obpi.run.followed:
        with suppress(OverflowError):  # No time comes after the year 9999.
            theirs = datetime.fromisoformat(obpi.run.updated_at)
            now = max(now, theirs + timedelta(microseconds=1))
    return now.isoformat(timespec="microseconds")
