"""The runs that can answer for a commit: the active ones, and those it completes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from io import BytesIO

from msgspec.structs import replace

from gzhooks.audit.lines import difference, intact, new_lines
from gzhooks.audit.steps import ProjectCommit, Snapshot
from gzhooks.errors import GzError
from gzhooks.ledger.files import Source
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.ledger.growth import fold_growth
from gzhooks.ledger.scan import RELEVANT
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import Entry, Event
from gzhooks.pipeline.followed import Row
from gzhooks.pipeline.history import trace
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import ENDINGS, Run, evolve


class RunInTree:
    """A run, and the tree in which it was found."""

    def __init__(
        self, snapshot: Snapshot, obpi_id: str, run: Run, in_conflict: bool = False
    ) -> None:
        self.obpi_id, self.run, self.in_conflict = obpi_id, run, in_conflict
        self._snapshot = snapshot
        self._brief, self.allowed_paths = (
            run.brief and run.brief.path,
            run.allowed_paths,
        )
        if run.followed:
            self._brief, self.allowed_paths = _terms_in_brief(snapshot, obpi_id)
        self._scope = compile_scope(self.allowed_paths)

    def covers(self, path: str) -> bool:
        return self._scope.covers(path) or path == self._brief

    def permits(self, path: str, blob: str | None) -> bool:
        if self.run.ending or self.run.stage == "sync" or self.run.needs_upgrade:
            return self.attests(path, blob)
        return True

    def attests(self, path: str, blob: str | None) -> bool:
        if self.run.needs_upgrade:
            return False
        if self.run.followed:
            return True  # Another tool's run carries no evidence to compare with.
        if (evidence := self.run.attested) is None:
            return False
        if path in evidence.changed:
            return evidence.changed[path] == blob
        return not self._selects(path) or (
            self._witness is not None and self._witness.lookup(path) == blob
        )

    @cached_property
    def _selects(self) -> Callable[[str], bool]:
        from gzhooks.runs.evidence import evidence_selector

        return evidence_selector(self._snapshot.project, self.run)

    @cached_property
    def _witness(self) -> Snapshot | None:
        """A tree with the attested content of the files that no evidence lists.

        The base commit is one. If a rebase or a squash orphaned it, the digest can
        vouch for this tree.
        """
        from gzhooks.git.content import digest

        here, objects = self._snapshot, self._snapshot.objects
        if base := objects.find_commit(self.run.start.base_commit or ""):
            return Snapshot(objects, base.tree, here.folder)
        files = objects.changes(None, here.tree)
        blobs = {
            path: oid for path, oid in files.items() if oid and self._selects(path)
        }
        return (
            here
            if self.run.attested and self.run.attested.digest == digest(blobs)
            else None
        )


class Ledgers:
    """Folds one tree's ledger after another.

    Where it only grew, only the new lines are folded.
    """

    def __init__(self) -> None:
        self._last: dict[str, tuple[Snapshot, LedgerState]] = {}

    def state(self, snapshot: Snapshot) -> LedgerState:
        """The next call changes the returned state in place."""
        earlier, state = self._last.pop(snapshot.folder, (None, None))
        if not (earlier and state and _grow(state, earlier, snapshot)):
            state = full_state(snapshot)
        self._last[snapshot.folder] = snapshot, state
        return state


def full_state(snapshot: Snapshot) -> LedgerState:
    return fold(snapshot.project, (), snapshot.sources()).state


def _grow(state: LedgerState, before: Snapshot, after: Snapshot) -> bool:
    came, went = difference(before, after)
    new = Source("new lines", lambda: BytesIO(b"\n".join([*came, b""])))
    return (
        before.project == after.project
        and not went
        and fold_growth(state, {}, [new], ())
    )


def active(snapshot: Snapshot, state: LedgerState) -> list[RunInTree]:
    """A conflict closes the scope of every side."""
    return [
        RunInTree(snapshot, obpi.id, run, bool(obpi.sides))
        for obpi in state.unfinished.values()
        for run in obpi.runs
    ]


def completed(
    step: ProjectCommit, state_of: Callable[[Snapshot], LedgerState] = full_state
) -> list[RunInTree]:
    """One OBPI can have several, as in the squash of a branch that was reopened."""
    entries: dict[str, list[Entry]] = defaultdict(list)
    foreign_times = set()
    for row in intact(new_lines(step)):
        if not isinstance(row, Row):
            entries[row.event.id].append(row)
        elif row.text("event") in RELEVANT:
            foreign_times.add(row.ts)
    claims = (
        list(_completed_elsewhere(step.after, foreign_times)) if foreign_times else []
    )
    for obpi_id, found in entries.items():
        if not any(_completes(entry.event) for entry in found):
            continue
        events = [entry.event for entry in trace(obpi_id, found).path]
        run = (
            None
            if events[0].begins_run
            else _run_before(events[0], map(state_of, step.before))
        )
        for event in events:
            if (
                (run := evolve(run, event))
                and run.ending == "completed"
                and _completes(event)
            ):
                claims.append(RunInTree(step.after, obpi_id, run))
    return claims


def _completes(event: Event) -> bool:
    """This goes by name, since an event from a newer version can complete a run too."""
    return ENDINGS.get(event.kind) == "completed"


def _run_before(event: Event, parents: Iterable[LedgerState]) -> Run | None:
    """The run that the event goes on from."""
    for state in parents:
        if obpi := state.unfinished.get(event.id):
            return next(
                (side.run for side in obpi.sides if side.head == event.prev), obpi.run
            )
    return None


def _completed_elsewhere(snapshot: Snapshot, times: set[str]) -> Iterator[RunInTree]:
    """The runs that another tool's row completed.

    Its rows have no identity but their times.
    """
    for obpi_id, history in fold(
        snapshot.project, (), snapshot.sources()
    ).histories.items():
        run = history.obpi.run
        if run and run.ending == "completed" and run.updated_at in times:
            # A run of ours that gzkit completed was attested there, and left no
            # evidence here.
            yield RunInTree(
                snapshot, obpi_id, run if run.attested else replace(run, driver="gzkit")
            )


def _terms_in_brief(
    snapshot: Snapshot, obpi_id: str
) -> tuple[str | None, tuple[str, ...]]:
    """The path of the OBPI's brief in this tree, and its Allowed Paths."""
    from gzhooks.briefs.allowed_paths import allowed_paths
    from gzhooks.briefs.markdown import MarkdownDocument

    folder = f"{snapshot.project.config.briefs}/".removeprefix("./")
    for path in snapshot.objects.changes(None, snapshot.lookup(folder), folder):
        if (name := re.search(r"(?i)(?:^|/)(OBPI-[^/]*)\.md$", path)) and ids.same(
            name[1], obpi_id
        ):
            try:
                return path, allowed_paths(
                    MarkdownDocument((snapshot.read(path) or b"").decode("utf-8-sig"))
                )
            except ValueError as error:
                hint = "Fix it, and save it as UTF-8."
                raise GzError(
                    "BAD_BRIEF", f"Cannot read {path}: {error}.", hint
                ) from None
    return None, ()
