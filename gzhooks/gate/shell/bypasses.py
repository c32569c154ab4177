"""Finds the ways round our hooks, and round a human's attestation.

A git setting or a variable can skip the hooks for one command. `git config`, a hook
manager's `uninstall`, or a change to a file in git's folder can turn them off for good.
To call the approval hook, or to type in the user's terminal, would attest for them.
"""

import os
import re
from collections.abc import Iterator

from gzhooks.gate import GIT_CONTROL_NAMES, GIT_STAGES
from gzhooks.gate.shell import UNKNOWN, Shell
from gzhooks.gate.shell.effects import Effect, GiveAttestation, Unhook
from gzhooks.gate.shell.options import SplitArguments, split

APPROVAL_HOOK = "pipeline-approve.py"
# These can send keys to the terminal in which the agent itself runs.
MULTIPLEXERS = ("tmux", "screen")
HOOK_MANAGERS = ("pre-commit", "pre_commit", "prek", "lefthook", "husky")
HOOK_IDS = {
    "gzhooks",
    "pipeline-gate",
    "ledger-guard",
    "pipeline-trailer",
    "state-repair",
    "pipeline-audit",
}

# Each stage has a section. With a recent git, prek installs itself as a section too.
_HOOK_SECTIONS = {
    *(f"hook.{stage}" for stage in GIT_STAGES),
    *(f"hook.prek-managed-{stage}" for stage in GIT_STAGES),
}
# Any value for these can turn a hook off. Ours say which branch is a trunk.
_DECISIVE_KEYS = {
    key.lower(): key
    for key in ("core.hooksPath", "gzhooks.trunk", "gzhooks.defaultBranch")
}


def approval_hook(args: list[str], shell: Shell, stdin: str) -> Iterator[Effect]:
    """The effect of running the approval hook by hand, which is an attestation."""
    if shell.cwd != UNKNOWN:
        yield GiveAttestation(shell.cwd)


def multiplexer(args: list[str], shell: Shell, stdin: str) -> Iterator[Effect]:
    """The effect of having tmux or screen type an agent's approval command."""
    from gzhooks.agents import AGENTS

    commands = tuple(each.approval.typed for each in AGENTS if each.approval)
    if any(arg.startswith(commands) for arg in args):
        yield from approval_hook(args, shell, stdin)


def skipping_setting(front: SplitArguments, environment: dict[str, str]) -> str | None:
    """The setting or variable that makes this one git command skip the hooks, if any.

    `front` are git's own options.
    """
    for key, value in _given_settings(front, environment):
        name = _turns_hooks_off(key, value)
        if name:
            return name
    for name in ("SKIP", "PREK_SKIP", "LEFTHOOK_EXCLUDE"):
        selectors = environment.get(name, "").split(",")
        # To prek, `FOLDER:ID` is a hook of the project in that folder.
        ours = HOOK_IDS & {each.rpartition(":")[2].strip() for each in selectors}
        if ours:
            return f"{name}={','.join(sorted(ours))}"
    for name in ("HUSKY", "LEFTHOOK"):
        if environment.get(name) in ("0", "false"):
            return f"{name}={environment[name]}"
    return None


def unhooking_setting(args: list[str]) -> str | None:
    """The key that this `git config` command changes, if that can turn hooks off."""
    given = split(args, "-f -t --file --type --default --comment --value")
    if given.has("--get", "--get-all", "--get-regexp"):
        return None
    words = given.operands
    # Git takes each of these as an option, and newer versions also as a subcommand.
    for action in ("unset", "unset-all", "remove-section", "rename-section"):
        if given.has(f"--{action}"):
            words = [action, *given.operands]
    match words:
        case ["unset" | "unset-all", key, *_]:
            # Without its `enabled`, a hook is on.
            return _turns_hooks_off(key, "true")
        case ["remove-section" | "rename-section", section, *_]:
            return section if section in _HOOK_SECTIONS else None
        case ["set", key, value, *_] | [key, value, *_]:
            return _turns_hooks_off(key, value)
    return None


def _given_settings(
    front: SplitArguments, environment: dict[str, str]
) -> Iterator[tuple[str, str]]:
    """Each key and value that git's options or its environment set."""
    for setting in front.values("-c"):
        yield _key_and_value(setting)
    for setting in front.values("--config-env"):
        key, _, variable = setting.rpartition("=")
        yield key, environment.get(variable, UNKNOWN)
    for name, key in environment.items():
        if name.startswith("GIT_CONFIG_KEY_"):
            yield key, environment.get(name.replace("KEY", "VALUE"), UNKNOWN)
    # This holds `'key=value'` or `'key'='value'`, with blanks between them.
    for setting in environment.get("GIT_CONFIG_PARAMETERS", "").split():
        yield _key_and_value(setting.replace("'", ""))


def _key_and_value(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    return key, value if equals else "true"


def _turns_hooks_off(key: str, value: str) -> str | None:
    """The key as git's manual spells it, if this value for it can turn a hook off."""
    key = key.lower()
    if key in _DECISIVE_KEYS:
        return _DECISIVE_KEYS[key]
    section, _, variable = key.rpartition(".")
    if section not in _HOOK_SECTIONS:
        return None
    is_on = value.lower() in ("true", "yes", "on", "1")
    if variable in ("command", "event") or (variable == "enabled" and not is_on):
        return key
    return None


def hook_manager(
    name: str, args: list[str], shell: Shell, stdin: str
) -> Iterator[Unhook]:
    """The effect of a hook manager's `uninstall`."""
    given = split(args, "-c -C --config --cd --color --log-file")
    for folder in given.values("-C", "--cd"):
        shell.change_folder(folder)
    if shell.cwd == UNKNOWN or given.has("-h", "--help"):
        return
    if given.operands[:1] == ["uninstall"]:
        yield Unhook(shell.cwd, f"`{name} uninstall`")


def unhooking_file(path: str, cwd: str) -> Iterator[Unhook]:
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
    """The effect of making a hook not executable, since git then passes over it."""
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
            yield from unhooking_file(hook, shell.cwd)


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
    """The hooks that a `chmod` of this path could reach."""
    if not os.path.isdir(path):
        return [path]
    folders = ("", "hooks", ".git/hooks", "_") if recursive else ("",)
    return [
        os.path.join(path, folder, stage) for folder in folders for stage in GIT_STAGES
    ]
