"""The commit checks over a range of history. It needs no work tree."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.audit.claims import Ledgers, RunInTree, active, completed
from gzhooks.audit.excuses import answerable, excuse
from gzhooks.audit.findings import CommitProblem, Excuse
from gzhooks.audit.guard import check_ledger, removed_lines
from gzhooks.audit.objects import (
    Changes,
    Commit,
    Objects,
    history_missing,
    open_objects,
)
from gzhooks.audit.rules import check_changes
from gzhooks.audit.steps import ProjectCommit, Snapshot, steps
from gzhooks.errors import GzError
from gzhooks.git.run import git
from gzhooks.hints import Hint
from gzhooks.text import counted, listed

_POLICY = ("gate", "guarded", "exempt_authors", "prepare", "verify")
_AFTERWARDS = Hint(
    "Redo the commit within a run, with the ledger staged. "
    "For a hotfix, a human can add an `OBPI-Waiver: reason` trailer to its message."
)


class Audit(Struct):
    commits: int
    problems: list[CommitProblem] = []
    exceptions: list[Excuse] = []

    def __str__(self) -> str:
        problems = (
            counted(len(self.problems), "problem") if self.problems else "no problems"
        )
        exceptions = (
            f", {counted(len(self.exceptions), 'exception')}" if self.exceptions else ""
        )
        summary = f"Audited {counted(self.commits, 'commit')}: {problems}{exceptions}."
        return "\n".join(map(str, [*self.exceptions, *self.problems, summary]))


class _RangeSoFar(Struct):
    """What the commits so far did to one project, for the checks at the tip."""

    removed: set[bytes] = set()
    completed: list[RunInTree] = []
    # Paths, each with a blob that a completed run's evidence lists, or that an
    # exception gave it.
    settled: set[tuple[str, str | None]] = set()

    def add(self, claims: list[RunInTree]) -> None:
        self.completed += claims
        for evidence in filter(None, (claim.run.attested for claim in claims)):
            self.settled.update(evidence.changed.items())

    def settles(self, path: str, blob: str | None) -> bool:
        if (path, blob) in self.settled:
            return True
        return any(
            run.covers(path) and run.attests(path, blob)
            for run in reversed(self.completed)
        )


def audit(
    folder: str, tip: str, excluded: list[str], *, require_complete: bool = False
) -> Audit:
    """Check the commits that lead to `tip`, less those that `excluded` reach."""
    listing = git(
        folder,
        "rev-list",
        "--parents",
        "--topo-order",
        "--reverse",
        tip,
        "--not",
        *excluded,
        "--",
    )
    parents = {
        line.split()[0]: tuple(line.split()[1:])
        for line in listing.decode().splitlines()
    }
    report, ledgers = Audit(len(parents)), Ledgers()
    trails: dict[str, _RangeSoFar] = defaultdict(_RangeSoFar)
    with open_objects(folder) as objects:
        commits = {oid: objects.commit(oid) for oid in parents}
        for oid, commit in commits.items():
            # git shows the oldest commit of a shallow clone as having no parents.
            if commit.parents != parents[oid]:
                raise history_missing(f"what came before {oid[:10]}")
            for step in steps(objects, commit):
                _check_commit(step, report, trails[step.folder], ledgers, commits)
        if commits:
            _check_tip(objects, commits, report, trails, ledgers, require_complete)
    return report


def _check_commit(
    step: ProjectCommit,
    report: Audit,
    trail: _RangeSoFar,
    ledgers: Ledgers,
    commits: dict[str, Commit],
) -> None:
    report.exceptions += _config_changes(step)
    trail.removed |= removed_lines(step)
    guarded, gate = answerable(step), step.project.config.gate
    problems = []
    try:
        trail.add(ended := completed(step, ledgers.state))
        if guarded and (found := excuse(step, guarded)):
            report.exceptions.append(found)
            # Undoing a commit of this range brings back content that must stand on its
            # own.
            if found.kind != "revert" or found.detail not in commits:
                trail.settled.update(guarded.items())
        elif guarded and gate != "off":
            runs = active(step.after, ledgers.state(step.after))
            found_here = check_changes(step, guarded, [*runs, *ended])
            problems = [_in_hindsight(problem) for problem in found_here]
    except GzError as error:
        if error.code not in ("LEDGER_DAMAGED", "BAD_BRIEF"):
            raise
        if guarded and gate != "off":
            problems = [
                CommitProblem(step.commit.id, error.code, error.message, _AFTERWARDS)
            ]
    if gate == "warn":
        report.exceptions += (
            Excuse(each.commit, "warning", each.message, each.paths)
            for each in problems
        )
    else:
        report.problems += problems


def _in_hindsight(problem: CommitProblem) -> CommitProblem:
    """The commit is made, so advice on what to stage comes too late."""
    if problem.code == "NEWER_VERSION":
        return problem
    if problem.code != "NOT_ATTESTED":
        return replace(problem, hint=_AFTERWARDS)
    advice = (
        "A rebase can cause this. "
        "Reopen the run, and have a human attest what is there now:"
    )
    return replace(problem, hint=Hint(advice, problem.hint.command))


def _config_changes(step: ProjectCommit) -> Iterator[Excuse]:
    """A changed config rules from the next commit on, so a reviewer must hear of it."""
    after, parents = step.after, [parent for parent in step.before if parent.is_set_up]
    if parents and not after.is_set_up:
        yield Excuse(
            step.commit.id,
            "config",
            f"{step.folder}.gzkit/ is removed, which ends the checks",
        )
        return
    for key in _POLICY if parents else ():
        now, *were = (
            getattr(snapshot.project.config, key) for snapshot in (after, *parents)
        )
        if now not in were:
            old, new = (
                value if isinstance(value, str) else f"[{listed(value)}]"
                for value in (were[0], now)
            )
            yield Excuse(step.commit.id, "config", f"{key} changes from {old} to {new}")


def _check_tip(
    objects: Objects,
    commits: dict[str, Commit],
    report: Audit,
    trails: dict[str, _RangeSoFar],
    ledgers: Ledgers,
    complete: bool,
) -> None:
    """The whole range, taken as one commit."""
    tip = next(reversed(commits.values()))
    bases = sorted(
        {parent for commit in commits.values() for parent in commit.parents}
        - commits.keys()
    )
    if len(bases) > 1:
        bases = (
            git(objects.folder, "merge-base", "--independent", *bases).decode().split()
        )
    whole = tip._replace(parents=tuple(bases))
    net = {step.folder: step for step in steps(objects, whole)}
    for folder, trail in trails.items():
        step = net.get(folder) or ProjectCommit(objects, whole, folder, {})
        report.problems += check_ledger(step, trail.removed)
        _forgive(step, trail, report)
        report.exceptions += _conflicts(step, ledgers)
        if complete:
            report.problems += _incomplete(step, trail, _since_set_up(step, commits))


def _conflicts(step: ProjectCommit, ledgers: Ledgers) -> Iterator[Excuse]:
    """A conflict fails nothing, since a push may take it to whoever can settle it."""
    with suppress(GzError):  # `check_ledger` reports damage.
        for obpi in ledgers.state(step.after).unfinished.values():
            if obpi.sides:
                command = step.program.resolve(obpi.id)
                yield Excuse(
                    step.commit.id,
                    "conflict",
                    f"{obpi.id} is unsettled; run `{command}`",
                )


def _forgive(step: ProjectCommit, trail: _RangeSoFar, report: Audit) -> None:
    """A rebase can alter attested content in a commit that is history by then.

    Attesting again mends it.
    """
    for problem in [
        problem for problem in report.problems if problem.code == "NOT_ATTESTED"
    ]:
        paths = [
            path.removeprefix(step.folder)
            for path in problem.paths
            if path.startswith(step.folder)
        ]
        if paths and all(
            trail.settles(path, step.after.lookup(path)) for path in paths
        ):
            report.problems.remove(problem)
            report.exceptions.append(
                Excuse(
                    problem.commit,
                    "attested-later",
                    listed(problem.paths),
                    problem.paths,
                )
            )


def _since_set_up(step: ProjectCommit, commits: dict[str, Commit]) -> Changes:
    """The net change to guarded files, less what the set-up commit already held."""
    guarded = step.guarded()
    if step.is_set_up:
        return guarded
    snapshots = (
        Snapshot(step.objects, commit.tree, step.folder) for commit in commits.values()
    )
    first = next((snapshot for snapshot in snapshots if snapshot.is_set_up), step.after)
    changes = step.objects.changes(first.tree, step.after.tree)
    return ProjectCommit(step.objects, step.commit, step.folder, changes).guarded()


def _incomplete(
    step: ProjectCommit, trail: _RangeSoFar, guarded: Changes
) -> Iterator[CommitProblem]:
    if paths := tuple(
        step.folder + path
        for path, blob in guarded.items()
        if not trail.settles(path, blob)
    ):
        message = (
            "No run that these commits complete has attested this content: "
            f"{listed(paths)}."
        )
        advice = (
            "Start or reopen a run that covers it, if none is active. "
            "Then a human must run:"
        )
        yield CommitProblem(
            step.commit.id,
            "NOT_COMPLETED",
            message,
            Hint(advice, step.program.done()),
            paths,
        )
