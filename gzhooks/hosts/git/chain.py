"""Our own files in git's hooks folder. Each first runs the hook that was there.

That hook moves to a folder beside git's, under its own name. So it still finds what
lies above it, and links in that folder lead to what lay beside it.

pre-commit and prek have a place for an earlier hook, `STAGE.legacy`. Where one of them
has the stage, our file goes there, since installing them again would move it there
anyway. lefthook moves a file to `STAGE.old` when it takes a stage over, and no longer
runs it.
"""

import os
from contextlib import suppress

from gzhooks import disk
from gzhooks.hosts.git.catalog import STAGES
from gzhooks.hosts.git.chain_script import END, SIGN, script_for
from gzhooks.hosts.git.folder import LEFTHOOK_SIGN, RUNNER_SIGN, HookFolder

# This is in the name of a user's hook that we could neither run nor put back.
_KEPT = ".kept-by-gzhooks-"


def install(hooks: HookFolder, stage: str) -> None:
    """Put our file first in line for this stage, or bring it up to date."""
    name = _live_name(hooks, stage)
    path = os.path.join(hooks.path, name)
    for other in _our_names(hooks, stage):
        if other != name:
            _give_back(hooks, stage, other)
    if os.path.lexists(path) and not _is_ours(hooks, name):
        _keep_orphan(hooks, stage)
        os.makedirs(_earlier_folder(hooks), exist_ok=True)
        os.rename(path, _earlier(hooks, stage))
    moved = _earlier_folder(hooks) if os.path.lexists(_earlier(hooks, stage)) else None
    added = _added_lines(hooks, name)
    disk.replace(path, script_for(stage, hooks.path, moved) + added)
    os.chmod(path, 0o755)


def remove(hooks: HookFolder, stage: str) -> bool:
    """Whether there was a file of ours to remove."""
    names = _our_names(hooks, stage)
    for name in names:
        _give_back(hooks, stage, name)
    _keep_orphan(hooks, stage)
    _remove_folder_once_unused(hooks)
    return bool(names)


def kept_files(hooks: HookFolder) -> set[str]:
    names = os.listdir(hooks.path) if os.path.isdir(hooks.path) else []
    return {os.path.join(hooks.path, name) for name in names if _KEPT in name}


def runs(hooks: HookFolder, stage: str) -> bool:
    name = _live_name(hooks, stage)
    return _is_ours(hooks, name) and bool(hooks.program(name))


def can_install(hooks: HookFolder, stage: str) -> bool:
    """lefthook would put its own file back at its next sync."""
    return hooks.is_private and LEFTHOOK_SIGN not in hooks.program(stage)


def other_program(hooks: HookFolder, stage: str) -> bytes:
    """The hook that would run at this stage if our file were not there."""
    if runs(hooks, stage):
        return disk.read_file(_earlier_folder(hooks), stage) or b""
    program = hooks.program(_live_name(hooks, stage))
    return b"" if SIGN in program else program


def is_displaced(hooks: HookFolder, stage: str) -> bool:
    return _is_ours(hooks, f"{stage}.old")


def _live_name(hooks: HookFolder, stage: str) -> str:
    program = hooks.program(stage)
    if RUNNER_SIGN in program and SIGN not in program:
        return f"{stage}.legacy"
    return stage


def _our_names(hooks: HookFolder, stage: str) -> list[str]:
    names = (stage, f"{stage}.legacy", f"{stage}.old")
    return [name for name in names if _is_ours(hooks, name)]


def _is_ours(hooks: HookFolder, name: str) -> bool:
    """A link is the user's, even once it leads to a file of ours."""
    is_link = os.path.islink(os.path.join(hooks.path, name))
    return not is_link and SIGN in (disk.read_file(hooks.path, name) or b"")


def _added_lines(hooks: HookFolder, name: str) -> bytes:
    """What someone has appended to our file."""
    return (disk.read_file(hooks.path, name) or b"").partition(END)[2]


def _earlier_folder(hooks: HookFolder) -> str:
    return f"{hooks.path}-before-gzhooks"


def _earlier(hooks: HookFolder, stage: str) -> str:
    return os.path.join(_earlier_folder(hooks), stage)


def _kept_name(hooks: HookFolder, stage: str) -> str:
    return os.path.join(hooks.path, stage + _KEPT + os.urandom(3).hex())


def _keep_orphan(hooks: HookFolder, stage: str) -> None:
    """If someone wrote over our file, nothing runs the hook from before it any more."""
    if os.path.lexists(_earlier(hooks, stage)):
        os.rename(_earlier(hooks, stage), _kept_name(hooks, stage))


def _give_back(hooks: HookFolder, stage: str, name: str) -> None:
    path, added = os.path.join(hooks.path, name), _added_lines(hooks, name)
    has_earlier = os.path.lexists(_earlier(hooks, stage))
    if added.strip():
        target = _kept_name(hooks, stage) if has_earlier else path
        disk.replace(target, b"#!/bin/sh\n" + added)
    if has_earlier:
        os.replace(_earlier(hooks, stage), path)
    elif not added.strip():
        os.unlink(path)


def _remove_folder_once_unused(hooks: HookFolder) -> None:
    folder = _earlier_folder(hooks)
    if not os.path.isdir(folder) or not STAGES.keys().isdisjoint(os.listdir(folder)):
        return
    for entry in os.scandir(folder):
        if entry.is_symlink():
            os.unlink(entry.path)
    # A moved hook may have written files beside itself, and those stay.
    with suppress(OSError):
        os.rmdir(folder)
