"""Recognises the plain commands that give the gate nothing to judge.

This uses no parser, and imports nothing. A wrong "yes" would turn the gate off, and a
wrong "no" only costs time, so anything unusual is a "no".
"""

_LONGEST = 4096

# The first words of commands in which `gzhooks.gate.shell` finds no effect, whatever
# follows them.
_HARMLESS = {
    *("ls", "cat", "head", "tail", "wc", "nl", "tree", "stat", "file", "du", "df"),
    *("diff", "cmp", "grep", "egrep", "rg", "jq", "cut", "tr", "sort", "uniq"),
    *("column", "basename", "dirname", "realpath", "cd", "pwd", "echo", "printf"),
    *("true", "date", "which", "whoami", "uname", "ps", "sleep", "find", "sed -n"),
    *("git status", "git log", "git diff", "git show", "git blame", "git grep"),
    *("git branch", "git remote", "git ls-files", "git rev-parse", "git describe"),
    *("git stash list", "gz state", "gz obpi log", "gz log", "gz diff"),
    *("pytest", "python -m pytest", "python3 -m pytest", "uv run pytest"),
    *("mypy", "uv run mypy", "ruff check", "uv run ruff check"),
    *("npm test", "npm run", "pnpm test", "yarn test", "make test"),
    *("cargo test", "cargo check", "cargo clippy", "go test", "go vet"),
}
_DISCARDS = (">&1", ">&2", ">/dev/null", "> /dev/null")
_SEPARATORS = ";&|\n"
_PUNCTUATION = "-_./=:,+@%^~*?"


def certainly_reads(command: str) -> bool:
    """True only if the full reader would find nothing in the command."""
    if len(command) > _LONGEST:
        return False
    commands = _split(command)
    if commands is None:
        return False
    return all(_is_harmless(words) for words in commands if words)


def _is_harmless(words: list[str]) -> bool:
    # A later option, or a glob that expands to one, could be `-i`.
    if words[0] == "sed" and any(
        word.startswith(("-", "*", "?")) for word in words[2:]
    ):
        return False
    return any(" ".join(words[:length]) in _HARMLESS for length in (1, 2, 3, 4))


def _split(command: str) -> list[list[str]] | None:
    """Each simple command's words.

    None if there is any syntax beyond quotes, lists and discarded output.
    """
    commands: list[list[str]] = [[]]
    word, rest = "", command + "\n"
    while rest:
        first, length = rest[0], 1
        if first.isalnum() or first in _PUNCTUATION:
            word += first
        elif first in "'\"":
            length = _quoted_length(rest)
            word += rest[1 : length - 1]
        elif first == ">" and word in ("", "1", "2"):
            word, length = "", _discard_length(rest)
        elif first == " " or first in _SEPARATORS:
            if word:
                commands[-1].append(word)
            if first in _SEPARATORS:
                commands.append([])
            word = ""
        else:
            return None
        if not length:
            return None
        rest = rest[length:]
    return commands


def _quoted_length(text: str) -> int:
    """The length of the leading quoted string, or 0 if it is open or not plain."""
    length = text.find(text[0], 1) + 1
    if text[0] == '"' and any(
        mark in text[:length] for mark in ("`", "$(", "${", "$[", '\\"', "\\\n")
    ):
        return 0
    return length


def _discard_length(text: str) -> int:
    for discard in _DISCARDS:
        if text.startswith(discard) and text[len(discard)] in " " + _SEPARATORS:
            return len(discard)
    return 0
