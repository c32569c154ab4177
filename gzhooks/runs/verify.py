"""Verification: run the checks with no lock held, and record what they saw."""

import os

from msgspec.structs import replace

from gzhooks.briefs.reader import brief_commands
from gzhooks.change.selection import evidence_selector
from gzhooks.config.layout import CONFIG
from gzhooks.errors import GzError
from gzhooks.git.versions import FILE_MODES, differing_paths, mode_of
from gzhooks.git.worktree import WorkTreeReader
from gzhooks.hints import Hint, NextCommand
from gzhooks.pipeline.commands import BeginVerify, FinishVerify
from gzhooks.pipeline.events import ChangeBase
from gzhooks.pipeline.state import Run
from gzhooks.processes import interrupted_by
from gzhooks.runs.checks import NOT_FOUND, CheckResult, CheckWatcher, run_check
from gzhooks.runs.evidence import current_change, gather, is_outdated, working_content
from gzhooks.runs.formatters import invocations
from gzhooks.runs.lookup import require_brief, terms_of
from gzhooks.runs.session import Recorded
from gzhooks.runs.workspace import Workspace
from gzhooks.text import listed, one_line


@interrupted_by("SIGTERM", "SIGHUP")
def verify(
    workspace: Workspace,
    obpi_id: str,
    watcher: CheckWatcher,
    *,
    again: NextCommand,
    limit: float | None = None,
    base: ChangeBase | None = None,
) -> Recorded:
    """Raises if verification fails. The hint then ends with `again`."""
    session, project = workspace.session, workspace.project
    brief = require_brief(project, obpi_id)
    asked_for = (*project.config.verify, *brief_commands(project, brief))
    commands = tuple(dict.fromkeys(asked_for))
    latest = session.current(obpi_id).run
    terms = terms_of(project, brief, latest, base)
    outdated = False
    if latest and not latest.ending:
        latest = replace(latest, change_base=terms.change_base)
        # If history is too shallow to tell the change, say so before any check runs.
        change = current_change(workspace, latest)
        outdated = is_outdated(workspace, latest, change)
    content = working_content(workspace, latest)
    begun = session.record(obpi_id, BeginVerify(terms, content, commands, outdated))
    run = begun.obpi.active
    if run is None or run.stage != "verify":
        return begun  # The same checks have already passed on the same change.

    attempt = _Attempt(workspace, run, watcher, limit or project.config.verify_timeout)
    finished = session.record(obpi_id, attempt.check(commands))
    run = finished.obpi.active
    if run and run.stage == "verify":
        raise _failure(obpi_id, run.blockers[-1].reason, attempt.results, again)
    return finished.with_earlier(begun.events)


def record_objection(workspace: Workspace, obpi_id: str, run: Run, reason: str) -> None:
    """A git hook's refusal fails the verification, which opens the files for a fix."""
    session, project = workspace.session, workspace.project
    terms = terms_of(project, require_brief(project, obpi_id), run)
    content = working_content(workspace, run)
    session.record(obpi_id, BeginVerify(terms, content, (), outdated=True))
    checks = run.verified.commands if run.verified else ()
    evidence = gather(workspace, run, checks, passed=False)
    session.record(obpi_id, FinishVerify(run.allowed_paths, evidence, reason))


