"""Judges a shell command by everything that it would do."""

import os
from collections.abc import Iterable, Iterator
from functools import cache

from gzhooks.config.locate import place
from gzhooks.gate.acts import judge_act
from gzhooks.gate.call import Verdict
from gzhooks.gate.shell.effect import Act, Effect, Remove, Replace, Write
from gzhooks.gate.shell.walk import effects
from gzhooks.gate.writes import Gate


def judge_command(command: str, cwd: str) -> Verdict | None:
    """The first denial; else the first question for the human; else the first advice."""
    found: dict[str, Verdict] = {}
    # Read to the end first, so that a slow ledger does not use up the reader's time.
    for verdict in _verdicts(list(effects(command, cwd))):
        if verdict.action == "deny":
            return verdict
        found.setdefault(verdict.action, verdict)
    return found.get("ask") or found.get("advise")


def _verdicts(found: list[Effect]) -> Iterator[Verdict]:
    gate_of, place_of = cache(Gate), cache(_place_folder)
    # By project and path. These wait, so that git is asked only once which of them it ignores.
    removals: dict[str, dict[str, Verdict]] = {}
    for effect in found:
        folder, name = (
            (effect.folder, "") if isinstance(effect, Act) else _landing(effect)
        )
        if not (located := place_of(folder)):
            continue
        root, path = located[0], located[1] + name
        gate = gate_of(root)
        verdict = (
            judge_act(effect, gate) if isinstance(effect, Act) else gate.judge(path)
        )
        if verdict and isinstance(effect, Remove) and gate.guarded.covers(path):
            removals.setdefault(root, {})[path] = verdict
        elif verdict:
            yield verdict
    for root, refused in removals.items():
        ignored = _ignored(root, refused)
        yield from (verdict for path, verdict in refused.items() if path not in ignored)


def _landing(effect: Write | Replace | Remove) -> tuple[str, str]:
    """The folder and name of the entry that changes."""
    follows = isinstance(effect, Write) and os.path.islink(effect.path)
    return os.path.split(
        os.path.realpath(effect.path) if follows else effect.path.rstrip(os.sep)
    )


def _place_folder(folder: str) -> tuple[str, str] | None:
    """The project root, and the prefix of the folder's files from there."""
    return place(os.path.join(os.path.realpath(folder), ""))


def _ignored(root: str, paths: Iterable[str]) -> set[str]:
    """Removing what git ignores, such as `*.pyc`, is not work."""
    from gzhooks.git.run import records, run_git

    # Without `./`, git would read a leading colon as pathspec magic.
    names = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    answer = run_git(root, "check-ignore", "-z", "--stdin", stdin=names).stdout
    return {os.fsdecode(name).removeprefix("./") for name in records(answer)}
