"""Puts a review into paragraphs for a person to read."""

from collections.abc import Sequence
from math import ceil

from gzhooks.flags.render import describe_notes, describe_warnings, diff_line
from gzhooks.flags.summaries import read_counts
from gzhooks.git.versions import status_of
from gzhooks.paragraphs import Columns, Paragraph, Phrase, Tone, Toned, duration, moment
from gzhooks.pipeline.commands import STALE
from gzhooks.review.facts import AgentsBase, CheckNotRun, WorkReview
from gzhooks.review.model import ReviewedCheck, ReviewedFile
from gzhooks.review.rejections import describe_rejections
from gzhooks.runs.checks import TIMED_OUT
from gzhooks.runs.required import describe_kept
from gzhooks.text import counted, listed, one_line, shortened

_BAR_WIDTH = 20
_LONGEST_OUTPUT = 100
_TONES: dict[str, Tone] = {"added": "good", "deleted": "bad"}


def describe_review(review: WorkReview) -> list[Paragraph]:
    sections: list[Sequence[Paragraph]] = [
        describe_warnings(review.warnings),
        _checks(review),
        _failures(review),
        _checks_not_run(review),
        describe_rejections(review.rejections),
        *_change(review),
        _others(review),
        describe_notes(review.flags),
        _remarks(review),
    ]
    lines: list[Paragraph] = []
    for section in filter(None, sections):
        lines += ["", *section]
    return lines


def warning(label: str, text: str) -> Phrase:
    return [Toned(f"{label}: ", "warning"), text]


def _checks(review: WorkReview) -> list[Paragraph]:
    lines = _checks_that_ran(review)
    if review.kept_checks:
        lines.append(describe_kept(review.kept_checks))
    if review.checks_not_applied:
        heading = "Did not apply, as the change has no file for them:"
        commands = [f"  {one_line(each)}" for each in review.checks_not_applied]
        lines += [Toned(line, "faint") for line in (heading, *commands)]
    return lines


def _checks_that_ran(review: WorkReview) -> list[Paragraph]:
    if not review.checks:
        why = "neither the config nor the brief has verification commands."
        if review.checks_not_run:
            why = "the config has none that ran here."
        elif review.checks_not_applied:
            why = "none is for the files that changed."
        return [warning("NO CHECKS RAN", why)]
    tries = "at the first try" if review.tries == 1 else f"after {review.tries} tries"
    heading: Phrase = Toned(f"Checks that passed, {tries}:", "heading")
    passed = Toned("ok", "good")
    if review.stale:
        heading = warning("THESE CHECKS NO LONGER COUNT", f"{STALE[review.stale]}.")
        passed = Toned("stale", "warning")
    elif review.failures:
        heading = Toned("NOT ALL CHECKS PASSED:", "bad")
    rows: list[list[Phrase]] = []
    for check in review.checks:
        verdict = Toned("FAILED", "bad") if check.exit_code else passed
        took = duration(check.milliseconds / 1000) + (
            ", earlier" if check.reused else ""
        )
        output = Toned(_summary(check), "faint")
        rows.append([verdict, Toned(took, "faint"), check.command, output])
    return [heading, Columns(rows, indent=2)]


def _summary(check: ReviewedCheck) -> str:
    """The check's last line, or its count of tests if that line does not give it."""
    tests = check.tests
    if tests is None or read_counts(check.last_line):
        return shortened(check.last_line, _LONGEST_OUTPUT)
    skipped = f", {tests.skipped} skipped" if tests.skipped else ""
    return f"{counted(tests.ran, 'test')} ran{skipped}"


def _failures(review: WorkReview) -> list[Paragraph]:
    """The output of the checks that failed, and why they are overridden."""
    lines: list[Paragraph] = []
    timed_out = {each.command for each in review.checks if each.exit_code == TIMED_OUT}
    for command, output in review.failures.items():
        how = "TIMED OUT" if command in timed_out else "FAILED"
        lines.append(Toned(f"{how}: {one_line(command)}", "bad"))
        lines += [f"  | {one_line(line.expandtabs(4))}" for line in output.splitlines()]
    if review.despite:
        label = "OVERRIDE, with this reason for the ledger and the audit"
        lines.append(warning(label, one_line(review.despite)))
    return lines


def _checks_not_run(review: WorkReview) -> list[Paragraph]:
    if not review.checks_not_run:
        return []
    rows = [[check.command, _last_run(check)] for check in review.checks_not_run]
    advice = "If you trust them, verify the run by its id."
    heading = warning("NOT RUN HERE", f"these checks of its brief. {advice}")
    return [heading, Columns(rows, indent=2)]


def _last_run(check: CheckNotRun) -> Phrase:
    if check.ran_at is None:
        return Toned("nobody has run it", "warning")
    outcome = Toned("FAILED", "bad") if check.exit_code else "passed"
    where = "" if check.on_this_content else ", on other content"
    return [outcome, f" for {check.ran_by} at {moment(check.ran_at)} UTC{where}"]


def _change(review: WorkReview) -> list[list[Paragraph]]:
    """The diffstat and a short diff: of what is new to the reviewer, or else of all."""
    since = review.since
    if since is None or since.cannot_tell:
        sections = [describe_files(review.files), _patch(review.patch)]
        if since:
            why = f"{since.cannot_tell}. This is the whole change."
            sections.insert(0, [warning("CANNOT TELL WHAT IS NEW", why)])
        return sections
    new = [Toned("NOTHING HAS CHANGED since your last review.", "warning")]
    whole = [
        Toned(
            f"You attest the whole change, of {counted(len(review.files), 'file')}: ",
            "heading",
        ),
        *_totals(review.files),
        f" in {listed([file.path for file in review.files])}" if review.files else "",
    ]
    stat = describe_files(since.files, "since your last review") if since.files else new
    return [[*stat], _patch(since.patch), [whole]]


