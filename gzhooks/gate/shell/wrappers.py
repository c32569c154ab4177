"""The programs that only run another: `env`, `sudo`, `uv run`, `python -m` and their kin."""

import os

from msgspec import Struct

from gzhooks.gate.shell.options import split
from gzhooks.gate.shell.state import Shell


class _Wrapper(Struct):
    valued: str = ""
    own_operands: int = 0
    chdir: tuple[str, ...] = ()


_UV = _Wrapper(
    "-p -w --python --with --from --project --directory --group --extra --package --env-file",
    chdir=("--directory",),
)
_WRAPPERS = {
    "builtin": _Wrapper(),
    "command": _Wrapper(),
    "env": _Wrapper("-u -C --unset --chdir", chdir=("-C", "--chdir")),
    "exec": _Wrapper("-a"),
    "nice": _Wrapper("-n --adjustment"),
    "nohup": _Wrapper(),
    "stdbuf": _Wrapper("-i -o -e"),
    "sudo": _Wrapper("-u -g -D --user --group --chdir", chdir=("-D", "--chdir")),
    "time": _Wrapper("-f -o"),
    "timeout": _Wrapper("-k -s --kill-after --signal", own_operands=1),
    "pipx run": _Wrapper("--spec --python"),
    "poetry run": _Wrapper(),
    "uv run": _UV,
    "uv tool run": _UV,
    "uvx": _UV,
}


def wraps(name: str) -> bool:
    return name.startswith("python") or any(
        name == wrapper.partition(" ")[0] for wrapper in _WRAPPERS
    )


def unwrap(argv: list[str], shell: Shell) -> list[str]:
    """The command that runs in the end. `shell` takes on the folder and environment that it is given."""
    while argv and wraps(name := os.path.basename(argv[0])):
        shell.check_time()
        argv = (
            _module(argv[1:])
            if name.startswith("python")
            else _wrapped([name, *argv[1:]], shell)
        )
    return argv


def _module(args: list[str]) -> list[str]:
    return (
        args[args.index("-m") + 1 :]
        if "-m" in args[:3] and args[0].startswith("-")
        else []
    )


def _wrapped(argv: list[str], shell: Shell) -> list[str]:
    length = next(
        (length for length in (1, 2, 3) if " ".join(argv[:length]) in _WRAPPERS), 0
    )
    if not length:
        return []
    wrapper = _WRAPPERS[" ".join(argv[:length])]
    given = split(argv[length:], wrapper.valued, in_front=True)
    if argv[0] == "command" and given.has("-v", "-V"):
        return []
    for folder in given.values(*wrapper.chdir):
        shell.change_folder(folder)
    if argv[0] == "env":
        shell.exported -= set(
            shell.exported if given.has("-i") else given.values("-u", "--unset")
        )
    rest = given.operands[wrapper.own_operands :]
    while rest and "=" in rest[0]:
        shell.export(*rest.pop(0).split("=", 1))
    return rest
