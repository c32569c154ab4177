"""The decision table for what git and gz commands do, other than write files."""

import os
from collections.abc import Iterable

from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.gate import ADVISE, ASK, DENY, Verdict
from gzhooks.gate.reasons import refusal
from gzhooks.gate.shell import effect
from gzhooks.gate.writes import Gate
from gzhooks.pipeline.scope import compile_scope
from gzhooks.state.advice import asking_for_approval, id_to_type, next_step
from gzhooks.state.index import Index, Marker
from gzhooks.state.remembered import current_person
from gzhooks.text import listed

_EVERY_PATH = (
    "A run that covers every path leaves the pipeline gate open, "
    "so a human decides on it."
)
_TOO_INTRICATE = (
    "This command is too large or too deeply nested for the pipeline gate to read. "
    "Split it into simpler ones, or have a human decide on it."
)


def judge_act(act: effect.Act, gate: Gate) -> Verdict | None:
    if gate.project.config.gate == "off":
        return None
    program, index = gate.project.program, gate.index
    match act:
        case effect.SkipHooks(by=by):
            what = f"{by} would skip the commit checks, which an agent may not do."
            advice = (
                "Leave it out, and fix what the checks report. "
                "To see where the work stands, run:"
            )
            return Verdict(DENY, refusal(what, advice, program.state()))
        case effect.Waive():
            what = "Only a human may waive the pipeline with an OBPI-Waiver trailer."
            advice = "Leave it out, and do the work in a run. To see or start one, run:"
            return Verdict(DENY, refusal(what, advice, program.state()))
        case effect.GiveAttestation():
            what = (
                "An attestation is a human's word on the evidence, "
                "so an agent may not give it."
            )
            advice = "Stop here, and ask the user to run this in their own terminal:"
            advice = asking_for_approval(gate.project, None) or advice
            return Verdict(DENY, refusal(what, advice, program.done()))
        case effect.NeedsAHuman(what=what):
            return Verdict(ASK, f"{what}, so a human decides on it.")
        case effect.Unhook(by=by):
            what = f"{by} can turn the pipeline's hooks off, so a human decides on it."
            return Verdict(ASK, what)
        case effect.TooIntricate():
            return Verdict(ASK, _TOO_INTRICATE)
        case effect.Allow(patterns=patterns):
            if patterns and _covers_every_path(gate.project.root, patterns):
                return Verdict(ASK, _EVERY_PATH)
        case effect.Enter():
            if index and _would_cover_every_path(act, index):
                return Verdict(ASK, _EVERY_PATH)
        case effect.CommitOrPush():
            if index and index.runs:
                return _remind_of_runs(index)
    return None


def _covers_every_path(root: str, patterns: Iterable[str]) -> bool:
    relative = [
        os.path.relpath(pattern, root) if os.path.isabs(pattern) else pattern
        for pattern in patterns
    ]
    # Only a pattern that names everything can name this.
    return compile_scope(relative).covers("\x01/\x01")


def _would_cover_every_path(act: effect.Enter, index: Index) -> bool:
    from gzhooks.briefs.reader import find_brief

    project = index.project
    try:
        for obpi_id in _meant_by(act, index):
            brief = None
            if _takes_scope_from_brief(act, obpi_id, index):
                brief = find_brief(project, obpi_id)
            if brief and _covers_every_path(project.root, brief.allowed_paths):
                return True
    except (GzError, OSError):
        pass  # gz will refuse too, and say why.
    return False


def _meant_by(act: effect.Enter, index: Index) -> list[str]:
    """The OBPIs that the command could act on."""
    from gzhooks.ledger.fold import fold
    from gzhooks.runs.lookup import full_id, last_completed

    project = index.project
    if act.obpi:
        return [full_id(project, fold(project).state, act.obpi)]
    person = current_person(project.root)
    own = [run.marker.obpi_id for run in index.runs if run.marker.counts_for(person)]
    if own or not act.reopens:
        return own
    return list(filter(None, [last_completed(project, person, to_amend=True)]))


def _takes_scope_from_brief(act: effect.Enter, obpi_id: str, index: Index) -> bool:
    """False also if the run's scope could grow no wider."""
    for run in index.runs:
        if run.marker.obpi_id == obpi_id:
            scope = run.marker.gzhooks.allowed_paths
            return act.reopens and not _covers_every_path(index.project.root, scope)
    return True


def _remind_of_runs(index: Index) -> Verdict | None:
    person = current_person(index.project.root)
    own = [run.marker for run in index.runs if run.marker.counts_for(person)]
    if not own:
        return None
    reminders = (_reminder(marker, own, index.project) for marker in own)
    return Verdict(ADVISE, "\n".join(reminders))


def _reminder(marker: Marker, own: list[Marker], project: Project) -> str:
    where = f"{marker.obpi_id} is unfinished: it is at {marker.current_stage}"
    if marker.blockers:
        where += f", and blocked: {listed(marker.blockers, 3)}"
    hint = next_step(marker, project, id_to_type(marker, own))
    return f"{where}. A commit does not complete it. {hint}"
