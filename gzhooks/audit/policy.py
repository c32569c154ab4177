"""Finds changes to the policy: the config, the signers, ADRs' modes and control files.

The policy judges whatever comes after it. So a reviewer hears of each such change, and
no agent may commit one.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from gzhooks.audit.problems import CommitProblem
from gzhooks.change.commits import ProjectCommit
from gzhooks.change.exceptions import CommitException, is_exception_adr
from gzhooks.change.snapshots import Snapshot
from gzhooks.hints import Hint, NextCommand
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.layout import (
    CONFIG,
    GZKIT_CONFIG,
    GZKIT_MANIFEST,
    SIGNERS,
    control_files,
)
from gzhooks.text import listed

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


def _shown(value: bool | str | tuple[str, ...]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"[{listed(value)}]"
