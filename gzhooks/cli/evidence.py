"""The answer of a command that verifies a run, or shows its evidence."""

from gzhooks.cli.runs import id_to_type, report
from gzhooks.hints import Hint
from gzhooks.pipeline.scope import patterns_for
from gzhooks.runs.review import review
from gzhooks.runs.session import Recorded
from gzhooks.runs.widen import MOST_PATTERNS
from gzhooks.runs.workspace import Workspace
from gzhooks.views.layout import Paragraph
from gzhooks.views.review import describe_review


def report_evidence(workspace: Workspace, recorded: Recorded, as_json: bool) -> int:
    session, obpi = workspace.session, recorded.obpi
    evidence, allow = None, None
    lines: list[Paragraph] = []
    if obpi.active:
        evidence = review(workspace, obpi.id, obpi.active)
        lines = [*describe_review(evidence), ""]
    if evidence and evidence.can_take_in:
        patterns = patterns_for(evidence.can_take_in, MOST_PATTERNS)
        allow = workspace.project.program.allow(patterns, id_to_type(session, obpi.id))
        advice = "If the other files belong to this work, run this, and verify again:"
        lines += [Hint(advice, allow), ""]
    return report(
        session, recorded, as_json, lines, evidence=evidence, allow_command=allow
    )
