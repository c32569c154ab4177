"""`gz audit` and `gz report`: check a range of commits, or describe it in Markdown.

In a report, whatever a user wrote goes in a code span. There it can neither format the
page, nor mention a person, nor link to anything.
"""

import re
from collections.abc import Iterable, Iterator

from gzhooks.audit.range import Demands, audit
from gzhooks.audit.report import (
    RangeReport,
    ReportedAttestation,
    ReportedRun,
    report_on,
)
from gzhooks.change.exceptions import CommitException
from gzhooks.cli.console import Arguments, answer
from gzhooks.cli.which_range import resolve_range
from gzhooks.flags.render import place_of
from gzhooks.paragraphs import duration
from gzhooks.pipeline.events import Flag
from gzhooks.review.model import ReviewedFile
from gzhooks.review.rejections import Rejection
from gzhooks.text import counted, listed, one_line, shortened

# GitHub takes 65,536 characters in a pull request's description.
_MOST_ROWS = 50
_MOST_DIFFS = 10
_LONGEST_SPAN = 300
# By what the signature says of a touch.
_KEYS = {
    True: "a hardware key that says it was touched",
    False: "a hardware key that was **not touched**",
    None: "a key that records no touch",
}


def cmd_audit(args: Arguments) -> int:
    signers = _signers_demanded(args)
    demands = Demands(args.require_complete or signers > 0, signers)
    folder, tip, bases = resolve_range(args, args.range)
    base = next(iter(bases), None)
    report = audit(folder, tip, bases, base=base, demands=demands)
    return answer(args.json, report, str(report), status=1 if report.problems else 0)


def cmd_report(args: Arguments) -> int:
    signers = _signers_demanded(args)
    report = report_on(
        *resolve_range(args, args.range), signers, with_output=args.output
    )
    return answer(args.json, report, _as_markdown(report))


def _signers_demanded(args: Arguments) -> int:
    """Return how many people must sign, or 0. `--signers` implies the other flag."""
    if args.signers is None and not args.require_signed:
        return 0
    if args.signers is not None and args.signers < 1:
        args.parser.error("--signers is 1 or more")
    if ".." not in args.range:
        args.parser.error(
            "signatures are trusted by BASE, so give a range such as main..HEAD"
        )
    return int(args.signers or 1)


def _as_markdown(report: RangeReport) -> str:
    blocks = ["## Pipeline report", _summary(report)]
    warnings = [flag for flag in report.flags if flag.is_warning]
    if warnings:
        lines = [_flag(flag, at < _MOST_DIFFS) for at, flag in enumerate(warnings)]
        blocks += ["### Warnings", _join_first("\n", lines)]
    if report.problems:
        lines = [
            _bullet(each.commit, each.code, each.message) for each in report.problems
        ]
        blocks += ["### Problems", _join_first("\n", lines)]
    if report.unattested:
        table = _files(report.unattested, say_guarded=True)
        blocks += ["### Attested by nobody", table]
    if report.exceptions:
        lines = [_exception(each) for each in report.exceptions]
        blocks += ["### Exceptions", _join_first("\n", lines)]
    for run in report.runs:
        blocks += _describe_run(run)
    notes = [_flag(flag, False) for flag in report.flags if not flag.is_warning]
    if notes:
        blocks += ["### Notes", _join_first("\n", notes)]
    return "\n\n".join(blocks)


def _summary(report: RangeReport) -> str:
    completed = sum(run.outcome == "completed" for run in report.runs)
    facts = [counted(report.commits, "commit"), counted(completed, "completed run")]
    others = {
        "warning": sum(flag.is_warning for flag in report.flags),
        "unfinished run": len(report.runs) - completed,
        "unattested file": len(report.unattested),
        "exception": len(report.exceptions),
    }
    facts += [counted(number, noun) for noun, number in others.items() if number]
    verdict = "fails" if report.problems else "passes"
    return f"**The audit {verdict}.** {', '.join(facts)}."


def _describe_run(run: ReportedRun) -> Iterator[str]:
    yield f"### {_code(run.title or run.obpi_id)}"
    facts = [f"{_code(run.obpi_id)} {_outcome(run)}"]
    if any(each.signer is not None for each in run.attestations):
        facts += map(_signature, run.attestations[:_MOST_ROWS])
    if run.warnings_shown:
        facts.append(
            f"**Attested despite {counted(len(run.warnings_shown), 'warning')}**"
        )
    if run.despite:
        facts.append(f"**Attested although checks failed:** {_code(run.despite)}")
    facts += map(_rejection, run.rejections[-_MOST_ROWS:])
    if run.widened_by_agent:
        patterns = _join_first(", ", map(_code, run.widened_by_agent))
        facts.append(f"**The scope was widened:** {patterns}")
    if run.widened_by_hand:
        patterns = _join_first(", ", map(_code, run.widened_by_hand))
        facts.append(f"Taken into the scope by hand: {patterns}")
    if run.left_out:
        files = counted(run.left_out, "other changed file")
        facts.append(f"**Left out:** {files}, which the checks could see")
    if run.dropped:
        paths = _join_first(", ", map(_code, run.dropped))
        facts.append(f"**Attested, but not in these commits:** {paths}")
    if run.checks and run.checked_this_content is False:
        facts.append("**The checks ran on other content** than that commit holds")
    if run.tries > 1:
        facts.append(f"The checks took {run.tries} tries")
    for check in run.checks:
        outcome = "Passed" if check.exit_code == 0 else "**Failed**"
        took = duration(check.milliseconds / 1000)
        earlier = ", earlier, with its files unchanged since" if check.reused else ""
        output = f": {_code(check.last_line)}" if check.last_line else ""
        facts.append(f"{outcome} {_code(check.command)} in {took}{earlier}{output}")
    if run.outcome == "completed" and not run.checks:
        facts.append("**No check is on record**")
    yield "\n".join(f"- {fact}" for fact in facts)
    if run.files:
        yield _files(run.files, say_guarded=False)


