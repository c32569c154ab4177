"""Follows a script from command to command, keeping track of its folder and variables.

Every branch counts as taken, and every `cd` as successful.
"""

import os
from collections.abc import Iterator
from itertools import takewhile

from gzhooks.gate.shell import UNKNOWN, LimitReached, Shell, bypasses, syntax, words
from gzhooks.gate.shell.effects import Act, Effect, TooIntricate, Write
from gzhooks.gate.shell.file_programs import PROGRAMS
from gzhooks.gate.shell.options import split
from gzhooks.gate.shell.syntax import Piece, ShellCommand, Word
from gzhooks.gate.shell.wrappers import TOOLS, is_wrapper, unwrap

_DEEPEST = 40
_SHELLS = {"sh", "bash", "dash", "ksh", "zsh"}
_DECLARATIONS = {"export", "declare", "typeset", "local", "readonly"}
_BUILTINS = {"cd", "pushd", "popd", "read", "unset"}
_KNOWN_PROGRAMS = {*PROGRAMS, *TOOLS, *_SHELLS}


def read_effects(command: str, cwd: str) -> Iterator[Effect]:
    """What the command would do if it were run in `cwd`, in order."""
    shell = Shell.start(cwd)
    try:
        for effect in _script(command, shell, 0):
            yield effect
            if not isinstance(effect, Act):
                yield from bypasses.unhooking_file(effect.path, cwd)
    except LimitReached:
        yield TooIntricate(cwd)


def _script(script: str, shell: Shell, depth: int) -> Iterator[Effect]:
    tree = syntax.parse(script, shell.deadline)
    yield from _run(syntax.commands(tree), shell, depth)


def _run(commands: list[ShellCommand], outer: Shell, depth: int) -> Iterator[Effect]:
    """Follow each command in the shell's order: substitutions, redirects, the rest."""
    if depth > _DEEPEST:
        raise LimitReached
    for command in commands:
        outer.check_time()
        shell = outer.fork() if command.forked else outer
        for substitution in syntax.substitutions(command):
            yield from _run(syntax.commands(substitution), shell.fork(), depth + 1)
        yield from _redirects(command, shell)
        if command.block:
            yield from _block(command.block, shell, depth + 1)
        else:
            yield from _simple(command, shell, depth + 1)


def _redirects(command: ShellCommand, shell: Shell) -> Iterator[Effect]:
    for operator, word in command.outputs():
        for name in words.fields(word, shell):
            is_descriptor = operator == ">&" and (name.isdigit() or name == "-")
            path = shell.path(name)
            if path and name != "/dev/null" and not is_descriptor:
                yield Write(path)


def _block(block: Piece, shell: Shell, depth: int) -> Iterator[Effect]:
    kind = block.node.type
    body = syntax.commands(block)
    if kind == "for_statement" and body and len(body[0].words) > 1:
        yield from _for_loop(body[0], body[1:], shell, depth)
    elif kind in ("subshell", "function_definition"):
        yield from _run(body, shell.fork(), depth)
    else:
        yield from _run(body, shell, depth)


def _for_loop(
    header: ShellCommand, body: list[ShellCommand], shell: Shell, depth: int
) -> Iterator[Effect]:
    """Follow the body once for each value. The header is `for NAME in VALUE...`."""
    yield from _run([header], shell, depth)
    name = words.text(header.words[1], shell)
    values = words.arguments(header.words[3:], shell) or [UNKNOWN]
    for value in values:
        shell.variables[name] = value
        yield from _run(body, shell, depth)


