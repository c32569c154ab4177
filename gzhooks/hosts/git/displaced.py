"""Notices, at a commit, that lefthook has taken over a stage that was ours."""

from gzhooks.hosts.git.catalog import STAGES
from gzhooks.hosts.git.entry import tell
from gzhooks.install import hooks_folder
from gzhooks.install.hooks_folder import HookFolder
from gzhooks.text import listed


def warn_of_displaced_hooks() -> None:
    hooks = HookFolder(".")
    displaced = [stage for stage in STAGES if hooks_folder.is_displaced(hooks, stage)]
    if not displaced:
        return
    from gzhooks.install.git_hooks import Wiring

    off = [stage for stage in Wiring(".").missing_stages() if stage in displaced]
    if off:
        tell(
            f"WARNING: lefthook has replaced our {listed(off)} hook, so it is off. "
            "To wire it through lefthook, run: gzhooks init --upgrade"
        )
