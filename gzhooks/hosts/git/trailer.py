"""The `pipeline-trailer` hook.

`--no-verify` does not skip it, so it is also where a waiver is vetted.
"""

import os
import sys
from contextlib import suppress

from gzhooks.audit.staged import obpis_of
from gzhooks.errors import GzError
from gzhooks.git.identity import current_actor
from gzhooks.git.run import git, git_line
from gzhooks.git.trailers import waiver_reason
from gzhooks.hosts.git.index import in_progress, staged_steps
from gzhooks.text import one_line


def main() -> int:
    # A rebase or a cherry-pick replays a message that someone else wrote.
    if in_progress("CHERRY_PICK_HEAD")["CHERRY_PICK_HEAD"]:
        return 0
    path = _message_file()
    if path is None:
        return 0
    with open(path, "rb") as file:
        message = file.read()
    actor = current_actor(".")
    if actor.agent and waiver_reason(message.decode(errors="replace")):
        raise GzError(
            "HUMAN_REQUIRED",
            "Only a human can give an OBPI-Waiver, "
            f"and this is running under {one_line(actor.agent)}.",
            "Do the work in a run, or ask them to make the commit.",
        )
    # A trailer is no reason to stop a commit. The other hooks report on the ledger.
    with suppress(GzError):
        obpi_ids = []
        for step in staged_steps():
            obpi_ids += obpis_of(step, actor.person)
        if obpi_ids:
            with_trailers = _with_trailers(message, obpi_ids)
            with open(path, "wb") as file:
                file.write(with_trailers)
    return 0


def _message_file() -> str | None:
    if sys.argv[1:]:
        return sys.argv[1]
    # A `files:` or `exclude:` for the whole pre-commit config withholds the name.
    if os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE") == "merge":
        return None  # A merge's message can be in either of two files.
    return git_line(".", "rev-parse", "--git-path", "COMMIT_EDITMSG") or ""


def _with_trailers(message: bytes, obpi_ids: list[str]) -> bytes:
    trailers = (f"--trailer=OBPI: {obpi_id}" for obpi_id in obpi_ids)
    options = ("--no-divider", "--if-exists=addIfDifferent", "--if-missing=add")
    result = git(".", "interpret-trailers", *options, *trailers, stdin=message or b"\n")
    # In a message yet to be typed, leave a line for the subject and a blank one after
    # it.
    return b"\n" + result if result.startswith(b"\nOBPI: ") else result
