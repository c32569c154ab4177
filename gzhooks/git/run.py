"""Starts git, and reads what it prints.

git runs under the settings of `pinned_config.py`, unless a function says that it
uses the user's own. The paths that git prints are relative to the folder that it runs
in. The gate loads this module, so it imports little.
"""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from gzhooks.errors import GzError
from gzhooks.git.pinned_config import PINNED, Environment, pinned_environment
from gzhooks.hints import Hint, NextCommand
from gzhooks.text import output_text

# `git diff-tree --stdin` does not say where an answer ends, but it repeats any line
# that is no object id. This line is random, so that no path or file can hold it.
END_OF_ANSWER = b"stop-%s\n" % os.urandom(16).hex().encode()

# Each key with its value, in git's order. A key may come more than once.
GitSettings = list[tuple[str, str]]
# The values, in lower case, that turn a setting off.
FALSE_VALUES = ("", "0", "false", "no", "off")


def git(
    root: str, *arguments: str, stdin: bytes = b"", env: Environment | None = None
) -> bytes:
    """Run git and return its output. Raises with git's message if it fails."""
    done = run_git(root, *arguments, stdin=stdin, env=env)
    if done.returncode:
        said = output_text(done.stderr or done.stdout).strip()
        message = f"git {arguments[0]} failed: {said}"
        raise GzError("GIT_FAILED", message, "Fix that, then try again.")
    return done.stdout


def try_git(root: str, *arguments: str) -> bytes | None:
    """git's output, or None where failing is an answer, such as "no such commit"."""
    done = run_git(root, *arguments)
    return None if done.returncode else done.stdout


def git_line(root: str, *arguments: str) -> str | None:
    """The one line that git prints. None if it fails or prints nothing."""
    output = try_git(root, *arguments) or b""
    return os.fsdecode(output).removesuffix("\n") or None


def git_lines(root: str, *arguments: str) -> list[str]:
    """The lines that git prints, such as refs or ids. Raises if it fails."""
    return _lines(git(root, *arguments))


def try_git_lines(root: str, *arguments: str) -> list[str]:
    """The lines that git prints, or none if it fails."""
    return _lines(try_git(root, *arguments) or b"")


def git_id(
    root: str, *arguments: str, stdin: bytes = b"", env: Environment | None = None
) -> str:
    """The id of the object that a git command makes. Raises if it fails."""
    return git(root, *arguments, stdin=stdin, env=env).decode().strip()


def run_git(
    root: str, *arguments: str, stdin: bytes = b"", env: Environment | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run git to its end, for a caller that reads the exit code itself."""
    pipe = subprocess.PIPE
    with start_git(root, *arguments, stdin=pipe, stderr=pipe, env=env) as process:
        try:
            output = process.communicate(stdin)
        except KeyboardInterrupt:
            # `subprocess.run` would kill git, which would then leave its locks behind.
            process.terminate()
            process.wait()
            raise
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


def start_git(
    root: str,
    *arguments: str,
    stdin: int | IO[bytes] = subprocess.DEVNULL,
    stderr: int = subprocess.DEVNULL,
    env: Environment | None = None,
) -> subprocess.Popen[bytes]:
    """Start git with its output in a pipe, to be read piece by piece."""
    with _needing_git():
        return subprocess.Popen(
            ["git", *PINNED, *arguments],
            cwd=root,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=pinned_environment(env),
        )


def start_as_the_user(
    root: str, *arguments: str, env: Environment, **streams: Any
) -> subprocess.Popen[bytes]:
    """Start git under the user's own settings. The `streams` are `Popen`'s."""
    command = ["git", *arguments]
    with _needing_git():
        return subprocess.Popen(command, cwd=root, env=os.environ | env, **streams)


def run_as_the_user(
    root: str, *arguments: str, env: Environment
) -> subprocess.CompletedProcess[bytes]:
    """Run git under the user's own settings. Both its outputs are given as `stdout`."""
    import tempfile

    # A pipe would stay open for as long as a hook's background job lives.
    with tempfile.TemporaryFile() as output, _needing_git():
        done = subprocess.run(
            ["git", *arguments],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | env,
        )
        output.seek(0)
        done.stdout = output.read()
    return done


class Batch:
    """A git process that answers one request after another.

    It starts at the first request, so one that is never asked is free.
    """

    def __init__(self, folder: str, *arguments: str, env: Environment) -> None:
        self._folder, self._arguments, self._env = folder, arguments, env
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: bytes) -> IO[bytes]:
        """Send a request. The caller reads the whole answer before it asks again."""
        if self._process is None:
            self._process = start_git(
                self._folder, *self._arguments, stdin=subprocess.PIPE, env=self._env
            )
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
        except BrokenPipeError:
            raise unreadable(self._folder, "its objects") from None
        return self._process.stdout

    def close(self) -> None:
        """End the process. Another request would start a new one."""
        process, self._process = self._process, None
        if process:
            # If git has died, `ask` has reported that already.
            with suppress(BrokenPipeError):
                process.__exit__(None, None, None)


def unreadable(folder: str, what: str) -> GzError:
    """The error for an object that git could not hand over."""
    remote = promisor_remote(folder)
    if remote is None:
        hint = Hint("To see why, run:", NextCommand("git", "fsck"))
        return GzError("GIT_FAILED", f"git could not read {what}.", hint)
    message = f"This is a partial clone, and git could not fetch {what} from {remote}."
    advice = "Try again once that remote can be reached. To test it, run:"
    hint = Hint(advice, NextCommand("git", "ls-remote", remote, "HEAD"))
    return GzError("HISTORY_MISSING", message, hint)