def _patch(lines: list[str] | None) -> list[Paragraph]:
    return [diff_line(line, indent=2) for line in lines or ()]


def describe_files(
    files: list[ReviewedFile], which: str = "in scope"
) -> list[Paragraph]:
    """A diffstat."""
    if not files:
        text = "NO FILE IN SCOPE CHANGED, other than by work that is accounted for."
        return [Toned(text, "warning")]
    largest = max((file.added or 0) + (file.removed or 0) for file in files)
    rows: list[list[Phrase]] = []
    for file in files:
        path = f"{file.renamed_from} => {file.path}" if file.renamed_from else file.path
        counts = [] if file.added is None else _counts(file.added, file.removed or 0)
        rows.append([_status(file.status), path, counts, _bar(file, largest)])
    heading = Toned(f"{counted(len(rows), 'file')} changed {which}:", "heading")
    totals = [" ", *_totals(files)] if largest else []
    return [[heading, *totals], Columns(rows, indent=2)]


def _totals(files: list[ReviewedFile]) -> list[str | Toned]:
    added = sum(file.added or 0 for file in files)
    return _counts(added, sum(file.removed or 0 for file in files))


def _status(status: str) -> Phrase:
    return Toned(status, _TONES[status]) if status in _TONES else status


def _counts(added: int, removed: int) -> list[str | Toned]:
    return [Toned(f"+{added:,}", "good"), " ", Toned(f"-{removed:,}", "bad")]


def _bar(file: ReviewedFile, largest: int) -> list[str | Toned]:
    """The file's bar, as `git diff --stat` draws it, and what lines cannot show."""
    scale = min(1, _BAR_WIDTH / max(1, largest))
    pluses, minuses = (ceil((each or 0) * scale) for each in (file.added, file.removed))
    notes = [_mode_note(file)]
    if file.added is None and file.status != "restored":
        notes.append("(not text)")
    gap = " " if pluses or minuses else ""
    remark = Toned((gap + " ".join(filter(None, notes))).rstrip(), "warning")
    return [Toned("+" * pluses, "good"), Toned("-" * minuses, "bad"), remark]


def _mode_note(file: ReviewedFile) -> str:
    """A note of the file's new mode. Empty if it stays, or is a new file's usual."""
    old, new = file.old_mode, file.new_mode
    if new is None or new == (old or "100644"):
        return ""
    return f"(mode {old} to {new})" if old else f"(mode {new})"


def _others(review: WorkReview) -> list[Paragraph]:
    rows = [[_status(status), path] for path, status in review.other_files.items()]
    for path, delta in review.committed_changes.items():
        rows.append([_status(status_of(delta)), f"{path} (committed)"])
    if not rows:
        return []
    files = counted(len(rows), "other file")
    heading = Toned(f"The checks could also see {files}, NOT ATTESTED:", "warning")
    return [heading, Columns(rows, indent=2)]


def _remarks(review: WorkReview) -> list[Paragraph]:
    warnings = {
        "NOT RUN, as these lines of the brief look like output": review.lines_not_run,
        "AN ATTESTED EDIT WAS DROPPED, and this attests that": review.dropped,
        "CHANGED SINCE THE LAST ATTESTATION": review.changed_since_attested,
        "PART OF THE CHANGE, though git was told to overlook them": review.overlooked,
        "CHANGED OUTSIDE THE SCOPE, and not attested": review.outside_scope,
        "NOT ATTESTED YET, and left to its own review": review.stacked_runs,
        "THE SCOPE WAS WIDENED during the run": review.widened_by_agent,
    }
    lines: list[Paragraph] = [
        warning(label, listed(items, 50)) for label, items in warnings.items() if items
    ]
    if review.widened_by_hand:
        lines.append(
            f"Taken into the scope by hand: {listed(review.widened_by_hand, 50)}"
        )
    if review.agents_base:
        lines.append(_agents_base(review.agents_base))
    if review.replaces_staged:
        staged = review.replaces_staged.items()
        versions = [f"{path} (`git show {blob[:10]}`)" for path, blob in staged]
        files = listed(versions, 50)
        lines.append(warning("ANOTHER VERSION IS STAGED, and will be replaced", files))
    if review.other_briefs:
        briefs = listed(review.other_briefs)
        lines.append(
            f"Also committed, as the same ledger file has its events: {briefs}"
        )
    if review.guarded_brief:
        brief = one_line(review.guarded_brief)
        lines.append(f"The brief is guarded, so this attests it too: {brief}")
    attested = review.attestation
    if attested and attested.attestor:
        lines.append(one_line(f"Attested by {attested.attestor}: {attested.text}"))
    elif attested:
        lines.append("Closed without a human, as the ADR's exception mode allows.")
    return lines


def _agents_base(base: AgentsBase) -> Phrase:
    label = one_line(f"THE AGENT GAVE --base {base.base}")
    if base.hides is None:
        text = "this clone lacks the history to tell what that leaves out."
        return warning(label, text)
    return warning(label, f"that leaves out commits to {listed(base.hides, 50)}")
