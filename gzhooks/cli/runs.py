"""The commands that start, verify, steer and end a run.

`report` serves every command that moves a run: it says where the run is afterwards.
"""

import os
import shutil
import sys
from collections.abc import Sequence

from gzhooks.cli.console import Arguments, answer, note
from gzhooks.cli.which_run import open_run
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand, Program
from gzhooks.markers.advice import next_hint
from gzhooks.markers.files import marker_for
from gzhooks.paragraphs import Paragraph, Toned, duration
from gzhooks.pipeline import guidance
from gzhooks.pipeline.commands import Block, Resolve, Unblock
from gzhooks.pipeline.events import STAGES, Started
from gzhooks.pipeline.history import History
from gzhooks.pipeline.scope import describe, patterns_for
from gzhooks.pipeline.state import Obpi, Run, position
from gzhooks.project import require_root
from gzhooks.project.config import find_project
from gzhooks.review.facts import review
from gzhooks.review.rejections import describe_rejections, rejections_of
from gzhooks.review.render import describe_review
from gzhooks.runs.abort import abort, find_handoff
from gzhooks.runs.attempt import VerifyOptions
from gzhooks.runs.baseline import name_base
from gzhooks.runs.checks import CheckResult, CheckWatcher
from gzhooks.runs.log import event_rows, logged
from gzhooks.runs.lookup import path_from_root
from gzhooks.runs.new_brief import BriefRequest, write_brief
from gzhooks.runs.reject import note_review
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.start import MOST_PATTERNS, allow, reopen, resume, start, start_new
from gzhooks.runs.verify import read_latest_work, verify
from gzhooks.runs.work import Work
from gzhooks.text import one_line

# The rest of this option's keywords, which the table of commands cannot import.
KEYWORDS = {"--from": {"choices": STAGES}}
_CLEAR_LINE = "\r\x1b[K"


def cmd_start(args: Arguments) -> int:
    with Session(find_project(), note) as session:
        base = name_base(session, args.base)
        started = start_new(session, _brief_request(args), base)
        return _report_start(session, started, args.json)


def cmd_new(args: Arguments) -> int:
    project = find_project()
    with Session(project, note) as session:
        brief, created = write_brief(session, _brief_request(args))
    hint = Hint("To start it:", project.program.enter(brief.id))
    data = {
        "obpi_id": brief.id,
        "brief": brief.ref.path,
        "created": created,
        "next_command": hint.command,
    }
    path = brief.ref.path
    said = f"Wrote {path}" if created else f"{path} already says this."
    return answer(args.json, data, said, hint)


def _brief_request(args: Arguments) -> BriefRequest:
    return BriefRequest(args.title, args.allow, args.verify, args.id, args.parent)


def cmd_allow(args: Arguments) -> int:
    root, here = require_root(), os.path.realpath(".")
    patterns = [path_from_root(root, typed, here) for typed in args.paths]
    with open_run(args, *args.paths, "--id") as (session, obpi_id):
        return report(session, allow(session, obpi_id, patterns), args.json)


def cmd_verify(args: Arguments) -> int:
    if args.timeout is not None and not args.timeout > 0:
        args.parser.error("--timeout is above 0")
    with open_run(args) as (session, obpi_id):
        again = session.project.program.verify(_id_to_type(session, obpi_id))
        return _verify(session, obpi_id, again, args)


def cmd_pipeline(args: Arguments) -> int:
    if args.commit and args.stage != "sync":
        args.parser.error("--commit goes with --from=sync")
    if args.timeout is not None and not (args.stage == "verify" and args.timeout > 0):
        args.parser.error("--timeout goes with --from=verify, and is above 0")
    if args.base and args.stage in ("ceremony", "sync"):
        args.parser.error("--base goes with a start, --from=implement or --from=verify")
    with open_run(args) as (session, obpi_id):
        return _advance(session, obpi_id, args)


def _advance(session: Session, obpi_id: str, args: Arguments) -> int:
    # No other command here needs these.
    from gzhooks.done.attest import show_evidence
    from gzhooks.done.commit import sync

    match args.stage:
        case "verify":
            again = session.project.program.verify(obpi_id)
            return _verify(session, obpi_id, again, args)
        case "ceremony":
            recorded, work = show_evidence(session, obpi_id)
            return _report_review(session, recorded, work, args.json)
        case "sync":
            recorded = sync(session, obpi_id, commit=args.commit)
            lines = []
            if recorded.events and not args.commit:
                lines.append("Commit the ledger, which now records it.")
            return report(session, recorded, args.json, lines)
    begin = reopen if args.stage == "implement" else start
    base = name_base(session, args.base)
    return _report_start(session, begin(session, obpi_id, base), args.json)


