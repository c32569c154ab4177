"""Follows a script from command to command, keeping track of its folder and variables.

Every branch counts as taken and every `cd` as successful. What only running could tell has no effect.
"""

import os
from collections.abc import Iterator

from gzhooks.gate.shell import syntax, words, wrappers
from gzhooks.gate.shell.effect import Effect, TooIntricate, Write
from gzhooks.gate.shell.files import PROGRAMS
from gzhooks.gate.shell.git import git
from gzhooks.gate.shell.gz import gz
from gzhooks.gate.shell.options import split
from gzhooks.gate.shell.state import DEEPEST, UNKNOWN, LimitReached, Shell
from gzhooks.gate.shell.syntax import Piece, ShellCommand, Word

_TOOLS = {"git": git, "gz": gz, "gzhooks": gz}
_SHELLS = {"sh", "bash", "dash", "ksh", "zsh"}
_DECLARATIONS = {"export", "declare", "typeset", "local", "readonly"}
_BUILTINS = {*_DECLARATIONS, "cd", "pushd", "popd", "read", "unset"}
_KNOWN = {*PROGRAMS, *_TOOLS, *_SHELLS, *_BUILTINS, "eval"}


def effects(command: str, cwd: str) -> Iterator[Effect]:
    """What the command would do if it were run in `cwd`, in order."""
    shell = Shell.start(cwd)
    try:
        yield from _script(command, shell, 0)
    except LimitReached:
        yield TooIntricate(cwd)


def _script(script: str, shell: Shell, depth: int) -> Iterator[Effect]:
    yield from _run(syntax.commands(syntax.parse(script, shell.deadline)), shell, depth)


def _run(commands: list[ShellCommand], outer: Shell, depth: int) -> Iterator[Effect]:
    if depth > DEEPEST:
        raise LimitReached
    for command in commands:
        outer.check_time()
        shell = outer.fork() if command.forked else outer
        for substitution in syntax.substitutions(command):
            yield from _run(syntax.commands(substitution), shell.fork(), depth + 1)
        for operator, word in command.outputs():
            for name in words.fields(word, shell):
                if name != "/dev/null" and not (
                    operator == ">&" and (name.isdigit() or name == "-")
                ):
                    yield from map(Write, shell.paths([name]))
        if command.block:
            yield from _block(command.block, shell, depth + 1)
        else:
            yield from _simple(command, shell, depth + 1)


def _block(block: Piece, shell: Shell, depth: int) -> Iterator[Effect]:
    kind, body = block.node.type, syntax.commands(block)
    if kind == "for_statement" and body and len(header := body[0].words) > 1:
        yield from _run(body[:1], shell, depth)
        name = words.text(header[1], shell)
        for value in _arguments(header[3:], shell) or [UNKNOWN]:
            shell.variables[name] = value
            yield from _run(body[1:], shell, depth)
    else:
        yield from _run(
            body,
            shell.fork() if kind in ("subshell", "function_definition") else shell,
            depth,
        )


def _simple(command: ShellCommand, shell: Shell, depth: int) -> Iterator[Effect]:
    count = next(
        (at for at, word in enumerate(command.words) if not _assigns(word)),
        len(command.words),
    )
    assignments, rest = command.words[:count], command.words[count:]
    if not rest:
        _assign(assignments, shell)
        return
    argv = words.fields(rest[0], shell)
    name = os.path.basename(argv[0])
    if name in _DECLARATIONS:
        _declare(name, rest[1:], shell)
    elif name in _BUILTINS:
        _builtin(name, _arguments(rest[1:], shell), shell)
    elif name == "eval":
        yield from _script(" ".join(_arguments(rest[1:], shell)), shell, depth)
    elif name in _KNOWN or wrappers.wraps(name):
        child = shell.fork()
        child.exported.update(_assign(assignments, child))
        if argv := wrappers.unwrap(argv + _arguments(rest[1:], shell), child):
            yield from _program(
                os.path.basename(argv[0]),
                argv[1:],
                child,
                _stdin(command, shell),
                depth,
            )


def _program(
    name: str, args: list[str], shell: Shell, stdin: str, depth: int
) -> Iterator[Effect]:
    if name in PROGRAMS:
        yield from PROGRAMS[name](args, shell)
    elif name in _TOOLS:
        yield from _TOOLS[name](args, shell, stdin)
    elif name in _SHELLS:
        given = split(args, "-o -O", in_front=True)
        shell.variables = shell.environment()
        if given.has("-c") and given.operands:
            shell.variables |= {
                str(number): arg for number, arg in enumerate(given.operands[1:])
            }
            yield from _script(given.operands[0], shell, depth)
        elif not given.operands and not given.has("-n"):
            yield from _script(stdin, shell, depth)


def _builtin(name: str, args: list[str], shell: Shell) -> None:
    operands = split(args).operands
    if name in ("read", "unset"):
        shell.variables |= dict.fromkeys(operands, UNKNOWN)
    elif name == "popd":
        shell.cwd = shell.pushed.pop() if shell.pushed else UNKNOWN
    else:
        shell.pushed += [shell.cwd] if name == "pushd" else []
        folder = operands[0] if operands else shell.value("HOME")
        folder, shell.variables["OLDPWD"] = (
            shell.value("OLDPWD") if folder == "-" else folder,
            shell.cwd,
        )
        shell.change_folder(folder)


def _declare(name: str, given: list[Word], shell: Shell) -> None:
    names = _assign([word for word in given if _assigns(word)], shell)
    names += [words.text(word, shell) for word in given if not _assigns(word)]
    if name == "export" or "-x" in names:
        shell.exported.update(names)


def _assigns(word: Word) -> bool:
    name, equals, _ = syntax.source(word).partition("=")
    return bool(equals) and name.removesuffix("+").isidentifier()


def _assign(assignments: list[Word], shell: Shell) -> list[str]:
    """Set the variables, and return their names."""
    names = []
    for word in assignments:
        name, value = words.assignment(word, shell)
        names.append(name.removesuffix("+"))
        shell.variables[names[-1]] = UNKNOWN if name.endswith("+") else value
    return names


def _arguments(given: list[Word], shell: Shell) -> list[str]:
    return [field for word in given for field in words.fields(word, shell)]


def _stdin(command: ShellCommand, shell: Shell) -> str:
    strings = [
        words.text(word, shell)
        for operator, word in command.redirects
        if operator == "<<<"
    ]
    return command.heredoc.text if command.heredoc else "".join(strings[-1:])
