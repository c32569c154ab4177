"""Gathers the git commands that would put files back, and words them as advice.

A file may also hold an edit that the user made since the last look, and nothing tells
the two apart. So the commands first save the files in an archive.
"""

import os
import time
from collections.abc import Iterator
from zlib import crc32

from gzhooks.hints import NextCommand
from gzhooks.state.conversations import CONVERSATIONS
from gzhooks.text import listed, quoted
from gzhooks.watch.survey import UNTRACKED, Survey, is_in_head

# In order, since a version must be staged before it can be restored from there.
_STAGE = ("update-index", "--add")
_FROM_STAGING = ("restore", "--")
_FROM_HEAD = ("restore", "--source=HEAD", "--staged", "--worktree", "--")
_REMOVE_STAGED = ("rm", "-f", "--")
_REMOVE_UNTRACKED = ("clean", "-f", "--")
_LONGEST_COMMAND = 1000


class Undo:
    def __init__(self, survey: Survey, folder: str) -> None:
        """The commands are for a reader who is in `folder`."""
        self._survey = survey
        self._is_at_root = os.path.realpath(folder) == survey.root
        commands = (
            _STAGE,
            _FROM_STAGING,
            _FROM_HEAD,
            _REMOVE_STAGED,
            _REMOVE_UNTRACKED,
        )
        self._arguments: dict[tuple[str, ...], list[str]] = {
            command: [] for command in commands
        }
        self._restored: list[str] = []
        self._by_hand: list[str] = []

    def to_head(self, path: str, letters: str) -> None:
        command: tuple[str, ...] = _REMOVE_STAGED
        if is_in_head(letters):
            command = _FROM_HEAD
        elif letters == UNTRACKED:
            command = _REMOVE_UNTRACKED
        self._arguments[command].append(path)
        self._restored.append(path)

    def to_version(self, path: str, version: str) -> None:
        """`version` is a mode and the id of a blob that the repository has."""
        mode, blob = version.split()
        # This option takes its path from the top, wherever git runs.
        from_top = self._survey.prefix + path
        self._arguments[_STAGE] += ["--cacheinfo", f"{mode},{blob},{from_top}"]
        self._arguments[_FROM_STAGING].append(path)
        self._restored.append(path)

    def by_hand(self, path: str) -> None:
        """For a file in which git would also discard work that is not the change."""
        self._by_hand.append(path)

    def advice(self) -> str:
        lines = []
        if self._restored:
            commands = " && ".join([*self._saving(), *self._restoring()])
            lines += ["To undo the change, keeping a copy, run:", f"  {commands}"]
        if self._by_hand:
            lines.append(
                f"Do not restore {listed(self._by_hand)} with git, which could discard "
                "other uncommitted work. To undo the change there, reverse only what "
                "you did, or ask the user."
            )
        return "\n".join(lines)

    def _saving(self) -> Iterator[str]:
        root = self._survey.root
        present = [path for path in self._restored if os.path.lexists(f"{root}/{path}")]
        if not present:
            return
        archive = f"{CONVERSATIONS}/undone-{time.strftime('%Y%m%d-%H%M%S')}.tar"
        tar = ["tar", "-rf", archive]
        if not self._is_at_root:
            tar = ["tar", "-rf", f"{root}/{archive}", "-C", root]
        # With `./`, tar takes no name for an option.
        yield self._command_line(tar, [f"./{path}" for path in present])

    def _restoring(self) -> Iterator[str]:
        for command, arguments in self._arguments.items():
            if not arguments:
                continue
            git = ["git"] if self._is_at_root else ["git", "-C", self._survey.root]
            if command != _STAGE and any(map(_looks_like_a_pattern, arguments)):
                git.append("--literal-pathspecs")
            yield self._command_line([*git, *command], arguments)

    def _command_line(self, command: list[str], arguments: list[str]) -> str:
        line = str(NextCommand(*command, *arguments))
        if len(line) <= _LONGEST_COMMAND and all(map(str.isprintable, arguments)):
            return line
        # xargs may split the list anywhere, and an even count keeps options whole.
        xargs = NextCommand("xargs", "-0", "-n", "200", *command)
        return f"{xargs} < {quoted(self._list_file(arguments))}"

    def _list_file(self, arguments: list[str]) -> str:
        """The path of a file that lists them."""
        data = b"".join(os.fsencode(argument) + b"\0" for argument in arguments)
        path = os.path.join(self._survey.root, CONVERSATIONS, f"undo-{crc32(data):08x}")
        with open(path, "wb") as file:
            file.write(data)
        return path


def _looks_like_a_pattern(path: str) -> bool:
    return path.startswith(":") or any(character in path for character in "*?[\\")
