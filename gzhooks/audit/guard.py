"""The ledger's rules: new lines are valid, nothing goes, and no cache is committed."""

import os
from collections.abc import Iterator

from gzhooks.audit.findings import CommitProblem
from gzhooks.change.excuses import find_revert, reverted_runs
from gzhooks.change.lines import all_lines, intact_events, read_line
from gzhooks.change.steps import ProjectCommit
from gzhooks.config.layout import CONFIG, is_cache, is_evidence_file
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.evidence import files_cited_by, intact_listing
from gzhooks.ledger.rows import Damage
from gzhooks.text import counted, listed, one_line


def check_staged_ledger(step: ProjectCommit) -> Iterator[CommitProblem]:
    revert = find_revert(step) if step.removed_lines else None
    yield from check_ledger(step, step.removed_lines, reverted_runs(step, revert))
    yield from _unstaged_evidence(step)


def check_ledger(
    step: ProjectCommit, removed: set[bytes], reverted: set[bytes]
) -> Iterator[CommitProblem]:
    """`removed` are the lines that went on the way here.

    `reverted` are those of them that went with a revert of their whole runs.
    """
    yield from _cache_files(step)
    if not step.after.is_set_up:
        return  # Removing or moving the project is an exception, and no loss.
    fault = step.after.fault
    if fault:
        # Without the config there is no telling which files are the ledger.
        paths = (step.folder + CONFIG,)
        yield CommitProblem(
            step.commit.id, fault.code, fault.message, fault.hint, paths
        )
        return
    yield from _damage(step)
    yield from _dropped(step, removed - reverted)
    yield from _spoilt_evidence(step, reverted)


def _cache_files(step: ProjectCommit) -> Iterator[CommitProblem]:
    added = [path for path, version in step.changes.items() if version]
    paths = tuple(step.folder + path for path in added if is_cache(path))
    if paths:
        message = (
            "Markers and the cache are rebuilt from the ledger, and never committed: "
            f"{listed(paths)}."
        )
        command = NextCommand(
            "git", "--literal-pathspecs", "rm", "--cached", "--", *paths
        )
        yield CommitProblem(
            step.commit.id, "CACHE_COMMITTED", message, Hint("Run:", command), paths
        )


def _damage(step: ProjectCommit) -> Iterator[CommitProblem]:
    reasons = {}
    for line in step.new_lines:
        try:
            read_line(line)
        except Damage as damage:
            reasons[line] = str(damage)
    if not reasons:
        return
    path, number, reason = next(
        (step.folder + name, number, reasons[line])
        for name, number, line in all_lines(step.after)
        if line in reasons
    )
    if len(reasons) > 1:
        reason += f" (and {counted(len(reasons) - 1, 'more damaged line')})"
    message = f"{one_line(path)}:{number}: {reason}."
    hint = _repair(step, "To mend the ledger, keeping a copy of what cannot be read")
    yield CommitProblem(step.commit.id, "LEDGER_DAMAGED", message, hint, (path,))


def _dropped(step: ProjectCommit, lines: set[bytes]) -> Iterator[CommitProblem]:
    """An event is its hash: it may change file or spacing, or lose a duplicate."""
    gone = {
        each.event.payload_hash: each.event.event_id for each in intact_events(lines)
    }
    if gone:
        for entry in intact_events(line for _, _, line in all_lines(step.after)):
            gone.pop(entry.event.payload_hash, None)
    if gone:
        message = (
            f"The ledger has lost {counted(len(gone), 'event')}: "
            f"{listed(sorted(gone.values()), 5)}."
        )
        hint = _repair(
            step,
            "The ledger only grows, even when work is reverted. "
            "To restore what it lost",
        )
        yield CommitProblem(step.commit.id, "EVENT_DROPPED", message, hint)


def _spoilt_evidence(
    step: ProjectCommit, reverted: set[bytes]
) -> Iterator[CommitProblem]:
    """An evidence file is part of the events that cite it."""
    changed = {path for diff in step.diffs for path in diff if is_evidence_file(path)}
    paths = tuple(
        step.folder + path
        for path in sorted(changed - files_cited_by(intact_events(reverted)))
        if intact_listing(path, step.after.read(path)) is None
    )
    if paths:
        message = f"An evidence file is gone or was altered: {listed(paths)}."
        hint = _repair(step, "To restore it")
        yield CommitProblem(step.commit.id, "EVIDENCE_LOST", message, hint, paths)


def _unstaged_evidence(step: ProjectCommit) -> Iterator[CommitProblem]:
    citing = (line for line in step.new_lines if b"edits_file" in line)
    paths = tuple(
        step.folder + path
        for path in sorted(files_cited_by(intact_events(citing)))
        if not step.after.lookup(path) and os.path.exists(step.after.project.path(path))
    )
    if paths:
        message = f"Staged events cite evidence that is not staged: {listed(paths)}."
        hint = Hint("Run:", NextCommand("git", "add", "--force", *paths))
        yield CommitProblem(None, "LEDGER_NOT_STAGED", message, hint, paths)


def _repair(step: ProjectCommit, purpose: str) -> Hint:
    return Hint(
        f"{purpose}, run this, then stage and commit the ledger:",
        step.program.repair_ledger(),
    )
