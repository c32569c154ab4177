"""The hook at a conversation's start, which tells the model of the active runs."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from gzhooks.errors import GzError
from gzhooks.hints import Program
from gzhooks.hosts import HostFields
from gzhooks.hosts.gate_process import is_duplicate, run_advisory_hook
from gzhooks.markers.advice import approval_command, next_hint
from gzhooks.markers.index import Marker, id_to_type
from gzhooks.markers.read import current_person, read_state
from gzhooks.pipeline.scope import describe
from gzhooks.project import find_root
from gzhooks.project.layout import Project
from gzhooks.text import counted, inert, listed, one_line, shortened

if TYPE_CHECKING:
    from gzhooks.hosts import Host

# In UTF-16 units. From about 10,000 on, hosts cut the text or put it in a file.
_ROOM = 9_000
_LONGEST_VALUE = 600


def main(default_host: str) -> None:
    run_advisory_hook("pipeline-resume", default_host, _start_output)


def _start_output(host: "Host", payload: HostFields) -> bytes:
    # The router shares this module, and has no use for the watch.
    from gzhooks.watch import begin

    event = host.read_event(payload)
    root = find_root(os.path.realpath(event.folder))
    if root is None:
        return b""
    # If the watch cannot work here, it says so itself after the first command.
    with suppress(OSError):
        begin(root, event.session)
    text = text_or_error(lambda: _briefing(root))
    if is_duplicate(event, payload, text):
        return b""
    return host.start_output(event.name, text, root)


def text_or_error(compose: Callable[[], str]) -> str:
    """The composed text, or the error as text: only exit 0 reaches the model."""
    try:
        return inert(compose())
    except (GzError, OSError) as error:
        return inert(f"gzhooks cannot tell where the pipeline stands: {error}")


def _briefing(root: str) -> str:
    """A paragraph for each active run, for as many as there is room."""
    index = read_state(root)
    program = index.project.program
    person = current_person(root) if index.runs else ""
    markers = [run.marker for run in reversed(index.runs)]
    if any(marker.awaits_attestation for marker in markers):
        from gzhooks.markers.merged import merged_runs

        merged = merged_runs(index.project, markers)
        markers = [marker for marker in markers if marker.obpi_id not in merged]
    own = [marker for marker in markers if marker.counts_for(person)]
    paragraphs = [_own_run(marker, own, index.project) for marker in own]
    paragraphs += [_teammates_run(each, program) for each in markers if each not in own]

    text = "gzhooks: this project's ledger shows unfinished work."
    if not own:
        text = _no_run(index.project)
    for shown, paragraph in enumerate(paragraphs):
        longer = f"{text}\n\n{paragraph}"
        if len(longer.encode("utf-16", "surrogatepass")) > 2 * _ROOM:
            more = counted(len(markers) - shown, "more run")
            return f"{text}\n\n`{program.state()}` lists {more}."
        text = longer
    return text


def _no_run(project: Project) -> str:
    program = project.program
    guarded = _clip(project.config.describe_guarded())
    return (
        f"gzhooks: you have no active run, and changes to {guarded} belong in one.\n"
        f"Start it with `{program.start('GLOB...')}`, "
        f"or `{program.enter('ID')}` if the work has a brief. "
        f"To amend the work that you finished last, run `{program.reopen()}`.\n"
        f"When you have finished, run `{program.verify()}`."
    )


def _own_run(marker: Marker, own: list[Marker], project: Project) -> str:
    in_conflict = marker.gzhooks.conflict
    stage = "in conflict" if in_conflict else f"at {marker.current_stage}"
    lines = [f"{marker.obpi_id} is {stage}."]
    facts = {
        "Scope": describe(marker.gzhooks.allowed_paths),
        "Blocked": listed(marker.blockers),
        "Waiting for a human": marker.required_human_action,
    }
    lines += [f"{name}: {_clip(value)}" for name, value in facts.items() if value]
    if marker.is_sent_back:
        # Few conversations begin with such a run, and the rest need not load these.
        from gzhooks.review.rejections import describe_for_model, read_rejections

        lines.append(
            describe_for_model(read_rejections(project, marker.obpi_id), project)
        )
    typed_id = id_to_type(marker, own)
    if not marker.awaits_attestation:
        lines.append(next_hint(marker, project, typed_id).on_one_line())
    elif in_prompt := approval_command(project, typed_id):
        lines.append(f"They can also type {in_prompt} here, so ask them for that.")
    return "\n".join(lines)


def _teammates_run(marker: Marker, program: Program) -> str:
    holder = _clip(marker.gzhooks.holder)
    advice = f"If the user asks you to take it up: {program.resume(marker.obpi_id)}"
    if marker.gzhooks.needs_upgrade:
        advice = f"Waiting for a human: {marker.required_human_action}"
    return (
        f"{marker.obpi_id} is {holder}'s, at {marker.current_stage}.\n"
        f"Scope: {_clip(describe(marker.gzhooks.allowed_paths))}\n{advice}"
    )


def _clip(value: str) -> str:
    return shortened(one_line(value), _LONGEST_VALUE)
