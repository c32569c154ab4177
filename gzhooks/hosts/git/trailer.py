"""The `pipeline-trailer` hook.

`--no-verify` does not skip it, so it is also where a waiver is vetted or added.
"""

import os
import sys
from contextlib import suppress

from gzhooks.audit.staged import obpis_of, waiver_tokens
from gzhooks.errors import GzError
from gzhooks.git.identity import current_actor
from gzhooks.git.run import git, git_line
from gzhooks.git.trailers import bound_waivers, waivers
from gzhooks.hosts.git.index import in_progress, staged_steps
from gzhooks.pipeline.events import Actor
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
    if actor.agent and any(waivers(message.decode(errors="replace"))):
        raise GzError(
            "HUMAN_REQUIRED",
            "Only a human can give an OBPI-Waiver, "
            f"and this is running under {one_line(actor.agent)}.",
            "Do the work in a run, or ask them to make the commit.",
        )
    # A trailer is no reason to stop a commit. The other hooks report on the ledger.
    with suppress(GzError):
        trailers = _trailers(actor)
        if trailers:
            with_trailers = _with_trailers(message, trailers)
            with open(path, "wb") as file:
                file.write(with_trailers)
    return 0


def _trailers(actor: Actor) -> list[str]:
    obpi_ids, tokens = [], []
    for step in staged_steps():
        obpi_ids += obpis_of(step, actor.person)
        if not actor.agent:
            tokens += waiver_tokens(step)
    if tokens and _may_amend():
        for step in staged_steps(amending=True):
            tokens += waiver_tokens(step, also=("NOT_ATTESTED",))
    waived = bound_waivers(list(dict.fromkeys(tokens)))
    return [*(f"OBPI: {obpi_id}" for obpi_id in obpi_ids), *waived]


def _may_amend() -> bool:
    """git says only that the message is HEAD's, and not even that with `-m`."""
    source = os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE")
    commit = os.environ.get("PRE_COMMIT_COMMIT_OBJECT_NAME")
    return ["commit", "HEAD"] in ([source, commit], sys.argv[2:4])


def _message_file() -> str | None:
    if sys.argv[1:]:
        return sys.argv[1]
    # A `files:` or `exclude:` for the whole pre-commit config withholds the name.
    if os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE") == "merge":
        return None  # A merge's message can be in either of two files.
    return git_line(".", "rev-parse", "--git-path", "COMMIT_EDITMSG") or ""


def _with_trailers(message: bytes, trailers: list[str]) -> bytes:
    added = (f"--trailer={trailer}" for trailer in trailers)
    options = ("--no-divider", "--if-exists=addIfDifferent", "--if-missing=add")
    result = git(".", "interpret-trailers", *options, *added, stdin=message or b"\n")
    # In a message yet to be typed, leave a line for the subject and a blank one after
    # it.
    return b"\n" + result if result.startswith(b"\nOBPI") else result
