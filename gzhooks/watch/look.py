"""MERGED: write this module's docstring."""

import os
import time

from gzhooks import shortcuts
from gzhooks.markers.stamps import stamp
from gzhooks.project.locate import checkout_top
from gzhooks.watch.changes import Interval, closed_files
from gzhooks.watch.memory import Memory, Survey, forget_old_conversations, recalled

# MERGED watch.look:
# The watch's two moments: a conversation begins, and a program has run.


# A program ends this long before we look, at most, as the host first starts our hook.
_DELAY_SECONDS = 1


def begin(root: str, session: str) -> None:
    """Note what is already changed, so that the agent is never blamed for it."""

    top = checkout_top(root)
    if top is None:
        return
    forget_old_conversations(root)
    with recalled(root, session) as memory:
        now = time.time_ns()
        accept_all(Survey(root, top), memory)
        memory.looked_at_ns = now


def look(root: str, session: str, *, seconds: float | None, folder: str) -> str:
    """What to tell an agent in `folder`, whose program ran for `seconds`, if known.

    Raises OSError if git or the cache cannot be used.
    """
    top = checkout_top(root)
    if top is None:
        return ""
    started = time.time_ns() - int(((seconds or 0) + _DELAY_SECONDS) * 1e9)
    with recalled(root, session) as memory:
        now = time.time_ns()
        survey = Survey(root, top)
        if _is_as_remembered(survey, memory):
            return ""
        shortcuts.import_msgspec()

        if memory.position is None:
            memory.looked_at_ns = started
        elif seconds is None:
            started = memory.looked_at_ns
        text = compare(survey, memory, started, folder)
        memory.looked_at_ns = now
    return text


def _is_as_remembered(survey: Survey, memory: Memory) -> bool:
    if (survey.position, survey.checksum) != (memory.position, memory.checksum):
        return False
    # git says the same of a dirty file however often it changes.
    return all(
        stamp(os.path.join(survey.root, path)) == remembered
        for path, remembered in memory.stamps.items()
    )


# MERGED watch.compare:
# Sorts out what has changed since the last look, and brings the memory up to date.
#
# Most changes are to files that a run opens. Those need none of the modules that are
# imported late here.


def accept_all(survey: Survey, memory: Memory) -> None:
    """Remember things as they stand, and hold none of it against the agent."""
    interval = Interval(survey, memory)
    for path in interval.touched:
        interval.take_note(path)
    memory.strays.difference_update(interval.touched)
    _changed_controls(interval)
    _altered_ledger_files(interval)
    _remember(interval)


def compare(survey: Survey, memory: Memory, started_ns: int, folder: str) -> str:
    """The report for an agent in `folder`, whose program began at `started_ns`."""
    interval = Interval(survey, memory)
    controls = _changed_controls(interval)
    ledger_files = _altered_ledger_files(interval)
    files = closed_files(interval)
    if interval.project.config.gate == "off":
        # The change that switches the gate off is still reported.
        ledger_files, files = [], []
        controls = controls if memory.was_gate_on else []

    text = ""
    if controls or ledger_files or files:
        from gzhooks.watch.report import Reporter

        reporter = Reporter(interval, started_ns, folder)
        text = reporter.report(controls, ledger_files, files)
    _remember(interval)
    return text


def _changed_controls(interval: Interval) -> list[str]:
    touched = [path for path in interval.touched if path in interval.gate.controls]
    if not touched:
        return []
    from gzhooks.watch.changes import changed_controls

    return changed_controls(interval, touched)


def _altered_ledger_files(interval: Interval) -> list[str]:
    touched = [path for path in interval.touched if interval.project.is_ledger(path)]
    if not touched:
        return []
    from gzhooks.watch.changes import altered_files

    return altered_files(interval, touched)


def _remember(interval: Interval) -> None:
    memory, survey = interval.memory, interval.survey
    memory.position = survey.position
    memory.checksum = survey.checksum
    memory.stamps = interval.stamps
    memory.strays.intersection_update(interval.dirty)
    memory.was_gate_on = interval.project.config.gate != "off"
    # While the ledger cannot be read, the runs are taken to stand as they did.
    if interval.gate.index:
        open_runs = [marker for marker in interval.own_markers if marker.opens_files]
        memory.open_scopes = [marker.gzhooks.allowed_paths for marker in open_runs]
