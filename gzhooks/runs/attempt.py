"""One attempt to verify a run: its formatters, and then the checks that must run.

A check need not run if an earlier result stands for the same files. The attempt stops
at the first failure, unless a human means to override it: they must then see them all.
"""

from typing import NamedTuple

from msgspec.structs import replace

from gzhooks.hints import NextCommand
from gzhooks.pipeline.events import Check, StageCompleted
from gzhooks.pipeline.history import verifications
from gzhooks.runs.checks import TIMED_OUT, CheckResult, CheckWatcher, recall, run_check
from gzhooks.runs.required import Script, describe_kept, with_changed_files
from gzhooks.runs.work import Work
from gzhooks.text import listed, one_line


class VerifyOptions(NamedTuple):
    """How a command verifies."""

    watcher: CheckWatcher
    # The command to type once a failure is fixed.
    again: NextCommand
    # Seconds for each check, in place of the config's limit.
    limit: float | None = None
    # False leaves out the checks of another person's brief.
    runs_untrusted: bool = True
    # A human means to attest even if checks fail.
    overrides: bool = False
    # The command with which the reader could do that, if they are a human.
    to_override: NextCommand | None = None

    def commands(self, work: Work) -> tuple[str, ...]:
        return work.checks.every if self.runs_untrusted else work.checks.trusted