def _rejection(rejection: Rejection) -> str:
    """A round of review, with a list of its comments."""
    reason = f": {_prose(rejection.reason)}" if rejection.reason else ""
    lines = [f"Sent back by {_code(rejection.by)}, in round {rejection.round}{reason}"]
    lines += [
        f"  - {_code(each.place)}: {_prose(each.text)}" for each in rejection.comments
    ]
    return _join_first("\n", lines)


def _outcome(run: ReportedRun) -> str:
    if run.outcome != "completed":
        return f"is **unfinished**, at {run.outcome}"
    how = "**with no attestation that we can read**"
    if run.attestors:
        how = "attested by " + ", ".join(map(_code, run.attestors))
    elif run.attestation == "self-close-exception":
        how = "**closed without a human**, in exception mode"
    elif run.attestation == "another tool":
        how = "by another tool, which keeps its own evidence"
    return f"is completed in {str(run.commit)[:10]}, {how}"


def _signature(attestation: ReportedAttestation) -> str:
    if attestation.signer is None:
        return f"**Not signed** by {_code(str(attestation.attestor))}"
    signer = _code(attestation.signer)
    if attestation.reason:
        reason = _code(attestation.reason)
        return f"**The signature of {signer} does not count:** {reason}"
    key = _KEYS[attestation.touched]
    return f"Signed by {signer}, with {key}: {_code(str(attestation.key))}"


def _files(files: list[ReviewedFile], *, say_guarded: bool) -> str:
    rows = ["| File | | Added | Removed |", "|---|---|--:|--:|"]
    # Guarded files come first, so that a long list cannot hide one.
    ordered = sorted(files, key=lambda file: say_guarded and not file.guarded)
    for file in ordered[:_MOST_ROWS]:
        status = file.status
        if say_guarded and file.guarded:
            status += ", **guarded**"
        paths = " to ".join(map(_code, filter(None, (file.renamed_from, file.path))))
        rows.append(_row(paths.replace("|", "\\|"), status, file.added, file.removed))
    if len(files) > 1:
        added = sum(file.added or 0 for file in files)
        removed = sum(file.removed or 0 for file in files)
        total = f"All {counted(len(files), 'file')}"
        if len(files) > _MOST_ROWS:
            total += f", with {len(files) - _MOST_ROWS:,} that are not listed"
        rows.append(_row(total, "", added, removed))
    return "\n".join(rows)


def _row(name: str, status: str, added: int | None, removed: int | None) -> str:
    counts = ("" if count is None else f"{count:,}" for count in (added, removed))
    return f"| {' | '.join([name, status, *counts])} |"


def _flag(flag: Flag, with_diff: bool) -> str:
    """A flag as a list's item, with its diff in a block that it cannot close."""
    where = f" in {_code(place_of(flag))}" if flag.path else ""
    lines = [f"- {_code(flag.kind)}{where}: {_code(flag.message)}"]
    if flag.diff and with_diff:
        fence = "``" + _ticks_for("\n".join(flag.diff))
        lines += [f"  {line}" for line in (f"{fence}diff", *flag.diff, fence)]
    return "\n".join(lines)


def _exception(exception: CommitException) -> str:
    line = _bullet(exception.commit, exception.kind, exception.detail)
    if exception.paths and exception.paths[0] not in exception.detail:
        line += f", for {_code(listed(exception.paths))}"
    return line


def _bullet(commit: str | None, kind: str, text: str) -> str:
    return f"- {(commit or '')[:10]} {kind}: {_code(text)}"


def _join_first(separator: str, texts: Iterable[str]) -> str:
    """Join as many of the texts as a list may show, and count the rest."""
    items = list(texts)
    more = f" and {len(items) - _MOST_ROWS:,} more" if len(items) > _MOST_ROWS else ""
    return separator.join(items[:_MOST_ROWS]) + more


def _code(text: str) -> str:
    """Return the text as a code span that it cannot close."""
    line = shortened(one_line(text), _LONGEST_SPAN)
    ticks = _ticks_for(line)
    # Markdown takes one space off each end, if both have one.
    padding = " " if line[:1] in "` " or line[-1:] in "` " else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def _prose(text: str) -> str:
    """Return text of several lines as code spans on one line."""
    return _join_first(" ", map(_code, filter(str.strip, text.split("\n"))))


def _ticks_for(text: str) -> str:
    """More backticks than the text has in a row."""
    return "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
