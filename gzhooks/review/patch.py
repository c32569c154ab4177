"""Finds a run's change as pairs of versions, and makes its patch fit to be read."""

from collections.abc import Iterable

from gzhooks import disk
from gzhooks.change.completions import CompletionSearch
from gzhooks.change.edits import changes_of
from gzhooks.change.release_0_1 import as_edits
from gzhooks.errors import GzError
from gzhooks.flags.characters import visible
from gzhooks.git.objects import Objects
from gzhooks.git.patches import PatchDisplay
from gzhooks.git.repository import Repository
from gzhooks.git.versions import (
    FILE_MODES,
    Changes,
    Delta,
    Version,
    blob_of,
    mode_of,
)
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import require_edits
from gzhooks.pipeline.events import Edit
from gzhooks.pipeline.history import completions
from gzhooks.pipeline.state import Run
from gzhooks.review.model import ReviewedFile
from gzhooks.review.since import interdiff
from gzhooks.runs.session import Session
from gzhooks.runs.work import read_work
from gzhooks.text import file_text, listed, one_line, output_text

_MOST_LINES_UNASKED = 80
_MOST_CHARACTERS_UNASKED = 16_000


def short_patch(
    repository: Repository, files: list[ReviewedFile], edits: dict[str, Edit]
) -> list[str] | None:
    """The lines of the files' diff, if it is short enough to be shown unasked."""
    with_text = [file for file in files if file.added or file.removed]
    least = sum((file.added or 0) + (file.removed or 0) for file in with_text)
    if not 0 < least <= _MOST_LINES_UNASKED:
        return None
    deltas = [file.delta(edits) for file in with_text]
    if not all(map(repository.objects.has_versions, deltas)):
        return None
    lines = []
    for file, hunks in zip(with_text, repository.trials.hunks(deltas), strict=True):
        lines.append(f"diff {one_line(file.path)}")
        lines += map(line_for_reading, hunks)
    is_short = len(lines) - len(with_text) <= _MOST_LINES_UNASKED
    return (
        lines if is_short and len("".join(lines)) <= _MOST_CHARACTERS_UNASKED else None
    )


def line_for_reading(line: bytes) -> str:
    """A line of a patch as text, in which no character is hidden."""
    return visible(output_text(line.rstrip(b"\r\n")))


def for_reading(
    session: Session, changes: Changes, filtered: Iterable[str] = ()
) -> PatchDisplay:
    """The patch for a person's eyes, in which no character is hidden.

    Each `filtered` file comes a second time, as it is on disk.
    """
    repository = session.repository
    shown = dict(changes)
    for path in filtered:
        data = disk.read_file(session.project.root, path) or b""
        shown[f"{path} (on disk)"] = Delta(
            None, f"100644 {repository.store_blob(data)}"
        )
    for path, delta in shown.items():
        shown[path] = _made_visible(repository, delta)
    return repository.display(shown)


def _made_visible(repository: Repository, delta: Delta) -> Delta:
    """The versions, or stand-ins for them with hidden characters spelled out."""
    texts = {version: _text_of(repository.objects, version) for version in delta}
    if all(visible(text) == text for text in texts.values()):
        return delta
    stand_ins = {}
    for version, text in texts.items():
        if text:
            # Otherwise to replace a typed `<U+202E>` with a real one would not show.
            spelled = visible(text.replace("<U+", "<U+003C>U+"))
            blob = repository.store_blob(spelled.encode(errors="surrogateescape"))
            stand_ins[version] = f"{mode_of(version)} {blob}"
    return Delta(*(stand_ins.get(version, version) for version in delta))


def _text_of(objects: Objects, version: Version) -> str:
    """A text file's content with its own line endings, less a BOM. Else it is empty."""
    if mode_of(version) not in FILE_MODES:
        return ""
    data = objects.blob(str(blob_of(version)))
    return "" if b"\0" in data else file_text(data, any_bytes=True, own_endings=True)


