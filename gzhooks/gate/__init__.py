"""Judges what an agent is about to do: `judge.judge` gives a `Call` its `Verdict`.

Both are the same for every agent. `screen` needs them before msgspec is loaded, so they
are plain classes, and are defined here to save every call the import of another module.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from gzhooks.gate.shell.effects import CommitOrPush

# The git hooks that we use.
GIT_STAGES = (
    "pre-commit",
    "pre-merge-commit",
    "prepare-commit-msg",
    "commit-msg",
    "pre-push",
)
# The names of the files from which git learns to run them.
GIT_CONTROL_NAMES = (*GIT_STAGES, "config", "config.worktree")


class Call:
    """What one use of a tool would do: write files, remove files, or run a command."""

    def __init__(
        self,
        folder: str,
        *,
        written: tuple[str, ...] = (),
        removed: tuple[str, ...] = (),
        command: str | None = None,
        powershell: bool = False,
        run_git_hook: "Callable[[CommitOrPush], Verdict | None] | None" = None,
    ) -> None:
        # Where relative paths start, and the command runs. Empty for our own folder.
        self.folder = folder
        self.written = written
        self.removed = removed
        self.command = command
        # Whether the command is PowerShell text, and not that of a POSIX shell.
        self.powershell = powershell
        # A command's conversation and the model that gave it, if the host names them.
        self.session = ""
        self.model = ""
        # Stands in for git's hooks, where the host's shell switches them off.
        self.run_git_hook = run_git_hook


DENY = "deny"
# Leave it to the human.
ASK = "ask"
# Let the call through, and tell the model.
ADVISE = "advise"


class Verdict:
    """The gate's answer: deny, ask or advise. A call that passes has none."""

    def __init__(self, action: str, reason: str) -> None:
        self.action = action
        self.reason = reason
