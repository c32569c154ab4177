"""The commands that a brief asks for, in its front matter or in shell blocks."""

import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Parser

from gzhooks.briefs.markdown import MarkdownDocument
from gzhooks.shortcuts import load_grammar

_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "shell-session", "terminal")
_SETS_UP = re.compile(
    r"(?:cd|pushd|popd|export|unset|source|set|\.)(?: [^;&|]*)?|"
    r"\w+=(?:\S*|\"[^\"]*\"|\$\([^()]*\))"
)
# Only what cannot be a command. Other pasted output fails loudly, whereas a dropped
# command would pass.
_OUTPUT = re.compile(
    r"""
      [^\w\s./~$"'`\\(\[{!:<]           # a rule, an arrow or a tick
    | \d+(?:\s|$)                       # 3 passed
    | \.{2,}(?![./])                    # ....F.
    | [\w.-]+:(?:\s|$)                  # error: it failed
    | \S+::\S+\ (?:PASSED|FAILED)       # test_a.py::test_b PASSED
    | \S+\ \.+\s*\[\s*\d+%\]$            # test_a.py ...  [100%]
    | \w+\ \([\w.]+\)\ \.{3}\ ok$       # test_b (test_a.Case) ... ok
    | (?:ok|OK|PASS|PASSED|FAIL|FAILED|Ran|All|Found|Done|Finished|Running|Expected
        |collected|Tests?)[.!,]?(?:\s|$)
    """,
    re.VERBOSE,
)
_ANNOUNCES_OUTPUT = re.compile(
    r"(?:^\W*(?:\w+ )?(?:output|results?|expected)|\bprints)\W*$", re.IGNORECASE
)
_LONGEST_COMMAND = 200  # lines


class Verification(NamedTuple):
    commands: tuple[str, ...]
    # The lines that were taken for pasted output, of which the review must tell.
    not_run: list[str]


def read_verification(document: MarkdownDocument) -> Verification:
    """The front matter's commands, or else those in the Verification section."""
    listed = document.items("verification")
    if listed:
        return Verification(tuple(listed), [])
    commands: list[str] = []
    not_run: list[str] = []
    introduction = ""
    for token in document.section(
        r"verification\b", without=r"output|results?\b|evidence|expected"
    ):
        if token.type == "inline":
            introduction = token.content
        elif token.type == "fence":
            language = token.info.strip().lower().partition(" ")[0]
            lines = token.content.splitlines()
            if not language and _ANNOUNCES_OUTPUT.search(introduction):
                not_run += lines
            elif language in _SHELLS:
                commands += _with_setup(_commands(lines, not_run))
    stripped = (line.strip() for line in not_run)
    output = [line for line in stripped if line and not line.startswith("#")]
    return Verification(tuple(commands), output)


def _commands(lines: list[str], not_run: list[str]) -> Iterator[str]:
    """The commands in a shell block. Its other lines are added to `not_run`."""
    parser = Parser(load_grammar("tree_sitter_bash"))
    transcript = False
    pending: list[str] = []
    for line in lines:
        # From its first prompt on, a block is a transcript.
        transcript |= not pending and line.lstrip().startswith("$ ")
        if pending:
            pending.append(line.removeprefix("> ") if transcript else line)
        elif _begins_command(line, transcript):
            pending.append(line.lstrip().removeprefix("$ "))
        else:
            not_run.append(line)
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
    if not line.strip():
        return False
    return not _OUTPUT.match(line.strip()) or bool(shutil.which(line.split()[0]))


def _with_setup(commands: Iterator[str]) -> Iterator[str]:
    """Each command after the earlier `cd`s and `export`s, as it has its own shell."""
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
