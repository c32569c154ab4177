"""A drain's reports, as lines for people.

What an adapter wrote cannot pose as a line of ours.
"""

from gzhooks.delivery.outbox.model import Outbox, Report
from gzhooks.delivery.outbox.requeue import ALL
from gzhooks.hints import Hint
from gzhooks.text import counted, one_line


def describe(report: Report) -> str:
    lines = [f"{one_line(report.event_id)}: {_headline(report)}"]
    if report.error:
        lines.append(one_line(f"{report.error.code}: {report.error.message}"))
    lines += (
        f"notice {notice.code}: {one_line(notice.message)}" for notice in report.notices
    )
    lines += report.next_step.split("\n") if report.next_step else ()
    return "\n  ".join(lines)


def summary(outbox: Outbox, reports: list[Report]) -> str:
    if not reports:
        return "Nothing to deliver."
    done = [report for report in reports if not report.deferred]
    skipped = sum(map(_was_skipped, done))
    parts = [f"Delivered {counted(len(done) - skipped, 'event')}."]
    if skipped:
        parts.append(f"Skipped {skipped:,}.")
    if len(done) < len(reports):
        parts.append("The rest are kept for the next drain.")
    lines = [" ".join(parts)]
    terminal = sum(report.status == "terminal" for report in reports)
    if terminal > 1:
        advice = f"{terminal:,} events are terminal. Mend the cause, then requeue them:"
        lines.append(str(Hint(advice, outbox.requeue_command(ALL))))
    return "\n".join(lines)


def _headline(report: Report) -> str:
    if _was_skipped(report):
        return one_line(report.proof_ref or "").replace(":", ", ", 1)
    if report.blocked_by_gap:
        return f"{report.status}, behind revision {report.missing_predecessor}"
    if report.next_attempt_at and report.status != "retryable":
        return (
            f"{report.status}; "
            f"the receiver asked for no calls until {report.next_attempt_at}"
        )
    if report.next_attempt_at:
        return (
            f"attempt {report.attempts} failed; "
            f"the next is due at {report.next_attempt_at}"
        )
    return report.status


def _was_skipped(report: Report) -> bool:
    return not report.deferred and (report.proof_ref or "").startswith("skipped:")
