"""The ledger's rules: new lines are valid, nothing goes, and no cache is committed."""

import os
from collections.abc import Iterator

from gzhooks.audit.problems import CommitProblem
from gzhooks.change.commits import ProjectCommit, all_lines, intact_events, read_line
from gzhooks.change.exceptions import find_revert, reverted_runs
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.committed import first_committed
from gzhooks.ledger.evidence import files_cited_by, intact_listing
from gzhooks.ledger.rows import Damage
from gzhooks.pipeline.events import Entry
from gzhooks.project.layout import CONFIG, is_cache, is_evidence_file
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
    yield from _lost_or_changed(step, removed - reverted)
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


def _lost_or_changed(step: ProjectCommit, lines: set[bytes]) -> Iterator[CommitProblem]:
    """The problems of the events among these lines that are gone, or were edited.

    An event may change its file or its spacing, or lose a later copy.
    """
    went = intact_events(lines)
    if not went:
        return
    left = intact_events(line for _, _, line in all_lines(step.after))
    hashes = {entry.event.payload_hash for entry in left}
    spellings = {entry.line for entry in left}
    lost = {
        each.event.event_id for each in went if each.event.payload_hash not in hashes
    }
    if lost:
        events = counted(len(lost), "event")
        message = f"The ledger has lost {events}: {listed(sorted(lost), 5)}."
        hint = _repair(
            step,
            "The ledger only grows, even when work is reverted. "
            "To restore what it lost",
        )
        yield CommitProblem(step.commit.id, "EVENT_DROPPED", message, hint)

    # The hash leaves out an event's time and its actor.
    respelt = {each.event.payload_hash for each in went if each.line not in spellings}
    changed = sorted(
        original.event.event_id
        for original in _originals(step, respelt & hashes)
        if original.line not in spellings
    )
    if changed:
        message = f"The time or the actor of an event was edited: {listed(changed, 5)}."
        hint = _repair(step, "A committed event never changes. To put it back")
        yield CommitProblem(step.commit.id, "EVENT_CHANGED", message, hint)


def _originals(step: ProjectCommit, hashes: set[str]) -> list[Entry]:
    """Each of these events, as it was first committed."""
    if not hashes:
        return []
    files = [step.folder + name for name in step.after.project.ledgers]
    tips = [step.commit.id] if step.commit.id else step.commit.parents
    first = first_committed(step.objects.folder, files, *tips)
    return intact_events(first[each] for each in hashes if each in first)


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
