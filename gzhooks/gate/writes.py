"""Judges a write to one path, by the table in `Gate.judge`.

The table needs only the index, so the most common call reads no ledger and no brief.
"""

import os

from gzhooks.gate import ADVISE, ASK, DENY, Verdict, refusals
from gzhooks.markers.index import Index
from gzhooks.markers.read import current_person, read_state, tracked_at_the_top
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.layout import OUTBOX, control_files, is_cache
from gzhooks.project.locate import root_and_path
from gzhooks.shortcuts import real_path


class Gate:
    """One project's rules and runs, read once for any number of paths."""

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
        """The verdict on a path from the project root. The first match wins."""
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
        if self.is_scratch(path):
            return None
        return refusals.uncovered(index, path, person)

    def is_scratch(self, path: str) -> bool:
        """True if the file is at the root and untracked, or its top folder is.

        A file that `guarded` names by more than `**` is never scratch.
        """
        if not self.guarded.covers_only_by_catch_all(path):
            return False
        if self._tracked is None:
            self._tracked = tracked_at_the_top(self.project.root)
        top = path.partition("/")[0]
        return self._tracked is not None and top.lower() not in self._tracked

    def person(self) -> str:
        """Who is writing, or "" if no run belongs to anyone in particular."""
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
    """The verdict of the project in which the write would land, if there is one."""
    landing = real_path(path)
    located = root_and_path(landing)
    if landing != path:
        # Settings that are a link to some other file are still the settings.
        located = _linked_control_file(path) or located
    if located is None:
        return None
    root, relative = located
    return gates[root].judge(relative)


def _linked_control_file(path: str) -> tuple[str, str] | None:
    """The project root and the path from there, if this link is a control file."""
    if not os.path.islink(path):
        return None
    folder, name = os.path.split(path)
    located = root_and_path(os.path.join(os.path.realpath(folder), name))
    if located and located[1] in control_files():
        return located
    return None
