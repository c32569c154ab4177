"""Has git leave out some of its hooks, and run all the others as usual.

`--no-verify` cannot choose, and never leaves out prepare-commit-msg.
"""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from gzhooks.git.branches import list_settings
from gzhooks.git.whereabouts import Whereabouts

# The other hooks that `git commit` may run.
_OTHERS = ("post-commit", "reference-transaction", "post-index-change", "pre-auto-gc")
_SKIPPABLE = ("pre-commit", "prepare-commit-msg", "commit-msg")


@contextmanager
def skipping(where: Whereabouts, skipped: tuple[str, ...]) -> Iterator[list[str]]:
    """Gives the options to put before git's command."""
    if not skipped:
        yield []
        return
    kept = [hook for hook in (*_SKIPPABLE, *_OTHERS) if hook not in skipped]
    # The usual place for temporary files may not allow programs.
    with tempfile.TemporaryDirectory(prefix="gzhooks-", dir=where.git_folder) as folder:
        for hook in kept:
            _forward(os.path.join(where.hooks, hook), os.path.join(folder, hook))
        options = ["-c", f"core.hooksPath={folder}"]
        for name in sorted(_only_configured_for(where.top, skipped)):
            options += ["-c", f"hook.{name}.enabled=false"]
        yield options


def _forward(real: str, stand_in: str) -> None:
    if not os.access(real, os.X_OK):
        return
    # The hook gets its own name, and none of the options that were meant for git.
    inherited = shlex.quote(os.environ.get("GIT_CONFIG_PARAMETERS", ""))
    command = f'GIT_CONFIG_PARAMETERS={inherited} exec {shlex.quote(real)} "$@"'
    with open(stand_in, "wb") as file:
        file.write(os.fsencode(f"#!/bin/sh\n{command}\n"))
    os.chmod(stand_in, 0o755)


def _only_configured_for(top: str, hooks: tuple[str, ...]) -> set[str]:
    """The names of the hooks in git's config that run at those events and no other."""
    events: dict[str, set[str]] = {}
    for key, event in list_settings(top):
        named = re.fullmatch(r"hook\.(.+)\.event", key)
        if named:
            events.setdefault(named[1], set()).add(event)
    return {name for name in events if events[name].issubset(hooks)}
