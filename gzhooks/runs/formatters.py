"""Gives a `prepare` command the changed files, in place of `{changed}`."""

import re
from collections.abc import Callable, Iterator

from gzhooks.pipeline.scope import compile_scope

_PLACEHOLDER = re.compile(r"(?<!\$)\{changed(?::([^{}]*))?\}")
# This keeps the arguments of one call far below any system's limit.
_MOST_FILES = 500


def invocations(command: str, changed: Callable[[], list[str]]) -> Iterator[list[str]]:
    """Each script to run, with its arguments. With no file to format, there is none.

    The files are the script's arguments, so that no name is ever read as shell.
    """
    found = _PLACEHOLDER.search(command)
    if found is None:
        yield [command]
        return
    wanted = compile_scope((found[1] or "").split())
    files = [f"./{path}" for path in changed() if wanted.covers(path)]
    script = command.replace(found[0], '"$@"')
    for start in range(0, len(files), _MOST_FILES):
        yield [script, "prepare", *files[start : start + _MOST_FILES]]
