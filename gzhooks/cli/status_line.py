"""Your most urgent run in one line, for a status line or a shell's prompt."""

import os

from gzhooks.cli.console import answer
from gzhooks.errors import GzError
from gzhooks.markers.advice import most_urgent
from gzhooks.markers.elsewhere import runs_elsewhere
from gzhooks.markers.index import Marker
from gzhooks.markers.read import current_person, read_state
from gzhooks.project.layout import program_in
from gzhooks.project.locate import find_root


def show_status_line(as_json: bool) -> int:
    """A prompt is drawn in every folder, so outside a project this prints nothing."""
    root = find_root(os.path.realpath("."))
    if root is None:
        return answer(as_json, {"line": ""}, "") if as_json else 0
    try:
        line = _line(root)
    except GzError:
        line = f"unreadable: run {program_in(root).doctor()}"
    return answer(as_json, {"line": line}, line)


def _line(root: str) -> str:
    index = read_state(root)
    markers = [run.marker for run in index.runs]
    away = runs_elsewhere(index.project, markers)
    person = current_person(root) if markers or away else ""
    here = [
        marker
        for marker in markers
        if marker.counts_for(person) and marker.obpi_id not in away
    ]
    line = "no run"
    if here:
        marker = most_urgent(here)
        line = f"{marker.obpi_id}: {_standing(marker)}"
    more = len(here[1:]) + sum(run.marker.counts_for(person) for run in away.values())
    return f"{line} (+{more} more)" if more else line


def _standing(marker: Marker) -> str:
    stage = marker.current_stage
    if marker.gzhooks.needs_upgrade:
        return "closed, upgrade gzhooks"
    if marker.gzhooks.conflict:
        return "conflict"
    if marker.blockers:
        return f"{stage}, blocked"
    return f"{stage}, ready for review" if marker.awaits_attestation else stage
