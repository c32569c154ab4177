"""The review, as text."""

from gzhooks.cli.tables import duration, table
from gzhooks.git.versions import mode_of
from gzhooks.pipeline.events import Edit
from gzhooks.runs.review import Review
from gzhooks.text import counted, listed, one_line


def describe_review(review: Review) -> list[str]:
    lines = [*_checks(review), *_changes(review)]
    if review.guarded_brief:
        brief = one_line(review.guarded_brief)
        lines.append(f"The brief is guarded, so this attests it too: {brief}")
    lines += _others(review)
    warnings = {
        "NOT RUN, as these lines of the brief look like output": review.lines_not_run,
        "CHANGED SINCE THE LAST ATTESTATION": review.changed_since_attested,
        "PART OF THE CHANGE, though git was told to overlook them": review.overlooked,
        "CHANGED OUTSIDE THE SCOPE, and not attested": review.outside_scope,
        "THE SCOPE WAS WIDENED during the run": review.widened,
    }
    lines += [
        f"{text}: {listed(items, 50)}" for text, items in warnings.items() if items
    ]
    word = review.attestation
    if word and word.attestor:
        lines.append(one_line(f"Attested by {word.attestor}: {word.text}"))
    elif word:
        lines.append("Closed without a human, as the ADR's exception mode allows.")
    return lines


def _checks(review: Review) -> list[str]:
    if not review.commands:
        return [
            "NO CHECKS RAN: neither the config nor the brief has verification commands."
        ]
    rows = [
        ("ok", duration(check.milliseconds / 1000), check.command)
        for check in review.commands
    ]
    return ["Checks that passed:", *table(rows, "  ")]


def _changes(review: Review) -> list[str]:
    if not review.changed and not review.restored:
        return ["NO FILE IN SCOPE CHANGED, other than by work that is accounted for."]
    notes = {edit.path: _mode_note(edit) for edit in review.edits}
    rows = [
        (change, path, notes.get(path, "")) for path, change in review.changed.items()
    ]
    rows += [("restored", path, "") for path in review.restored]
    files, digest = counted(len(rows), "file"), (review.digest or "")[:12]
    return [f"{files} changed in scope (digest {digest}):", *table(rows, "  ")]


def _mode_note(edit: Edit) -> str:
    """Nothing for an ordinary file, and for a mode that stays."""
    old, new = mode_of(edit.before), mode_of(edit.after)
    if new is None or new == (old or "100644"):
        return ""
    return f"(mode {old} to {new})" if old else f"(mode {new})"


def _others(review: Review) -> list[str]:
    rows: list[tuple[str, str]] = [
        (status, path) for path, status in review.other_files.items()
    ]
    rows += [("committed", path) for path in review.committed_outside]
    lines = []
    if rows:
        files = counted(len(rows), "other file")
        lines = [
            f"The checks could also see {files}, NOT ATTESTED:",
            *table(rows, "  "),
        ]
    if review.others_moved:
        lines.append("OTHER FILES CAME OR WENT since the checks ran. Verify again.")
    return lines
