"""The `ledger-guard` check: no line is damaged, no event lost, and no cache staged."""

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


def check_staged_ledger(commit: ProjectCommit) -> Iterator[CommitProblem]:
    """The ledger's problems in the commit that git is about to make."""
    revert = find_revert(commit) if commit.removed_lines else None
    yield from check_ledger(commit, commit.removed_lines, reverted_runs(commit, revert))
    yield from _unstaged_evidence(commit)


def check_ledger(
    commit: ProjectCommit, removed: set[bytes], reverted: set[bytes]
) -> Iterator[CommitProblem]:
    """The ledger's problems in a commit, or in a range taken as one.

    `removed` are the lines that went on the way here, and `reverted` those of them that
    went with a revert of their whole runs.
    """
    yield from _cache_files(commit)
    if not commit.after.is_set_up:
        return  # Removing or moving the project is an exception, and no loss.
    if commit.after.fault:
        # Without the config there is no telling which files are the ledger.
        yield CommitProblem.of(commit.after.fault, commit.id, commit.from_top([CONFIG]))
        return
    yield from _damage(commit)
    yield from _lost_or_changed(commit, removed - reverted)
    yield from _lost_evidence(commit, reverted)


def _cache_files(commit: ProjectCommit) -> Iterator[CommitProblem]:
    added = [path for path, version in commit.changes.items() if version]
    paths = commit.from_top(filter(is_cache, added))
    if paths:
        message = (
            "Markers and the cache are rebuilt from the ledger, and never committed: "
            f"{listed(paths)}."
        )
        remove = ("git", "--literal-pathspecs", "rm", "--cached", "--", *paths)
        hint = Hint("Run:", NextCommand(*remove))
        yield CommitProblem(commit.id, "CACHE_COMMITTED", message, hint, paths)


def _damage(commit: ProjectCommit) -> Iterator[CommitProblem]:
    """One problem for all the damaged new lines, which names the first."""
    reasons = {}
    for line in commit.new_lines:
        try:
            read_line(line)
        except Damage as damage:
            reasons[line] = str(damage)
    if not reasons:
        return
    path, number, reason = next(
        (commit.folder + name, number, reasons[line])
        for name, number, line in all_lines(commit.after)
        if line in reasons
    )
    if len(reasons) > 1:
        reason += f" (and {counted(len(reasons) - 1, 'more damaged line')})"
    message = f"{one_line(path)}:{number}: {reason}."
    purpose = "To mend the ledger, keeping a copy of what cannot be read"
    hint = _repair_hint(commit, purpose)
    yield CommitProblem(commit.id, "LEDGER_DAMAGED", message, hint, (path,))


def _lost_or_changed(
    commit: ProjectCommit, lines: set[bytes]
) -> Iterator[CommitProblem]:
    """The problems of the events among these lines that are gone, or were edited.

    An event may change its file or its spacing, or lose a later copy.
    """
    removed = intact_events(lines)
    if not removed:
        return
    remaining = intact_events(line for _, _, line in all_lines(commit.after))
    hashes = {entry.event.payload_hash for entry in remaining}
    spellings = {entry.line for entry in remaining}
    gone = [entry.event for entry in removed if entry.line not in spellings]
    lost = {event.event_id for event in gone if event.payload_hash not in hashes}
    if lost:
        events = counted(len(lost), "event")
        message = f"The ledger has lost {events}: {listed(sorted(lost), 5)}."
        rule = "The ledger only grows, even when work is reverted."
        hint = _repair_hint(commit, f"{rule} To restore what it lost")
        yield CommitProblem(commit.id, "EVENT_DROPPED", message, hint)

    # The hash leaves out an event's time and its actor.
    originals = _originals(commit, {event.payload_hash for event in gone} & hashes)
    edited = [entry.event for entry in originals if entry.line not in spellings]
    changed = sorted(event.event_id for event in edited)
    if changed:
        message = f"The time or the actor of an event was edited: {listed(changed, 5)}."
        hint = _repair_hint(commit, "A committed event never changes. To put it back")
        yield CommitProblem(commit.id, "EVENT_CHANGED", message, hint)


def _originals(commit: ProjectCommit, hashes: set[str]) -> list[Entry]:
    """Each of these events, as it was first committed."""
    if not hashes:
        return []
    files = [commit.folder + name for name in commit.after.project.ledgers]
    tips = [commit.id] if commit.id else commit.parents
    first = first_committed(commit.objects.folder, files, *tips)
    return intact_events(first[each] for each in hashes if each in first)


def _lost_evidence(
    commit: ProjectCommit, reverted: set[bytes]
) -> Iterator[CommitProblem]:
    """The problem of evidence files that are gone or altered, but not by a revert."""
    changed = {path for diff in commit.diffs for path in diff if is_evidence_file(path)}
    read = commit.after.read
    due = sorted(changed - files_cited_by(intact_events(reverted)))
    lost = (path for path in due if intact_listing(path, read(path)) is None)
    paths = commit.from_top(lost)
    if paths:
        message = f"An evidence file is gone or was altered: {listed(paths)}."
        hint = _repair_hint(commit, "To restore it")
        yield CommitProblem(commit.id, "EVIDENCE_LOST", message, hint, paths)


def _unstaged_evidence(commit: ProjectCommit) -> Iterator[CommitProblem]:
    """The problem of unstaged evidence files that staged events cite."""
    citing = (line for line in commit.new_lines if b"edits_file" in line)
    cited, after = sorted(files_cited_by(intact_events(citing))), commit.after
    missing = (path for path in cited if not after.lookup(path))
    on_disk = (path for path in missing if os.path.exists(after.project.path(path)))
    paths = commit.from_top(on_disk)
    if paths:
        message = f"Staged events cite evidence that is not staged: {listed(paths)}."
        hint = Hint("Run:", NextCommand("git", "add", "--force", *paths))
        yield CommitProblem(None, "LEDGER_NOT_STAGED", message, hint, paths)


def _repair_hint(commit: ProjectCommit, purpose: str) -> Hint:
    advice = f"{purpose}, run this, then stage and commit the ledger:"
    return Hint(advice, commit.program.repair_ledger())
