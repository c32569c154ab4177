"""Sends a run back: ties a reviewer's comments to files, and records the rejection."""

import os
import re
from collections.abc import Iterable

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.git.versions import FILE_MODES, Version, blob_of, mode_of
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import edits_on_disk
from gzhooks.pipeline.commands import Reject
from gzhooks.pipeline.events import Comment, Edit
from gzhooks.runs.lookup import path_from_root
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.work import Work, read_work_without_brief
from gzhooks.text import counted, one_line

_PLACE = r"(?s)(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?:?"


def reject_as_typed(
    session: Session,
    obpi_id: str,
    reason: str,
    typed: list[tuple[str, str]],
    *,
    folder: str,
    via: str | None = None,
) -> Recorded:
    """Send the run back, with each comment given as a place and its text.

    A place is `PATH`, `PATH:LINE` or `PATH:FIRST-LAST`, as typed in `folder`.
    """
    # The rules may refuse, and then no place need be looked up.
    session.preview(obpi_id, Reject(reason))
    work = read_work_without_brief(session, obpi_id, session.current(obpi_id).runs[0])
    comments = tuple(_comment_at(work, place, text, folder) for place, text in typed)
    return reject(work, Reject(reason, comments, via))


def reject(work: Work, command: Reject) -> Recorded:
    """Record the rejection, and keep the files that the next review compares with."""
    recorded = work.session.record(work.obpi_id, command)
    keep_files(work.with_run(recorded.obpi.runs[0]), [])
    return recorded


def keep_files(work: Work, verified: Iterable[Edit]) -> None:
    """Keep the files of these edits from `git gc`, with those that were sent back."""
    repository, run = work.repository, work.run
    if not repository.can_store:
        return
    sent_back: set[Version] = set()
    if run.rejected:
        for edit in (edits_on_disk(work.project, run.rejected.evidence) or {}).values():
            sent_back |= {edit.before, edit.after}
    for rejection in run.rejections:
        for comment in rejection.evidence.comments:
            sent_back |= {comment.version, comment.removed_from}
    versions = [version for edit in verified for version in (edit.before, edit.after)]
    # It may have been sent back in another clone.
    versions += filter(repository.objects.has_version, sent_back - set(versions))
    repository.kept.keep(work.obpi_id, versions)


def _comment_at(work: Work, place: str, text: str, folder: str) -> Comment:
    """The comment at a place that was typed. Refuses one that does not exist."""
    numbered = re.fullmatch(_PLACE, place)
    name, first, last = numbered.groups() if numbered else (place, None, None)
    root = work.project.root
    path = os.path.relpath(os.path.join(root, path_from_root(root, name, folder)), root)
    version = work.version(path)
    deleted = (
        work.change[path].own.before if not version and path in work.change else None
    )
    if not (version or deleted):
        raise _bad_place(work, f"git knows no file {one_line(name)} here")
    if first is None:
        return Comment(path, text, version=version)

    line, last_line = sorted((int(first), int(last or first)))
    length = _count_lines(work, path, deleted)
    if line < 1 or last_line > length:
        raise _bad_place(work, f"{one_line(path)} has {counted(length, 'line')}")
    end = last_line if last_line > line else None
    return Comment(path, text, line, end, version, removed_from=deleted)


def _count_lines(work: Work, path: str, deleted: Version) -> int:
    """How many lines the file has, or had if it is `deleted`."""
    data = b""
    if mode_of(deleted) in FILE_MODES:
        data = work.repository.objects.blob(str(blob_of(deleted)))
    elif mode_of(work.version(path)) in FILE_MODES:
        data = disk.read_file(work.project.root, path) or b""
    return len(data.splitlines())


def _bad_place(work: Work, why: str) -> GzError:
    advice = "Give each comment a PATH or a PATH:LINE. To see the change's files:"
    hint = Hint(advice, work.project.program.diff(work.obpi_id))
    return GzError("UNKNOWN_PATH", f"Nothing was sent back, as {why}.", hint)
