"""The hooks that `git commit` would run: which there are, and how to start one."""

import os
import re
from zlib import crc32

from gzhooks import disk
from gzhooks.git.repository import Repository
from gzhooks.git.run import try_git
from gzhooks.git.whereabouts import Whereabouts

MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")
CHECKING_HOOKS = ("pre-commit", *MESSAGE_HOOKS)
_COMMIT_HOOKS = (*CHECKING_HOOKS, "post-commit")
# git has its own settings for hooks from version 2.54 on.
_EVENT_KEY = re.compile(r"hook\..+\.event")
_CHECKSUM_LINE = (
    b"# Nothing but gzhooks runs here, while the file's checksum is %08x.\n"
)


def installed_hooks(repository: Repository) -> set[str]:
    """The names of the hooks that a commit would run. This starts no process."""
    folder = repository.where.hooks
    files = {
        hook for hook in _COMMIT_HOOKS if os.access(os.path.join(folder, hook), os.X_OK)
    }
    return files | _events_in_settings(repository)


def own_hooks(repository: Repository) -> set[str]:
    """The hooks at which nothing runs but our own file, just as `gz init` wrote it."""
    candidates = set(CHECKING_HOOKS) - _events_in_settings(repository)
    folder = repository.where.hooks
    return {hook for hook in candidates if _has_checksum(disk.read_file(folder, hook))}


def with_checksum(script: bytes) -> bytes:
    """Our script, with a second line by which `own_hooks` knows it to be unedited."""
    shebang, rest = script.split(b"\n", 1)
    return shebang + b"\n" + _CHECKSUM_LINE % crc32(script) + rest


def _has_checksum(script: bytes | None) -> bool:
    lines = (script or b"").split(b"\n", 2)
    return len(lines) == 3 and script == with_checksum(lines[0] + b"\n" + lines[2])


def command_for_hook(where: Whereabouts, hook: str, *arguments: str) -> list[str]:
    """git's arguments for running one hook, as a commit would."""
    builtins = (try_git(where.top, "--list-cmds=builtins") or b"").split()
    if b"hook" in builtins:
        return ["hook", "run", "--ignore-missing", hook, "--", *arguments]
    # Before 2.36 git lacks that command. An alias gets much the same surroundings.
    alias = ["-c", "alias.gzhooks-hook=!exec </dev/null", "gzhooks-hook"]
    return [*alias, os.path.join(where.hooks, hook), *arguments]


def _events_in_settings(repository: Repository) -> set[str]:
    settings = repository.all_settings
    return {event for key, event in settings if _EVENT_KEY.fullmatch(key)}