def _verify(session: Session, obpi_id: str, again: NextCommand, args: Arguments) -> int:
    """Verify the run, and show its review. A failure's hint ends with `again`."""
    base = name_base(session, args.base)
    work = read_latest_work(session, obpi_id, base)
    options = VerifyOptions(ShowProgress(), again, args.timeout)
    try:
        recorded, work = verify(session, obpi_id, work, options, base)
    except GzError:
        # With no review to show them, the agent would not learn of these.
        if work and work.run.rejections and not work.run.ending:
            note(*_comments_on(session, work.run))
        raise
    return _report_review(session, recorded, work, args.json)


def cmd_reopen(args: Arguments) -> int:
    with open_run(args, or_last=True) as (session, obpi_id):
        base = name_base(session, args.base)
        return _report_start(session, reopen(session, obpi_id, base), args.json)


def cmd_pause(args: Arguments) -> int:
    with open_run(args) as (session, obpi_id):
        recorded = session.record(obpi_id, Block(args.reason, args.action))
        return report(session, recorded, args.json)


def cmd_resume(args: Arguments) -> int:
    with open_run(args, paused=True) as (session, obpi_id):
        return _report_start(session, resume(session, obpi_id), args.json)


def cmd_unblock(args: Arguments) -> int:
    with open_run(args) as (session, obpi_id):
        recorded = session.record(obpi_id, Unblock())
        return report(session, recorded, args.json)


def cmd_abort(args: Arguments) -> int:
    with open_run(args) as (session, obpi_id):
        recorded = abort(session, obpi_id, args.reason, handoff=args.handoff)
        handoff = find_handoff(session.project, obpi_id) if args.handoff else None
        lines = [f"Handoff: {handoff}"] if handoff else []
        return report(session, recorded, args.json, lines, handoff=handoff)


def cmd_resolve(args: Arguments) -> int:
    with open_run(args) as (session, obpi_id):
        for paragraph in _describe_sides(session.history(obpi_id)):
            note(paragraph)
        recorded = session.record(obpi_id, Resolve(args.keep))
        kept = recorded.events[0].prev if recorded.events else None
        said = "There is no conflict."
        if kept:
            said = f"Kept side {kept[:12]}. Commit the ledger."
        return report(session, recorded, args.json, [said], kept=kept)


def _describe_sides(history: History) -> list[Paragraph]:
    """Describe each side of a conflict, with the events that only it has."""
    events = {entry.event.payload_hash: entry.event for entry in history.entries}
    sides = history.obpi.sides
    shared = set(events).intersection(*(side.lineage for side in sides))
    lines: list[Paragraph] = []
    for side in sides:
        stage = "no run"
        if side.run:
            stage = side.run.ending or side.run.stage
        lines.append(f"Side {side.head[:12]}: {stage}")
        own = [events[key] for key in side.lineage if key not in shared]
        lines.append(event_rows([logged(event) for event in own]))
    return lines


def report(
    session: Session,
    recorded: Recorded,
    as_json: bool,
    lines: Sequence[Paragraph] = (),
    **extra: object,
) -> int:
    """Show `lines`, the run's stage and the next command. JSON gains `extra`."""
    obpi, program = recorded.obpi, session.project.program
    is_aborted = obpi.run and obpi.run.ending == "aborted"
    stage = "aborted" if is_aborted else position(obpi.run)
    marker = marker_for(obpi, program) if obpi.active else None
    next_command = None
    if stage != "completed":
        next_command = guidance.next_command(obpi, program.in_full)
    data = {
        "obpi_id": obpi.id,
        "stage": stage,
        "event_id": recorded.event_id,
        "appended": [event.event_id for event in recorded.events],
        "marker": marker,
        "next_command": next_command,
        **extra,
    }
    status = f"is at {stage}." if obpi.active else f"is {stage}."
    name = Toned(session.name_of(obpi.id), "name")
    headline: list[str | Toned] = [name, f" {status}"]
    if recorded.event_id and not recorded.events:
        headline.append(f" Already recorded as {recorded.event_id}.")
    text: list[Paragraph] = [*lines, headline]
    if obpi.active and marker:
        text += _describe_active(obpi, obpi.active, program)
        text.append(next_hint(marker, session.project, _id_to_type(session, obpi.id)))
    elif next_command:
        text.append(Hint("To start it again:", program.resume(obpi.id)))
    return answer(as_json, data, *text)


