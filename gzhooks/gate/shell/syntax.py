"""Turns a script into a flat list of simple commands and blocks.

tree-sitter-bash knows where quotes, substitutions, here-documents and blocks begin and
end. But it often groups the rest wrongly: it hangs a redirect on a whole `&&` list, and
can run one line into the next. So only its tokens are used, and the space between them
decides the grouping.

The parser is given a stand-in for the script, of the same length, without the things
that derail it. All text is then taken from the real script, by offset.
"""

import re
import time
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node, Parser

from gzhooks.gate.shell import LimitReached
from gzhooks.shortcuts import load_grammar

_BASH = load_grammar("tree_sitter_bash")

# Recovery from an error after a long pipeline takes quadratic time, in a step that
# cannot be cancelled.
_MOST_PIPES = 4000
_MOST_HEREDOCS = 100

# Nodes that only group others, and are opened up.
_GROUPINGS = {
    *("program", "list", "pipeline", "redirected_statement", "ERROR"),
    *("command", "negated_command", "declaration_command", "unset_command"),
    *("command_name", "concatenation", "variable_assignment", "variable_assignments"),
    *("file_redirect", "heredoc_redirect", "herestring_redirect"),
    *("elif_clause", "else_clause", "case_item", "do_group"),
}
# Nodes that hold commands of their own, and are kept whole.
_BLOCKS = {
    *("subshell", "compound_statement", "function_definition"),
    *("if_statement", "case_statement"),
    *("while_statement", "for_statement", "c_style_for_statement"),
}
_PIPES = {"|", "|&"}
# Tokens that end a command.
_SEPARATORS = {
    *_PIPES,
    *(";", ";;", ";&", ";;&", "&", "&&", "||", "!"),
    *("(", ")", "{", "}", "$(", "<(", ">(", "`", "``"),
    *("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac"),
    "heredoc_end",
}
_OUTPUTS = {">", ">>", ">|", "&>", "&>>", ">&"}
_REDIRECTS = {*_OUTPUTS, "<", "<&", "<<", "<<-", "<<<"}
# Redirects that only zsh has, each with the one of bash that opens the same file.
_ZSH_REDIRECTS = {
    ">&!": ">& ",
    ">&|": ">& ",
    ">>&": ">> ",
    ">>|": ">> ",
    "&>|": "&> ",
    ">!": "> ",
}
_IGNORED = {"comment", "file_descriptor", ">&-", "<&-"}


class Piece(Struct):
    """A node, with the script that it is a part of."""

    node: Node
    script: str

    @property
    def text(self) -> str:
        return self.script[self.node.start_byte : self.node.end_byte]

    @property
    def start(self) -> int:
        """Where its text starts, past any blanks that the node takes in."""
        return self.node.end_byte - len(self.text.lstrip())

    def children(self) -> list["Piece"]:
        return [Piece(child, self.script) for child in self.node.children]


# Pieces with no space between them, such as the three in `a"$b"c`.
Word = list[Piece]


class ShellCommand(Struct):
    words: list[Word] = []
    redirects: list[tuple[str, Word]] = []
    heredoc: Piece | None = None
    block: Piece | None = None
    # Whether it runs in a subshell, as in a pipeline or in the background.
    forked: bool = False
    # The command before it in a pipeline.
    piped_from: "ShellCommand | None" = None

    def outputs(self) -> list[tuple[str, Word]]:
        return [(kind, word) for kind, word in self.redirects if kind in _OUTPUTS]


def parse(script: str, deadline: float) -> Piece:
    """The script's tree. Raises LimitReached if parsing cannot end by the deadline."""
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
    """The script for the parser: one byte for each character, so that offsets hold."""
    # Characters past ASCII can crash its scanner.
    text = script.encode("ascii", errors="replace").decode() + "\n"
    text = _without_zsh_syntax(text)
    if " | " in text:
        # After a long pipeline it can miss the end of the line, so a pipe becomes `&&`.
        # `a | b)` may be a pattern in a `case`, and stays.
        text = re.sub(r" \| (?![^\s)]+(?: \| [^\s)]+){0,20}\))", " &&", text)
    if "$" in text:
        # It misreads a plain `$` in `sed s/a$/b/` and `$a/$b.py`.
        text = re.sub(r"\$(?![({'#?@*])", "_", text)
    if "<<" in text:
        # It drops a `-` before a here-document, and takes a first line such as `\begin`
        # for an argument.
        text = re.sub(r"(?<= )-(?= <<)|(?<=\n)\\(?=\w)", "_", text)
        text = _without_false_endings(text)
    return text.encode()


