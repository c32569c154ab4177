"""Verification: run the checks with no lock held, and record them with a digest of what they saw."""

from collections.abc import Callable

from gzhooks.briefs.reader import brief_commands
from gzhooks.config.layout import Project
from gzhooks.git.content import (
    Blobs,
    Selector,
    changes,
    digest,
    dirty_submodules,
    evidence_selector,
    working_blobs,
)
from gzhooks.pipeline.commands import BeginVerify, FinishVerify
from gzhooks.pipeline.events import Evidence
from gzhooks.pipeline.state import Run
from gzhooks.runs.checks import Finished
from gzhooks.runs.evidence import base_blobs, working_content
from gzhooks.runs.lookup import current, require_brief, terms_of
from gzhooks.runs.record import Recorded, Tell, record
from gzhooks.text import listed

Runner = Callable[[str], Finished]


def verify(project: Project, obpi_id: str, runner: Runner, tell: Tell) -> Recorded:
    brief = require_brief(project, obpi_id)
    commands = tuple(
        dict.fromkeys((*project.config.verify, *brief_commands(project, brief)))
    )
    latest = current(project, obpi_id).run
    content = working_content(project, latest)
    begun = record(
        project,
        obpi_id,
        BeginVerify(terms_of(project, brief, latest), content, commands),
        tell,
    )
    run = begun.obpi.active
    if run is None or run.stage != "verify":
        return begun
    return record(
        project, obpi_id, _check(project, run, commands, runner, tell), tell
    ).after(begun.events)


def _check(
    project: Project, run: Run, commands: tuple[str, ...], runner: Runner, tell: Tell
) -> FinishVerify:
    selects = evidence_selector(project, run)
    results, failure = _prepare(project, selects, runner, tell)
    if not failure and (dirty := dirty_submodules(project.root, selects)):
        failure = f"No commit here could hold the uncommitted changes in a submodule: {listed(dirty)}"
    blobs = working_blobs(project.root, selects)
    for last_try in (False, True) if not failure else ():
        results, failure = _run_all(commands, runner)
        before, blobs = blobs, working_blobs(project.root, selects)
        if failure or before == blobs:
            break
        moved = listed(list(changes(before, blobs)))
        if last_try:
            failure = f"Files in scope changed during both rounds of checks: {moved} (should git ignore them?)"
        else:
            tell(f"Changed while the checks ran, so they run once more: {moved}")
    checks = tuple(result.check for result in results)
    evidence = Evidence(
        digest(blobs), changes(base_blobs(project, run, selects), blobs), checks
    )
    return FinishVerify(run.allowed_paths, evidence, failure)


def _prepare(
    project: Project, selects: Selector, runner: Runner, tell: Tell
) -> tuple[list[Finished], str | None]:
    def outside() -> Blobs:
        return working_blobs(
            project.root, lambda path: not selects(path) and not project.is_ledger(path)
        )

    if not project.config.prepare:
        return [], None
    before = outside()
    finished = _run_all(project.config.prepare, runner)
    if touched := list(changes(before, outside())):
        tell(
            f"`prepare` also changed files that this run will not commit: {listed(touched)}"
        )
    return finished


def _run_all(
    commands: tuple[str, ...], runner: Runner
) -> tuple[list[Finished], str | None]:
    """Stops at the first failure, and says what it was."""
    results = []
    for command in commands:
        results.append(result := runner(command))
        if result.check.exit_code:
            ending = (
                "timed out"
                if result.timed_out
                else f"exited with {result.check.exit_code}"
            )
            return results, f"{command}: {ending}"
    return results, None
