"""The audit: the commit checks over a range of history. It needs no work tree.

Each commit is checked by itself first. Its refusals wait for the end of the range,
since a later attestation may make up for them. Then the range is checked as one commit:
its ledger and, if demanded, that each change was attested and signed.

A branch may hold work in progress and exceptions, since its reviewer hears of those.
A push to a trunk has no reviewer. So `check_trunk_push` lets only a human take there
what nobody attested.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.audit.approvals import EXCUSED_CODES, Approval, ApprovedFiles
from gzhooks.audit.ledger_guard import check_ledger
from gzhooks.audit.problems import (
    CommitProblem,
    config_changes,
    policy_files,
    problems_in,
)
from gzhooks.audit.signatures import Signatures, SignedChains, signer_changes
from gzhooks.change.commits import ProjectCommit
from gzhooks.change.exceptions import CommitException
from gzhooks.change.history import (
    CommitResult,
    ProjectHistory,
    histories_of,
    walk_range,
)
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError
from gzhooks.git.objects import open_objects, read_range
from gzhooks.git.patches import Trials
from gzhooks.git.versions import FILE_MODES, mode_of
from gzhooks.hints import Hint, NextCommand
from gzhooks.text import counted, listed

# What the audit found out about one project.
_AuditedProject = tuple[ProjectHistory, Signatures]


class Audit(Struct):
    commits: int
    problems: list[CommitProblem] = []
    exceptions: list[CommitException] = []

    def __str__(self) -> str:
        problems = len(self.problems)
        outcome = counted(problems, "problem") if problems else "no problems"
        if self.exceptions:
            outcome += f", {counted(len(self.exceptions), 'exception')}"
        summary = f"Audited {counted(self.commits, 'commit')}: {outcome}."
        return "\n".join(map(str, [*self.exceptions, *self.problems, summary]))


class Demands(NamedTuple):
    """What a range needs besides commits that pass."""

    complete: bool = False
    # How many people must have signed each edit.
    signers: int = 0
    # What these pull requests bring needs no attestation.
    approvals: Sequence[Approval] = ()


def audit(
    folder: str,
    tip: str,
    excluded: list[str],
    *,
    base: str | None,
    demands: Demands,
) -> Audit:
    """Check the commits that lead to `tip`, less those that `excluded` reach.

    The policy of `base` judges them. With none, each meets the trunk's as it then was.
    """
    with open_audit(folder, tip, excluded, base, demands) as (report, _):
        return report


@contextmanager
def open_audit(
    folder: str, tip: str, excluded: list[str], base: str | None, demands: Demands
) -> Iterator[tuple[Audit, list[_AuditedProject]]]:
    """The audit and its projects, which can be asked more while the context is open."""
    with open_objects(folder) as objects, closing(Trials(objects)) as trials:
        span = read_range(objects, tip, excluded)
        report = Audit(len(span.commits))
        audits: dict[str, _ProjectAudit] = {}
        for history, commit, result in walk_range(objects, trials, span, base):
            if commit.folder not in audits:
                audits[commit.folder] = _ProjectAudit(history, report)
            audits[commit.folder].add_commit(commit, result)
        projects = [each.check_range(base, demands) for each in audits.values()]
        _name_old_git(report, trials)
        yield report, projects


def audit_ledger(folder: str, tip: str, excluded: list[str]) -> Audit:
    """Check only that the range damages and loses nothing of the ledger."""
    with open_objects(folder) as objects, closing(Trials(objects)) as trials:
        span = read_range(objects, tip, excluded)
        report = Audit(len(span.commits))
        for history in histories_of(objects, trials, span, next(iter(excluded), None)):
            report.problems += _ledger_problems(history)
        _name_old_git(report, trials)
    return report


def _name_old_git(report: Audit, trials: Trials) -> None:
    """Add a problem that says git is too old, if a newer one might have found none."""
    if report.problems and trials.git_too_old:
        report.problems.append(CommitProblem.of(trials.git_too_old, None, ()))


def _ledger_problems(history: ProjectHistory) -> Iterator[CommitProblem]:
    removed = history.timeline.removed_lines | history.whole.removed_lines
    return check_ledger(history.whole, removed, history.timeline.reverted_lines)


class _ProjectAudit:
    """Adds the findings about one project to the report."""

    def __init__(self, history: ProjectHistory, report: Audit) -> None:
        self._history, self._report = history, report
        # These wait for the end of the range, which may make up for them.
        self._refusals: list[CommitProblem] = []
        # By commit and path from the top, the OBPI or exception that was carried there.
        self._carried: dict[str, dict[str, str]] = defaultdict(dict)

    def add_commit(self, commit: ProjectCommit, result: CommitResult) -> None:
        exceptions = self._report.exceptions
        exceptions += config_changes(commit)
        if result.exception:
            exceptions.append(result.exception)
        for path, obpi_id in result.files.carried.items():
            self._carried[str(commit.id)][commit.folder + path] = obpi_id
        problems = problems_in(commit, result.files, result.runs)
        if result.error:
            paths = commit.from_top(result.guarded)
            problems.append(CommitProblem.of(result.error, commit.id, paths))
        for each in problems:
            if commit.project.config.gate == "warn":
                exceptions.append(each.as_warning())
            else:
                self._refusals.append(each)

    def check_range(self, base: str | None, demands: Demands) -> _AuditedProject:
        approved = ApprovedFiles(self._history, demands.approvals)
        history = self._history = self._history.with_links(approved.links)
        report = self._report
        for problem in self._refusals:
            self._report_refusal(problem, approved)
        report.problems += _ledger_problems(history)
        report.exceptions += approved.exceptions()
        report.exceptions += self._self_closed()
        report.exceptions += self._overridden()
        report.exceptions += self._conflicts()
        report.exceptions += signer_changes(history)
        gaps = self._require_complete() if demands.complete else set()
        signatures = Signatures(history.whole, base)
        if base and demands.signers:
            chains = SignedChains(history, signatures, demands.signers)
            report.problems += chains.problems(already_refused=gaps)
        for commit, names in self._carried.items():
            paths, sources = tuple(sorted(names)), sorted(set(names.values()))
            detail = f"the same patch as in {listed(sources)}: {listed(paths)}"
            report.exceptions.append(CommitException(commit, "carried", detail, paths))
        return history, signatures

    def _report_refusal(self, problem: CommitProblem, approved: ApprovedFiles) -> None:
        """Report a refused commit: as an exception if the range makes up for it."""
        history, commit = self._history, str(problem.commit)
        paths = [path.removeprefix(history.whole.folder) for path in problem.paths]
        if problem.code in EXCUSED_CODES:
            paths = [path for path in paths if not approved.excuses(commit, path)]
        if not all(history.makes_up_for(path, commit, problem.code) for path in paths):
            if problem.code != "NEWER_VERSION":
                problem = replace(problem, hint=self._attesting_hint())
            self._report.problems.append(problem)
            return
        later = [path for path in paths if not self._note_carried(path, commit)]
        if later:
            shown = history.whole.from_top(later)
            exception = CommitException(commit, "attested-later", listed(shown), shown)
            self._report.exceptions.append(exception)

    def _note_carried(self, path: str, commit: str | None = None) -> bool:
        """Note the links carried to the path's version, and say if there are any.

        That is its version in this commit, or else at the tip.
        """
        carried = self._history.chains(path).carried(commit)
        for target, name in carried:
            self._carried[target][self._history.whole.folder + path] = name
        return bool(carried)

    def _require_complete(self) -> set[str]:
        """Report the gaps and dropped edits, and return their paths from the top."""
        history, whole = self._history, self._history.whole
        for path in filter(history.is_guarded, history.differing):
            self._note_carried(path)
        gaps = history.gaps()
        dropped = [path for path in history.with_dropped_edits() if path not in gaps]
        reasons = {
            "No run that these commits complete has attested the change to": gaps,
            "Only part of a change is here: it lacks the attested edit to": dropped,
        }
        for why, paths in reasons.items():
            if paths:
                shown = whole.from_top(paths)
                message, hint = f"{why} {listed(shown)}.", self._attesting_hint()
                problem = CommitProblem(whole.id, "NOT_COMPLETED", message, hint, shown)
                self._report.problems.append(problem)
        return set(whole.from_top([*gaps, *dropped]))

    def _self_closed(self) -> Iterator[CommitException]:
        for run in self._history.timeline.completed:
            if run.is_self_closed and run.attested:
                yield run.as_self_closed()

    def _overridden(self) -> Iterator[CommitException]:
        """An exception for each override, even if its run is not completed yet."""
        runs = list(self._history.timeline.completed)
        # Damage is a problem only of the commits that it bears on.
        with suppress(GzError):
            runs += self._history.unfinished_runs()
        for run in runs:
            if run.state.despite and run.attested:
                failed = listed(run.attested.failed_commands)
                why = f"{run.obpi_id}, because: {run.state.despite}"
                detail = f"{why} (failed: {failed})"
                paths = self._history.whole.from_top(sorted(run.listed_paths))
                yield CommitException(run.commit, "checks-overridden", detail, paths)

    def _attesting_hint(self) -> Hint:
        whole = self._history.whole
        done = whole.program.done(base=self._history.base)
        if whole.after.is_set_up:
            advice = "To review and attest it, a human must run, at the range's tip:"
        else:
            advice = (
                f"The range's tip has no {whole.folder}.gzkit/. "
                "Merge or restore it, and then a human must run:"
            )
        return Hint(advice, done)

    def _conflicts(self) -> Iterator[CommitException]:
        """An exception for each OBPI that is in conflict at the tip.

        It is no problem, since a push may take it to whoever will settle it.
        """
        whole = self._history.whole
        try:
            unfinished = self._history.timeline.runs.unfinished(whole.after)
        except GzError:
            return  # Damage is a problem only of the commits that it bears on.
        for obpi_id in sorted(unfinished):
            if unfinished[obpi_id].sides:
                command = whole.program.resolve(obpi_id)
                detail = f"{obpi_id} is unsettled; run `{command}`"
                yield CommitException(whole.id, "conflict", detail)


def check_trunk_push(
    folder: str, tip: str, excluded: list[str], push: NextCommand, *, is_agent: bool
) -> Iterator[CommitProblem | CommitException]:
    """The problems that refuse an agent's push, or the warnings for a human's.

    `push` is the command with which a human would make the same push.
    """
    with open_objects(folder) as objects, closing(Trials(objects)) as trials:
        span = read_range(objects, tip, excluded)
        for history in histories_of(objects, trials, span, None):
            gate = history.starts[0].project.config.gate
            if gate == "off":
                continue
            problems = list(_unattested(history))
            if is_agent:
                problems += _needing_a_human(history, push)
            for problem in problems:
                yield problem if is_agent and gate != "warn" else problem.as_warning()


def _unattested(history: ProjectHistory) -> Iterator[CommitProblem]:
    """The problem of the files that neither a run nor an exception vouches for."""
    whole = history.whole
    try:
        runs = history.active_runs()
    except GzError:
        runs = []  # That only refuses more, since no file can await a completion.

    def awaits_only_completion(path: str) -> bool:
        at_sync = (run for run in runs if run.covers(path) and not run.is_open)
        return any(run.attests(path, whole.after.version(path)) for run in at_sync)

    paths = history.gaps()
    if whole.project.config.gate == "planned":
        # There, a file that no run covers is free.
        paths = [path for path in paths if path in history.timeline.in_progress]
    paths += [path for path in history.with_dropped_edits() if path not in paths]
    paths = [path for path in paths if not awaits_only_completion(path)]
    if not paths:
        return
    covering = (run.obpi_id for run in runs if any(map(run.covers, paths)))
    obpi_id = next(covering, None)
    done = whole.program.done(obpi_id, base=None if obpi_id else history.base)
    advice = "Push it to another branch, or first have a human run:"
    shown = whole.from_top(paths)
    message = f"This takes work that nobody has attested to a trunk: {listed(shown)}."
    yield CommitProblem(None, "UNFINISHED", message, Hint(advice, done), shown)


def _needing_a_human(
    history: ProjectHistory, push: NextCommand
) -> Iterator[CommitProblem]:
    """The problems of changes that pass the audit, but that no human reviewed."""
    whole, differing = history.whole, history.differing
    policy = policy_files(history.starts[0], whole.after, differing)
    unattested = [path for path in policy if not _is_attested(history, path)]
    guarded = filter(history.is_guarded, differing)
    valid = (path for path in guarded if history.chains(path).tip_is_valid)
    excepted = [path for path in valid if not _is_attested(history, path)]
    if not excepted and whole.removed_lines & history.timeline.reverted_lines:
        excepted = [whole.after.project.config.ledger]
    found = {
        "a change to the rules": unattested,
        "what only a waiver, a revert or an exempt author excuses": excepted,
        "work that came before the set-up, or with it": _trusted_as_set_up(history),
    }
    hint = Hint("Push it to another branch, or ask the user to run:", push)
    for what, paths in found.items():
        if paths:
            shown = whole.from_top(paths)
            message = f"Only a human may push to a trunk {what}: {listed(shown)}."
            yield CommitProblem(None, "HUMAN_REQUIRED", message, hint, shown)


def _trusted_as_set_up(history: ProjectHistory) -> list[str]:
    """The guarded files that change on the way from the trunk to the set-up.

    The audit trusts those. Whatever `gz init` itself writes has our name in it.
    """
    whole, set_up = history.whole, history.starts[0]
    if whole.is_judged or not whole.parents:
        return []
    changes = whole.objects.changes(whole.before[0].tree, set_up.tree)
    return [
        path
        for path, delta in changes.items()
        if whole.is_guarded(path, set_up.project)
        and not (mode_of(delta.after) in FILE_MODES and _names_us(set_up, path))
        and not any(link.after == delta.after for link in history.chains(path).links)
    ]


def _names_us(snapshot: Snapshot, path: str) -> bool:
    return b"gzhooks" in (snapshot.read(path) or b"")


def _is_attested(history: ProjectHistory, path: str) -> bool:
    """Whether the path's content at the tip is valid without any exception."""
    links = [link for link in history.chains(path).links if link.source != "exception"]
    return history.chains_along(path, links).tip_is_valid
