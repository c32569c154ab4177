"""Sends a run back, and keeps what its next review is compared with.

The next review is compared with the last one that a human was shown in this clone,
which is noted in the cache. That is not always of the latest work, since an agent may
have gone on after it. If no review was shown, the present work is taken instead.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from gzhooks import disk
from gzhooks.change.edits import with_patches
from gzhooks.errors import GzError
from gzhooks.git.versions import FILE_MODES, Version, blob_of, mode_of
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import edits_on_disk, store_edits
from gzhooks.markers.cache import cache_folder
from gzhooks.pipeline.commands import Reject
from gzhooks.pipeline.events import Comment, Edit, Evidence, StageCompleted
from gzhooks.pipeline.history import verifications
from gzhooks.pipeline.state import Run
from gzhooks.project.layout import CACHE, Project
from gzhooks.runs.lookup import path_from_root
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.work import Work, read_work_without_brief
from gzhooks.text import counted, one_line

_REVIEWED = f"{CACHE}/reviewed/"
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
    return reject(work, Reject(reason, comments, via=via))


def reject(work: Work, command: Reject) -> Recorded:
    """Record the rejection, and keep the files that the next review compares with."""
    reviewed = replace(command, reviewed=_reviewed(work))
    recorded = work.session.record(work.obpi_id, reviewed)
    keep_files(work.with_run(recorded.obpi.runs[0]), [])
    return recorded


def note_review(work: Work) -> None:
    """Note that a human is shown the review of the work's verification."""
    if work.run.verification:
        # Without the note, a rejection is taken to be about the work as it is.
        with suppress(OSError):
            cache_folder(work.project.root)
            path = work.project.path(_REVIEWED + work.obpi_id)
            disk.replace(
                path, work.run.verification.payload_hash.encode(), durable=False
            )


def forget_review(project: Project, obpi_id: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(project.path(_REVIEWED + obpi_id))


def _reviewed(work: Work) -> Evidence:
    """The evidence of the version of the work that the reviewer has seen."""
    noted = disk.read_file(work.project.root, _REVIEWED + work.obpi_id)
    for event in verifications(work.session.history(work.obpi_id), this_run=True):
        if event.payload_hash.encode() == noted and event.evidence.change:
            return Evidence(verification=event.payload_hash)
    if work.run.is_sent_back:
        return Evidence()  # This adds to a round that the agent is still working on.
    edits = with_patches(work.repository.trials, work.change)
    return store_edits(work.project, Evidence(), edits)


def last_review(run: Run) -> StageCompleted:
    """The last of the run's rejections that says what was reviewed."""
    for rejection in reversed(run.rejections):
        if rejection.evidence.verification or rejection.evidence.change:
            return rejection
    return run.rejections[-1]


def edits_sent_back(work: Work, rejection: StageCompleted) -> dict[str, Edit] | None:
    """The edits that the reviewer had seen. None if there are none on record."""
    if rejection.evidence.change:
        return edits_on_disk(work.project, rejection.evidence)
    for event in verifications(work.session.history(work.obpi_id), this_run=True):
        if event.payload_hash == rejection.evidence.verification:
            return edits_on_disk(work.project, event.evidence)
    return None


def keep_files(work: Work, verified: Iterable[Edit]) -> None:
    """Keep the files of these edits from `git gc`, with those that were sent back."""
    repository, run = work.repository, work.run
    if not repository.can_store:
        return
    sent_back: set[Version] = set()
    for rejection in run.rejections:
        for edit in (edits_sent_back(work, rejection) or {}).values():
            sent_back |= {edit.before, edit.after}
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
    if not os.path.lexists(work.project.path(path)):
        # A patch names a file from the top of the repository.
        path = path.removeprefix(work.tree.where.folder)
    version = work.version(path)
    deleted = (
        work.change[path].own.before if not version and path in work.change else None
    )
    if not (version or deleted):
        raise _bad_place(work, f"{one_line(name)} is not a file of the project")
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
