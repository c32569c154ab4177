"""Expands words as the shell does: quotes, variables, braces, `~` and globs."""

import os
import re
from fnmatch import fnmatchcase

from gzhooks.gate.shell import syntax
from gzhooks.gate.shell.state import UNKNOWN, LimitReached, Shell
from gzhooks.gate.shell.syntax import Piece, Word

_MOST_BRACES = 64

# Quoted characters lose their meaning by moving, until expansion ends, to surrogates that no text holds.
_QUOTE = {ord(special): 0xD800 + ord(special) for special in "*?[]{},~ \t\n"}
_UNQUOTE = {hidden: special for special, hidden in _QUOTE.items()}
_QUOTED_IN_GLOB = _UNQUOTE | {_QUOTE[ord(special)]: f"[{special}]" for special in "*?["}

_COMPUTED = (
    "simple_expansion",
    "arithmetic_expansion",
    "process_substitution",
    "array",
    "test_command",
)


def text(word: Word, shell: Shell) -> str:
    """The word as one string, with no braces or globs expanded."""
    return _pattern(word, shell).translate(_UNQUOTE)


def assignment(word: Word, shell: Shell) -> tuple[str, str]:
    name, _, value = _pattern(word, shell).partition("=")
    return name, _with_home(value, shell).translate(_UNQUOTE)


def fields(word: Word, shell: Shell) -> list[str]:
    """The arguments that the word becomes."""
    pattern = _pattern(word, shell)
    parts = [part for part in pattern.replace("\n", " ").split(" ") if part] or [""]
    choices = [
        _with_home(choice, shell) for part in parts for choice in _braces(part, shell)
    ]
    return [
        field
        for choice in choices
        for field in _glob(choice, shell) or [choice.translate(_UNQUOTE)]
    ]


def _pattern(word: Word, shell: Shell) -> str:
    shell.check_time()
    return "".join(_piece(piece, shell) for piece in word)


def _piece(piece: Piece, shell: Shell) -> str:
    kind, source = piece.node.type, piece.text.lstrip()
    if kind == "raw_string":
        return source[1:-1].translate(_QUOTE)
    if kind == "ansi_c_string":
        return source[2:-1].replace("\\n", "\n").replace("\\'", "'").translate(_QUOTE)
    if kind == "string":
        return _double_quoted(piece, shell).translate(_QUOTE)
    if kind == "expansion":
        return shell.value(source[2:-1])
    if kind == "command_substitution":
        return _output(piece, shell)
    return UNKNOWN if kind in _COMPUTED else _plain(source, shell, escapable=".")


def _double_quoted(string: Piece, shell: Shell) -> str:
    value, start = "", string.node.start_byte + 1
    for piece in string.children():
        if piece.node.is_named and piece.node.type != "string_content":
            # An expansion's node can begin with the blanks before it.
            before = string.script[
                start : piece.node.end_byte - len(piece.text.lstrip())
            ]
            value += _plain(before, shell) + _piece(piece, shell)
            start = piece.node.end_byte
    return value + _plain(string.script[start : string.node.end_byte - 1], shell)


def _plain(source: str, shell: Shell, escapable: str = r'[$`"\\]') -> str:
    """Text in which only backslashes and `$NAME` are special. By default, as between double quotes."""

    def expand(match: re.Match[str]) -> str:
        return shell.value(match[2]) if match[2] else (match[1] or "").translate(_QUOTE)

    if "$" not in source and "\\" not in source:
        return source
    return re.sub(
        rf"\\\n|\\({escapable})|\$([A-Za-z_]\w*|[\d$!])", expand, source, flags=re.ASCII
    )


def _output(substitution: Piece, shell: Shell) -> str:
    """What a substitution prints, for the idioms that agents use for folders and commit messages."""
    inside = syntax.commands(substitution)
    if len(inside) != 1:
        return UNKNOWN
    match [syntax.source(word) for word in inside[0].words], inside[0].heredoc:
        case ["cat"], Piece() as heredoc:
            return heredoc.text.rstrip("\n")
        case ["pwd"], _:
            return shell.cwd
        case ["git", "rev-parse", "--show-toplevel"], _:
            folder = shell.cwd
            while not os.path.exists(os.path.join(folder, ".git")):
                if folder == (folder := os.path.dirname(folder)):
                    return UNKNOWN
            return folder
    return UNKNOWN


def _with_home(pattern: str, shell: Shell) -> str:
    user, slash, rest = pattern.partition("/")
    if not user.startswith("~"):
        return pattern
    return (
        (shell.value("HOME").translate(_QUOTE) if user == "~" else UNKNOWN)
        + slash
        + rest
    )


def _braces(pattern: str, shell: Shell) -> list[str]:
    """`a{b,c}` as `ab` and `ac`, innermost first."""
    if pattern.count("{") > _MOST_BRACES:
        raise LimitReached
    done, pending = [], [pattern]
    while pending:
        shell.check_time()
        head, closed, after = (pattern := pending.pop()).partition("}")
        before, opened, inside = head.rpartition("{")
        if not closed or "{" not in pattern:
            done.append(pattern)
        elif opened and "," in inside:
            pending += [
                before + choice + after for choice in reversed(inside.split(","))
            ]
        else:
            pending.append(
                before + (opened + inside + closed).translate(_QUOTE) + after
            )
    return done


def _glob(pattern: str, shell: Shell) -> list[str]:
    """Like `glob.glob`, which cannot be given a deadline."""
    if not _is_glob(pattern) or not shell.path(pattern):
        return []
    matches = [""]
    for number, part in enumerate(pattern.split("/")):
        prefixes = [f"{match}/" for match in matches] if number else matches
        matches = [
            prefix + name for prefix in prefixes for name in _names(prefix, part, shell)
        ]
    return [
        match for match in matches if os.path.lexists(os.path.join(shell.cwd, match))
    ]


def _names(folder: str, part: str, shell: Shell) -> list[str]:
    shell.check_time()
    if not _is_glob(part):
        return [part.translate(_UNQUOTE)]
    try:
        names = sorted(os.listdir(os.path.join(shell.cwd, folder)))
    except OSError:
        return []
    glob = part.translate(_QUOTED_IN_GLOB)
    return [
        name
        for name in names
        if (name[0] != "." or glob[0] == ".") and fnmatchcase(name, glob)
    ]


def _is_glob(pattern: str) -> bool:
    # Longer than any path, and slow to compile.
    return len(pattern) < 4096 and any(special in pattern for special in "*?[")
