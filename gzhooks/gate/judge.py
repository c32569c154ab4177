"""MERGED: write this module's docstring."""

import os
from collections.abc import Iterator

from gzhooks.gate import ADVISE, ASK, DENY, GIT_CONTROL_NAMES, Call, Verdict, refusals
from gzhooks.markers.index import Index
from gzhooks.markers.read import current_person, read_state, tracked_at_the_top
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.layout import OUTBOX, control_files, is_cache
from gzhooks.project.locate import place
from gzhooks.shortcuts import real_path

# MERGED gate.writes:
# The decision table for a write to one path. The first match wins.


class Gate:
    """One project's table, read once for any number of paths."""

    def __init__(self, root: str) -> None:
        self.index: Index | None = None
        # Why there is no index: the ledger or config is unreadable, or there is a bug.
        self.fault: Exception | None = None
        self._tracked: set[str] | None = None
        try:
            self.index = read_state(root)
            self.project = self.index.project
            self.guarded = self.index.rules.guarded
            self.controls = self.index.rules.controls
        except Exception as error:
            from gzhooks.project.config import salvage_project

            self.fault = error
            self.project = salvage_project(root)
            self.guarded = compile_patterns(self.project.config.guarded)
            self.controls = control_files()

    def judge(self, path: str) -> Verdict | None:
        """`path` is relative to the project root."""
        project = self.project
        if project.config.gate == "off":
            return None
        if project.is_ledger(path) or is_cache(path):
            return Verdict(DENY, refusals.not_by_hand(project, path))
        if path in self.controls or path.startswith(OUTBOX):
            return Verdict(ASK, refusals.control_file(path))
        if not self.guarded.covers(path):
            return None
        try:
            reason = self.refusal(path)
        except Exception as error:
            reason = refusals.fault(project, error)
        if reason is None:
            return None
        return Verdict(ADVISE if project.config.gate == "warn" else DENY, reason)

    def refusal(self, path: str) -> str | None:
        """Why this guarded path is closed, or None if it is open."""
        index = self.index
        if index is None:
            if self.is_scratch(path):
                return None
            return refusals.fault(self.project, self.fault)
        person = self.person()
        covering = [
            run.marker
            for run in index.runs
            if run.marker.counts_for(person) and run.scope.covers(path)
        ]
        if covering:
            is_open = any(marker.opens_files for marker in covering)
            in_conflict = any(marker.gzhooks.conflict for marker in covering)
            if is_open and not in_conflict:
                return None
            return refusals.closed(self.project, path, covering)
        planned = index.plan is not None and index.plan.scope.covers(path)
        if self.project.config.gate == "planned" and not planned:
            return None
        return (
            None if self.is_scratch(path) else refusals.uncovered(index, path, person)
        )

    def is_scratch(self, path: str) -> bool:
        """Whether the file is untracked at the root, or in a top folder that is.

        One that `guarded` names by more than `**` is no scratch file.
        """
        if not self.guarded.covers_only_as_anything(path):
            return False
        if self._tracked is None:
            self._tracked = tracked_at_the_top(self.project.root)
        top = path.partition("/")[0]
        return self._tracked is not None and top.lower() not in self._tracked

    def person(self) -> str:
        """Who is writing. That is looked up only if some run belongs to someone."""
        runs = self.index.runs if self.index else ()
        if all(run.marker.counts_for("") for run in runs):
            return ""
        return current_person(self.project.root)


class Gates(dict[str, Gate]):
    """Each project's gate by its root, read when a call first reaches into it."""

    def __missing__(self, root: str) -> Gate:
        self[root] = Gate(root)
        return self[root]


def judge_write(path: str, gates: Gates) -> Verdict | None:
    """The project is the one where the write would land, whatever our folder is."""
    landing = real_path(path)
    located = place(landing)
    if landing != path:
        located = _linked_control_file(path) or located
    if located is None:
        return None
    root, relative = located
    return gates[root].judge(relative)


def _linked_control_file(path: str) -> tuple[str, str] | None:
    """Settings that are a link to some other file are still the settings."""
    if not os.path.islink(path):
        return None
    folder, name = os.path.split(path)
    located = place(os.path.join(os.path.realpath(folder), name))
    if located and located[1] in control_files():
        return located
    return None


# MERGED gate.judge:
# Judges a whole call by everything that it would do.


def judge(call: Call) -> Verdict | None:
    """The first denial, or else the first question, or else the first advice."""
    first_of_kind: dict[str, Verdict] = {}
    for verdict in _verdicts(call):
        if verdict.action == DENY:
            return verdict
        first_of_kind.setdefault(verdict.action, verdict)
    return first_of_kind.get(ASK) or first_of_kind.get(ADVISE)


def _verdicts(call: Call) -> Iterator[Verdict]:
    gates = Gates()
    for path in call.written:
        verdict = judge_write(os.path.join(call.folder, path), gates)
        if verdict:
            yield verdict
    names = map(os.path.basename, call.written)
    may_be_gits = any(name in GIT_CONTROL_NAMES for name in names)
    if call.removed or call.command is not None or may_be_gits:
        # A plain write, the most common call, does without these modules.
        from gzhooks.gate.commands import judge_effects

        yield from judge_effects(call, gates)
