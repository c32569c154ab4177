"""Where a hook runner or a CI job installs gzhooks from: a git URL, and a commit."""

import os
import re
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.run import run_git
from gzhooks.text import one_line, output_text

PINNED_URL = re.compile(r"(.+)@([0-9a-f]{40}|[0-9a-f]{64})")


class Origin(NamedTuple):
    url: str
    rev: str


def origin_at(url: str) -> Origin:
    """The repository, pinned as in `URL@COMMIT`, or else to its newest commit."""
    pinned = PINNED_URL.fullmatch(url)
    url = (pinned[1] if pinned else url).removeprefix("git+")
    if os.path.isdir(url):
        url = os.path.abspath(url)
    if pinned:
        return Origin(url, pinned[2])
    done = run_git(".", "ls-remote", "--", url, "HEAD")
    if done.returncode or not done.stdout:
        said = output_text(done.stderr).strip().partition("\n")[0]
        why = said or "it has no commits"
        message = f"Cannot read the git repository {one_line(url)}: {why}"
        hint = (
            "Give --repo the URL that gzhooks is cloned from. "
            "With @ and a full commit id after it, it is not contacted."
        )
        raise GzError("BAD_REPO", message, hint)
    return Origin(url, done.stdout.split()[0].decode())
