"""A run's change, as the work tree and the commits have it, and as evidence does."""

import hashlib
from functools import partial

from gzhooks import disk
from gzhooks.change.account import Account
from gzhooks.change.edits import DraftEdit, draft_edits, with_patches
from gzhooks.change.selection import evidence_selector
from gzhooks.config.layout import OUTSIDE_EVIDENCE, Project, is_cache
from gzhooks.git.kept import keep
from gzhooks.git.status import Status
from gzhooks.git.versions import Changes, Selector, blob_of, differing_paths
from gzhooks.ledger.evidence import cited_file, read_edits, with_edits, without_edits
from gzhooks.pipeline.commands import Content
from gzhooks.pipeline.events import Check, Edit, Evidence, canonical
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import Run
from gzhooks.runs.baseline import Baseline, baselines
from gzhooks.runs.workspace import Workspace


def current_change(workspace: Workspace, run: Run) -> dict[str, DraftEdit]:
    """All in the run's scope that is not yet accounted for."""
    work = workspace.work_tree(run)
    drafts: dict[str, DraftEdit] = {}
    afresh = run.change_base is not None and run.change_base.afresh
    for baseline in baselines(workspace, run):
        account = workspace.account(
            work.head, baseline.bases, baseline.judge, afresh=afresh
        )
        selects = _change_selector(workspace.project, run, account, baseline)
        uncommitted = {
            path: delta for path, delta in work.uncommitted.items() if selects(path)
        }
        drafts |= draft_edits(account, selects, uncommitted)
    return drafts


def _change_selector(
    project: Project, run: Run, account: Account, baseline: Baseline
) -> Selector:
    is_evidence = evidence_selector(project, run)
    scope = compile_scope(run.allowed_paths)
    limits = [compile_scope(each) for each in baseline.scopes]

    def selects(path: str) -> bool:
        if limits and not any(limit.covers(path) for limit in limits):
            return False
        if is_evidence(path):
            return True
        # We never commit these. But if they are guarded, a commit of them must be seen.
        is_left_alone = path.startswith(OUTSIDE_EVIDENCE) and scope.covers(path)
        return is_left_alone and account.whole.is_guarded(path)

    return selects


def other_files(workspace: Workspace, run: Run) -> dict[str, Status]:
    """The uncommitted files that the checks can see, and that the change leaves out."""
    selects = evidence_selector(workspace.project, run)
    others: dict[str, Status] = {}
    for path, dirty in sorted(workspace.work_tree(run).dirty.items()):
        is_in_change = selects(path) and not path.startswith("../")
        is_own = is_pipelines_own(workspace.project, run, path)
        if dirty.status == "repository" or not (is_in_change or is_own):
            others[path] = dirty.status
    return others


def is_pipelines_own(project: Project, run: Run, path: str) -> bool:
    is_brief = run.brief is not None and path == run.brief.path
    is_lock = path == project.config.ledger + ".lock"
    return is_brief or is_lock or project.is_ledger(path) or is_cache(path)


def others_moved(run: Run, others: dict[str, Status]) -> bool:
    """Whether a review of these would not list what the checks could see."""
    verified = run.verified
    if verified is None or verified.change is None or run.attested:
        return False
    return verified.others != _others_hash(others)


def _others_hash(others: dict[str, Status]) -> str | None:
    return hashlib.sha256(canonical(others)).hexdigest() if others else None


def gather(
    workspace: Workspace, run: Run, checks: tuple[Check, ...], *, passed: bool
) -> Evidence:
    """The evidence of a verification. What it cites is stored before it is returned."""
    changed = changed_blobs(workspace, run)
    evidence = Evidence(
        digest=workspace.digest(run),
        changed={path: blob_of(delta.after) for path, delta in changed.items()},
        commands=checks,
        others=_others_hash(other_files(workspace, run)),
    )
    if not passed:
        return without_edits(evidence)
    edits = with_patches(workspace.trials, current_change(workspace, run))
    evidence, listing = with_edits(evidence, edits)
    file = cited_file(evidence)
    if file:
        disk.replace(workspace.project.path(file), listing)
    if changed and not evidence.changed and file:
        workspace.session.tell(
            "This change is too large for 0.1.0 to check: "
            "its commit needs the git hooks of gzhooks 0.2 or later."
        )
    if edits and workspace.can_store:
        versions = [version for edit in edits for version in (edit.before, edit.after)]
        keep(workspace.where.top, str(evidence.change), versions, listing)
    return evidence


def changed_blobs(workspace: Workspace, run: Run) -> Changes:
    """What 0.1.0 takes for the change: the blobs that differ from the base commit's."""
    base = run.start.base_commit
    if base and not workspace.objects.find_commit(base):
        base = next(iter(baselines(workspace, run)[0].bases), None)
    changes = sorted(workspace.since(base, run).items())
    return {
        path: delta
        for path, delta in changes
        if blob_of(delta.before) != blob_of(delta.after)
    }


def recorded_edits(project: Project, evidence: Evidence) -> dict[str, Edit] | None:
    return read_edits(evidence, partial(disk.read_file, project.root))


def working_content(workspace: Workspace, run: Run | None) -> Content:
    """How the work tree compares with what was verified."""
    if run is None:
        return Content("")
    found = workspace.digest(run)
    if run.verified is None or run.ending:
        return Content(found)
    differs = _unverified(workspace, run, run.verified)
    if found != run.verified.digest and not differs:
        # The difference has been committed, so only the older record can name it.
        now = changed_blobs(workspace, run)
        blobs = {path: blob_of(delta.after) for path, delta in now.items()}
        differs = set(differing_paths(blobs, run.verified.changed))
    return Content(found, tuple(sorted(differs)), len(other_files(workspace, run)))


def _unverified(workspace: Workspace, run: Run, verified: Evidence) -> set[str]:
    """The files that are not as the edits leave them, or that the edits do not name."""
    if verified.change is None:
        return set()
    edits = recorded_edits(workspace.project, verified)
    if edits is None:
        return {str(cited_file(verified))}
    work, selects = workspace.work_tree(run), evidence_selector(workspace.project, run)
    altered = {
        path
        for path, edit in edits.items()
        if selects(path) and work.files.get(path) != edit.after
    }
    return altered | (work.uncommitted.keys() - edits.keys())


def is_outdated(workspace: Workspace, run: Run, change: dict[str, DraftEdit]) -> bool:
    """Whether the verified files are the same, but no longer make the same review.

    A rebase, or a commit that was put back, can alter the change and leave every file
    as it was.
    """
    verified = run.verified
    if verified is None or run.ending:
        return False
    if run.attested and run.attested.change is None:
        return False  # 0.1.0 has held the ceremony, and its word stands.
    if verified.change is None:
        return True
    if others_moved(run, other_files(workspace, run)):
        return True
    recorded = recorded_edits(workspace.project, verified) or {}
    for path, draft in change.items():
        edit = recorded.get(path)
        if edit is None or (edit.before, edit.after) != draft.own:
            return True
    return False
