"""Adds our trailers to a commit's message, and vets a waiver in it.

That is done at prepare-commit-msg, which `--no-verify` does not skip. But git cancels a
commit whose message is left empty, and a trailer would make it count as written. So for
a message that is yet to be typed, the trailers wait in a file beside it until
commit-msg, and are added only if something was typed.
"""

import os
import re
from contextlib import suppress

import msgspec

from gzhooks import disk
from gzhooks.audit.staged import obpis_of, paths_to_waive, paths_to_waive_again
from gzhooks.change.exceptions import answerable, tokens_for
from gzhooks.errors import GzError
from gzhooks.git.identity import current_actor
from gzhooks.git.run import git, git_line
from gzhooks.git.trailers import bound_waivers, waivers
from gzhooks.hosts.git.catalog import WAITING_SUFFIX
from gzhooks.hosts.git.index import Staged, open_staged
from gzhooks.pipeline.events import Actor
from gzhooks.text import one_line

# `git commit --verbose` shows the diff below this line.
_SCISSORS = re.compile(rb"^\S+ -{24} >8 -{24}\r?$", re.MULTILINE)


class _Waiting(msgspec.Struct):
    trailers: list[str]
    # git also cancels a commit whose template is left as it was.
    template: bytes


def at_once(arguments: list[str]) -> int:
    """The `pipeline-trailer` hook, which has no commit-msg stage to wait for."""
    path = _message_file(arguments)
    if path:
        _add(path, _vet_and_choose(path, arguments[1:]))
    return 0


def before_editor(arguments: list[str]) -> int:
    """The prepare-commit-msg stage of `gzhooks-hook`."""
    path = _message_file(arguments)
    if path is None:
        return 0
    with suppress(FileNotFoundError):
        os.unlink(path + WAITING_SUFFIX)
    trailers = _vet_and_choose(path, arguments[1:])
    source = arguments[1] if arguments[1:] else ""
    # git sets this when no editor will open.
    has_editor = os.environ.get("GIT_EDITOR") != ":"
    is_new = source in ("", "template") or (source == "message" and has_editor)
    is_written = not is_new and bool(_read(path).strip())
    if is_written:
        _add(path, trailers)
    else:
        waiting = _Waiting(trailers, _typed(path) if source == "template" else b"")
        disk.replace(path + WAITING_SUFFIX, msgspec.json.encode(waiting), durable=False)
    return 0


def after_editor(arguments: list[str]) -> int:
    """The commit-msg stage of `gzhooks-hook`."""
    path = _message_file(arguments)
    saved = path and disk.read_file(".", path + WAITING_SUFFIX)
    if not (path and saved):
        return 0
    os.unlink(path + WAITING_SUFFIX)
    waiting = msgspec.json.decode(saved, type=_Waiting)
    _vet(path, current_actor("."))
    if _typed(path) not in (b"", waiting.template):
        _add(path, waiting.trailers)
    return 0


def _typed(path: str) -> bytes:
    """The lines that count when git asks whether a message is empty."""
    message = _SCISSORS.split(_read(path))[0]
    lines = git(".", "stripspace", "--strip-comments", stdin=message).splitlines()
    counting = (line for line in lines if not line.startswith(b"Signed-off-by: "))
    return b"\n".join(filter(None, counting))


def _vet(path: str, actor: Actor) -> None:
    if actor.agent and any(waivers(_read(path).decode(errors="replace"))):
        raise GzError(
            "HUMAN_REQUIRED",
            "Only a human can give an OBPI-Waiver, "
            f"and this is running under {one_line(actor.agent)}.",
            "Do the work in a run, or ask them to make the commit.",
        )


def _vet_and_choose(path: str, source: list[str]) -> list[str]:
    """`source` is what git says of where the message comes from."""
    with open_staged() as staged:
        # A rebase or a cherry-pick replays a message that someone else wrote.
        if staged.objects.resolve("CHERRY_PICK_HEAD"):
            return []
        actor = current_actor(".")
        _vet(path, actor)
        # A trailer is no reason to stop a commit. The other hooks report on the ledger.
        with suppress(GzError):
            return _trailers(staged, actor, source)
    return []


def _trailers(staged: Staged, actor: Actor, source: list[str]) -> list[str]:
    obpi_ids, tokens = [], []
    to_waive: dict[str, list[str]] = {}
    for step in staged.steps():
        obpi_ids += obpis_of(step, actor.person)
        paths = [] if actor.agent else paths_to_waive(step)
        to_waive[step.folder] = paths
        if paths:
            tokens += tokens_for(step, answerable(step), paths)
    if not actor.agent:
        tokens += _tokens_if_amending(staged, to_waive, source)
    waived = bound_waivers(list(dict.fromkeys(tokens)))
    return [*(f"OBPI: {obpi_id}" for obpi_id in obpi_ids), *waived]


def _tokens_if_amending(
    staged: Staged, to_waive: dict[str, list[str]], source: list[str]
) -> list[str]:
    """git does not tell a hook of `--amend`, but leaves two signs.

    The message is HEAD's, unless there is `-m`. And the author's date is HEAD's, which
    is also so for two commits in one second.
    """
    through_pre_commit = [
        os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE"),
        os.environ.get("PRE_COMMIT_COMMIT_OBJECT_NAME"),
    ]
    is_certain = ["commit", "HEAD"] in (source, through_pre_commit)
    heads_date = git_line(".", "log", "-1", "--date=raw", "--format=@%ad")
    if not (is_certain or heads_date == os.environ.get("GIT_AUTHOR_DATE", "")):
        return []
    tokens = []
    for step in staged.steps(amending=True):
        own = to_waive.get(step.folder, [])
        paths = paths_to_waive_again(step, own, is_certain=is_certain)
        if paths:
            tokens += tokens_for(step, answerable(step), paths)
    return tokens


def _message_file(arguments: list[str]) -> str | None:
    if arguments:
        return arguments[0]
    # A `files:` or `exclude:` for the whole pre-commit config withholds the name.
    if os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE") == "merge":
        return None  # A merge's message can be in either of two files.
    return git_line(".", "rev-parse", "--git-path", "COMMIT_EDITMSG")


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _add(path: str, trailers: list[str]) -> None:
    if not trailers:
        return
    added = (f"--trailer={trailer}" for trailer in trailers)
    options = ("--no-divider", "--if-exists=addIfDifferent", "--if-missing=add")
    message = _read(path) or b"\n"
    result = git(".", "interpret-trailers", *options, *added, stdin=message)
    if result.startswith(b"\nOBPI"):
        # In a message yet to be typed, leave a line for the subject and a blank one.
        result = b"\n" + result
    with open(path, "wb") as file:
        file.write(result)
