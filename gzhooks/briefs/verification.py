"""The commands that a brief asks for, in its front matter or in shell blocks."""

import re
from collections.abc import Iterator

from tree_sitter import Parser

from gzhooks.briefs.markdown import MarkdownDocument
from gzhooks.shortcuts import load_bash_grammar

_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "shell-session", "terminal")
_SETS_UP = re.compile(
    r"(?:cd|pushd|popd|export|unset|source|set|\.)(?: [^;&|]*)?|"
    r"\w+=(?:\S*|\"[^\"]*\"|\$\([^()]*\))"
)
# Only what no one would type.
# Other pasted output fails loudly, whereas a dropped command would pass.
_OUTPUT = re.compile(
    r"[^\w\s./~$\"'(\[{!]|\d+\b|\.{2,}(?!/)|[\w.-]+:(?:\s|$)|"
    r"\S+ (?:PASSED|\.+\s*\[\s*\d)|.* \.{3} ok$|"
    r"(?:ok|OK|PASS(?:ED)?|FAIL(?:ED)?|Ran|All|Found|Done|Finished|Running|Expected|"
    r"collected|Tests?)(?![\w=/])"
)
_ANNOUNCES_OUTPUT = re.compile(
    r"(?:^\W*(?:\w+ )?(?:output|results?|expected)|\bprints)\W*$", re.IGNORECASE
)
_LONGEST_COMMAND = 200  # lines


def verification_commands(document: MarkdownDocument) -> tuple[str, ...]:
    listed = document.items("verification")
    if listed:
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
    parser = Parser(load_bash_grammar())
    transcript = any(line.lstrip().startswith("$ ") for line in lines)
    pending: list[str] = []
    for line in lines:
        if pending:
            pending.append(line.removeprefix("> ") if transcript else line)
        elif _begins_command(line, transcript):
            pending.append(line.lstrip().removeprefix("$ "))
        else:
            continue
        source = "\n".join(pending)
        # One byte for each character, so that offsets hold; and the grammar's scanner
        # can crash past ASCII.
        root = parser.parse(source.encode("ascii", "replace") + b"\n").root_node
        if (root.has_error or line.endswith("\\")) and len(pending) < _LONGEST_COMMAND:
            continue
        code = [node for node in root.children if node.type != "comment"]
        if code:
            yield source[: code[-1].end_byte].strip()
        pending = []
    if pending:
        yield "\n".join(pending)  # The shell will say what is wrong with it.


def _begins_command(line: str, transcript: bool) -> bool:
    # In a transcript, only what follows a prompt was typed.
    if transcript:
        return line.lstrip().startswith("$ ")
    return bool(line.strip()) and not _OUTPUT.match(line.strip())


def _with_setup(commands: Iterator[str]) -> Iterator[str]:
    """Each command gets its own shell, so it repeats any earlier `cd` or `export`."""
    setup: list[str] = []
    ends_in_setup = False
    for command in commands:
        ends_in_setup = bool(_SETS_UP.fullmatch(command))
        if ends_in_setup:
            setup.append(command)
            continue
        # Without braces, what follows `;` or `||` would run after a failed `cd`.
        if setup and re.search(r";|\|\|", command):
            command = f"{{ {command}\n}}"
        yield " && ".join([*setup, command])
    if ends_in_setup:
        yield " && ".join(setup)  # `source check.sh` can be the check itself.
