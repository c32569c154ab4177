"""Runs `git blame`, so that no setting of the user's changes its answer."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.run import path_text, start_git
from gzhooks.text import one_line, output_text

# By commit, the parents that it is taken to have instead of its own.
Grafts = Mapping[str, Sequence[str]]

# A list of commits to ignore would give their lines to an earlier commit's reviewer.
_BLAME = ("blame", "--line-porcelain", "--no-ignore-revs-file", "--no-textconv")
_SETTINGS = ("-c", "diff.indentHeuristic=true")
# A commit-graph has each commit's real parents.
_WITH_GRAFTS = ("-c", "core.commitGraph=false")
_RECORD = re.compile(
    rb"(\w+) \d+ (\d+).*\n"
    rb"(?:.*\n)*?author-time (\S*)\n"
    rb"(?:.*\n)*?filename (.*)\n"
    rb"\t(.*)\n"
)


class GitLine(NamedTuple):
    """A line of a file, and where git says that it comes from."""

    number: int
    text: str
    # None if it is not committed.
    commit: str | None
    # The file's path in that commit, from the top.
    path: str
    # When the commit was authored, in UTC.
    date: str


@contextmanager
def start_blame(
    top: str, path: str, ranges: list[str], grafts: Grafts
) -> Iterator[Callable[[], list[GitLine]]]:
    """Start git on the work tree's file. Gives a function that waits for its lines."""
    with tempfile.NamedTemporaryFile("w") as file:
        for commit, parents in grafts.items():
            print(commit, *parents, file=file, flush=True)
        options = [f"-L{each}" for each in ranges] + ["-S", file.name]
        settings = _SETTINGS + (_WITH_GRAFTS if grafts else ())
        command = (*settings, *_BLAME, *options, "--", path)
        with start_git(top, *command, stderr=subprocess.PIPE) as git:
            yield lambda: _read_lines(git, path)


def _read_lines(git: subprocess.Popen[bytes], path: str) -> list[GitLine]:
    output, errors = git.communicate()
    if git.returncode:
        said = output_text(errors).strip().partition("\n")[0].removeprefix("fatal: ")
        if said.startswith("usage: "):
            said = "-L takes a range such as 10,20"
        hint = "Give a file that git tracks, and lines that it has."
        raise GzError("GIT_FAILED", f"git cannot blame {one_line(path)}: {said}.", hint)
    return [
        GitLine(
            number=int(number),
            text=output_text(text),
            commit=commit.decode() if commit.strip(b"0") else None,
            path=path_text(_unquoted(name)),
            date=_date(time),
        )
        for commit, number, time, name, text in _RECORD.findall(output)
    ]


def _unquoted(name: bytes) -> bytes:
    """A path, which git puts in C's quotes if it has an unusual character."""
    if not name.startswith(b'"'):
        return name
    return name[1:-1].decode("unicode_escape").encode("latin-1")


def _date(seconds: bytes) -> str:
    try:
        return datetime.fromtimestamp(int(seconds), UTC).date().isoformat()
    except (ValueError, OverflowError, OSError):
        return "?"  # A commit may claim any time.
