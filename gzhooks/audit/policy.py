"""A changed config rules from the next commit on, so a reviewer must hear of it."""

from collections.abc import Iterator

from gzhooks.change.excuses import Excuse
from gzhooks.change.steps import ProjectCommit
from gzhooks.text import listed

_KEYS = ("gate", "guarded", "exempt_authors", "waive_humans", "prepare", "verify")


def config_changes(step: ProjectCommit) -> Iterator[Excuse]:
    if step.removes_project:
        detail = (
            f"{step.folder}.gzkit/ is removed or moved, which ends its checks there"
        )
        yield Excuse(step.commit.id, "config", detail)
        return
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
