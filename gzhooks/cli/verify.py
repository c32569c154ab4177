"""`gz verify` and `gz obpi pipeline`: take a run to a stage, and show its review."""

import shutil
import sys

from gzhooks.cli.console import Arguments, note
from gzhooks.cli.runs import id_to_type, open_run, report, report_start
from gzhooks.hints import Hint, NextCommand
from gzhooks.paragraphs import Paragraph, Toned, duration
from gzhooks.pipeline.events import STAGES
from gzhooks.pipeline.scope import patterns_for
from gzhooks.review.facts import review
from gzhooks.review.render import describe_review
from gzhooks.runs.baseline import name_base
from gzhooks.runs.checks import CheckResult, CheckWatcher
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.start import MOST_PATTERNS, reopen, start
from gzhooks.runs.verify import VerifyOptions, read_latest_work, verify
from gzhooks.runs.work import Work
from gzhooks.text import one_line

_CLEAR_LINE = "\r\x1b[K"


def cmd_verify(args: Arguments) -> int:
    if args.timeout is not None and not args.timeout > 0:
        args.parser.error("--timeout is above 0")
    with open_run(args) as (session, obpi_id):
        again = session.project.program.verify(id_to_type(session, obpi_id))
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
    # `gz verify` needs neither of these.
    from gzhooks.done.attest import show_evidence
    from gzhooks.done.commit import sync

    project = session.project
    base = name_base(session, args.base)
    match args.stage:
        case "implement":
            return report_start(session, reopen(session, obpi_id, base), args.json)
        case "verify":
            again = project.program.verify(obpi_id)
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
    return report_start(session, start(session, obpi_id, base), args.json)


def stage_choices() -> dict[str, object]:
    """Complete `obpi pipeline --from` in the table of commands."""
    return {"choices": STAGES}


def _verify(session: Session, obpi_id: str, again: NextCommand, args: Arguments) -> int:
    """Verify the run, and show its review. A failure's hint ends with `again`."""
    base = name_base(session, args.base)
    work = read_latest_work(session, obpi_id, base)
    options = VerifyOptions(ShowProgress(), again, args.timeout)
    recorded, work = verify(session, obpi_id, work, options, base)
    return _report_review(session, recorded, work, args.json)


def _report_review(
    session: Session, recorded: Recorded, work: Work | None, as_json: bool
) -> int:
    obpi, evidence, allow = recorded.obpi, None, None
    lines: list[Paragraph] = []
    if work and obpi.active:
        evidence = review(work)
        lines = [*describe_review(evidence), ""]
    if evidence and evidence.can_take_in:
        patterns = patterns_for(evidence.can_take_in, MOST_PATTERNS)
        allow = session.project.program.allow(patterns, id_to_type(session, obpi.id))
        advice = "If the other files belong to this work, run this, and verify again:"
        lines += [Hint(advice, allow), ""]
    return report(
        session, recorded, as_json, lines, evidence=evidence, allow_command=allow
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
