"""The change of a run, as versions that git can compare."""

from gzhooks.errors import GzError
from gzhooks.git.versions import SUBMODULE_MODE, Changes, Delta, blob_of, mode_of
from gzhooks.hints import Hint
from gzhooks.ledger.committed import commits_holding
from gzhooks.pipeline.events import Edit, Evidence
from gzhooks.pipeline.state import Run
from gzhooks.runs.evidence import current_change, recorded_edits
from gzhooks.runs.workspace import Workspace
from gzhooks.text import listed


def change_of(workspace: Workspace, obpi_id: str) -> Changes:
    """What was attested, if the run is completed. Otherwise, what would be now."""
    obpi, program = workspace.session.current(obpi_id), workspace.project.program
    run = obpi.run
    if run is None:
        hint = Hint("To start one, run:", program.enter(obpi_id))
        raise GzError("NO_RUN", f"{obpi_id} has had no run.", hint)
    if run.ending != "completed":
        return {path: each.own for path, each in current_change(workspace, run).items()}
    if run.attested is None:
        message = f"{obpi_id} was completed with no evidence that we can read."
        raise GzError("NOT_VERIFIED", message, "Look its commits up with `git log`.")
    edits = _attested_edits(workspace, run, run.attested)
    changes = {path: Delta(edit.before, edit.after) for path, edit in edits.items()}
    absent = [path for path in changes if not _is_here(workspace, changes[path])]
    for path in absent:
        del changes[path]
    changes |= _as_carried(workspace, str(obpi.head), [edits[path] for path in absent])
    lacking = [path for path in absent if path not in changes]
    if lacking:
        workspace.session.tell(
            "Not shown, as the attested content was rebased or squashed away, "
            f"and this clone never had it: {listed(lacking)}"
        )
    return changes


def _attested_edits(
    workspace: Workspace, run: Run, attested: Evidence
) -> dict[str, Edit]:
    if attested.change:
        edits = recorded_edits(workspace.project, attested)
        if edits is None:
            hint = Hint("To restore it:", workspace.project.program.repair_ledger())
            raise GzError("EVIDENCE_LOST", "The run's evidence file is gone.", hint)
        return edits
    # 0.1.0 recorded only the new blobs, and the commit that they differ from.
    objects, began = workspace.objects, run.start.base_commit
    tree = workspace.tree_at(began) if objects.find_commit(began or "") else None
    edits = {}
    for path, blob in attested.changed.items():
        before = objects.version(tree, path)
        after = blob and f"{mode_of(before) or '100644'} {blob}"
        edits[path] = Edit(path, before, after)
    return edits


def _is_here(workspace: Workspace, delta: Delta) -> bool:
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