def change_of(session: Session, obpi_id: str, change: str | None) -> Changes:
    """The change that was attested, if the run is completed, or else would be now.

    `change` picks one of the OBPI's completed runs.
    """
    obpi, program = session.current(obpi_id), session.project.program
    run = obpi.run
    if run is None:
        hint = Hint("To start one, run:", program.enter(obpi_id))
        raise GzError("NO_RUN", f"{obpi_id} has had no run.", hint)
    if run.ending != "completed" and not change:
        return read_work(session, obpi_id, run).deltas
    if run.attested is None and not change:
        message = f"{obpi_id} was completed with no evidence that we can read."
        raise GzError("NOT_VERIFIED", message, "Look its commits up with `git log`.")
    completion, run = completed_run(session, obpi_id, change)
    changes, lacking = showable_change(session, completion, run)
    if lacking:
        session.tell(
            "Not shown, as the attested content was rebased or squashed away, "
            f"and this clone never had it: {listed(lacking)}"
        )
    return changes


def change_since_rejection(session: Session, obpi_id: str) -> Changes:
    """What has changed since the run was sent back, or if unknown, the whole change."""
    run = session.current(obpi_id).active
    if run is None or not run.rejections:
        message = f"{obpi_id} has no active run that was sent back."
        hint = Hint("To see its whole change:", session.project.program.diff(obpi_id))
        raise GzError("NOT_SENT_BACK", message, hint)
    work = read_work(session, obpi_id, run)
    since = interdiff(work, work.deltas)
    if since.cannot_tell:
        session.tell(f"This is the whole change, as {since.cannot_tell}.")
    return work.deltas if since.cannot_tell else since.changes


def completed_run(
    session: Session, obpi_id: str, change: str | None
) -> tuple[str, Run]:
    """The OBPI's last completed run, with the hash of the event that completes it.

    With `change`, it is the last of those whose change has a hash that begins so.
    """
    history = session.history(obpi_id)
    runs = {event.payload_hash: run for event, run in completions(history)}
    known = {
        key: run.attested.change or "" for key, run in runs.items() if run.attested
    }
    for key in reversed(runs):
        if change is None or known.get(key, "").startswith(change.lower()):
            return key, runs[key]
    if history.obpi.run and history.obpi.run.ending == "completed" and not change:
        return "", history.obpi.run  # Another tool's row completed it.
    message = f"{obpi_id} has no completed run"
    if change:
        changes = listed([each[:12] for each in known.values() if each]) or "none"
        message += f" with the change {one_line(change)}. Its changes are {changes}"
    hint = Hint("To see its runs:", session.project.program.for_run("log", obpi_id))
    raise GzError("NO_RUN", f"{message}.", hint)


def showable_change(
    session: Session, completion: str, run: Run
) -> tuple[Changes, list[str]]:
    """What a completed run attested, and the paths for which this clone cannot tell."""
    if run.attested and run.attested.change:
        edits = require_edits(session.project, run.attested)
    else:
        edits = as_edits(session.repository, run)
    changes = changes_of(edits.values())
    objects = session.repository.objects
    absent = [path for path in changes if not objects.has_versions(changes[path])]
    for path in absent:
        del changes[path]
    if absent:
        changes |= _as_committed(
            session, run, completion, [edits[path] for path in absent]
        )
    return changes, [path for path in absent if path not in changes]


def _as_committed(
    session: Session, run: Run, completion: str, edits: list[Edit]
) -> Changes:
    """The edits as the completing commit has them, where the patch is the same."""
    objects, folder = session.repository.objects, session.repository.where.folder
    search = CompletionSearch(objects, session.project, folder)
    commit = search.commit_adding(run.start.id, completion, "HEAD")
    if commit is None:
        return {}
    parent = next(iter(objects.commit(commit).parents), None)
    patches = {edit.path: edit.patch for edit in edits if edit.patch}
    committed = session.repository.between(parent, commit)
    changes = {path: committed[path] for path in patches if path in committed}
    hashes = session.repository.trials.patch_hashes(list(changes.values()))
    return {
        path: changes[path]
        for path, found in zip(changes, hashes, strict=True)
        if found == patches[path]
    }
