"""Finds the program that a command runs in the end, whichever shell starts it.

`unwrap` takes off those that only run another, such as `env`, `uv run` and `python -m`.
`TOOLS` has those with rules of their own, such as git.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from gzhooks.gate.shell import Shell, bypasses
from gzhooks.gate.shell.effects import Effect, Remove, Write
from gzhooks.gate.shell.git import git
from gzhooks.gate.shell.gz import gz
from gzhooks.gate.shell.options import SplitArguments, split


class _Wrapper(Struct):
    # Its options that take a value.
    valued: str = ""
    # How many operands come before the command, as the time does for `timeout`.
    own_operands: int = 0
    # Its options that name the folder in which the command runs.
    chdir: tuple[str, ...] = ()


_UV = _Wrapper(
    "-p -w --python --with --from --project --directory --group --extra --package "
    "--env-file",
    chdir=("--directory",),
)
_WRAPPERS = {
    "builtin": _Wrapper(),
    "command": _Wrapper(),
    "env": _Wrapper("-u -C --unset --chdir", chdir=("-C", "--chdir")),
    "exec": _Wrapper("-a"),
    "nice": _Wrapper("-n --adjustment"),
    "nocorrect": _Wrapper(),
    "noglob": _Wrapper(),
    "nohup": _Wrapper(),
    "stdbuf": _Wrapper("-i -o -e"),
    "sudo": _Wrapper("-u -g -D --user --group --chdir", chdir=("-D", "--chdir")),
    "time": _Wrapper("-f -o"),
    "timeout": _Wrapper("-k -s --kill-after --signal", own_operands=1),
    "bunx": _Wrapper("-p --package"),
    "npx": _Wrapper("-p --package"),
    "pnpm exec": _Wrapper(),
    "pipx run": _Wrapper("--spec --python"),
    "poetry run": _Wrapper(),
    "uv run": _UV,
    "uv tool run": _UV,
    "uvx": _UV,
}
_FIRST_WORDS = {name.split()[0] for name in _WRAPPERS}


def is_wrapper(name: str) -> bool:
    return name.startswith("python") or name in _FIRST_WORDS


def unwrap(argv: list[str], shell: Shell) -> list[str]:
    """The command that runs in the end, or nothing if that cannot be known.

    `shell` takes on the folder and the environment that the wrappers give it.
    """
    while argv:
        shell.check_time()
        name = os.path.basename(argv[0])
        if not is_wrapper(name):
            break
        if name.startswith("python"):
            argv = _run_by_python(argv[1:])
        else:
            argv = _wrapped([name, *argv[1:]], shell)
    return argv


def _run_by_python(args: list[str]) -> list[str]:
    """What follows `python -m`, or else the one script that has a rule.

    After a script's name, `-m` is the script's own.
    """
    if "-m" in args[:3] and args[0].startswith("-"):
        return args[args.index("-m") + 1 :]
    script = next((arg for arg in args if not arg.startswith("-")), "")
    return [script] if os.path.basename(script) == bypasses.APPROVAL_HOOK else []


def _wrapped(argv: list[str], shell: Shell) -> list[str]:
    """The command that the wrapper runs, or nothing, as for `uv sync`."""
    for name, wrapper in _WRAPPERS.items():
        words = name.split()
        if argv[: len(words)] == words:
            given = split(argv[len(words) :], wrapper.valued, in_front=True)
            return _inner_command(name, given, shell)
    return []


def _inner_command(name: str, given: SplitArguments, shell: Shell) -> list[str]:
    wrapper = _WRAPPERS[name]
    if name == "command" and given.has("-v", "-V"):
        return []  # This only looks the command up.
    for folder in given.values(*wrapper.chdir):
        shell.change_folder(folder)
    if name == "env" and given.has("-i"):
        shell.exported.clear()
    elif name == "env":
        shell.exported -= set(given.values("-u", "--unset"))
    rest = given.operands[wrapper.own_operands :]
    while rest and "=" in rest[0]:
        variable, _, value = rest.pop(0).partition("=")
        shell.export(variable, value)
    return rest


def _apply_patch(args: list[str], shell: Shell, stdin: str) -> Iterator[Effect]:
    """The effects of the patch tool, which some hosts put on the shell's PATH too."""
    from gzhooks.gate.apply_patch import patch_call

    call = patch_call(shell.cwd, args[0] if args else stdin)
    yield from map(Write, shell.paths(call.written))
    yield from map(Remove, shell.paths(call.removed))


# Each is given its arguments, its shell and its input.
TOOLS: dict[str, Callable[[list[str], Shell, str], Iterator[Effect]]] = {
    "apply_patch": _apply_patch,
    "applypatch": _apply_patch,
    "git": git,
    "gz": gz,
    "gzhooks": gz,
    bypasses.APPROVAL_HOOK: bypasses.approval_hook,
    **dict.fromkeys(bypasses.MULTIPLEXERS, bypasses.multiplexer),
    **{name: partial(bypasses.hook_manager, name) for name in bypasses.HOOK_MANAGERS},
}
