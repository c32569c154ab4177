"""Where this gzhooks came from, and how a teammate can get it too."""

import os
import re
import shutil
import sys
from importlib import metadata
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Struct

from gzhooks.errors import GzError
from gzhooks.git.run import git_line, run_git
from gzhooks.hints import NextCommand
from gzhooks.text import one_line


class Origin(NamedTuple):
    url: str
    rev: str


class _DirectUrl(Struct):
    """What an installer records about a package that came from a URL (PEP 610)."""

    url: str
    vcs_info: dict[str, str] | None = None


def how_to_install() -> str:
    """One sentence, which may be committed."""
    url = _shareable_url()
    if url:
        command = NextCommand("uv", "tool", "install", f"git+{url}")
        return f"Install it with: {command} && gzhooks init"
    return "Run uv tool install . in a clone of gzhooks, and then gzhooks init here."


def _shareable_url() -> str | None:
    """The git URL that we were installed from, or that our folder was cloned from."""
    record = metadata.distribution("gzhooks").read_text("direct_url.json")
    if not record:
        return None
    found = msgspec.json.decode(record, type=_DirectUrl)
    source = urlsplit(found.url)
    if not found.vcs_info:
        folder = unquote(source.path)
        if source.scheme != "file" or not os.path.exists(f"{folder}/.git"):
            return None
        origin = git_line(folder, "config", "remote.origin.url") or ""
        # git reads `user@host:path` as short for an SSH URL.
        source = urlsplit(re.sub(r"^([\w-]+@[\w.-]+):", r"ssh://\1/", origin))
    if source.scheme == "https":
        # What comes before the host may be a token.
        return source._replace(netloc=source.netloc.rpartition("@")[2]).geturl()
    return source.geturl() if source.scheme == "ssh" else None


def is_on_the_users_path() -> bool:
    """pre-commit and prek put the environment that they built first on PATH."""
    folders = os.get_exec_path()
    if os.path.basename(sys.prefix).startswith(("py_env-", "python-")):
        folders = folders[1:]
    return shutil.which("gzhooks", path=os.pathsep.join(folders)) is not None


def origin_at(url: str) -> Origin:
    """The repository, pinned to the commit that its default branch has now."""
    url = os.path.abspath(url) if os.path.isdir(url) else url.removeprefix("git+")
    done = run_git(".", "ls-remote", "--", url, "HEAD")
    if done.returncode or not done.stdout:
        said = (
            done.stderr.decode(errors="replace").strip().partition("\n")[0]
            or "it has no commits"
        )
        message = f"Cannot read the git repository {one_line(url)}: {said}"
        raise GzError(
            "BAD_REPO", message, "Give --repo the URL that gzhooks is cloned from."
        )
    return Origin(url, done.stdout.split()[0].decode())
