"""Runs git. The paths that it prints are relative to the folder that it runs in."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gzhooks.errors import GzError


def run_git(
    root: str, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", *arguments],
            cwd=root,
            input=stdin,
            capture_output=True,
            env=os.environ | (env or {}),
        )
    except FileNotFoundError:
        raise GzError(
            "GIT_MISSING", "git is not on PATH.", "Install git, then try again."
        ) from None


def git(
    root: str, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> bytes:
    done = run_git(root, *arguments, stdin=stdin, env=env)
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise GzError(
            "GIT_FAILED",
            f"git {arguments[0]} failed: {said}",
            "Fix that, then try again.",
        )
    return done.stdout


def try_git(root: str, *arguments: str) -> bytes | None:
    """git's output, or None where failing is an answer, such as "no such commit"."""
    done = run_git(root, *arguments)
    return None if done.returncode else done.stdout


def git_line(root: str, *arguments: str) -> str | None:
    output = try_git(root, *arguments) or b""
    return os.fsdecode(output).removesuffix("\n") or None


def head_commit(root: str) -> str | None:
    return git_line(root, "rev-parse", "--verify", "--quiet", "HEAD")


def branch(root: str) -> str | None:
    return git_line(root, "symbolic-ref", "--quiet", "--short", "HEAD")


def is_ancestor(root: str, older: str, newer: str) -> bool:
    return try_git(root, "merge-base", "--is-ancestor", "--", older, newer) is not None


def git_folder(root: str) -> str | None:
    """This worktree's own git folder."""
    return git_line(root, "rev-parse", "--absolute-git-dir")


@contextmanager
def scratch_index(root: str) -> Iterator[dict[str, str]]:
    """The environment in which git works on a copy of the staging area."""
    import shutil
    import tempfile

    index = os.path.join(
        root, os.fsdecode(git(root, "rev-parse", "--git-path", "index")).rstrip("\n")
    )
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "index")
        with suppress(FileNotFoundError):
            shutil.copy2(index, copy)  # git needs its mtime to spot same-tick edits.
        yield {"GIT_INDEX_FILE": copy}


def records(output: bytes) -> list[bytes]:
    """The items of `-z` output."""
    return output.split(b"\0")[:-1]


def path_text(path: bytes) -> str:
    """A path as events spell it: always valid text, whatever bytes name the file."""
    return path.decode(errors="backslashreplace")


def literal(path: str) -> str:
    """A pathspec for exactly this path.

    `--literal-pathspecs` would leak into the user's git hooks.
    """
    return f":(literal){path}"


def project_files(root: str) -> list[str]:
    """Tracked and unignored files."""
    return [
        path_text(path)
        for path in records(git(root, "ls-files", "-z", "-co", "--exclude-standard"))
    ]
