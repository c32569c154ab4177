"""Judges a write to one path, by the table in `Gate.judge`, and words the refusal.

The table needs only the index, so the most common call reads no ledger and no brief.
A refusal says what happened, why, and last the command to type.
"""

import os

from gzhooks.gate import ADVISE, ASK, DENY, Verdict
from gzhooks.hints import Hint, NextCommand, gzkit_command, upgrade_hint
from gzhooks.markers.index import Index, Marker, id_to_type, on_top
from gzhooks.markers.read import current_person, read_state, tracked_at_the_top
from gzhooks.pipeline.scope import (
    compile_patterns,
    outside_scopes,
    pattern_for,
    patterns_for,
    widening_hint,
)
from gzhooks.project import root_and_path
from gzhooks.project.layout import (
    LATEST_MARKER,
    OUTBOX,
    SIGNERS,
    Project,
    control_files,
    is_cache,
)
from gzhooks.shortcuts import real_path
from gzhooks.text import one_line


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
            return Verdict(DENY, _not_by_hand(project, path))
        if path in self.controls or path.startswith(OUTBOX):
            return Verdict(ASK, _control_file(path))
        if not self.guarded.covers(path):
            return None
        try:
            reason = self.refusal(path)
        except Exception as error:
            reason = _fault(project, error)
        if reason is None:
            return None
        return Verdict(ADVISE if project.config.gate == "warn" else DENY, reason)

    def refusal(self, path: str) -> str | None:
        """Why this guarded path is closed, or None if it is open."""
        index = self.index
        if index is None:
            if self.is_scratch(path):
                return None
            return _fault(self.project, self.fault)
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
            # Reopening a run that has another stacked on it would put it in conflict.
            if any(marker in covering for marker in on_top(index.markers_of(person))):
                return _closed(self.project, path, covering)
        planned = index.plan is not None and index.plan.scope.covers(path)
        if self.project.config.gate == "planned" and not planned:
            return None
        if self.is_scratch(path):
            return None
        return _uncovered(index, path, person)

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


def with_hint(what: str, advice: str, command: NextCommand) -> str:
    return f"{what}\n{Hint(advice, command)}"


def _not_by_hand(project: Project, path: str) -> str:
    """The refusal for a write to the ledger or to one of its caches."""
    program, shown = project.program, one_line(path)
    if project.is_ledger(path):
        what = f"{shown} is the pipeline's ledger, which only {program} commands write."
        advice = "To see where the work stands and what comes next, run:"
        return with_hint(what, advice, program.state())
    what = f"{shown} is a cache of the ledger, and editing it changes nothing."
    return with_hint(what, "To rebuild it, run:", program.repair_markers())


def _control_file(path: str) -> str:
    what = f"{path} controls the pipeline gate"
    if path == SIGNERS:
        what = f"{path} says who may sign"
    elif path.startswith(OUTBOX):
        what = f"{one_line(path)} says which events were delivered"
    return f"{what}, so a human decides on changes to it."


def _fault(project: Project, error: Exception | None) -> str:
    """The refusal for any guarded path while the runs cannot be read."""
    from gzhooks.errors import GzError

    if isinstance(error, GzError | OSError | None):
        cause = str(error)
    else:
        from gzhooks import crash

        cause = crash.report(error)
    what = f"Guarded files stay closed until this is fixed: {cause}"
    if isinstance(error, GzError) and error.hint.command:
        return what
    return with_hint(what, "To check, run:", project.program.doctor())


def _closed(project: Project, path: str, covering: list[Marker]) -> str:
    """The refusal for a path that the person's runs cover, but do not open."""
    shown = one_line(path)
    for marker in covering:
        belongs = f"{shown} belongs to {marker.obpi_id}"
        if marker.gzhooks.needs_upgrade:
            what = f"{belongs}, which has an event from a newer version of gzhooks."
            return f"{what}\n{upgrade_hint(project.program)}"
        if marker.gzhooks.conflict:
            what = f"{belongs}, which is in conflict."
            resolve = project.program.resolve(marker.obpi_id)
            return with_hint(what, "To see the sides and settle it, run:", resolve)
    marker = covering[-1]
    return with_hint(
        f"{shown} belongs to {marker.obpi_id}, "
        f"which has reached {marker.current_stage}.{_or_start(project, path, marker)}",
        "To change it, reopen the run. It must then be verified and attested again:",
        reopening(project, marker),
    )


