"""The answer of a command that verifies a run, or shows its evidence."""

from argparse import Namespace

from gzhooks.cli.progress import ShowProgress
from gzhooks.cli.runs import id_to_type, report
from gzhooks.hints import Hint, NextCommand
from gzhooks.paragraphs import Paragraph
from gzhooks.pipeline.scope import patterns_for
from gzhooks.review.facts import review
from gzhooks.review.render import describe_review
from gzhooks.runs.baseline import name_base
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.start import MOST_PATTERNS
from gzhooks.runs.verify import VerifyOptions, look_with_base, verify
from gzhooks.runs.work import Work


def verify_and_report(
    session: Session, obpi_id: str, again: NextCommand, args: Namespace
) -> int:
    """`args` has `base`, `timeout` and `json`. A failure's hint ends with `again`."""
    base = name_base(session, args.base)
    work = look_with_base(session, obpi_id, base)
    options = VerifyOptions(ShowProgress(), again, args.timeout)
    recorded, work = verify(session, obpi_id, work, options, base)
    return report_evidence(session, recorded, work, args.json)


def report_evidence(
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
