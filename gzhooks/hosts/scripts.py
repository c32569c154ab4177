"""How to run the programs in `hooks/`, and how a teammate can install them too."""

import os
import re
import shlex
import sys
import sysconfig
from typing import TYPE_CHECKING

import msgspec

from gzhooks.errors import GzError
from gzhooks.git.run import git_line, head_commit
from gzhooks.hints import NextCommand

if TYPE_CHECKING:
    from urllib.parse import SplitResult

# This ends each of our commands, since gzkit has hooks with the same file names.
SIGNATURE = " # gzhooks"


class _DirectUrl(msgspec.Struct):
    """What an installer records about a package that came from a URL (PEP 610)."""

    url: str
    vcs_info: dict[str, str] | None = None


def hook_command(
    script: str, *arguments: str, shared: bool, if_missing: str = "exit 0"
) -> str:
    """The shell command that a host registers to run one of our scripts.

    A `shared` command finds the script on PATH, so that it can be committed, and runs
    `if_missing` for a teammate who lacks gzhooks. Any other command exits 1 once its
    script is gone. Python itself would exit 2, which hosts take for a refusal of every
    call.
    """
    if shared:
        lookup = f"command -v {script} >/dev/null || {{ {if_missing}; }}"
        return f"{lookup}; exec {shlex.join([script, *arguments])}{SIGNATURE}"
    run = shlex.join([*script_command(script), *arguments])
    return f"test -f {shlex.quote(script_path(script))} && exec {run}{SIGNATURE}"


def script_command(script: str) -> list[str]:
    # With -E, the project's PYTHONPATH cannot break the hook, and nor can
    # PYTHONDONTWRITEBYTECODE slow it.
    return [sys.executable, "-E", script_path(script)]


def script_in(command: str) -> str | None:
    """Which of our scripts a registered command runs, if any."""
    found = re.search(rf"([\w-]+\.py)'?(?: --host=\w+)?{SIGNATURE}$", command)
    return found[1] if found else None


def script_path(script: str) -> str:
    """Where this installation keeps the script."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    for scheme in schemes:
        path = os.path.join(sysconfig.get_path("scripts", scheme), script)
        if os.path.isfile(path):
            return path
    message = f"{script} is not installed beside {sys.executable}."
    raise GzError("NOT_INSTALLED", message, "Install gzhooks again.")


def how_to_install() -> str:
    """A sentence that says how to install gzhooks, fit to be committed."""
    url, _ = installed_from()
    if url:
        command = NextCommand("uv", "tool", "install", f"git+{url}")
        return f"Install it with: {command} && gzhooks init"
    return "Run uv tool install . in a clone of gzhooks, and then gzhooks init here."


def is_on_the_users_path() -> bool:
    """Whether the user can type `gzhooks` in their own shell."""
    import shutil

    folders = os.get_exec_path()
    # pre-commit and prek put the environment that they built first on PATH.
    if os.path.basename(sys.prefix).startswith(("py_env-", "python-")):
        folders = folders[1:]
    return shutil.which("gzhooks", path=os.pathsep.join(folders)) is not None


def installed_from() -> tuple[str | None, str | None]:
    """The git URL from which others can install this gzhooks, and its commit there.

    That is the URL that we were installed from, or that our folder was cloned from.
    Either is None if it cannot be told.
    """
    # These are slow to import, and most hooks that load this module never get here.
    from importlib import metadata
    from urllib.parse import unquote

    record = metadata.distribution("gzhooks").read_text("direct_url.json")
    if not record:
        return None, None
    found = msgspec.json.decode(record, type=_DirectUrl)
    source = as_url(found.url)
    if found.vcs_info:
        commit = found.vcs_info.get("commit_id")
    else:
        folder = unquote(source.path)
        if source.scheme != "file" or not os.path.exists(f"{folder}/.git"):
            return None, None
        source = as_url(git_line(folder, "config", "remote.origin.url") or "")
        is_pushed = git_line(
            folder, "for-each-ref", "--contains=HEAD", "refs/remotes/origin"
        )
        commit = head_commit(folder) if is_pushed else None
    is_shared = source.scheme in ("https", "ssh")
    return (source.geturl(), commit) if is_shared else (None, None)


def as_url(address: str) -> "SplitResult":
    """A git repository's address as a URL, without any token that it holds."""
    from urllib.parse import urlsplit

    if os.path.isabs(address):
        return urlsplit("file://")._replace(path=address)
    # git reads `user@host:path` as short for an SSH URL.
    url = urlsplit(re.sub(r"^([\w-]+@[\w.-]+):/?", r"ssh://\1/", address))
    if url.scheme == "ssh":
        return url
    return url._replace(netloc=url.netloc.rpartition("@")[2])
