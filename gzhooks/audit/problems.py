"""What the checks find in one commit: refused files, and changes to the policy.

The policy is the config, the signers, ADRs' modes and the control files. It judges
whatever comes after it. So a reviewer hears of each change to it, and no agent may
commit one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from gzhooks.change.commits import ProjectCommit
from gzhooks.change.exceptions import CommitException, is_exception_adr
from gzhooks.change.runs import FileResults, Refusal, RunInTree
from gzhooks.change.snapshots import Snapshot
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand, upgrade_hint
from gzhooks.pipeline.scope import (
    compile_patterns,
    outside_scopes,
    pattern_for,
    patterns_for,
    widening_hint,
)
from gzhooks.project.layout import (
    CONFIG,
    GZKIT_CONFIG,
    GZKIT_MANIFEST,
    SIGNERS,
    control_files,
)
from gzhooks.text import listed

if TYPE_CHECKING:
    from gzhooks.markers.index import AuditedPlan


# The config's keys whose changes the audit lists.
_KEYS = (
    "gate",
    "guarded",
    "exempt_authors",
    "waive_humans",
    "prepare",
    "verify",
    "ledger",
    "briefs",
)


class CommitProblem(Struct, frozen=True):
    """Something that fails a check.

    `commit` is None for the staged files. `paths` are from the top of the repository.
    """

    commit: str | None
    code: str
    message: str
    hint: Hint
    paths: tuple[str, ...] = ()

    @classmethod
    def of(cls, error: GzError, commit: str | None, paths: tuple[str, ...]) -> Self:
        return cls(commit, error.code, error.message, error.hint, paths)

    def as_warning(self) -> CommitException:
        return CommitException(self.commit, "warning", self.message, self.paths)

    def __str__(self) -> str:
        label = f"{self.commit[:10]} " if self.commit else ""
        return f"{label}{self.message}\n{self.hint}"


def problems_in(
    commit: ProjectCommit,
    files: FileResults,
    runs: Sequence[RunInTree],
    plan: "AuditedPlan | None" = None,
) -> list[CommitProblem]:
    """The refused files as problems, one for each reason.

    Under `gate = "planned"`, a file that no run covers is refused only if `plan` does.
    """
    refused: dict[Refusal, list[str]] = defaultdict(list)
    for path, refusal in files.refused.items():
        if refusal.code != "NO_RUN" or commit.project.config.gate != "planned":
            refused[refusal].append(path)
        elif plan and plan.scope.covers(path):
            refused[Refusal("NOT_STARTED", plan.obpi_id)].append(path)
    return [
        _explain(commit, refusal, paths, runs) for refusal, paths in refused.items()
    ]


def _explain(
    commit: ProjectCommit, refusal: Refusal, paths: list[str], runs: Sequence[RunInTree]
) -> CommitProblem:
    code, obpi_id = refusal
    program = commit.program
    match code:
        case "CONFLICT":
            why = f"{obpi_id} covers this, but is in conflict"
            advice = "To see the sides and settle it, run:"
            hint = Hint(advice, program.resolve(obpi_id))
        case "NEWER_VERSION":
            why = f"{obpi_id} covers this, but has an event from a newer version"
            hint = upgrade_hint(program)
        case "NOT_ATTESTED" if _closed_against_its_adr(runs, obpi_id):
            why = f"{obpi_id} closed itself, which its ADR on the trunk does not allow"
            advice = "To have a human attest it, reopen the run:"
            hint = Hint(advice, program.reopen(obpi_id))
        case "NOT_ATTESTED":
            why = f"This is not the content that was attested for {obpi_id}"
            advice = (
                "Stage the attested content, "
                "or reopen the run to verify and attest it again:"
            )
            hint = Hint(advice, program.reopen(obpi_id))
        case "NOT_STARTED":
            why = (
                f"The plan for {obpi_id} passed its audit and covers this, "
                "but no run has started"
            )
            hint = Hint("To start it, run:", program.enter(obpi_id))
        case "NO_RUN":
            active = [run for run in runs if not run.state.ending]
            why, hint = _no_run(commit, paths, active)
    shown = commit.from_top(paths)
    return CommitProblem(commit.id, code, f"{why}: {listed(shown)}.", hint, shown)


def _closed_against_its_adr(runs: Sequence[RunInTree], obpi_id: str) -> bool:
    own = (run for run in runs if run.obpi_id == obpi_id)
    return any(run.is_self_closed and not run.attested for run in own)


def _no_run(
    commit: ProjectCommit, paths: list[str], active: list[RunInTree]
) -> tuple[str, Hint]:
    """Why no run covers the paths, and how to start or widen one."""
    program = commit.program
    if not active:
        reopen = commit.after.project.program.reopen()
        advice = (
            f"To amend the work that you finished last, run `{reopen}`.\n"
            "Otherwise, name the work:"
        )
        start = program.start(pattern_for(paths[0]))
        return "Guarded, and no run is active", Hint(advice, start)
    outside = outside_scopes([(run.obpi_id, run.allowed_paths) for run in active])
    latest = max(active, key=lambda run: run.state.updated_at)
    typed_id = latest.obpi_id if len(active) > 1 else None
    hint = widening_hint(program.allow(patterns_for(paths, most=10), typed_id))
    # A followed run takes its scope from the brief that is staged.
    if latest.state.followed:
        hint = widening_hint(NextCommand("git", "add", "BRIEF"), by_hand=True)
    return outside[0].upper() + outside[1:], hint


def check_agents_commit(commit: ProjectCommit) -> Iterator[CommitProblem]:
    """Refuse an agent's staged change to the policy."""
    if not commit.is_judged:
        return
    paths = policy_files(commit.before[0], commit.after, commit.changes)
    if not paths:
        return
    shown = commit.from_top(paths)
    message = f"Only a human may commit a change to the rules: {listed(shown)}."
    advice = "Ask the user to review and commit that. To leave it out, run:"
    pathspecs = (f":/{path}" for path in shown)
    unstage = NextCommand("git", "restore", "--staged", *pathspecs)
    yield CommitProblem(None, "HUMAN_REQUIRED", message, Hint(advice, unstage), shown)