class Attempt:
    """Runs the formatters and the checks, and keeps their results."""

    def __init__(self, work: Work, options: VerifyOptions) -> None:
        self._options, self._tell = options, work.session.tell
        self._limit = options.limit or work.project.config.verify_timeout
        self._formatters: list[CheckResult] = []
        # The results of the last round of checks.
        self._checks: list[CheckResult] = []
        # The work as the latest command left it.
        self.work = work
        # Why verification fails, if no command's failure says it. Nobody overrides it.
        self.fault: str | None = None

    def run(self) -> None:
        self._format()
        if not self._must_stop():
            self.fault = self._dirty_submodules() or self._unseen() or self._check()

    @property
    def checks(self) -> tuple[Check, ...]:
        """What to record: the checks, and a formatter only if it failed."""
        failed = [each for each in self._formatters if each.check.exit_code]
        return tuple(each.check for each in (*failed, *self._checks))

    @property
    def failures(self) -> list[CheckResult]:
        results = (*self._formatters, *self._checks)
        return [each for each in results if each.check.exit_code]

    @property
    def failure(self) -> str | None:
        """Why verification fails, or None if it passes."""
        reasons = dict.fromkeys(each.reason for each in self.failures)
        return self.fault or "; ".join(reasons) or None

    def _must_stop(self) -> bool:
        return bool(self.failures) and not self._options.overrides

    def _format(self) -> None:
        """Run the config's `prepare` commands."""
        before = self.work
        for command in before.project.config.prepare:
            script = with_changed_files(Script(command), self.work.changed_paths)
            if script.calls() and not self._must_stop():
                self._formatters += self._run(script)
                self.work = self.work.read_again()
        changed = self.work.changed_since(before)
        outside = [path for path in changed if not before.is_in_scope(path)]
        if outside:
            names = listed(outside)
            self._tell(
                f"`prepare` also changed files that this run will not commit: {names}"
            )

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

    def _unseen(self) -> str | None:
        """Fail if a sandbox hides part of a change that no human will verify again."""
        work = self.work
        hidden = [path for path in work.tree.masked if path in work.change]
        if not (hidden and work.run.closes_itself):
            return None
        reason = "Only outside the sandbox can the checks see these changed files"
        return f"{reason}: {listed(hidden)}"

    def _check(self) -> str | None:
        """Run the checks, and again if files change meanwhile. Returns any fault."""
        if self.work.checks.kept:
            self._tell(describe_kept(self.work.checks.kept))
        before = self.work
        self._round()
        if self._must_stop() or self.work.content_id == before.content_id:
            return None
        # The checks have not seen what changed under them.
        names = listed(self.work.changed_since(before)) or "other files"
        self._tell(f"Changed while the checks ran, so they run once more: {names}")

        before = self.work
        self._round(is_last=True)
        still_changing = self._changed_but_for_output(before)
        if self._must_stop() or not still_changing:
            return None
        return (
            f"Files changed during both rounds of checks: {listed(still_changing)} "
            "(should git ignore them?)"
        )

    def _round(self, *, is_last: bool = False) -> None:
        """Get a result for each check, by running it unless an earlier one is valid."""
        before, last_round = self.work, self._checks
        self._checks, has_run = [], False
        for command in self._options.commands(before):
            if self._must_stop():
                break
            results = self._standing(command, last_round)
            if results:
                self._tell(
                    f"Not run again, as its files are the same: {one_line(command)}"
                )
            else:
                results, has_run = self._run(before.checks.scripts[command]), True
            self._checks += results
        if has_run:
            self.work = before.read_again()
        is_only_output = not self._changed_but_for_output(before)
        for index, result in enumerate(self._checks):
            script = before.checks.scripts[result.check.command]
            inputs: str | None = self.work.inputs_of(script)
            # A check's own output voids only a pass, and only if a round is left.
            is_final = is_only_output and (is_last or result.check.exit_code)
            if inputs != before.inputs_of(script) and not is_final:
                inputs = None
            self._checks[index] = replace(
                result, check=replace(result.check, inputs=inputs)
            )

    def _standing(
        self, command: str, last_round: list[CheckResult]
    ) -> list[CheckResult]:
        """The check's latest results, if its files have not changed since.

        There are several if it ran on batches of files.
        """
        work, script = self.work, self.work.checks.scripts[command]
        results = [each for each in last_round if each.check.command == command]
        results = results or self._from_the_ledger(script)
        inputs = work.inputs_of(script)
        return results if all(each.check.inputs == inputs for each in results) else []

    def _from_the_ledger(self, script: Script) -> list[CheckResult]:
        """The check's last recorded results, if they may be used again."""
        work = self.work
        for event in verifications(work.session.history(work.obpi_id)):
            found = [
                each
                for each in event.evidence.commands
                if each.command == script.command
            ]
            if not found:
                continue
            if not self._may_reuse(script, found, event):
                return []
            return [
                recall(work.project.root, replace(each, reused=True)) for each in found
            ]
        return []

    def _may_reuse(
        self, script: Script, found: list[Check], event: StageCompleted
    ) -> bool:
        """Whether a check's recorded results may be reused, given the same inputs."""
        overrides = self._options.overrides
        if len(found) != len(script.calls()):
            return False  # It stopped before its last batch.
        timed_out = (check for check in found if check.exit_code == TIMED_OUT)
        if any(check.milliseconds < self._limit * 1000 for check in timed_out):
            return False  # An agent gave it less time than the config does.
        if any(check.exit_code for check in found):
            return overrides and event.evidence.content == self.work.content_id
        if event.outcome == "failed" and script.scopes is None:
            # It may build what the check that failed needs, so a new try starts over.
            return overrides
        return True

    def _changed_but_for_output(self, before: Work) -> list[str]:
        changed = self.work.changed_since(before)
        return [path for path in changed if not self._is_output(path)]

    def _is_output(self, path: str) -> bool:
        """Whether this can be the checks' own output: outside the scope, and new."""
        entry = self.work.tree.dirty.get(path)
        is_new = entry.in_head is None if entry else self.work.version(path) is None
        return is_new and not self.work.is_in_scope(path)

    def _run(self, script: Script) -> list[CheckResult]:
        root, watcher = self.work.project.root, self._options.watcher
        results = []
        for argv in script.calls():
            results.append(run_check(root, script.command, argv, self._limit, watcher))
            if results[-1].check.exit_code and not self._options.overrides:
                break
        return results
