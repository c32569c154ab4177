"""The commands that take away the files from which git runs our hooks."""

import os
import re
from collections.abc import Iterator

from gzhooks.gate import GIT_CONTROL_NAMES, GIT_STAGES
from gzhooks.gate.shell.effect import Unhook
from gzhooks.gate.shell.options import split
from gzhooks.gate.shell.state import UNKNOWN, Shell

MANAGERS = ("pre-commit", "pre_commit", "prek", "lefthook", "husky")


def manager(name: str, args: list[str], shell: Shell, stdin: str) -> Iterator[Unhook]:
    given = split(args, "-c -C --config --cd --color --log-file")
    for folder in given.values("-C", "--cd"):
        shell.change_folder(folder)
    if shell.cwd == UNKNOWN or given.has("-h", "--help"):
        return
    if given.operands[:1] == ["uninstall"]:
        yield Unhook(shell.cwd, f"`{name} uninstall`")


def changing(path: str, cwd: str) -> Iterator[Unhook]:
    """The effect of changing this file, if it is one of git's hooks or its config."""
    folder, name = os.path.split(path)
    if name not in GIT_CONTROL_NAMES:
        return
    is_hook = name in GIT_STAGES
    if is_hook and not os.access(path, os.X_OK):
        return
    in_git_folder = f"hooks/{name}" if is_hook else name
    what = f"{name} hook" if is_hook else "config"
    # git's folder lies outside a project that is in a subfolder or a worktree.
    for start in (cwd, folder):
        if _git_path(start, in_git_folder) == os.path.realpath(path):
            yield Unhook(start, f"Changing git's {what}")


def _git_path(start: str, name: str) -> str | None:
    """The real path that git uses for this name in its folder."""
    from gzhooks.git.run import git_line

    if UNKNOWN in start:
        return None
    path = git_line(os.sep, "-C", start, "rev-parse", "--git-path", name)
    return path and os.path.realpath(os.path.join(start, path))


def chmod(args: list[str], shell: Shell) -> Iterator[Unhook]:
    """Git passes over a hook that it may not execute."""
    # A mode such as `-x` looks like an option.
    options = [arg for arg in args if re.fullmatch(r"--.*|-[RHLPcfhv]+", arg)]
    operands = [arg for arg in args if arg not in options]
    given = split(options)
    if given.has("--reference"):
        models = shell.paths(given.values("--reference"))
        stays_executable = all(os.access(model, os.X_OK) for model in models)
    else:
        stays_executable = not operands or _keeps_execute(operands.pop(0))
    if stays_executable:
        return
    for path in shell.paths(operands):
        for hook in _possible_hooks(path, recursive=given.has("-R", "--recursive")):
            yield from changing(hook, shell.cwd)


def _keeps_execute(mode: str) -> bool:
    """Whether the owner of an executable file can still execute it with this mode."""
    if re.fullmatch(r"=?[0-7]+", mode):
        return bool(int(mode.removeprefix("="), 8) & 0o100)
    executable = True
    for clause in mode.split(","):
        who, *changes = re.split(r"(?=[-+=])", clause)
        if who and "u" not in who and "a" not in who:
            continue
        for change in changes:
            # `X` and `u` stand for the bit as it is by now.
            names_it = "x" in change or (executable and bool({"X", "u"} & {*change}))
            if change.startswith("="):
                executable = names_it
            elif names_it:
                executable = change.startswith("+")
    return executable


def _possible_hooks(path: str, *, recursive: bool) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    folders = ("", "hooks", ".git/hooks", "_") if recursive else ("",)
    return [
        os.path.join(path, folder, stage) for folder in folders for stage in GIT_STAGES
    ]
