"""Judges what a shell command would do, and the files that a tool would remove."""

import os
from collections import defaultdict
from collections.abc import Iterator

from gzhooks.config.locate import place
from gzhooks.gate import Call, Verdict
from gzhooks.gate.acts import judge_act
from gzhooks.gate.shell.effect import (
    Act,
    CommitOrPush,
    Effect,
    FileEffect,
    Remove,
    Write,
)
from gzhooks.gate.shell.hooks import changing
from gzhooks.gate.writes import Gate, Gates
from gzhooks.shortcuts import real_path


def judge_effects(call: Call, gates: Gates) -> Iterator[Verdict]:
    effects = _effects_of(call)
    yield from _by_the_tables(effects, gates)
    if call.run_git_hook:
        hooked = (each for each in effects if isinstance(each, CommitOrPush))
        yield from filter(None, map(call.run_git_hook, hooked))


def _effects_of(call: Call) -> list[Effect]:
    """All at once, so that a slow ledger cannot use up the shell reader's time."""
    folder = call.folder or os.getcwd()
    found: list[Effect] = [Remove(os.path.join(folder, path)) for path in call.removed]
    for path in (*call.written, *call.removed):
        found += changing(os.path.join(folder, path), folder)
    if call.command is not None and call.powershell:
        from gzhooks.gate.shell.powershell import acts

        found += acts(call.command, folder)
    elif call.command is not None:
        from gzhooks.gate.shell.walk import effects

        found += effects(call.command, folder)
    return found


def _by_the_tables(effects: list[Effect], gates: Gates) -> Iterator[Verdict]:
    places: dict[str, tuple[str, str] | None] = {}
    # By project. These wait, so that git is asked about them all at once.
    stopped: dict[str, dict[FileEffect, str]] = defaultdict(dict)
    for effect in effects:
        folder, name = _landing(effect)
        if folder not in places:
            places[folder] = _place_folder(folder)
        located = places[folder]
        if located is None:
            continue
        root, prefix = located
        gate, path = gates[root], prefix + name
        if isinstance(effect, Act):
            verdict = judge_act(effect, gate)
            if verdict:
                yield verdict
        elif gate.judge(path):
            stopped[root][effect] = path
    for root, changes in stopped.items():
        yield from _unless_excused(changes, gates[root])


def _unless_excused(changes: dict[FileEffect, str], gate: Gate) -> Iterator[Verdict]:
    from gzhooks.gate.excuses import excused

    passing = excused(changes, gate)
    for effect, path in changes.items():
        if effect in passing:
            continue
        verdict = gate.judge(path)
        if verdict:
            yield verdict


def _landing(effect: Effect) -> tuple[str, str]:
    """The folder that the effect is in, and the name of the entry that it changes."""
    if isinstance(effect, Act):
        return effect.folder, ""
    if isinstance(effect, Write) and os.path.islink(effect.path):
        return os.path.split(os.path.realpath(effect.path))
    return os.path.split(effect.path.rstrip(os.sep))


def _place_folder(folder: str) -> tuple[str, str] | None:
    """The project root, and the prefix of the folder's files from there."""
    return place(os.path.join(real_path(folder), ""))
