"""The `pipeline-trailer` hook.

`--no-verify` does not skip it, so it is also where a waiver is vetted or added.
"""

import os
import sys
from contextlib import suppress

from gzhooks.audit.humans import paths_to_waive, paths_to_waive_again
from gzhooks.audit.staged import obpis_of
from gzhooks.change.excuses import answerable
from gzhooks.change.waivers import tokens_for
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
    to_waive: dict[str, list[str]] = {}
    for step in staged_steps():
        obpi_ids += obpis_of(step, actor.person)
        to_waive[step.folder] = paths = [] if actor.agent else paths_to_waive(step)
        if paths:
            tokens += tokens_for(step, answerable(step), paths)
    if not actor.agent:
        tokens += _tokens_if_amending(to_waive)
    waived = bound_waivers(list(dict.fromkeys(tokens)))
    return [*(f"OBPI: {obpi_id}" for obpi_id in obpi_ids), *waived]


def _tokens_if_amending(to_waive: dict[str, list[str]]) -> list[str]:
    """git does not tell a hook of `--amend`, but leaves two signs.

    The message is HEAD's, unless there is `-m`. And the author's date is HEAD's, which
    is also so for two commits in one second.
    """
    source = os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE")
    commit = os.environ.get("PRE_COMMIT_COMMIT_OBJECT_NAME")
    is_certain = ["commit", "HEAD"] in ([source, commit], sys.argv[2:4])
    heads_date = git_line(".", "log", "-1", "--date=raw", "--format=@%ad")
    if not (is_certain or heads_date == os.environ.get("GIT_AUTHOR_DATE", "")):
        return []
    tokens = []
    for step in staged_steps(amending=True):
        staged = to_waive.get(step.folder, [])
        paths = paths_to_waive_again(step, staged, is_certain=is_certain)
        if paths:
            tokens += tokens_for(step, answerable(step), paths)
    return tokens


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