def config_changes(commit: ProjectCommit) -> Iterator[CommitException]:
    """An exception for each way in which the commit changes the policy."""
    if commit.removes_project:
        detail = ".gzkit/ is removed or moved, which ends its checks there"
        yield CommitException(commit.id, "config", commit.folder + detail)
        return
    for path in commit.changes if commit.is_judged else ():
        how = _effect_of(path, commit.before[0], commit.after)
        if how:
            shown = commit.folder + path
            yield CommitException(commit.id, "config", f"{shown} {how}", (shown,))
    earlier = [parent.project.config for parent in commit.before if parent.is_set_up]
    config = commit.after.project.config
    if not earlier or config in earlier:
        return
    for key in _KEYS:
        now, were = getattr(config, key), [getattr(each, key) for each in earlier]
        if now not in were:
            detail = f"{key} changes from {_shown(were[0])} to {_shown(now)}"
            yield CommitException(commit.id, "config", detail)


def policy_files(
    before: Snapshot, after: Snapshot, changed: Iterable[str]
) -> list[str]:
    """Those of the changed files that change the policy."""
    ours = [CONFIG, SIGNERS]
    if before.project.config != after.project.config:
        # gzkit's files give the config other defaults.
        ours += [GZKIT_MANIFEST, GZKIT_CONFIG]
    return [path for path in changed if path in ours or _effect_of(path, before, after)]


def _effect_of(path: str, before: Snapshot, after: Snapshot) -> str | None:
    """How the file changes the policy, if it is an ADR or controls an agent's hooks."""
    if path in _agents_files():
        is_guarded = compile_patterns(before.project.config.guarded).covers(path)
        return "controls an agent's hooks, and changes" if is_guarded else None
    if "ADR-" not in path.upper():
        return None
    was, now = is_exception_adr(before, path), is_exception_adr(after, path)
    if was == now:
        return None
    return f"{'enters' if now else 'leaves'} exception mode"


@cache
def _agents_files() -> set[str]:
    return set(control_files()) - {CONFIG, SIGNERS}


def _shown(value: bool | str | tuple[object, ...]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"[{listed(list(map(str, value)))}]"
