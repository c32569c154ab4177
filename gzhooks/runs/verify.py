"""Verifies a run: runs its checks with no lock held, and records what they saw."""

import os
import re
import signal
from typing import NamedTuple

from msgspec.structs import replace

from gzhooks import disk
from gzhooks.change.edits import with_patches
from gzhooks.errors import GzError
from gzhooks.git.versions import FILE_MODES, mode_of
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.evidence import cited_file, with_edits
from gzhooks.pipeline.commands import BeginVerify, Content, FinishVerify
from gzhooks.pipeline.events import ChangeBase, Check, Evidence
from gzhooks.pipeline.scope import compile_scope
from gzhooks.processes import interrupted_by
from gzhooks.project.layout import CONFIG
from gzhooks.runs.checks import (
    NOT_FOUND,
    CheckResult,
    CheckWatcher,
    describe_kept,
    run_check,
    verifications,
)
from gzhooks.runs.lookup import require_brief
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.terms import terms_of
from gzhooks.runs.tries import with_tries
from gzhooks.runs.work import Work, read_work
from gzhooks.text import listed, one_line

_PLACEHOLDER = re.compile(r"(?<!\$)\{changed(?::([^{}]*))?\}")
# This keeps the arguments of one call far below any system's limit.
_MOST_FILES = 500


class VerifyOptions(NamedTuple):
    """How a command verifies."""

    watcher: CheckWatcher
    # The command to type once a failure is fixed.
    again: NextCommand
    # Seconds for each check, in place of the config's limit.
    limit: float | None = None
    # False leaves out the checks of another person's brief.
    runs_untrusted: bool = True

    def commands(self, work: Work) -> tuple[str, ...]:
        return work.checks.every if self.runs_untrusted else work.checks.trusted


def read_latest_work(
    session: Session, obpi_id: str, base: ChangeBase | None
) -> Work | None:
    """The work of the OBPI's latest run with this base. None if aborted or absent."""
    run = session.current(obpi_id).run
    if run is None or run.ending == "aborted":
        return None
    run = replace(run, change_base=base or run.change_base)
    return read_work(session, obpi_id, run)


@interrupted_by(signal.SIGTERM, signal.SIGHUP)
def verify(
    session: Session,
    obpi_id: str,
    work: Work | None,
    options: VerifyOptions,
    base: ChangeBase | None = None,
) -> tuple[Recorded, Work]:
    """Verify the run, unless its pass is still valid. This starts one if need be.

    `work` is from `read_latest_work`, and is returned as the checks left it. Raises if
    verification fails.
    """
    begin = _begin_command(session, obpi_id, work, options, base)
    begun = session.record(obpi_id, begin)
    run = begun.obpi.run
    assert run
    work = work.with_run(run) if work else read_work(session, obpi_id, run)
    if run.ending or run.stage != "verify":
        return begun, work

    attempt = _Attempt(work, options)
    failure = attempt.run()
    work = attempt.work
    evidence = _evidence(work, attempt.checks, passed=not failure)
    finish = FinishVerify(run.allowed_paths, evidence, failure)
    finished = session.record(obpi_id, finish)
    run = finished.obpi.run
    assert run
    if run.stage == "verify":
        raise _failure(work, run.blockers[-1].reason, attempt.last, options.again)
    return finished.with_earlier(begun.events), work.with_run(run)


def void_verification(work: Work) -> Recorded:
    """Take the run back to `verify`, which also voids its attestation."""
    terms = terms_of(work.session, work.brief, work.run)
    begin = BeginVerify(terms, work.content(), outdated=True)
    return work.session.record(work.obpi_id, begin)


def record_objection(work: Work, reason: str) -> None:
    """Record a git hook's refusal as a failed verification, which opens the files."""
    session, obpi_id, run = work.session, work.obpi_id, work.run
    void_verification(work)
    checks = run.verified.commands if run.verified else ()
    evidence = _evidence(work, checks, passed=False)
    session.record(obpi_id, FinishVerify(run.allowed_paths, evidence, reason))


def _begin_command(
    session: Session,
    obpi_id: str,
    work: Work | None,
    options: VerifyOptions,
    base: ChangeBase | None,
) -> BeginVerify:
    if work is None:
        brief = require_brief(session.project, obpi_id)
        latest = session.current(obpi_id).run
        return BeginVerify(terms_of(session, brief, latest, base), Content(""))
    terms = terms_of(session, work.brief, work.run, base)
    if work.run.ending:
        return BeginVerify(terms, work.content())
    # If history is too shallow to tell the change, say so before any check runs.
    _ = work.change
    outdated = not work.is_change_as_verified()
    return BeginVerify(terms, work.content(options.commands(work)), outdated)