def _uncovered(index: Index, path: str, person: str) -> str:
    """The refusal for a path that none of the person's runs covers."""
    program, shown = index.project.program, one_line(path)
    own = widenable(index, person)
    for run in index.runs:
        if run.scope.covers(path) and not (own and run.marker.awaits_attestation):
            return _teammates_run(index.project, path, run.marker)

    started = [run.marker.obpi_id for run in index.runs]
    if index.plan and index.plan.obpi_id not in started:
        what = (
            f"{shown} belongs to {index.plan.obpi_id}, whose plan passed its audit, "
            "but no run has started."
        )
        return with_hint(what, "To start it, run:", program.enter(index.plan.obpi_id))

    if own:
        scopes = [(marker.obpi_id, marker.gzhooks.allowed_paths) for marker in own]
        what = f"{shown} is {outside_scopes(scopes)}."
        what += _or_start(index.project, path, own[-1])
        return f"{what}\n{widening(index, [path], own)}"
    return _no_run(index, path)


def widenable(index: Index, person: str) -> list[Marker]:
    """The person's runs that `gz allow` can widen.

    That leaves out a run with another stacked on it, and one that needs an upgrade.
    """
    own = on_top(index.markers_of(person))
    return [marker for marker in own if not marker.gzhooks.needs_upgrade]


def widening(index: Index, paths: list[str], own: list[Marker]) -> Hint:
    """How to add the paths to the scope of the person's current run."""
    # Of the runs that are not paused, the one that was updated last is at work.
    marker = max(reversed(own), key=lambda each: not each.blockers)
    if marker.driven_by_gzkit:
        return widening_hint(reopening(index.project, marker), by_hand=True)
    patterns = patterns_for(paths, most=10)
    return widening_hint(index.project.program.allow(patterns, id_to_type(marker, own)))


def _teammates_run(project: Project, path: str, marker: Marker) -> str:
    """The refusal for a path that only someone else's run covers."""
    if marker.gzhooks.needs_upgrade:
        return _closed(project, path, [marker])
    what = (
        f"{one_line(path)} belongs to {marker.obpi_id}, "
        f"a run of {one_line(marker.gzhooks.holder)}'s, which does not open your gate."
    )
    what += _or_start(project, path, marker)
    take_up = project.program.resume(marker.obpi_id)
    return with_hint(what, "To take it up, run:", take_up)


def _or_start(project: Project, path: str, marker: Marker) -> str:
    """A line on how to start other work, if the run may be committed or merged."""
    if not marker.awaits_attestation:
        return ""
    start = project.program.start(pattern_for(path))
    return f"\nIf that run is committed, and this is other work, run `{start}`."


def _no_run(index: Index, path: str) -> str:
    project, program = index.project, index.project.program
    what = f"{one_line(path)} is guarded, and you have no active run."
    if not index.runs and os.path.exists(project.path(LATEST_MARKER)):
        what += f"\n{stray_marker(project)}"
    advice = (
        f"To amend the work that you finished last, run `{program.reopen()}`; "
        f"to start a brief, `{program.enter('ID')}`.\n"
        "Otherwise name the work and its paths:"
    )
    name = path.rpartition("/")[2]
    start = program.start(pattern_for(path), title=f"Change {name}")
    return with_hint(what, advice, start)


def stray_marker(project: Project) -> str:
    """The advice for a marker file whose run is not in the ledger."""
    return (
        "A marker names a run that the ledger lacks. "
        "If you stashed it, `git stash pop` brings it back; "
        f"if git discarded its events, `{project.program.repair_markers()}` does."
    )


def reopening(project: Project, marker: Marker) -> NextCommand:
    """The command that reopens the run, for whichever tool drives it."""
    if marker.driven_by_gzkit:
        return gzkit_command("obpi", "pipeline", marker.obpi_id)
    return project.program.reopen(marker.obpi_id)
