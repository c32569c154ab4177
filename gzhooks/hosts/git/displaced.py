"""Notices, at a commit, that lefthook has taken over a stage that was ours."""

from gzhooks.hosts.git import chain
from gzhooks.hosts.git.catalog import STAGES
from gzhooks.hosts.git.entry import tell
from gzhooks.hosts.git.folder import HookFolder
from gzhooks.text import listed


def warn_of_displaced_hooks() -> None:
    hooks = HookFolder(".")
    displaced = [stage for stage in STAGES if chain.is_displaced(hooks, stage)]
    if not displaced:
        return
    from gzhooks.hosts.git.wiring import Wiring

    off = [stage for stage in Wiring(".").missing_stages() if stage in displaced]
    if off:
        tell(
            f"WARNING: lefthook has replaced our {listed(off)} hook, so it is off. "
            "To wire it through lefthook, run: gzhooks init --upgrade"
        )
