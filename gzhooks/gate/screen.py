"""The gate's first step, which passes calls that no rule can apply to.

It does without msgspec, which costs more to load than Python does to start. The screen
knows nothing of runs, and anything unusual falls through to the gate.
"""

import os

from gzhooks.gate import GIT_CONTROL_NAMES, Call
from gzhooks.shortcuts import parse_json

# Importing `typing` would cost more than the whole screen.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple, TypedDict

    from gzhooks.markers.stamps import Stamp

    # The index's structs as plain JSON. A test holds these to the structs' fields.
    class GlobJson(NamedTuple):
        excludes: bool
        prefix: str
        needle: str
        parts: list[str]

    class ScopeJson(TypedDict):
        globs: list[GlobJson]

    class RulesJson(TypedDict):
        root: str
        stamps: dict[str, Stamp]
        reserved: list[str]
        controls: list[str]
        guarded: ScopeJson


def certainly_not_ours(call: Call) -> bool:
    """True only if the gate would have no verdict on the call."""
    try:
        if call.command and not _nothing_to_judge(call.command, call.powershell):
            return False
        paths = (*call.written, *call.removed)
        return all(_certainly_unguarded(os.path.join(call.folder, p)) for p in paths)
    except Exception:
        # A missing or damaged index ends up here, and the gate knows what to do.
        return False


def _nothing_to_judge(command: str, powershell: bool) -> bool:
    from gzhooks.gate.readonly import nothing_to_judge

    # PowerShell ends a here-string, or a string with typographic quotes, elsewhere than
    # a POSIX shell does. All else that counts as plain is split alike by both.
    if powershell and ("@" in command or not command.isascii()):
        return False
    return nothing_to_judge(command)


def _certainly_unguarded(target: str) -> bool:
    """True only if the path is in no project, or a valid index has no rule for it."""
    from gzhooks.markers.stamps import read_sealed, unchanged
    from gzhooks.project import root_and_path

    if not os.path.isabs(target) or os.path.islink(target):
        return False
    if os.path.basename(target) in GIT_CONTROL_NAMES:
        return False
    located = root_and_path(os.path.realpath(target))
    if located is None:
        return True
    root, path = located

    rules: RulesJson = parse_json(read_sealed(root, "index") or b"")["rules"]
    if path.startswith(tuple(rules["reserved"])) or path.endswith(".jsonl"):
        return False
    if path in rules["controls"] or _may_cover(rules["guarded"], path):
        return False
    return rules["root"] == root and unchanged(rules["stamps"])


def _may_cover(scope: "ScopeJson", path: str) -> bool:
    """What `Scope.covers` gives, or True where only matching a wildcard could tell."""
    for excludes, prefix, needle, parts in reversed(scope["globs"]):
        if not path.startswith(prefix) or needle not in path:
            continue
        if not excludes:
            return True
        is_that_path = not parts and f"{path}/".startswith(f"{prefix}/")
        has_that_ending = parts == ["**", f"*{needle}"] and path.endswith(needle)
        if is_that_path or has_that_ending:
            return False
    return False