class _Attempt:
    """One attempt to verify a run: its formatters, then its checks.

    Each part returns the reason why verification fails, or None.
    """

    def __init__(self, work: Work, options: VerifyOptions) -> None:
        self._options, self._tell = options, work.session.tell
        self._commands = options.commands(work)
        self._limit = options.limit or work.project.config.verify_timeout
        # As the latest command left it.
        self.work = work
        # Those that ran last: the formatters, or a round of checks.
        self.checks: tuple[Check, ...] = ()
        self.last: CheckResult | None = None

    def run(self) -> str | None:
        return self._format() or self._dirty_submodules() or self._check()

    def _format(self) -> str | None:
        """Run the config's `prepare` commands."""
        before, failure = self.work, None
        for command in before.project.config.prepare:
            failure = self._run_all([(command, argv) for argv in self._calls(command)])
            if failure:
                break
        changed = self.work.changed_since(before)
        outside = [path for path in changed if not before.is_in_scope(path)]
        if outside:
            names = listed(outside)
            self._tell(
                f"`prepare` also changed files that this run will not commit: {names}"
            )
        return failure

    def _calls(self, command: str) -> list[list[str]]:
        """A formatter's script and arguments, for each batch of `{changed}` files.

        The files are the script's arguments, so that no name is ever read as shell.
        """
        found = _PLACEHOLDER.search(command)
        if found is None:
            return [[command]]
        wanted = compile_scope((found[1] or "").split())
        # Formatting a link would change its target.
        files = [
            f"./{path}"
            for path, draft in sorted(self.work.change.items())
            if mode_of(draft.own.after) in FILE_MODES
            and os.path.isfile(self.work.project.path(path))
            and wanted.covers(path)
        ]
        script = command.replace(found[0], '"$@"')
        starts = range(0, len(files), _MOST_FILES)
        return [[script, "prepare", *files[at : at + _MOST_FILES]] for at in starts]

    def _dirty_submodules(self) -> str | None:
        """Fail if a submodule has uncommitted changes, which cannot be attested."""
        work = self.work
        dirty = [
            path
            for path, entry in work.tree.dirty.items()
            if entry.has_changes_inside and work.is_in_scope(path)
        ]
        reason = "No commit here could hold the uncommitted changes in a submodule"
        return f"{reason}: {listed(dirty)}" if dirty else None

    def _check(self) -> str | None:
        """Run the checks, and once more if files change while they run."""
        earlier = self._earlier_pass()
        if earlier:
            self._tell("The checks have passed on this very content, so they stand.")
            self.checks = earlier
            return None
        if self.work.checks.kept:
            self._tell(describe_kept(self.work.checks.kept))

        before = self.work
        failure = self._round()
        if failure or self.work.content_id == before.content_id:
            return failure
        # The checks have not seen what changed under them.
        names = listed(self.work.changed_since(before)) or "other files"
        self._tell(f"Changed while the checks ran, so they run once more: {names}")

        before = self.work
        failure = self._round()
        changed = self.work.changed_since(before)
        still_changing = [path for path in changed if not self._is_output(path)]
        if failure or not still_changing:
            return failure
        return (
            f"Files changed during both rounds of checks: {listed(still_changing)} "
            "(should git ignore them?)"
        )

    def _earlier_pass(self) -> tuple[Check, ...]:
        """The checks of the OBPI's last verification, if that pass is still valid.

        It is after a wider scope or another base, which change no file.
        """
        work = self.work
        last = next(verifications(work.session.history(work.obpi_id)), None)
        if last is None or last.outcome == "failed":
            return ()
        is_stale = work.content(self._commands).staleness(last.evidence)
        return () if is_stale else last.evidence.commands

    def _is_output(self, path: str) -> bool:
        """Whether this can be the checks' own output: outside the scope, and new."""
        entry = self.work.tree.dirty.get(path)
        is_new = entry.in_head is None if entry else self.work.version(path) is None
        return is_new and not self.work.is_in_scope(path)

    def _round(self) -> str | None:
        self.checks = ()
        return self._run_all([(command, [command]) for command in self._commands])

    def _run_all(self, calls: list[tuple[str, list[str]]]) -> str | None:
        """Run each command's script up to the first failure, and read the work."""
        root, watcher, failure = self.work.project.root, self._options.watcher, None
        for command, argv in calls:
            self.last = run_check(root, command, argv, self._limit, watcher)
            self.checks += (self.last.check,)
            if self.last.timed_out:
                failure = f"{command}: timed out"
            elif self.last.check.exit_code:
                failure = f"{command}: exited with {self.last.check.exit_code}"
            if failure:
                break
        if calls:
            self.work = self.work.read_again()
        return failure


def _evidence(work: Work, checks: tuple[Check, ...], *, passed: bool) -> Evidence:
    """The evidence of a verification. What it cites is stored before it is returned."""
    content, repository = work.content(), work.repository
    evidence = Evidence(
        digest=work.digest,
        commands=checks,
        content=content.content_id,
        clone=content.clone,
    )
    if not passed:
        return with_tries(work, evidence)
    edits = with_patches(repository.trials, work.change)
    evidence, listing = with_edits(evidence, edits)
    file = cited_file(evidence)
    if file:
        disk.replace(work.project.path(file), listing)
    if repository.can_store:
        versions = [version for edit in edits for version in (edit.before, edit.after)]
        repository.kept.keep(work.obpi_id, versions)
    return with_tries(work, evidence)


def _failure(
    work: Work, reason: str, last: CheckResult | None, again: NextCommand
) -> GzError:
    """The refusal for a failed verification, with the last output and advice."""
    lines = [f"{work.obpi_id} failed verification: {one_line(reason)}"]
    advice = "Files in scope stay open. Fix the fault, then run:"
    if last and last.check.exit_code:
        lines += [f"  | {line}" for line in last.tail.splitlines()]
        if last.tail and last.log:
            lines.append(f"More of the output is in {last.log}")
        if last.check.command in work.checks.kept:
            advice = (
                f"That check counts until a human commits the change to {CONFIG}. "
                "Do that, or fix the fault. Then run:"
            )
        elif last.timed_out:
            advice = "If it needs longer, raise verify_timeout in the config. Then run:"
        elif last.check.exit_code == NOT_FOUND:
            advice = (
                "A program was not found. "
                f"Put it on PATH, or correct {CONFIG} or the brief. Then run:"
            )
    return GzError("VERIFICATION_FAILED", "\n".join(lines), Hint(advice, again))
