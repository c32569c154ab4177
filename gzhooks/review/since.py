"""Tells what has changed since a human sent a run back, and in which comments' lines.

A rebase or a merge may have moved the run onto other content meanwhile. So the edits
that were sent back are first made again on the content where the change now starts,
and git is asked for the difference. What the trunk brought is then on both sides.
"""

from typing import NamedTuple

from gzhooks.change.edits import delta_of
from gzhooks.git.patches import ChangedLines
from gzhooks.git.repository import Repository
from gzhooks.git.versions import Changes, Delta, Version, mode_of
from gzhooks.pipeline.events import Comment, Edit
from gzhooks.review.rejections import CommentStatus
from gzhooks.runs.reject import edits_sent_back, last_review
from gzhooks.runs.work import Work
from gzhooks.text import listed


class Interdiff(NamedTuple):
    """The difference between the change that was sent back and the present one."""

    changes: Changes
    # Why that cannot be told, as a clause. There are then no `changes`.
    cannot_tell: str | None = None


def interdiff(work: Work, change: Changes) -> Interdiff:
    """Compare the run's present change with the last one that was sent back."""
    repository, earlier = work.repository, edits_sent_back(work, last_review(work.run))
    if earlier is None:
        return Interdiff({}, "the evidence of that review is gone")

    changes, lacking, conflicts = {}, [], []
    head = repository.tree_at(work.tree.head)
    for path in sorted({*earlier, *change}):
        in_head = repository.objects.version(head, path)
        now = change.get(path, Delta(in_head, in_head))
        then = earlier.get(path, Edit(path, now.before, now.before))
        delta = _difference(repository, then, now)
        if delta and delta.before == delta.after:
            continue
        if delta and repository.objects.has_version(delta.before):
            changes[path] = delta
        elif repository.objects.has_versions(delta_of(then)):
            conflicts.append(path)
        else:
            lacking.append(path)
    if lacking:
        return Interdiff(
            {}, f"this clone never had {listed(lacking)} as it was reviewed"
        )
    if conflicts:
        why = f"what was reviewed conflicts with later commits in {listed(conflicts)}"
        return Interdiff({}, why)
    return Interdiff(changes)


def _difference(repository: Repository, then: Edit, now: Delta) -> Delta | None:
    """The delta from the earlier edit, redone on the file's new base, to the file.

    None if that edit cannot be made there.
    """
    if now.before in (then.before, then.after):
        return Delta(then.after, now.after)
    if then.before == then.after:
        return now
    if then.patch and [then.patch] == repository.trials.patch_hashes([now]):
        return Delta(now.after, now.after)
    if not repository.objects.has_versions(delta_of(then)):
        return None
    merged = repository.trials.merged_text(then.before, then.after, now.before)
    if merged is None:
        return None
    keeps_mode = mode_of(then.before) == mode_of(then.after)
    mode = mode_of(now.before if keeps_mode else then.after)
    return Delta(f"{mode} {repository.store_blob(merged)}", now.after)


def comment_statuses(work: Work, change: Changes) -> dict[Comment, CommentStatus]:
    """Whether the lines of each of the run's comments have changed."""
    statuses: dict[Comment, CommentStatus] = {}
    for rejection in work.run.rejections:
        earlier = edits_sent_back(work, rejection) or {}
        for comment in rejection.evidence.comments:
            then, now = earlier.get(comment.path), change.get(comment.path)
            if then and now and _is_same_edit(work.repository, comment, then, now):
                statuses[comment] = "untouched"
            else:
                delta = Delta(comment.version, _version_now(work, change, comment))
                statuses[comment] = _status(work.repository, comment, delta)
    return statuses


def _is_same_edit(
    repository: Repository, comment: Comment, then: Edit, now: Delta
) -> bool:
    """Whether only the trunk has changed the file since the comment was made."""
    delta = (
        _difference(repository, then, now) if then.after == comment.version else None
    )
    return delta is not None and delta.before == delta.after


def _version_now(work: Work, change: Changes, comment: Comment) -> Version:
    """What the comment's file holds now. Its lines are followed through a rename."""
    version = work.version(comment.path)
    if version or comment.line is None:
        return version
    candidates = {path: Delta(None, delta.after) for path, delta in change.items()}
    gone = {comment.path: Delta(comment.version, None)}
    new_paths = work.repository.trials.renames(candidates | gone)
    return next((change[path].after for path in new_paths), None)


def _status(repository: Repository, comment: Comment, delta: Delta) -> CommentStatus:
    """Compare the comment's lines in the file as it was, and as it is."""
    if delta.before == delta.after:
        return "untouched"
    if comment.line is None or None in delta:
        return "changed"
    if not repository.objects.has_versions((*delta, comment.removed_from)):
        return "unknown"
    blocks = repository.trials.blocks(delta)
    if blocks is None:
        return "changed"
    lines = range(comment.line, (comment.last_line or comment.line) + 1)
    places = [lines]
    if comment.removed_from:
        # The comment is about whatever took the removed lines' place.
        removals = repository.trials.blocks(Delta(comment.removed_from, delta.before))
        places = [each.new for each in removals or () if _overlaps(each.old, lines)]
    is_touched = any(_meets(block, place) for block in blocks for place in places)
    return "changed" if is_touched else "untouched"


def _overlaps(one: range, other: range) -> bool:
    """Whether they share a line, or one is an empty place inside the other."""
    return one.start < other.stop and other.start < one.stop


def _meets(block: ChangedLines, place: range) -> bool:
    """Whether the block changes these lines, or adds lines among or next to them."""
    if block.old:
        return _overlaps(block.old, place) or (
            not place and block.old.start == place.start
        )
    return place.start <= block.old.start <= place.stop
