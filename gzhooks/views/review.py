"""The review, for a person to read."""

from collections.abc import Mapping
from math import ceil

from gzhooks.change.edits import delta_of
from gzhooks.git.versions import mode_of, status_of
from gzhooks.pipeline.events import Edit
from gzhooks.runs.approval import Proposal
from gzhooks.runs.review import Review
from gzhooks.runs.signer import Signer
from gzhooks.signing.choice import Unsigned
from gzhooks.text import counted, listed, one_line
from gzhooks.views.layout import Columns, Paragraph, Phrase, Tone, Toned
from gzhooks.views.times import duration

_BAR_WIDTH = 20
_LONGEST_OUTPUT = 100
_TONES: dict[str, Tone] = {"added": "good", "deleted": "bad"}


def describe_review(review: Review) -> list[Paragraph]:
    sections = [_checks(review), _changes(review), _others(review), _remarks(review)]
    lines: list[Paragraph] = []
    for section in filter(None, sections):
        lines += ["", *section]
    return lines


def describe_commit(proposal: Proposal) -> list[Paragraph]:
    """What approving would commit, or why it cannot."""
    subject, *body = proposal.message.split("\n")
    lines: list[Paragraph] = [[Toned("Commit message: ", "heading"), subject]]
    lines += [f"  | {line}" for line in body]
    objection = proposal.objection
    if objection:
        what = "MESSAGE" if objection.is_to_message else "COMMIT"
        lines.append(Toned(f"THE {objection.hook} HOOK REFUSES THE {what}:", "bad"))
        lines += [f"  | {line}" for line in objection.output.splitlines()]
    elif proposal.added_by_hook:
        warning = Toned("A GIT HOOK WILL ALSO COMMIT, NOT ATTESTED: ", "warning")
        lines.append([warning, listed(proposal.added_by_hook, 50)])
    return [*lines, *describe_signing(proposal.signer)]


def describe_signing(signer: Signer | Unsigned) -> list[Paragraph]:
    if isinstance(signer, Signer):
        return [[Toned("You sign as: ", "heading"), str(signer)]]
    return [_warning("NOT SIGNED", signer.reason)] if signer.reason else []


def describe_edits(edits: list[Edit]) -> list[Paragraph]:
    """The diffstat of a change that was attested earlier."""
    statuses = {edit.path: status_of(delta_of(edit)) for edit in edits}
    return _diffstat(statuses, edits)


def _checks(review: Review) -> list[Paragraph]:
    if not review.commands:
        text = "neither the config nor the brief has verification commands."
        return [_warning("NO CHECKS RAN", text)]
    rows: list[list[Phrase]] = []
    for check, last_line in zip(review.commands, review.last_lines, strict=True):
        took = Toned(duration(check.milliseconds / 1000), "faint")
        output = Toned(_shortened(last_line), "faint")
        rows.append([Toned("ok", "good"), took, check.command, output])
    return [Toned("Checks that passed:", "heading"), Columns(rows, indent=2)]


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_OUTPUT else f"{text[:_LONGEST_OUTPUT]}..."


def _changes(review: Review) -> list[Paragraph]:
    statuses = review.changed | dict.fromkeys(review.restored, "restored")
    return _diffstat(statuses, review.edits)


def _diffstat(statuses: Mapping[str, str], edits: list[Edit]) -> list[Paragraph]:
    if not statuses:
        text = "NO FILE IN SCOPE CHANGED, other than by work that is accounted for."
        return [Toned(text, "warning")]
    by_path = {edit.path: edit for edit in edits}
    largest = max((edit.added + edit.removed for edit in edits), default=0)
    rows: list[list[Phrase]] = []
    for path, status in statuses.items():
        edit = by_path.get(path, Edit(path, None, None))
        counts = _counts(edit.added, edit.removed) if edit.patch else []
        rows.append([_status(status), path, counts, _bar(edit, largest)])
    heading = Toned(f"{counted(len(rows), 'file')} changed in scope:", "heading")
    added = sum(edit.added for edit in edits)
    removed = sum(edit.removed for edit in edits)
    totals = [" ", *_counts(added, removed)] if largest else []
    return [[heading, *totals], Columns(rows, indent=2)]


def _status(status: str) -> Phrase:
    return Toned(status, _TONES[status]) if status in _TONES else status


def _counts(added: int, removed: int) -> list[str | Toned]:
    return [Toned(f"+{added:,}", "good"), " ", Toned(f"-{removed:,}", "bad")]


def _bar(edit: Edit, largest: int) -> list[str | Toned]:
    """As `git diff --stat` draws it, and then what its lines cannot show."""
    scale = min(1, _BAR_WIDTH / max(1, largest))
    pluses, minuses = (ceil(count * scale) for count in (edit.added, edit.removed))
    notes = [_mode_note(edit)]
    if edit.before != edit.after and edit.patch is None:
        notes.append("(not text)")
    gap = " " if pluses or minuses else ""
    remark = Toned((gap + " ".join(filter(None, notes))).rstrip(), "warning")
    return [Toned("+" * pluses, "good"), Toned("-" * minuses, "bad"), remark]


def _mode_note(edit: Edit) -> str:
    """Nothing for an ordinary file, and for a mode that stays."""
    old, new = mode_of(edit.before), mode_of(edit.after)
    if new is None or new == (old or "100644"):
        return ""
    return f"(mode {old} to {new})" if old else f"(mode {new})"


def _others(review: Review) -> list[Paragraph]:
    rows = [[_status(status), path] for path, status in review.other_files.items()]
    rows += [["committed", path] for path in review.committed_outside]
    if not rows:
        return []
    files = counted(len(rows), "other file")
    heading = Toned(f"The checks could also see {files}, NOT ATTESTED:", "warning")
    return [heading, Columns(rows, indent=2)]


def _remarks(review: Review) -> list[Paragraph]:
    warnings = {
        "NOT RUN, as these lines of the brief look like output": review.lines_not_run,
        "CHANGED SINCE THE LAST ATTESTATION": review.changed_since_attested,
        "PART OF THE CHANGE, though git was told to overlook them": review.overlooked,
        "CHANGED OUTSIDE THE SCOPE, and not attested": review.outside_scope,
        "THE SCOPE WAS WIDENED during the run": review.widened,
    }
    lines: list[Paragraph] = [
        _warning(label, listed(items, 50)) for label, items in warnings.items() if items
    ]
    if review.others_moved:
        lines.append(
            _warning("OTHER FILES CAME OR WENT since the checks ran", "verify again.")
        )
    if review.guarded_brief:
        brief = one_line(review.guarded_brief)
        lines.append(f"The brief is guarded, so this attests it too: {brief}")
    word = review.attestation
    if word and word.attestor:
        lines.append(one_line(f"Attested by {word.attestor}: {word.text}"))
    elif word:
        lines.append("Closed without a human, as the ADR's exception mode allows.")
    return lines


def _warning(label: str, text: str) -> Phrase:
    return [Toned(f"{label}: ", "warning"), text]
