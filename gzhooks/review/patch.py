"""Finds a run's change as pairs of versions, which git can show as a patch."""

from gzhooks.change.edits import delta_of
from gzhooks.change.release_0_1 import as_edits
from gzhooks.errors import GzError
from gzhooks.git.objects import Objects
from gzhooks.git.versions import SUBMODULE_MODE, Changes, Delta, blob_of, mode_of
from gzhooks.hints import Hint
from gzhooks.ledger.committed import commits_holding
from gzhooks.ledger.evidence import require_edits
from gzhooks.pipeline.events import Edit
from gzhooks.pipeline.history import completions
from gzhooks.pipeline.state import Run
from gzhooks.runs.session import Session
from gzhooks.runs.work import read_work
from gzhooks.text import listed, one_line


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
        drafts = read_work(session, obpi_id, run).change
        return {path: draft.own for path, draft in drafts.items()}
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
    changes = {path: delta_of(edit) for path, edit in edits.items()}
    objects = session.repository.objects
    absent = [path for path in changes if not is_here(objects, changes[path])]
    for path in absent:
        del changes[path]
    if absent:
        changes |= _as_committed(session, completion, [edits[path] for path in absent])
    return changes, [path for path in absent if path not in changes]


def is_here(objects: Objects, delta: Delta) -> bool:
    """Whether this clone has both versions."""
    return all(
        mode_of(version) == SUBMODULE_MODE or objects.has(str(blob_of(version)))
        for version in delta
        if version
    )


def _as_committed(session: Session, completion: str, edits: list[Edit]) -> Changes:
    """The edits as the completing commit has them, where the patch is the same."""
    commit = commits_holding(session.project, {completion}).get(completion)
    if commit is None:
        return {}
    parent = next(iter(session.repository.objects.commit(commit).parents), None)
    patches = {edit.path: edit.patch for edit in edits if edit.patch}
    committed = session.repository.between(parent, commit)
    changes = {path: committed[path] for path in patches if path in committed}
    hashes = session.repository.trials.patch_hashes(list(changes.values()))
    return {
        path: changes[path]
        for path, found in zip(changes, hashes, strict=True)
        if found == patches[path]
    }
