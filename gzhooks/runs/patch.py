"""The change of a run, as versions that git can compare."""

from gzhooks.change.edits import delta_of
from gzhooks.config.layout import Project
from gzhooks.errors import GzError
from gzhooks.git.versions import SUBMODULE_MODE, Changes, Delta, blob_of, mode_of
from gzhooks.hints import Hint
from gzhooks.ledger.committed import commits_holding
from gzhooks.pipeline.attestations import completions
from gzhooks.pipeline.events import Edit, Evidence
from gzhooks.pipeline.state import Run
from gzhooks.runs.evidence import current_change, recorded_edits
from gzhooks.runs.session import Session
from gzhooks.runs.workspace import Workspace
from gzhooks.text import listed, one_line


def change_of(workspace: Workspace, obpi_id: str, change: str | None) -> Changes:
    """What was attested, if the run is completed. Otherwise, what would be now.

    `change` picks one of the OBPI's completed runs.
    """
    obpi, program = workspace.session.current(obpi_id), workspace.project.program
    run = obpi.run
    if run is None:
        hint = Hint("To start one, run:", program.enter(obpi_id))
        raise GzError("NO_RUN", f"{obpi_id} has had no run.", hint)
    if run.ending != "completed" and not change:
        return {path: each.own for path, each in current_change(workspace, run).items()}
    if run.attested is None and not change:
        message = f"{obpi_id} was completed with no evidence that we can read."
        raise GzError("NOT_VERIFIED", message, "Look its commits up with `git log`.")
    completion, run = completed_run(workspace.session, obpi_id, change)
    changes, lacking = showable_change(workspace, completion, run)
    if lacking:
        workspace.session.tell(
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
    workspace: Workspace, completion: str, run: Run
) -> tuple[Changes, list[str]]:
    """What a completed run attested, and the paths for which this clone cannot tell."""
    edits = _attested_edits(workspace, run, run.attested or Evidence())
    changes = {path: delta_of(edit) for path, edit in edits.items()}
    absent = [path for path in changes if not is_here(workspace, changes[path])]
    for path in absent:
        del changes[path]
    changes |= _as_carried(workspace, completion, [edits[path] for path in absent])
    return changes, [path for path in absent if path not in changes]


def edits_of(project: Project, evidence: Evidence) -> dict[str, Edit]:
    edits = recorded_edits(project, evidence)
    if edits is None:
        hint = Hint("To restore it:", project.program.repair_ledger())
        raise GzError("EVIDENCE_LOST", "The run's evidence file is gone.", hint)
    return edits


def _attested_edits(
    workspace: Workspace, run: Run, attested: Evidence
) -> dict[str, Edit]:
    if attested.change:
        return edits_of(workspace.project, attested)
    # 0.1.0 recorded only the new blobs, and the commit that they differ from.
    objects, began = workspace.objects, run.start.base_commit
    tree = workspace.tree_at(began) if objects.find_commit(began or "") else None
    edits = {}
    for path, blob in attested.changed.items():
        before = objects.version(tree, path)
        after = blob and f"{mode_of(before) or '100644'} {blob}"
        edits[path] = Edit(path, before, after)
    return edits


def is_here(workspace: Workspace, delta: Delta) -> bool:
    return all(
        mode_of(version) == SUBMODULE_MODE
        or workspace.objects.has(str(blob_of(version)))
        for version in delta
        if version
    )


def _as_carried(workspace: Workspace, completion: str, edits: list[Edit]) -> Changes:
    """Those edits whose very patch is in the commit that completes the run."""
    commit = None
    if edits:
        commit = commits_holding(workspace.project, {completion}).get(completion)
    if commit is None:
        return {}
    parent = next(iter(workspace.objects.commit(commit).parents), None)
    patches = {edit.path: edit.patch for edit in edits if edit.patch}
    changes = workspace.between(parent, commit, patches.__contains__)
    hashes = workspace.trials.patch_hashes(list(changes.values()))
    return {
        path: changes[path]
        for path, found in zip(changes, hashes, strict=True)
        if found == patches[path]
    }