def _id_to_type(session: Session, obpi_id: str) -> str | None:
    """Return the id for a hint, or None if it is the reader's only run and is here."""
    is_here = session.project.root == require_root()
    own = [obpi.id for obpi in session.own_obpis()]
    return None if is_here and own == [obpi_id] else obpi_id


def _describe_active(obpi: Obpi, run: Run, program: Program) -> list[Paragraph]:
    lines: list[Paragraph] = [f"Scope: {describe(run.allowed_paths)}"]
    for blocker in run.blockers:
        lines.append(Toned(f"Blocked: {one_line(blocker.reason)}", "warning"))
    action = guidance.human_action(obpi, program)
    if action and not run.awaits_attestation:
        lines.append(f"Needs: {one_line(action)}")
    return lines


def _report_start(session: Session, recorded: Recorded, as_json: bool) -> int:
    """Report on a run that was started or resumed, with its brief and handoff."""
    run = recorded.obpi.run
    lines: list[Paragraph] = []
    brief = handoff = None
    if run and run.brief:
        brief = run.brief.path
        lines.append(f"Brief: {brief}")
    if any(isinstance(event, Started) for event in recorded.events):
        handoff = find_handoff(session.project, recorded.obpi.id)
    if handoff:
        lines.append(f"Read the handoff: {handoff}")
    if run and run.is_sent_back:
        lines += _comments_on(session, run)
    return report(session, recorded, as_json, lines, brief=brief, handoff=handoff)


def _comments_on(session: Session, run: Run) -> list[Paragraph]:
    rejections = rejections_of(run, session.repository.objects)
    return ["", *describe_rejections(rejections), ""]


def _report_review(
    session: Session, recorded: Recorded, work: Work | None, as_json: bool
) -> int:
    obpi, evidence, widen = recorded.obpi, None, None
    lines: list[Paragraph] = []
    if work and obpi.active:
        evidence = review(work)
        lines = [*describe_review(evidence), ""]
        if not session.actor.agent:
            note_review(work)
        if evidence.edits and recorded.events and not work.uncommitted:
            # On a branch above this one, its events would conflict with the review's.
            advice = "The work is committed. Commit the ledger too, on this branch."
            lines += [advice, ""]
    if evidence and evidence.rejections:
        reopen_run = session.project.program.reopen(_id_to_type(session, obpi.id))
        lines += [
            Hint("If what the reviewer asked for needs more work:", reopen_run),
            "",
        ]
    if evidence and evidence.can_take_in:
        patterns = patterns_for(evidence.can_take_in, MOST_PATTERNS)
        widen = session.project.program.allow(patterns, _id_to_type(session, obpi.id))
        advice = "If the other files belong to this work, run this, and verify again:"
        lines += [Hint(advice, widen), ""]
    return report(
        session, recorded, as_json, lines, evidence=evidence, allow_command=widen
    )


class ShowProgress(CheckWatcher):
    """Shows the checks of a verification on stderr as they run."""

    def started(self, command: str) -> None:
        note(Toned(f"$ {one_line(command)}", "faint"))

    def running(self, seconds: float, last_line: str) -> None:
        _show_status(f"  {duration(seconds)}  {one_line(last_line)}")

    def ended(self, result: CheckResult | None) -> None:
        _show_status("")
        if result:
            took = duration(result.check.milliseconds / 1000)
            note(["  ", _verdict(result), Toned(f" after {took}", "faint")])


def _verdict(result: CheckResult) -> Toned:
    if result.timed_out:
        return Toned("timed out", "bad")
    return Toned("FAILED", "bad") if result.check.exit_code else Toned("ok", "good")


def _show_status(status: str) -> None:
    """On a terminal, write over the last status. Elsewhere, write nothing."""
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(_CLEAR_LINE + status[:width], end="", file=sys.stderr, flush=True)