def fetch(root: str, remote: str, wanted: list[str], *options: str) -> str | None:
    """Fetch these objects or refspecs, and no more. Returns why, if that fails."""
    no_more = ("--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
    command = ("fetch", "--quiet", "--no-auto-gc", *no_more, *options, "--stdin")
    no_hooks = ("-c", f"core.hooksPath={os.devnull}")
    # In a partial clone, to have a commit is not to have all its objects.
    no_haves = (
        ("-c", "fetch.negotiationAlgorithm=noop") if promisor_remote(root) else ()
    )
    names = os.fsencode("".join(f"{name}\n" for name in wanted))
    done = run_git(root, *no_hooks, *no_haves, *command, "--", remote, stdin=names)
    if done.returncode == 0:
        return None
    return output_text(done.stderr).strip().partition("\n")[0] or "it gave no reason"


# Common questions


def commit_named(root: str, name: str) -> str | None:
    """The id of the commit that a name such as `main~2` means. None if it has none."""
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    return git_line(root, *verify, f"{name}^{{commit}}")


def ref_named(root: str, name: str) -> str:
    """The full ref that a name such as `main` means. Empty if it is no ref's."""
    full_name = ("rev-parse", "--verify", "--quiet", "--symbolic-full-name")
    return git_line(root, *full_name, "--end-of-options", name) or ""


def head_commit(root: str) -> str | None:
    return git_line(root, "rev-parse", "--verify", "--quiet", "HEAD")


def current_branch(root: str) -> str | None:
    return git_line(root, "symbolic-ref", "--quiet", "--short", "HEAD")


def head_and_branch(root: str) -> tuple[str | None, str | None]:
    """HEAD's commit and its branch, from one process unless the branch is unborn."""
    question = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
    lines = try_git_lines(root, *question)
    if not lines:
        return None, current_branch(root)
    commit, name, *_ = lines
    return commit, None if name == "HEAD" else name.removeprefix("refs/heads/")


def is_ancestor(root: str, older: str, newer: str) -> bool:
    return try_git(root, "merge-base", "--is-ancestor", "--", older, newer) is not None


def parents_in_range(
    root: str, tip: str, excluded: Iterable[str]
) -> dict[str, list[str]]:
    """The parents of each commit that leads to `tip`, and that no `excluded` reaches.

    Each commit comes after its parents.
    """
    options = ("--parents", "--topo-order", "--reverse")
    lines = git_lines(root, "rev-list", *options, tip, "--not", *excluded, "--")
    return {oid: parents for oid, *parents in map(str.split, lines)}


def is_shallow(root: str) -> bool:
    return git_line(root, "rev-parse", "--is-shallow-repository") == "true"


def promisor_remote(root: str) -> str | None:
    """The remote from which a partial clone fetches the rest, if this is one."""
    for key, value in list_settings(root):
        if key == "extensions.partialclone":
            return value
        if key.startswith("remote.") and key.endswith(".promisor") and value == "true":
            return key.removeprefix("remote.").removesuffix(".promisor")
    return None


def git_folder(root: str) -> str | None:
    """This worktree's own git folder, or None outside a repository.

    If there is a repository that git refuses to use, this raises with git's reason.
    """
    # git's words are matched below, so they must not be translated.
    done = run_git(root, "rev-parse", "--absolute-git-dir", env={"LC_ALL": "C"})
    if done.returncode == 0:
        return os.fsdecode(done.stdout).removesuffix("\n")
    said = output_text(done.stderr).strip().removeprefix("fatal: ")
    if said.startswith("not a git repository (or any"):
        return None
    message = f"git refuses this repository: {said}"
    raise GzError("GIT_FAILED", message, "Fix that, then try again.")


def list_settings(root: str, *scope: str) -> GitSettings:
    """git's config, or the part that a `scope` such as `--local` names."""
    settings = []
    for setting in records(try_git(root, "config", *scope, "--list", "-z") or b""):
        key, has_value, value = setting.partition(b"\n")
        # To git, a key with no value is true.
        settings.append((os.fsdecode(key), path_text(value) if has_value else "true"))
    return settings


def project_files(root: str) -> list[str]:
    """The files under `root` that git tracks or does not ignore."""
    listing = git(root, "ls-files", "-z", "-co", "--exclude-standard")
    return list(map(path_text, records(listing)))


# git's formats


def records(output: bytes) -> list[bytes]:
    """The items of `-z` output."""
    return output.split(b"\0")[:-1]


def as_records(items: list[bytes]) -> bytes:
    """The input for a command that takes `-z --stdin`."""
    return b"".join(item + b"\0" for item in items)


def c_quoted(path: bytes) -> bytes:
    """A path in C's quotes, in which git reads one that may hold a line break."""
    escaped = path.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
    return b'"%s"' % escaped


def path_text(path: bytes) -> str:
    """A path as events spell it: always valid text, whatever bytes name the file."""
    return output_text(path)


def literal(path: str) -> str:
    """A pathspec for exactly this path."""
    return f":(literal){path}"


@contextmanager
def _needing_git() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        hint = "Install git, then try again."
        raise GzError("GIT_MISSING", "git is not on PATH.", hint) from None


def _lines(output: bytes) -> list[str]:
    # `splitlines` would also split at Unicode's separators, which a ref may hold.
    return os.fsdecode(output).split("\n")[:-1]
