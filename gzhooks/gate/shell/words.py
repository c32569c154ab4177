"""Expands words as the shell does: quotes, variables, braces, `~` and globs.

A word first becomes a *pattern*: one string with its variables filled in. Quoted
characters must lose their meaning, so the pattern hides each special one as a
surrogate, which no real text holds. They are turned back when expansion ends.
"""

import os
import re
from fnmatch import fnmatchcase

from gzhooks.gate.shell import UNKNOWN, LimitReached, Shell, syntax
from gzhooks.gate.shell.syntax import Piece, ShellCommand, Word
from gzhooks.project import checkout_top

_MOST_BRACES = 64

_SPECIAL = set("*?[]{},~ \t\n")
_QUOTE = {ord(special): 0xD800 + ord(special) for special in _SPECIAL}
_UNQUOTE = {hidden: special for special, hidden in _QUOTE.items()}
# To `fnmatch`, a special character is plain if it is alone in brackets.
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
    """The name and the value in `NAME=value`."""
    name, _, value = _pattern(word, shell).partition("=")
    return name, _with_home(value, shell).translate(_UNQUOTE)


def arguments(given: list[Word], shell: Shell) -> list[str]:
    return [field for word in given for field in fields(word, shell)]


def fields(word: Word, shell: Shell) -> list[str]:
    """The arguments that the word becomes."""
    whole = _pattern(word, shell)
    if whole.isascii() and _SPECIAL.isdisjoint(whole):
        # Most words hold nothing to expand, and nothing that is hidden.
        return [whole]
    # The value of an unquoted variable is split at its blanks.
    parts = whole.replace("\n", " ").split(" ")
    parts = [part for part in parts if part] or [""]
    found = []
    for part in parts:
        for choice in _braces(part, shell):
            pattern = _with_home(choice, shell)
            # A glob that matches nothing stays as it is.
            found += _glob(pattern, shell) or [pattern.translate(_UNQUOTE)]
    return found


def stdin(command: ShellCommand, shell: Shell) -> str:
    """The command's here-document or here-string, or else what is piped into it."""
    own = _own_input(command, shell)
    if own or command.piped_from is None:
        return own
    return _printed(command.piped_from, shell)


def _own_input(command: ShellCommand, shell: Shell) -> str:
    """The command's here-document, or else its last here-string."""
    if command.heredoc:
        return command.heredoc.text
    for operator, word in reversed(command.redirects):
        if operator == "<<<":
            return text(word, shell)
    return ""


def _printed(command: ShellCommand, shell: Shell) -> str:
    """What the command prints, if that text is in the script itself, or else ""."""
    if not command.words or command.outputs():
        return ""
    name = syntax.source(command.words[0])
    if name not in ("cat", "echo", "printf"):
        return ""
    match [name, *arguments(command.words[1:], shell)]:
        case ["cat"] | ["cat", "-"]:
            return _own_input(command, shell)
        case ["echo", "-e", text] | ["printf", text]:
            return text.replace("\\n", "\n")
        case ["echo", text] | ["printf", "%s", text]:
            return text
        case ["printf", "%s\\n", *lines]:
            return "\n".join(lines)
    return ""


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
    if kind in _COMPUTED:
        return UNKNOWN
    # Outside quotes, a backslash quotes any character, which is what `.` matches.
    return _plain(source, shell, escapable=".")


def _double_quoted(string: Piece, shell: Shell) -> str:
    value, start = "", string.node.start_byte + 1
    for piece in string.children():
        if piece.node.is_named and piece.node.type != "string_content":
            before = string.script[start : piece.start]
            value += _plain(before, shell) + _piece(piece, shell)
            start = piece.node.end_byte
    return value + _plain(string.script[start : string.node.end_byte - 1], shell)


