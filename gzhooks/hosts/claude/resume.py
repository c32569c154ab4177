"""Tells a new conversation where the pipeline stands."""

from gzhooks.hosts.claude.context import Payload, inform
from gzhooks.pipeline.scope import describe
from gzhooks.state.index import Marker, read_state
from gzhooks.state.person import current_person
from gzhooks.text import counted, listed, one_line

# Past 10,000 UTF-16 units, Claude Code gives the model a file's name in place of the text.
_ROOM = 9_500
_LONGEST_VALUE = 600


def main() -> int:
    return inform("pipeline-resume", _standing)


def _standing(root: str, _: Payload) -> str:
    index = read_state(root)
    gz = index.project.program
    person = current_person(root) if index.runs else ""
    markers = [run.marker for run in reversed(index.runs)]
    own = [_own_run(marker) for marker in markers if marker.counts_for(person)]
    others = [
        _teammates_run(marker, gz)
        for marker in markers
        if not marker.counts_for(person)
    ]
    text = "gzhooks: this project's ledger shows unfinished work."
    if not own:
        guarded = _clip(listed(index.project.config.guarded))
        text = (
            f"gzhooks: you have no active run, and changes to {guarded} belong in one.\n"
            f"Start it with `{gz} start 'What the work is' --allow GLOB...`, "
            f"or `{gz} obpi pipeline ID` if the work has a brief."
        )
    for shown, run in enumerate(own + others):
        if len(f"{text}\n\n{run}".encode("utf-16", "surrogatepass")) > 2 * _ROOM:
            return f"{text}\n\n`{gz} state` lists {counted(len(markers) - shown, 'more run')}."
        text += f"\n\n{run}"
    return text


def _own_run(marker: Marker) -> str:
    stage = "in conflict" if marker.gzhooks.conflict else f"at {marker.current_stage}"
    facts = {
        "Scope": describe(marker.gzhooks.allowed_paths),
        "Blocked": listed(marker.blockers),
        "Waiting for a human": marker.required_human_action,
    }
    lines = [f"{name}: {_clip(value)}" for name, value in facts.items() if value]
    ready = (
        marker.current_stage == "implement"
        and not marker.blockers
        and not marker.gzhooks.conflict
    )
    step = f"{'When the work is ready' if ready else 'Next'}: {marker.next_command}"
    return "\n".join([f"{marker.obpi_id} is {stage}.", *lines, step])


def _teammates_run(marker: Marker, gz: str) -> str:
    return (
        f"{marker.obpi_id} is {_clip(marker.gzhooks.holder)}'s, at {marker.current_stage}.\n"
        f"Scope: {_clip(describe(marker.gzhooks.allowed_paths))}\n"
        f"If the user asks you to take it up: {gz} obpi pipeline {marker.obpi_id}"
    )


def _clip(value: str) -> str:
    line = one_line(value)
    return line if len(line) <= _LONGEST_VALUE else f"{line[:_LONGEST_VALUE]}..."
