"""Compares the files in a run's scope with its evidence, and gathers the review."""

from msgspec import Struct

from gzhooks.config.layout import OUTSIDE_EVIDENCE, Project
from gzhooks.git.content import (
    Blobs,
    Selector,
    changes,
    commit_blobs,
    digest,
    working_blobs,
)
from gzhooks.pipeline.commands import Content
from gzhooks.pipeline.events import Check, Evidence
from gzhooks.pipeline.history import History
from gzhooks.pipeline.scope import compile_patterns, compile_scope
from gzhooks.pipeline.state import Run, evolve


class Review(Struct, frozen=True):
    outcome: str
    digest: str | None
    commands: tuple[Check, ...]
    # Path to `added`, `changed` or `deleted`.
    changed: dict[str, str]
    outside_scope: list[str]
    widened: list[str]
    # Files that the OBPI's last completed run attested, and that commits before this
    # run changed.
    changed_since_attested: list[str]
    attestation: Evidence | None


def evidence_selector(project: Project, run: Run) -> Selector:
    """The files that evidence covers: those in scope, less the pipeline's own."""
    scope, brief = compile_scope(run.allowed_paths), run.brief and run.brief.path
    lock = project.config.ledger + ".lock"

    def selects(path: str) -> bool:
        if path.startswith(OUTSIDE_EVIDENCE) or path in (brief, lock):
            return False
        return not project.is_ledger(path) and scope.covers(path)

    return selects


def working_content(project: Project, run: Run | None) -> Content:
    if run is None:
        return Content("")
    return _content(
        project, run, working_blobs(project.root, evidence_selector(project, run))
    )


def committed_content(project: Project, run: Run, commit: str | None) -> Content:
    return _content(
        project,
        run,
        commit_blobs(project.root, commit, evidence_selector(project, run)) or {},
    )


def _content(project: Project, run: Run, blobs: Blobs) -> Content:
    found = digest(blobs)
    if run.verified is None or run.verified.digest == found:
        return Content(found)
    base = base_blobs(project, run, evidence_selector(project, run), "HEAD")
    verified = {
        path: blob for path, blob in (base | run.verified.changed).items() if blob
    }
    return Content(found, tuple(changes(verified, blobs)))


def base_blobs(
    project: Project, run: Run, selects: Selector, fallback: str | None = None
) -> Blobs:
    """The files at the run's base commit, or at `fallback` if this clone lacks it."""
    base = commit_blobs(project.root, run.start.base_commit, selects)
    return (
        (commit_blobs(project.root, fallback, selects) or {}) if base is None else base
    )


def review(project: Project, run: Run, history: History) -> Review:
    evidence, base = (
        run.verified or Evidence(),
        base_blobs(project, run, evidence_selector(project, run)),
    )
    guarded, scope = (
        compile_patterns(project.config.guarded),
        compile_scope(run.allowed_paths),
    )

    def outside(path: str) -> bool:
        return (
            guarded.covers(path)
            and not scope.covers(path)
            and not project.is_ledger(path)
        )

    before = base_blobs(project, run, outside, "HEAD")
    return Review(
        outcome=run.verification.outcome if run.verification else "skipped",
        digest=evidence.digest,
        commands=evidence.commands,
        changed={
            path: "deleted" if blob is None else "changed" if path in base else "added"
            for path, blob in evidence.changed.items()
        },
        outside_scope=list(changes(before, working_blobs(project.root, outside))),
        widened=_widening(run.start.allowed_paths, run.allowed_paths),
        changed_since_attested=[
            path
            for path, blob in _last_attested(history).changed.items()
            if scope.covers(path)
            and path not in evidence.changed
            and base.get(path) != blob
        ],
        attestation=run.attestation.evidence if run.attestation else None,
    )


def _last_attested(history: History) -> Evidence:
    earlier, attested = None, None
    for entry in history.path:
        if (earlier := evolve(earlier, entry.event)) and earlier.ending == "completed":
            attested = earlier.attested
    return attested or Evidence()


def _widening(first: tuple[str, ...], now: tuple[str, ...]) -> list[str]:
    """Patterns that were added, and exclusions that were lifted."""
    added = [
        pattern
        for pattern in now or ("**",)
        if first and pattern not in first and pattern[:1] != "!"
    ]
    return added + [
        pattern[1:] for pattern in first if pattern[:1] == "!" and pattern not in now
    ]