def _simple(command: ShellCommand, shell: Shell, depth: int) -> Iterator[Effect]:
    """Follow a simple command: assignments, a builtin or a program."""
    assignments = list(takewhile(_assigns, command.words))
    if len(assignments) == len(command.words):
        _assign(assignments, shell)
        return
    first, *rest = command.words[len(assignments) :]
    argv = _command_words([first], shell)
    name = os.path.basename(argv[0])
    if name in _DECLARATIONS:
        _declare(name, rest, shell)
    elif name in _BUILTINS:
        _builtin(name, words.arguments(rest, shell), shell)
    elif name == "eval":
        yield from _script(" ".join(words.arguments(rest, shell)), shell, depth)
    elif name in _KNOWN_PROGRAMS or is_wrapper(name):
        # Assignments in front of a program are its environment, and not the shell's.
        child = shell.fork()
        child.exported.update(_assign(assignments, child))
        argv = unwrap(argv + _command_words(rest, shell), child)
        if argv:
            yield from _program(argv, child, words.stdin(command, shell), depth)
        else:
            shell.note_start(name)
    else:
        shell.note_start(name)


def _program(argv: list[str], shell: Shell, stdin: str, depth: int) -> Iterator[Effect]:
    name, args = os.path.basename(argv[0]), argv[1:]
    if name in PROGRAMS:
        yield from PROGRAMS[name](args, shell)
    elif name in _SHELLS:
        yield from _new_shell(args, shell, stdin, depth)
    elif name in TOOLS:
        yield from TOOLS[name](args, shell, stdin)
    # git notes its own start, with its arguments.
    if name not in PROGRAMS and name not in _SHELLS and name != "git":
        shell.note_start(name)


def _new_shell(
    args: list[str], shell: Shell, stdin: str, depth: int
) -> Iterator[Effect]:
    """Follow `sh -c SCRIPT`, or a script on its input. One in a file is not read."""
    given = split(args, "-o -O", in_front=True)
    shell.variables = shell.environment()
    if given.has("-c") and given.operands:
        script, *parameters = given.operands
        for number, parameter in enumerate(parameters):
            shell.variables[str(number)] = parameter
        yield from _script(script, shell, depth)
    elif not given.operands and not given.has("-n"):
        yield from _script(stdin, shell, depth)
    elif given.operands:
        shell.note_start(given.operands[0])


def _builtin(name: str, args: list[str], shell: Shell) -> None:
    operands = split(args).operands
    if name in ("read", "unset"):
        shell.variables |= dict.fromkeys(operands, UNKNOWN)
    elif name == "popd":
        shell.pop_folder()
    else:
        if name == "pushd":
            shell.pushed.append(shell.cwd)
        folder = operands[0] if operands else shell.value("HOME")
        if folder == "-":
            folder = shell.value("OLDPWD")
        shell.variables["OLDPWD"] = shell.cwd
        shell.change_folder(folder)


def _declare(builtin: str, given: list[Word], shell: Shell) -> None:
    names = _assign([word for word in given if _assigns(word)], shell)
    # The other words are bare names, and options such as `-x`.
    names += [words.text(word, shell) for word in given if not _assigns(word)]
    if builtin == "export" or "-x" in names:
        shell.exported.update(names)


def _assigns(word: Word) -> bool:
    name, equals, _ = syntax.source(word).partition("=")
    return bool(equals) and name.removesuffix("+").isidentifier()


def _assign(assignments: list[Word], shell: Shell) -> list[str]:
    """Set the variables, and return their names."""
    names = []
    for word in assignments:
        name, value = words.assignment(word, shell)
        if name.endswith("+"):
            # `NAME+=text` adds to a value that may come from outside the command.
            name, value = name.removesuffix("+"), UNKNOWN
        shell.variables[name] = value
        names.append(name)
    return names


def _command_words(given: list[Word], shell: Shell) -> list[str]:
    """Expand a command's words, reading `$(which HOOK)` as the approval hook."""
    fields = []
    for word in given:
        expanded = words.fields(word, shell)
        if expanded == [UNKNOWN] and bypasses.APPROVAL_HOOK in syntax.source(word):
            expanded = [bypasses.APPROVAL_HOOK]
        fields += expanded
    return fields
