"""What git runs at a stage: a file in its hooks folder, and commands in its config."""

import os
from functools import cached_property

from gzhooks.disk import read_file
from gzhooks.git.identity import git_settings
from gzhooks.git.run import git_line, path_text, records, try_git
from gzhooks.git.whereabouts import find_whereabouts
from gzhooks.hosts.git.catalog import HOOKS

# pre-commit and prek both call this command of theirs from git's hook.
RUNNER_SIGN = b"hook-impl"
LEFTHOOK_SIGN = b"call_lefthook"


class HookFolder:
    def __init__(self, root: str) -> None:
        self.where = find_whereabouts(root)
        # git runs hooks at the top of the work tree, and their managers keep configs
        # there.
        self.top = os.path.realpath(self.where.top)
        self.path = os.path.realpath(self.where.hooks)

    @cached_property
    def _common_folder(self) -> str:
        common = git_line(self.top, "rev-parse", "--git-common-dir")
        return os.path.join(self.top, str(common))

    @property
    def is_private(self) -> bool:
        """Whether it is this repository's alone, and never committed."""
        return _lies_in(self.path, self._common_folder)

    def default(self) -> "HookFolder":
        """The folder that git would use without `core.hooksPath`."""
        folder = HookFolder(self.top)
        folder.path = os.path.realpath(os.path.join(self._common_folder, "hooks"))
        return folder

    @property
    def is_in_the_work_tree(self) -> bool:
        return not self.is_private and _lies_in(self.path, self.top)

    def program(self, name: str) -> bytes:
        """The file's content, if git would run it."""
        if not os.access(os.path.join(self.path, name), os.X_OK):
            return b""
        return read_file(self.path, name) or b""

    def configured(self, stage: str) -> bytes:
        """The commands in git's config, which it runs from version 2.54 on."""
        if not any(key.startswith("hook.") for key in self._settings):
            return b""
        names = records(try_git(self.top, "hook", "list", "-z", stage) or b"")
        keys = (f"hook.{path_text(name)}.command" for name in names)
        return "\n".join(self._settings.get(key, "") for key in keys).encode()

    @cached_property
    def _settings(self) -> dict[str, str]:
        return git_settings(self.top)


def calls_us(script: bytes) -> bool:
    """Whether a line that is no comment names one of our programs."""
    lines = (line for line in script.splitlines() if not line.lstrip().startswith(b"#"))
    return any(hook.program.encode() in line for line in lines for hook in HOOKS)


def _lies_in(path: str, folder: str) -> bool:
    return f"{path}/".startswith(os.path.realpath(folder) + "/")
