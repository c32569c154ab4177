"""What any agent is told when a conversation begins: where the pipeline stands."""

from gzhooks.config.layout import Project
from gzhooks.hints import Program
from gzhooks.pipeline.scope import describe
from gzhooks.state.index import Marker, read_state
from gzhooks.state.person import current_person
from gzhooks.text import counted, listed, one_line

_LONGEST_VALUE = 600


def briefing(root: str, room: int) -> str:
    """Runs are left out once the text would be longer than `room` UTF-16 units."""
    index = read_state(root)
    program = index.project.program
    person = current_person(root) if index.runs else ""
    own, others = [], []
    for run in reversed(index.runs):
        if run.marker.counts_for(person):
            own.append(_own_run(run.marker))
        else:
            others.append(_teammates_run(run.marker, program))

    text = "gzhooks: this project's ledger shows unfinished work."
    if not own:
        text = _no_run(index.project)
    for shown, paragraph in enumerate(own + others):
        longer = f"{text}\n\n{paragraph}"
        if len(longer.encode("utf-16", "surrogatepass")) > 2 * room:
            more = counted(len(index.runs) - shown, "more run")
            return f"{text}\n\n`{program.state()}` lists {more}."
        text = longer
    return text


def _no_run(project: Project) -> str:
    program = project.program
    guarded = _clip(listed(project.config.guarded))
    return (
        f"gzhooks: you have no active run, and changes to {guarded} belong in one.\n"
        f"Start it with `{program.start('GLOB...')}`, "
        f"or `{program.enter('ID')}` if the work has a brief."
    )


def _own_run(marker: Marker) -> str:
    in_conflict = marker.gzhooks.conflict
    stage = "in conflict" if in_conflict else f"at {marker.current_stage}"
    lines = [f"{marker.obpi_id} is {stage}."]
    facts = {
        "Scope": describe(marker.gzhooks.allowed_paths),
        "Blocked": listed(marker.blockers),
        "Waiting for a human": marker.required_human_action,
    }
    lines += [f"{name}: {_clip(value)}" for name, value in facts.items() if value]
    is_stuck = in_conflict or marker.blockers or marker.gzhooks.needs_upgrade
    if marker.current_stage == "implement" and not is_stuck:
        lines.append(f"When the work is ready: {marker.next_command}")
    else:
        lines.append(f"Next: {marker.next_command}")
    return "\n".join(lines)


def _teammates_run(marker: Marker, program: Program) -> str:
    holder = _clip(marker.gzhooks.holder)
    advice = f"If the user asks you to take it up: {program.enter(marker.obpi_id)}"
    if marker.gzhooks.needs_upgrade:
        advice = f"Waiting for a human: {marker.required_human_action}"
    return (
        f"{marker.obpi_id} is {holder}'s, at {marker.current_stage}.\n"
        f"Scope: {_clip(describe(marker.gzhooks.allowed_paths))}\n{advice}"
    )


def _clip(value: str) -> str:
    line = one_line(value)
    if len(line) <= _LONGEST_VALUE:
        return line
    return f"{line[:_LONGEST_VALUE]}..."
