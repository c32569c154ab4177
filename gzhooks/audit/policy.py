"""A changed config or signers file rules later commits, so a reviewer must hear."""

from collections.abc import Iterator

from gzhooks.change.account import Account
from gzhooks.change.excuses import Excuse
from gzhooks.change.steps import ProjectCommit
from gzhooks.config.layout import SIGNERS
from gzhooks.signing.signers import Signers
from gzhooks.text import listed

_KEYS = (
    "gate",
    "guarded",
    "exempt_authors",
    "waive_humans",
    "prepare",
    "verify",
    "ledger",
)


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


def signer_changes(account: Account) -> Iterator[Excuse]:
    """The range is taken whole, since a merge can bring an old file back unseen."""
    whole = account.whole
    if SIGNERS not in whole.changes:
        return
    were, now = (
        [str(entry) for entry in Signers(snapshot.read(SIGNERS)).entries]
        for snapshot in (whole.before[0], whole.after)
    )
    added = [f"adds {entry}" for entry in now if entry not in were]
    removed = [f"removes {entry}" for entry in were if entry not in now]
    moves = account.tally.moves.get(SIGNERS)
    commit = moves[-1].commit if moves else whole.commit.id
    path = whole.folder + SIGNERS
    for difference in [*added, *removed] or ["changes"]:
        yield Excuse(commit, "signers", f"{path} {difference}", (path,))


def _shown(value: bool | str | tuple[str, ...]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"[{listed(value)}]"
