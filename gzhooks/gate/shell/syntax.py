"""Turns a script into a flat list of simple commands and blocks.

tree-sitter-bash knows where quotes, substitutions, here-documents and blocks begin and end, but it often
groups the rest wrongly: it hangs a redirect on a whole `&&` list, and can run one line into the next.
So only its tokens are used, and the space between them decides the grouping.
"""

import re
import time
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node, Parser

from gzhooks.gate.shell.grammar import load_bash
from gzhooks.gate.shell.state import LimitReached

_BASH = load_bash()

# Recovery from an error after a long pipeline takes quadratic time, in a step that cannot be cancelled.
_MOST_PIPES = 4000
_MOST_HEREDOCS = 100

_GROUPINGS = {
    *(
        "program",
        "list",
        "pipeline",
        "redirected_statement",
        "negated_command",
        "ERROR",
    ),
    *(
        "command",
        "command_name",
        "declaration_command",
        "unset_command",
        "concatenation",
    ),
    *(
        "variable_assignment",
        "variable_assignments",
        "file_redirect",
        "heredoc_redirect",
    ),
    *("herestring_redirect", "elif_clause", "else_clause", "case_item", "do_group"),
}
_BLOCKS = {
    *(
        "subshell",
        "compound_statement",
        "function_definition",
        "if_statement",
        "case_statement",
    ),
    *("while_statement", "for_statement", "c_style_for_statement"),
}
_PIPES = {"|", "|&"}
_SEPARATORS = {
    *_PIPES,
    *(
        ";",
        ";;",
        ";&",
        ";;&",
        "&",
        "&&",
        "||",
        "!",
        "(",
        ")",
        "{",
        "}",
        "$(",
        "<(",
        ">(",
        "`",
        "``",
    ),
    *(
        "if",
        "then",
        "elif",
        "else",
        "fi",
        "while",
        "until",
        "do",
        "done",
        "esac",
        "heredoc_end",
    ),
}
_OUTPUTS = {">", ">>", ">|", "&>", "&>>", ">&"}
_REDIRECTS = {*_OUTPUTS, "<", "<&", "<<", "<<-", "<<<"}
_IGNORED = {"comment", "file_descriptor", ">&-", "<&-"}


class Piece(Struct):
    """A node, with the script that it is a part of."""

    node: Node
    script: str

    @property
    def text(self) -> str:
        return self.script[self.node.start_byte : self.node.end_byte]

    def children(self) -> list["Piece"]:
        return [Piece(child, self.script) for child in self.node.children]


Word = list[Piece]


class ShellCommand(Struct):
    words: list[Word] = []
    redirects: list[tuple[str, Word]] = []
    heredoc: Piece | None = None
    block: Piece | None = None
    forked: bool = False

    def outputs(self) -> list[tuple[str, Word]]:
        return [
            (operator, word)
            for operator, word in self.redirects
            if operator in _OUTPUTS
        ]


def parse(script: str, deadline: float) -> Piece:
    if script.count("|") > _MOST_PIPES:
        raise LimitReached
    stand_in = _stand_in(script)
    try:
        tree = Parser(_BASH).parse(
            lambda offset, _: stand_in[offset : offset + 4096],
            progress_callback=lambda *_: time.monotonic() > deadline,
        )
    except ValueError:
        raise LimitReached from None
    return Piece(tree.root_node, script)


def _stand_in(script: str) -> bytes:
    """The script with what derails the parser replaced, byte for character, so that offsets still hold."""
    # Characters past ASCII can crash its scanner.
    text = script.encode("ascii", errors="replace").decode() + "\n"
    if " | " in text:
        # After a long pipeline it can miss the end of the line. `a | b)` may be a pattern, and stays.
        text = re.sub(r" \| (?![^\s)]+(?: \| [^\s)]+){0,20}\))", " &&", text)
    if "$" in text:
        # It misreads a plain `$` in `sed s/a$/b/` and `$a/$b.py`.
        text = re.sub(r"\$(?![({'#?@*])", "_", text)
    if "<<" in text:
        # It drops a `-` before a here-document, and takes a first line like `\begin` for an argument.
        text = re.sub(r"(?<= )-(?= <<)|(?<=\n)\\(?=\w)", "_", text)
        # It ends a here-document at any line that starts like the delimiter, indented or not.
        openings = re.findall(r"<<-? ?(['\"]?)([A-Z][\w.-]{0,40})\1\s", text)[
            :_MOST_HEREDOCS
        ]
        if delimiter := "|".join(re.escape(name) for _, name in openings):
            ending = ("\t*" if "<<-" in text else "") + rf"(?:{delimiter})[\n)]"
            text = re.sub(rf"\n(?!{ending})([ \t]*)(?={delimiter}).", r"\n\1_", text)
    return text.encode()


def commands(parent: Piece) -> list[ShellCommand]:
    """The commands directly inside a script, a block or a substitution, in order."""
    found = [ShellCommand()]
    awaiting_heredoc = found[0]
    word: Word | None = None
    operator, end = "", parent.node.start_byte
    for token in _tokens(parent):
        text = token.text
        kind = "|" if text == "| " else token.node.type  # The stand-in has `&&` there.
        gap = parent.script[end : token.node.end_byte - len(text.lstrip())].replace(
            "\\\n", ""
        )
        end = token.node.end_byte
        if kind in _SEPARATORS or "\n" in gap:
            found[-1].forked |= kind in _PIPES or kind == "&"
            found.append(ShellCommand(forked=kind in _PIPES))
            word, operator = None, ""
        if kind in _SEPARATORS or kind in _IGNORED:
            word = None
        elif kind in _BLOCKS:
            found[-1].block = token
        elif kind in _REDIRECTS:
            word, operator = None, kind
        elif kind == "heredoc_body":
            awaiting_heredoc.heredoc = token
        elif word is not None and not gap:
            word.append(token)
        elif operator:
            word = [token]
            found[-1].redirects.append((operator, word))
            awaiting_heredoc = (
                found[-1] if kind == "heredoc_start" else awaiting_heredoc
            )
            operator = ""
        else:
            word = [token]
            found[-1].words.append(word)
    return [
        command
        for command in found
        if command.words or command.redirects or command.block
    ]


def source(word: Word) -> str:
    return "".join(piece.text for piece in word).lstrip()


def substitutions(command: ShellCommand) -> Iterator[Piece]:
    """Each outermost `$(...)`, backquoted command and `<(...)` in a command."""
    words = [*command.words, *(word for _, word in command.redirects)]
    pending = [command.heredoc] if command.heredoc else []
    pending += reversed([piece for word in words for piece in word])
    while pending:
        piece = pending.pop()
        if piece.node.type in ("command_substitution", "process_substitution"):
            yield piece
        else:
            pending += reversed(piece.children())


def _tokens(parent: Piece) -> Iterator[Piece]:
    # A loop, not recursion: a list of n commands is a tree n deep.
    pending = parent.children()[::-1]
    while pending:
        piece = pending.pop()
        if piece.node.type in _GROUPINGS and piece.node.child_count:
            pending += reversed(piece.children())
        elif not piece.node.is_missing:
            yield piece
