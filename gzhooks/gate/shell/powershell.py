"""Finds the git and gz commands in PowerShell text.

This is no parser. It knows where strings, comments and statements end, which is enough
to tell a command from text that mentions one. What is in brackets is read as
statements of its own, and is an unknown word to the statement around it. Of the rest,
only changes of folder and of `$env:` variables are followed. Writes to files are not.
"""

import os
import re
from collections.abc import Iterator

from gzhooks.gate.shell import UNKNOWN, LimitReached, Shell
from gzhooks.gate.shell.effects import Act, TooIntricate
from gzhooks.gate.shell.wrappers import TOOLS, unwrap

# PowerShell takes typographic quotes for plain ones.
_PLAIN_QUOTES = str.maketrans(
    "\u2018\u2019\u201a\u201b\u201c\u201d\u201e", "''''\"\"\""
)

# Inside a string, `$(...)` may hold strings of its own.
_SUBEXPRESSION = r"\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
# A string that is left open runs to the end of the text.
_PIECE = rf"""
    @'[ \t]*\n(?P<plain_lines>.*?)(?:^'@|\Z)
  | @"[ \t]*\n(?P<expanding_lines>.*?)(?:^"@|\Z)
  | '(?P<plain>(?:[^']|'')*+)'?
  | "(?P<expanding>(?:`.|""|{_SUBEXPRESSION}|[^"])*+)"?
  | (?P<bare>(?:`[^\n]|\$\{{[\w:]*\}}|[^\s'"`;|&(){{}}])++)
"""
_TOKEN = r"""
    (?P<ignored>`\n | <\#.*?(?:\#>|\Z) | \#[^\n]* | [\d*]>&\d)
  | (?P<redirect>[\d*]?>>?)
  | (?P<separator>[\n;|&])
  | (?P<opening>[$@]?[({])
  | (?P<closing>[)}])
  | (?P<assignment>\$[\w:]++[ \t]*+=)
"""
_FLAGS = re.VERBOSE | re.DOTALL | re.MULTILINE
_PIECES = re.compile(_PIECE, _FLAGS)
_TOKENS = re.compile(_TOKEN, _FLAGS)

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_CHANGE_FOLDER = {"cd", "chdir", "sl", "set-location"}
_PUSH_FOLDER = {"pushd", "push-location"}
_POP_FOLDER = {"popd", "pop-location"}
_REMOVE = {"remove-item", "ri", "rm", "del"}


def read_acts(script: str, cwd: str) -> Iterator[Act]:
    """What the script would do with git and gz if it were run in `cwd`, in order."""
    shell = Shell.start(cwd)
    text = script.translate(_PLAIN_QUOTES).replace("\r\n", "\n")
    try:
        for words in _statements(text):
            shell.check_time()
            yield from _statement(words, shell)
    except LimitReached:
        yield TooIntricate(cwd)


def _statements(text: str) -> Iterator[list[str]]:
    """Each statement's words. One in brackets comes before the one around it."""
    # The last is the statement being read. The others wait for a bracket to close.
    unfinished: list[list[str]] = [[]]
    previous = ""
    for kind, value in _tokens(text):
        if kind == "opening":
            unfinished[-1].append(UNKNOWN)
            unfinished.append([])
        elif kind in ("separator", "closing"):
            yield unfinished.pop()
            if kind == "separator" or not unfinished:
                unfinished.append([])
        elif kind == "assignment":
            unfinished[-1] += [value.rstrip("= \t"), "="]
        elif kind == "word" and previous != "redirect":
            unfinished[-1].append(value)
        previous = kind
    yield from unfinished


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    """Each token's kind, with its text or, for a word, its value."""
    position = 0
    while position < len(text):
        token = _TOKENS.match(text, position)
        if token:
            yield str(token.lastgroup), token[0]
            position = token.end()
        elif _PIECES.match(text, position):
            word, position = _word(text, position)
            yield "word", word
        else:
            position += 1


def _word(text: str, position: int) -> tuple[str, int]:
    """The value of the word that starts at the position, and where it ends."""
    values = []
    piece = _PIECES.match(text, position)
    while piece:
        kind = str(piece.lastgroup)
        if kind.startswith("plain"):
            values.append(piece[kind])
        else:
            values.append(re.sub(r"`(.)|\$[\w:]*", _expand, piece[kind]))
        position = piece.end()
        piece = _PIECES.match(text, position)
    return "".join(values), position


def _expand(special: re.Match[str]) -> str:
    """The character that a backtick escapes, or `UNKNOWN` for a variable."""
    escaped = special[1]
    if escaped is None:
        return UNKNOWN
    return _ESCAPES.get(escaped, escaped)


def _statement(words: list[str], shell: Shell) -> Iterator[Act]:
    match words:
        case [variable, "=", value] if variable.lower().startswith("$env:"):
            shell.export(_variable_name(variable), value)
        case [_, "=", program, *args] | [".", program, *args] | [program, *args]:
            yield from _command(_program_name(program), args, shell)


def _command(name: str, args: list[str], shell: Shell) -> Iterator[Act]:
    if name in _CHANGE_FOLDER:
        _change_folder(args, shell)
    elif name in _PUSH_FOLDER:
        shell.pushed.append(shell.cwd)
        _change_folder(args, shell)
    elif name in _POP_FOLDER:
        shell.pop_folder()
    elif name in _REMOVE:
        variables = [arg for arg in args if arg.lower().startswith("env:")]
        shell.exported -= set(map(_variable_name, variables))
    else:
        yield from _program([name, *args], shell.fork())


def _program(argv: list[str], shell: Shell) -> Iterator[Act]:
    argv = unwrap(argv, shell)
    tool = TOOLS.get(_program_name(argv[0])) if argv else None
    if tool is None:
        return
    for effect in tool(argv[1:], shell, ""):
        if isinstance(effect, Act):
            yield effect


def _change_folder(args: list[str], shell: Shell) -> None:
    operands = [arg for arg in args if not arg.startswith("-")]
    if not operands or UNKNOWN in operands[0]:
        shell.cwd = UNKNOWN
        return
    folder = operands[0].replace("\\", "/")
    shell.change_folder(os.path.expanduser(folder))


def _program_name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2]
    return name.lower().removesuffix(".exe")


def _variable_name(word: str) -> str:
    """`SKIP`, for `$env:skip` or `Env:\\SKIP`. Windows ignores its case."""
    return word.partition(":")[2].lstrip("\\/").upper()
