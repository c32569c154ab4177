"""What the commands that move a run share: finding it, and saying where it stands."""

import argparse
from collections.abc import Sequence

from gzhooks.cli.console import answer, note
from gzhooks.cli.tables import duration, table
from gzhooks.config.layout import Project
from gzhooks.config.locate import find_project
from gzhooks.errors import then_run
from gzhooks.pipeline import guidance
from gzhooks.pipeline.scope import describe
from gzhooks.pipeline.transitions import position
from gzhooks.runs.evidence import Review
from gzhooks.runs.lookup import full_id
from gzhooks.runs.record import Recorded, restore
from gzhooks.state.markers import marker_for
from gzhooks.text import counted, listed, one_line

ID_HELP = "the OBPI's id, or a short form such as 0.1.0-01"


def words(text: str) -> str:
    """An argparse type for text that must say something."""
    if not text.strip():
        raise argparse.ArgumentTypeError("it cannot be empty")
    return text.strip()


def open_project() -> Project:
    project = find_project()
    restore(project, note)
    return project


def open_obpi(typed: str) -> tuple[Project, str]:
    project = open_project()
    return project, full_id(project, typed)


def report(
    project: Project,
    outcome: Recorded,
    as_json: bool,
    lines: Sequence[str] = (),
    **extra: object,
) -> int:
    """Say where the run stands, after `lines`, and what to type next."""
    obpi = outcome.obpi
    stage = (
        "aborted" if obpi.run and obpi.run.ending == "aborted" else position(obpi.run)
    )
    next_command = (
        None if stage == "completed" else guidance.next_command(obpi, project.program)
    )
    data = {
        "obpi_id": obpi.id,
        "stage": stage,
        "event_id": outcome.event_id,
        "appended": [event.event_id for event in outcome.events],
        "marker": marker_for(obpi, project.program) if obpi.active else None,
        "next_command": next_command,
        **extra,
    }
    repeat = (
        f" Already recorded as {outcome.event_id}."
        if outcome.event_id and not outcome.events
        else ""
    )
    text = [*lines, f"{obpi.id} is {'at ' if obpi.active else ''}{stage}.{repeat}"]
    advice = "To start it again:"
    if run := obpi.active:
        text.append(f"Scope: {describe(run.allowed_paths)}")
        text += (f"Blocked: {one_line(blocker.reason)}" for blocker in run.blockers)
        advice = (
            "When the work is ready:"
            if run.stage == "implement" and not run.blockers
            else "Next:"
        )
    action = guidance.human_action(obpi, project.program)
    if action and run and not run.holds and run.driver == "gzhooks":
        done = f"{project.program} done {obpi.id}"
        text.append(
            then_run("A human must review and attest it, in their own terminal:", done)
        )
    elif next_command:
        text += [f"Needs: {one_line(action)}"] if action else []
        text.append(then_run(advice, next_command))
    return answer(as_json, data, "\n".join(text))


def describe_review(review: Review) -> list[str]:
    checks = (
        ("ok", duration(check.milliseconds / 1000), check.command)
        for check in review.commands
    )
    lines = ["Checks that passed:", *table(checks, "  ")]
    if not review.commands:
        lines = [
            "NO CHECKS RAN: neither the config nor the brief has verification commands."
        ]
    lines.append(
        f"{counted(len(review.changed), 'file')} changed in scope (digest {(review.digest or '')[:12]}):"
    )
    lines += table(((change, path) for path, change in review.changed.items()), "  ")
    if not review.changed:
        lines[-1] = (
            "NO FILE IN SCOPE CHANGED during the run. Work committed before it began is not listed."
        )
    if review.changed_since_attested:
        lines.append(
            f"CHANGED SINCE THE LAST ATTESTATION: {listed(review.changed_since_attested, 50)}"
        )
    if review.outside_scope:
        lines.append(
            f"CHANGED OUTSIDE THE SCOPE, and not attested: {listed(review.outside_scope, 50)}"
        )
    if review.widened:
        lines.append(
            f"THE SCOPE WAS WIDENED during the run: {listed(review.widened, 50)}"
        )
    if (word := review.attestation) and word.attestor:
        lines.append(one_line(f"Attested by {word.attestor}: {word.text}"))
    elif word:
        lines.append("Closed without a human, as the ADR's exception mode allows.")
    return lines
