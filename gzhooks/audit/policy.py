"""Changes to the rules: the config, the signers, and an ADR's exception mode.

They rule whatever comes after them. So a reviewer hears of them, and no agent may
commit one.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from gzhooks.audit.problems import CommitProblem
from gzhooks.change.commits import ProjectCommit
from gzhooks.change.exceptions import Excuse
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


def policy_files(
    before: Snapshot, after: Snapshot, changed: Iterable[str]
) -> list[str]:
    """Those of the changed files with which the rules change."""
    ours = [CONFIG, SIGNERS]
    if before.project.config != after.project.config:
        # gzkit's files give the config other defaults.
        ours += [GZKIT_MANIFEST, GZKIT_CONFIG]
    return [
        path
        for path in changed
        if path in ours or _other_rule_in(before, after, path) is not None
    ]


def _other_rule_in(before: Snapshot, after: Snapshot, path: str) -> str | None:
    """How the change to this file alters the rules, if it is an ADR or runs hooks."""
    if path in _agents_files():
        is_guarded = compile_patterns(before.project.config.guarded).covers(path)
        return "controls an agent's hooks, and changes" if is_guarded else None
    if "ADR-" not in path.upper():
        return None
    # Few commits change an ADR, and the others need no reader for one.
    from gzhooks.change.exceptions import is_exception_adr

    was, now = is_exception_adr(before, path), is_exception_adr(after, path)
    if was == now:
        return None
    return f"{'enters' if now else 'leaves'} exception mode"


@cache
def _agents_files() -> set[str]:
    return set(control_files()) - {CONFIG, SIGNERS}


def check_agents_commit(step: ProjectCommit) -> Iterator[CommitProblem]:
    """The problem of a staged change to the rules."""
    before = step.before[0]
    paths = policy_files(before, step.after, step.changes) if step.is_judged else []
    if not paths:
        return
    shown = tuple(step.folder + path for path in paths)
    message = f"Only a human may commit a change to the rules: {listed(shown)}."
    advice = "Ask the user to review and commit that. To leave it out, run:"
    unstage = NextCommand(
        "git", "restore", "--staged", *(f":/{path}" for path in shown)
    )
    yield CommitProblem(None, "HUMAN_REQUIRED", message, Hint(advice, unstage), shown)


def config_changes(step: ProjectCommit) -> Iterator[Excuse]:
    if step.removes_project:
        detail = (
            f"{step.folder}.gzkit/ is removed or moved, which ends its checks there"
        )
        yield Excuse(step.commit.id, "config", detail)
        return
    for path in step.changes if step.is_judged else ():
        how = _other_rule_in(step.before[0], step.after, path)
        if how:
            shown = step.folder + path
            yield Excuse(step.commit.id, "config", f"{shown} {how}", (shown,))
    earlier = [parent.project.config for parent in step.before if parent.is_set_up]
    config = step.after.project.config
    if not earlier or config in earlier:
        return
    for key in _KEYS:
        now, were = getattr(config, key), [getattr(each, key) for each in earlier]
        if now not in were:
            detail = f"{key} changes from {_shown(were[0])} to {_shown(now)}"
            yield Excuse(step.commit.id, "config", detail)


def _shown(value: bool | str | tuple[str, ...]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"[{listed(value)}]"
