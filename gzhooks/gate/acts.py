"""The decision table for what git and gz commands do, other than write files."""

import os
from collections.abc import Iterable

from gzhooks.errors import GzError, then_run
from gzhooks.gate.call import Verdict
from gzhooks.gate.shell import effect
from gzhooks.gate.writes import Gate
from gzhooks.pipeline.scope import compile_scope
from gzhooks.state.index import Index
from gzhooks.state.person import current_person
from gzhooks.text import listed

_EVERY_PATH = "A run that covers every path leaves the pipeline gate open, so a human decides on it."


def judge_act(act: effect.Act, gate: Gate) -> Verdict | None:
    if gate.project.config.gate == "off":
        return None
    gz = gate.project.program
    match act:
        case effect.SkipHooks(by=by):
            what = f"{by} would skip the commit checks, which an agent may not do."
            advice = "Leave it out, and fix what the checks report. To see where the work stands, run:"
            return Verdict("deny", then_run(f"{what}\n{advice}", f"{gz} state"))
        case effect.Waive():
            what = "Only a human may waive the pipeline with an OBPI-Waiver trailer."
            advice = "Leave it out, and do the work in a run. To see or start one, run:"
            return Verdict("deny", then_run(f"{what}\n{advice}", f"{gz} state"))
        case effect.GiveAttestation():
            what = "An attestation is a human's word on the evidence, so an agent may not give it."
            advice = "Stop here, and ask the user to run this in their own terminal:"
            return Verdict("deny", then_run(f"{what}\n{advice}", f"{gz} done"))
        case effect.Unhook(by=by):
            return Verdict(
                "ask",
                f"`{by}` can turn the pipeline's hooks off, so a human decides on it.",
            )
        case effect.TooIntricate():
            what = "This command is too large or too deeply nested for the pipeline gate to read."
            return Verdict(
                "ask",
                f"{what} Split it into simpler ones, or have a human decide on it.",
            )
        case effect.Allow(patterns=patterns) if patterns and _covers_every_path(
            gate.project.root, patterns
        ):
            return Verdict("ask", _EVERY_PATH)
        case effect.Enter() if gate.index and _would_cover_every_path(act, gate.index):
            return Verdict("ask", _EVERY_PATH)
        case effect.CommitOrPush() if gate.index and gate.index.runs:
            return _reminder(gate.index)
    return None


def _covers_every_path(root: str, patterns: Iterable[str]) -> bool:
    scope = compile_scope(
        os.path.relpath(each, root) if os.path.isabs(each) else each
        for each in patterns
    )
    # Only a pattern that names everything can name this.
    return scope.covers("\x01/\x01")


def _would_cover_every_path(act: effect.Enter, index: Index) -> bool:
    from gzhooks.briefs.reader import find_brief
    from gzhooks.pipeline import ids

    root = index.project.root
    for marker in (
        run.marker
        for run in index.runs
        if ids.abbreviates(act.obpi, run.marker.obpi_id)
    ):
        if not act.reopens or _covers_every_path(root, marker.gzhooks.allowed_paths):
            return False  # The run's scope grows no wider.
    try:
        brief = find_brief(index.project, act.obpi)
    except (GzError, OSError):
        return False  # gz will refuse too, and say why.
    return brief is not None and _covers_every_path(root, brief.allowed_paths)


def _reminder(index: Index) -> Verdict | None:
    person, reminders = current_person(index.project.root), []
    for marker in (run.marker for run in index.runs if run.marker.counts_for(person)):
        blocked = (
            f", and blocked: {listed(marker.blockers, 3)}" if marker.blockers else ""
        )
        where = (
            f"{marker.obpi_id} is unfinished: it is at {marker.current_stage}{blocked}."
        )
        reminders.append(
            then_run(
                f"{where} A commit does not complete it. Its next step:",
                marker.next_command,
            )
        )
    return Verdict("advise", "\n".join(reminders)) if reminders else None
