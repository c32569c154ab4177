"""The commands that a brief asks for: its `verification` list, or the shell blocks under that heading."""

import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Parser

from gzhooks.briefs.markdown import MarkdownDocument

_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "shell-session", "terminal")
_SETS_UP = re.compile(
    r"(?:cd|pushd|popd|export|unset|source|set|\.)(?: [^;&|]*)?|\w+=(?:\S*|\"[^\"]*\"|\$\([^()]*\))"
)
# Only what no one would type. Other pasted output fails loudly, whereas a dropped command would pass.
_OUTPUT = re.compile(
    r"[^\w\s./~$\"'(\[{!]|\d+\b|\.{2,}(?!/)|[\w.-]+:(?:\s|$)|\S+ (?:PASSED|\.+\s*\[\s*\d)|.* \.{3} ok$|"
    r"(?:ok|OK|PASS(?:ED)?|FAIL(?:ED)?|Ran|All|Found|Done|Finished|Running|Expected|collected|Tests?)(?![\w=/])"
)
_ANNOUNCES_OUTPUT = re.compile(
    r"(?:^\W*(?:\w+ )?(?:output|results?|expected)|\bprints)\W*$", re.IGNORECASE
)
_LONGEST_COMMAND = 200  # lines


def verification_commands(document: MarkdownDocument) -> tuple[str, ...]:
    if listed := document.items("verification"):
        return tuple(listed)
    commands: list[str] = []
    introduction = ""
    for token in document.section(
        r"verification\b", without=r"output|results?\b|evidence|expected"
    ):
        if token.type == "inline":
            introduction = token.content
        elif token.type == "fence":
            language = token.info.strip().lower().partition(" ")[0]
            shows_output = not language and _ANNOUNCES_OUTPUT.search(introduction)
            if language in _SHELLS and not shows_output:
                commands += _with_setup(_commands(token.content.splitlines()))
    return tuple(commands)


def _commands(lines: list[str]) -> Iterator[str]:
    parser = Parser(Language(tree_sitter_bash.language()))
    # In a transcript, only what follows a prompt was typed.
    transcript = any(line.lstrip().startswith("$ ") for line in lines)
    pending: list[str] = []
    for line in lines:
        if pending:
            pending.append(line.removeprefix("> ") if transcript else line)
        elif (
            line.lstrip().startswith("$ ")
            if transcript
            else line.strip() and not _OUTPUT.match(line.strip())
        ):
            pending.append(line.lstrip().removeprefix("$ "))
        else:
            continue
        source = "\n".join(pending)
        # One byte for each character, so that offsets hold; and the grammar's scanner can crash past ASCII.
        root = parser.parse(source.encode("ascii", "replace") + b"\n").root_node
        if (root.has_error or line.endswith("\\")) and len(pending) < _LONGEST_COMMAND:
            continue
        code = [node for node in root.children if node.type != "comment"]
        if code:
            yield source[: code[-1].end_byte].strip()
        pending = []
    if pending:
        yield "\n".join(pending)  # The shell will say what is wrong with it.


def _with_setup(commands: Iterator[str]) -> Iterator[str]:
    """Each command gets its own shell, so it repeats the `cd` and `export` lines before it."""
    setup: list[str] = []
    unused = False
    for command in commands:
        if unused := bool(_SETS_UP.fullmatch(command)):
            setup.append(command)
        else:
            grouped = (
                f"{{ {command}\n}}"
                if setup and re.search(r";|\|\|", command)
                else command
            )
            yield " && ".join([*setup, grouped])
    if unused:
        yield " && ".join(setup)  # `source check.sh` can be the check itself.
