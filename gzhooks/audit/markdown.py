"""A range's report as Markdown, cut to fit where it is to be shown.

Whatever a user wrote goes in a code span. There it can neither format the page, nor
mention a person, nor link to anything.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gzhooks.audit.problems import CommitProblem
from gzhooks.audit.report import RangeReport, ReportedRun
from gzhooks.audit.signatures import ReportedAttestation
from gzhooks.change.exceptions import CommitException
from gzhooks.flags.render import place_of
from gzhooks.paragraphs import duration
from gzhooks.pipeline.events import Flag
from gzhooks.review.model import ReviewedFile
from gzhooks.review.rejections import Rejection
from gzhooks.text import counted, listed, one_line, shortened

_TITLE = "## Pipeline report"
# Enough for the line that says what was cut.
_ROOM_FOR_LAST_LINE = 300
_MOST_ROWS = 50
_MOST_DIFFS = 10
_LONGEST_SPAN = 300
# By what the signature says of a touch.
_KEYS = {
    True: "a hardware key that says it was touched",
    False: "a hardware key that was **not touched**",
    None: "a key that records no touch",
}


class _PagePart(NamedTuple):
    """Some Markdown that is shown whole, or not at all."""

    # It begins with the line breaks that set it off.
    text: str
    # What it is one of, for counting those that are cut.
    noun: str


def as_markdown(report: RangeReport, most_bytes: int) -> str:
    """The report, with what matters most at the top."""
    warnings = [flag for flag in report.flags if flag.is_warning]
    notes = [flag for flag in report.flags if not flag.is_warning]
    parts = _problems(report.problems)
    lines = [_flag(flag, at < _MOST_DIFFS) for at, flag in enumerate(warnings)]
    parts += _list("Warnings", "warning", lines)
    if report.unattested:
        table = _files(report.unattested, say_guarded=True)
        parts.append(_PagePart(f"\n\n### Attested by nobody\n\n{table}", "table"))
    parts += _list("Exceptions", "exception", map(_exception, report.exceptions))
    for run in report.runs:
        parts.append(_PagePart("\n\n" + "\n\n".join(_describe_run(run)), "run"))
    parts += _list("Notes", "note", (_flag(flag, False) for flag in notes))
    return _fitted(_summary(report), parts, most_bytes)


def problems_as_markdown(
    problems: list[CommitProblem], remark: str, most_bytes: int
) -> str:
    """The report of a check that looked at no run. The `remark` says why."""
    return _fitted(f"{_verdict(problems)} {remark}", _problems(problems), most_bytes)


def _fitted(summary: str, parts: list[_PagePart], most_bytes: int) -> str:
    """The page, with as many of its parts as there is room for."""
    page = f"{_TITLE}\n\n{summary}"
    room = most_bytes - len(page.encode()) - _ROOM_FOR_LAST_LINE
    shown = []
    for part in parts:
        room -= len(part.text.encode())
        if room < 0:
            break
        shown.append(part.text)
    cut = Counter(part.noun for part in parts[len(shown) :])
    if cut:
        counts = ", ".join(counted(number, noun) for noun, number in cut.items())
        shown.append(f"\n\n**Cut to fit:** {counts}. `gz report --json` has them all.")
    return page + "".join(shown)


def _problems(problems: list[CommitProblem]) -> list[_PagePart]:
    lines = (_bullet(each.commit, each.code, each.message) for each in problems)
    hints = dict.fromkeys(each.hint.on_one_line() for each in problems)
    advice = (f"- {_code(hint)}" for hint in hints)
    return _list("Problems", "problem", lines) + _list("What to do", "hint", advice)


def _list(heading: str, noun: str, lines: Iterable[str]) -> list[_PagePart]:
    """A list under its heading, as a part for each item."""
    items = list(lines)
    texts = [f"\n{item}" for item in items[:_MOST_ROWS]]
    if texts:
        texts[0] = f"\n\n### {heading}\n{texts[0]}"
    if len(items) > _MOST_ROWS:
        texts[-1] += f"\n- and {len(items) - _MOST_ROWS:,} more"
    return [_PagePart(text, noun) for text in texts]


def _verdict(problems: list[CommitProblem]) -> str:
    return f"**The audit {'fails' if problems else 'passes'}.**"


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
    return f"{_verdict(report.problems)} {', '.join(facts)}."


def _describe_run(run: ReportedRun) -> Iterator[str]:
    yield f"### {_code(run.title or run.name)}"
    facts = [f"{_code(run.name)} {_outcome(run)}"]
    if run.agents:
        agents, models = (
            _join_first(", ", map(_code, each)) for each in (run.agents, run.models)
        )
        facts.append(f"The agent was {agents}" + (f", with {models}" if models else ""))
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
    label = f"{commit[:10]} {kind}" if commit else kind
    return f"- {label}: {_code(text)}"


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