def _without_zsh_syntax(text: str) -> str:
    for of_zsh, of_bash in _ZSH_REDIRECTS.items():
        text = text.replace(of_zsh, of_bash)
    if "*" in text:
        # After a glob, `(.)` keeps the plain files and `(N)` allows there to be none.
        for qualifier in ("(.)", "(N)", "(.N)", "(N.)"):
            text = text.replace(qualifier, " " * len(qualifier))
    return text


def _without_false_endings(text: str) -> str:
    """Put `_` first in each line that only starts like a here-document's delimiter.

    The parser would end the here-document there.
    """
    openings = re.findall(r"<<-? ?(['\"]?)([A-Z][\w.-]{0,40})\1\s", text)
    if not openings:
        return text
    delimiter = "|".join(re.escape(name) for _, name in openings[:_MOST_HEREDOCS])
    indent = "\t*" if "<<-" in text else ""
    ending = rf"{indent}(?:{delimiter})[\n)]"
    return re.sub(rf"\n(?!{ending})([ \t]*)(?={delimiter}).", r"\n\1_", text)


def commands(parent: Piece) -> list[ShellCommand]:
    """The commands directly inside a script, a block or a substitution, in order."""
    grouper = _Grouper()
    end = parent.node.start_byte
    for token in _tokens(parent):
        # A backslash joins two lines into one.
        gap = parent.script[end : token.start].replace("\\\n", "")
        grouper.add(token, gap)
        end = token.node.end_byte
    return [
        command
        for command in grouper.commands
        if command.words or command.redirects or command.block
    ]


class _Grouper:
    """Gathers tokens into words, and words into commands."""

    def __init__(self) -> None:
        self.commands = [ShellCommand()]
        # The word that a token with no gap before it would continue.
        self._word: Word | None = None
        # The redirect whose target comes next.
        self._operator = ""
        # A here-document's body comes after the rest of its line.
        self._awaiting_heredoc = self.commands[0]

    def add(self, token: Piece, gap: str) -> None:
        # The stand-in has `&&` in place of a pipe and the blank after it.
        kind = "|" if token.text == "| " else token.node.type
        if kind in _SEPARATORS or "\n" in gap:
            self._end_command(kind)
        if kind in _SEPARATORS or kind in _IGNORED:
            self._word = None
        elif kind in _BLOCKS:
            self.commands[-1].block = token
        elif kind in _REDIRECTS:
            self._word = None
            self._operator = kind
        elif kind == "heredoc_body":
            self._awaiting_heredoc.heredoc = token
        elif self._word is not None and not gap:
            self._word.append(token)
        else:
            self._begin_word(token)

    def _end_command(self, separator: str) -> None:
        ended, following = self.commands[-1], ShellCommand()
        if separator in _PIPES or separator == "&":
            ended.forked = True
        if separator in _PIPES:
            following = ShellCommand(forked=True, piped_from=ended)
        self.commands.append(following)
        self._word = None
        self._operator = ""

    def _begin_word(self, token: Piece) -> None:
        command = self.commands[-1]
        self._word = [token]
        if not self._operator:
            command.words.append(self._word)
            return
        command.redirects.append((self._operator, self._word))
        self._operator = ""
        if token.node.type == "heredoc_start":
            self._awaiting_heredoc = command


def source(word: Word) -> str:
    """The word as it is typed."""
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
        elif piece.node.child_count:
            pending += reversed(piece.children())


def _tokens(parent: Piece) -> Iterator[Piece]:
    # A loop, not recursion: a list of n commands is a tree n deep.
    pending = parent.node.children[::-1]
    while pending:
        node = pending.pop()
        if node.type in _GROUPINGS and node.child_count:
            pending += reversed(node.children)
        elif not node.is_missing:
            yield Piece(node, parent.script)
