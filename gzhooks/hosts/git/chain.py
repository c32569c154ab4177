"""Our own files in git's hooks folder. Each first runs the hook that was there.

That hook moves to a folder beside git's, under its own name. So it still finds what
lies above it, and links in that folder lead to what lay beside it.

pre-commit and prek have a place for an earlier hook, `STAGE.legacy`. Where one of them
has the stage, our file goes there, since installing them again would move it there
anyway. lefthook moves a file to `STAGE.old` when it takes a stage over, and no longer
runs it.
"""

import os
import shlex
from contextlib import suppress

from gzhooks import disk
from gzhooks.hosts.git import shell
from gzhooks.hosts.git.catalog import PROGRAM, STAGES
from gzhooks.hosts.git.folder import LEFTHOOK_SIGN, RUNNER_SIGN, HookFolder
from gzhooks.hosts.scripts import script_path

_SIGN = b"# Written by `gz init`."
_HEAD = """\
#!/bin/sh
# Written by `gz init`. `gz uninstall` removes it, and puts back any earlier hook.
earlier="${{0%/*}}"/../{earlier}
ours={program}
[ -x "$ours" ] || ours={name}
"""
_KEEP_INPUT = """\
# git lists the refs once, and both hooks need them.
refs=$(cat)
list_refs() { [ -z "$refs" ] || printf '%s\\n' "$refs"; }
"""
_RUN_EARLIER = """
if [ -n "${{GZHOOKS_TRIAL-}}" ]; then
  : # `gz doctor` is trying our hook alone.
elif [ -x "$earlier" ]; then
  {feed}"$earlier" "$@" || exit
"""
_STAND_IN_FOR_LFS = """\
elif git config --local lfs.repositoryformatversion >/dev/null &&
  command -v git-lfs >/dev/null; then
  # Git LFS installs its hook at first use, unless a file such as this is in its way.
  list_refs | git lfs pre-push "$@" || exit
"""
_YIELD_TO_RUNNER = """\
# Once pre-commit or prek is installed, it runs the checks that its config names.
entry='^[^#]*id *[:=] *.?(gzhooks|pipeline-gate)'
if grep -Eqs "$entry" .pre-commit-config.y*ml prek.toml; then
  case $0 in *.legacy) exit 0 ;; esac
  git hook list pre-commit 2>/dev/null | grep -q prek-managed && exit 0
fi
"""


def install(hooks: HookFolder, stage: str) -> None:
    """Put our file first in line for this stage, or bring it up to date."""
    name = _live_name(hooks, stage)
    path = os.path.join(hooks.path, name)
    for other in _our_names(hooks, stage):
        if other != name:
            _give_back(hooks, stage, other)
    if os.path.lexists(path) and not _is_ours(hooks, name):
        _move_aside(hooks, stage, path)
    disk.replace(path, _script(hooks, stage))
    os.chmod(path, 0o755)
    _link_neighbours(hooks)


def remove(hooks: HookFolder, stage: str) -> bool:
    """Whether there was a file of ours to remove."""
    names = _our_names(hooks, stage)
    for name in names:
        _give_back(hooks, stage, name)
    _link_neighbours(hooks)
    return bool(names)


def runs(hooks: HookFolder, stage: str) -> bool:
    return _SIGN in hooks.program(_live_name(hooks, stage))


def can_install(hooks: HookFolder, stage: str) -> bool:
    """lefthook would put its own file back at its next sync."""
    return hooks.is_private and LEFTHOOK_SIGN not in hooks.program(stage)


def other_program(hooks: HookFolder, stage: str) -> bytes:
    """The hook that would run at this stage if our file were not there."""
    if runs(hooks, stage):
        return disk.read_file(_earlier_folder(hooks), stage) or b""
    return hooks.program(_live_name(hooks, stage))


def is_displaced(hooks: HookFolder, stage: str) -> bool:
    return _is_ours(hooks, f"{stage}.old")


def _script(hooks: HookFolder, stage: str) -> bytes:
    earlier = os.path.join(os.path.basename(_earlier_folder(hooks)), stage)
    program = shlex.quote(script_path(PROGRAM))
    text = _HEAD.format(earlier=shlex.quote(earlier), program=program, name=PROGRAM)
    if stage == "pre-push":
        text += _KEEP_INPUT + _RUN_EARLIER.format(feed="list_refs | ")
        text += _STAND_IN_FOR_LFS + "fi\n\n"
        text += shell.call(stage, program='"$ours"', feed="list_refs")
    else:
        text += _RUN_EARLIER.format(feed="") + "fi\n\n"
        if stage == "pre-commit":
            text += _YIELD_TO_RUNNER
        text += shell.call(stage, program='"$ours"')
    return os.fsencode(text + "\n")


def _live_name(hooks: HookFolder, stage: str) -> str:
    program = hooks.program(stage)
    if RUNNER_SIGN in program and _SIGN not in program:
        return f"{stage}.legacy"
    return stage


def _our_names(hooks: HookFolder, stage: str) -> list[str]:
    names = (stage, f"{stage}.legacy", f"{stage}.old")
    return [name for name in names if _is_ours(hooks, name)]


def _is_ours(hooks: HookFolder, name: str) -> bool:
    return _SIGN in (disk.read_file(hooks.path, name) or b"")


def _earlier_folder(hooks: HookFolder) -> str:
    return f"{hooks.path}-before-gzhooks"


def _move_aside(hooks: HookFolder, stage: str, path: str) -> None:
    target = os.path.join(_earlier_folder(hooks), stage)
    os.makedirs(_earlier_folder(hooks), exist_ok=True)
    if os.path.lexists(target):
        # Someone wrote over our file. The hook from before that is kept, but not run.
        os.rename(target, f"{path}.replaced-{os.urandom(3).hex()}")
    os.rename(path, target)


def _give_back(hooks: HookFolder, stage: str, name: str) -> None:
    path = os.path.join(hooks.path, name)
    earlier = os.path.join(_earlier_folder(hooks), stage)
    if os.path.lexists(earlier):
        os.replace(earlier, path)
    else:
        os.unlink(path)


def _link_neighbours(hooks: HookFolder) -> None:
    """Mirror the hooks folder for the moved hooks. With none left, the mirror goes."""
    folder = _earlier_folder(hooks)
    if not os.path.isdir(folder):
        return
    for entry in os.scandir(folder):
        if entry.name not in STAGES and entry.is_symlink():
            os.unlink(entry.path)
    with suppress(OSError):
        os.rmdir(folder)
        return
    for name in set(os.listdir(hooks.path)) - set(os.listdir(folder)) - set(STAGES):
        neighbour = os.path.join("..", os.path.basename(hooks.path), name)
        os.symlink(neighbour, os.path.join(folder, name))