def _plain(source: str, shell: Shell, escapable: str = r'[$`"\\]') -> str:
    """Expands text in which only backslashes and `$NAME` are special.

    `escapable` matches what a backslash quotes. By default, that is as in `"..."`.
    """

    def expand(match: re.Match[str]) -> str:
        escaped, variable = match.groups()
        if variable:
            return shell.value(variable)
        # With neither, it is a backslash that joins two lines.
        return (escaped or "").translate(_QUOTE)

    if "$" not in source and "\\" not in source:
        return source
    special = rf"\\\n|\\({escapable})|\$([A-Za-z_]\w*|[\d$!])"
    return re.sub(special, expand, source, flags=re.ASCII)


def _output(substitution: Piece, shell: Shell) -> str:
    """What a substitution prints, if it is an idiom for a folder or a message."""
    inside = syntax.commands(substitution)
    if len(inside) != 1:
        return UNKNOWN
    (command,) = inside
    argv = [syntax.source(word) for word in command.words]
    if argv == ["cat"] and command.heredoc:
        return command.heredoc.text.rstrip("\n")
    if argv == ["pwd"]:
        return shell.cwd
    if argv == ["git", "rev-parse", "--show-toplevel"] and shell.cwd != UNKNOWN:
        return checkout_top(shell.cwd) or UNKNOWN
    return UNKNOWN


def _with_home(pattern: str, shell: Shell) -> str:
    user, slash, rest = pattern.partition("/")
    if user == "~":
        return shell.value("HOME").translate(_QUOTE) + slash + rest
    if user.startswith("~"):
        return UNKNOWN + slash + rest
    return pattern


def _braces(pattern: str, shell: Shell) -> list[str]:
    """Expand `a{b,c}` to `ab` and `ac`, innermost braces first."""
    if pattern.count("{") > _MOST_BRACES:
        raise LimitReached
    done, pending = [], [pattern]
    while pending:
        shell.check_time()
        current = pending.pop()
        head, closed, after = current.partition("}")
        before, opened, inside = head.rpartition("{")
        if not closed or "{" not in current:
            done.append(current)
        elif opened and "," in inside:
            choices = reversed(inside.split(","))
            pending += [before + choice + after for choice in choices]
        else:
            # Braces without a choice are plain text, and are hidden from the next turn.
            plain = (opened + inside + closed).translate(_QUOTE)
            pending.append(before + plain + after)
    return done


def _glob(pattern: str, shell: Shell) -> list[str]:
    """The paths that match, as from `glob.glob`, which cannot be given a deadline."""
    if not _is_glob(pattern) or not shell.path(pattern):
        return []
    *parents, last = pattern.split("/")
    folders = [""]
    for part in parents:
        folders = [found for each in folders for found in _folders(each, part, shell)]
    matches = [each + name for each in folders for name in _names(each, last, shell)]
    return [path for path in matches if os.path.lexists(os.path.join(shell.cwd, path))]


def _folders(folder: str, part: str, shell: Shell) -> list[str]:
    """What one part of a pattern matches in the folder, each ending in a slash."""
    if part not in ("**", "***"):
        return [f"{folder}{name}/" for name in _names(folder, part, shell)]
    # To zsh, this is the folder itself and all below it that are not hidden.
    found = []
    top = os.path.join(shell.cwd, folder)
    for parent, children, _ in os.walk(top, followlinks=part == "***"):
        shell.check_time()
        children[:] = sorted(name for name in children if not name.startswith("."))
        found.append(os.path.join(folder + parent[len(top) :], ""))
    return found


def _names(folder: str, part: str, shell: Shell) -> list[str]:
    """The names in the folder that one part of a pattern matches."""
    shell.check_time()
    if not _is_glob(part):
        return [part.translate(_UNQUOTE)]
    try:
        names = sorted(os.listdir(os.path.join(shell.cwd, folder)))
    except OSError:
        return []
    glob = part.translate(_QUOTED_IN_GLOB)
    if not glob.startswith("."):
        names = [name for name in names if not name.startswith(".")]
    return [name for name in names if fnmatchcase(name, glob)]


def _is_glob(pattern: str) -> bool:
    # A pattern that is longer than any path would be slow to compile.
    return len(pattern) < 4096 and any(special in pattern for special in "*?[")