class _Attempt:
    """One go at verifying a run: its formatters, then its checks."""

    def __init__(
        self, workspace: Workspace, run: Run, watcher: CheckWatcher, limit: float
    ) -> None:
        self._workspace, self._project = workspace, workspace.project
        self._tell = workspace.session.tell
        self._run, self._watcher, self._limit = run, watcher, limit
        self._selects = evidence_selector(workspace.project, run)
        # Those of the commands that ran last: the formatters, or a round of checks.
        self.results: list[CheckResult] = []

    def check(self, commands: tuple[str, ...]) -> FinishVerify:
        failure = (
            self._prepare()
            or self._dirty_submodules()
            or self._check_until_settled(commands)
        )
        checks = tuple(result.check for result in self.results)
        evidence = gather(self._workspace, self._run, checks, passed=not failure)
        return FinishVerify(self._run.allowed_paths, evidence, failure)

    def _prepare(self) -> str | None:
        if not self._project.config.prepare:
            return None
        outside = WorkTreeReader(self._workspace.where, self._is_outside, None)
        before = outside.read().files
        failure = self._run_all(self._project.config.prepare, are_formatters=True)
        touched = differing_paths(before, outside.read().files)
        if touched:
            self._tell(
                "`prepare` also changed files that this run will not commit: "
                + listed(touched)
            )
        return failure

    def _dirty_submodules(self) -> str | None:
        """A submodule counts by its commit, so its other changes are never attested."""
        work = self._workspace.work_tree(self._run)
        dirty = [
            path
            for path, entry in work.dirty.items()
            if entry.has_changes_inside and path in work.files
        ]
        if not dirty:
            return None
        return (
            "No commit here could hold the uncommitted changes in a submodule: "
            + listed(dirty)
        )

    def _check_until_settled(self, commands: tuple[str, ...]) -> str | None:
        """Checks that change files have not seen the result, so they run again."""
        before = self._files()
        failure = self._run_all(commands)
        after_first = self._files()
        if failure or after_first == before:
            return failure
        moved = listed(differing_paths(before, after_first))
        self._tell(f"Changed while the checks ran, so they run once more: {moved}")

        failure = self._run_all(commands)
        after_second = self._files()
        if failure or after_second == after_first:
            return failure
        moved = listed(differing_paths(after_first, after_second))
        return (
            f"Files in scope changed during both rounds of checks: {moved} "
            "(should git ignore them?)"
        )

    def _run_all(
        self, commands: tuple[str, ...], *, are_formatters: bool = False
    ) -> str | None:
        """Stops at the first failure, and says what it was."""
        self.results = []
        for command in commands:
            calls = [[command]]
            if are_formatters:
                calls = list(invocations(command, self._changed_files))
            for argv in calls:
                failure = self._run_one(command, argv)
                if failure:
                    return failure
        return None

    def _run_one(self, command: str, argv: list[str]) -> str | None:
        self._workspace.look_again()
        root = self._project.root
        result = run_check(root, command, self._limit, self._watcher, argv)
        self.results.append(result)
        if result.timed_out:
            return f"{command}: timed out"
        if result.check.exit_code:
            return f"{command}: exited with {result.check.exit_code}"
        return None

    def _changed_files(self) -> list[str]:
        """A link is left out, since formatting it would change its target."""
        change = current_change(self._workspace, self._run)
        return [
            path
            for path, draft in sorted(change.items())
            if mode_of(draft.own.after) in FILE_MODES
            and os.path.isfile(self._project.path(path))
        ]

    def _files(self) -> dict[str, str]:
        return self._workspace.work_tree(self._run).files

    def _is_outside(self, path: str) -> bool:
        return not self._selects(path) and not self._project.is_ledger(path)


def _failure(
    obpi_id: str, reason: str, results: list[CheckResult], again: NextCommand
) -> GzError:
    lines = [f"{obpi_id} failed verification: {one_line(reason)}"]
    advice = "Files in scope stay open. Fix the fault, then run:"
    if results and results[-1].check.exit_code:
        failed = results[-1]
        lines += [f"  | {line}" for line in failed.tail.splitlines()]
        if failed.tail and failed.log:
            lines.append(f"The whole output is in {failed.log}")
        if failed.timed_out:
            advice = "If it needs longer, raise verify_timeout in the config. Then run:"
        elif failed.check.exit_code == NOT_FOUND:
            advice = (
                "A program was not found. "
                f"Put it on PATH, or correct {CONFIG} or the brief. Then run:"
            )
    return GzError("VERIFICATION_FAILED", "\n".join(lines), Hint(advice, again))
