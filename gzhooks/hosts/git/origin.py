"""Where pre-commit can clone gzhooks from, if that is known."""

import os
from importlib import metadata
from typing import NamedTuple

import msgspec
from msgspec import Struct

from gzhooks.errors import GzError
from gzhooks.git.run import run_git
from gzhooks.text import one_line


class Origin(NamedTuple):
    url: str
    rev: str


class _VcsInfo(Struct):
    vcs: str
    commit_id: str


class _DirectUrl(Struct):
    """What an installer records about a package that came from a URL (PEP 610)."""

    url: str
    vcs_info: _VcsInfo | None = None


def installed_origin() -> Origin | None:
    record = metadata.distribution("gzhooks").read_text("direct_url.json")
    found = msgspec.json.decode(record, type=_DirectUrl) if record else None
    if found and found.vcs_info and found.vcs_info.vcs == "git":
        return Origin(found.url, found.vcs_info.commit_id)
    return None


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
