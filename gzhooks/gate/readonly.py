"""Recognises the plain commands that the gate need not read, or the watch follow up.

This uses no parser, and imports nothing. A wrong "yes" would let a change go unseen,
and a wrong "no" only costs time, so anything unusual is a "no". Programs are taken to
be what their names say, in their GNU or BSD form.
"""

_LONGEST = 4096

# These have no way to write a file, whatever their arguments are.
_READERS = {
    *("ls", "cat", "head", "tail", "wc", "nl", "stat", "du", "df", "diff", "cmp"),
    *("grep", "egrep", "jq", "cut", "tr", "column", "basename", "dirname", "realpath"),
    *("cd", "pwd", "echo", "true", "date", "which", "whoami", "uname", "ps", "sleep"),
    *("git status", "git ls-files", "git rev-parse", "git describe"),
}
_DIFF_OPTIONS = ("--output", "--ext-diff", "--textconv")
# These only read, unless one of these options has them write or start another program.
_WRITING_OPTIONS = {
    "file": ("-C", "--compile"),
    "rg": ("--pre", "--hostname-bin"),
    "sort": ("-o", "--output", "--compress-program"),
    # With -R, tree leaves a listing in each folder.
    "tree": ("-o", "-R"),
    # The shell's own printf can set a variable, such as PATH.
    "printf": ("-v",),
    "git blame": _DIFF_OPTIONS,
    "git diff": _DIFF_OPTIONS,
    "git grep": ("-O", "--open-files-in-pager", "--textconv"),
    "git log": _DIFF_OPTIONS,
    "git show": _DIFF_OPTIONS,
    "git stash list": _DIFF_OPTIONS,
}
_FIND_ACTIONS = {
    *("-delete", "-exec", "-execdir", "-ok", "-okdir"),
    *("-fls", "-fprint", "-fprint0", "-fprintf"),
}
# With nothing but these, `git branch` and `git remote` print a list.
_LISTING_OPTIONS = {"-a", "-r", "-v", "-vv", "--all", "--list", "--show-current"}
# All that a sed script holds outside its patterns, if it only picks lines to print.
_SED_PRINTING = "0123456789$,+~!;{} p=q"

# These may change files, but not in a way that `gzhooks.gate.shell` sees.
_UNSEEN = {
    *("find", "file", "rg", "printf", "git grep", "git branch", "git remote"),
    *("gz state", "gz obpi log", "gz log", "gz blame", "gz diff"),
    *("pytest", "python -m pytest", "python3 -m pytest", "uv run pytest"),
    *("mypy", "uv run mypy", "ruff check", "uv run ruff check"),
    *("npm test", "npm run", "pnpm test", "yarn test", "make test"),
    *("cargo test", "cargo check", "cargo clippy", "go test", "go vet"),
}
_NAMES = {*_READERS, *_WRITING_OPTIONS, *_UNSEEN, "sed -n", "uniq"}

_DISCARDS = (">&1", ">&2", ">/dev/null", "> /dev/null")
_SEPARATORS = ";&|\n"
_PUNCTUATION = "-_./=:,+@%~"
# To zsh, `^` can be a wildcard too.
_WILDCARDS = "*?^"
# Marks the text in a word that the shell fills in. No real argument holds a NUL.
_EXPANDED = "\0"


def nothing_to_judge(command: str) -> bool:
    """True only if the full reader would find no effect in the command."""
    programs = _programs(command)
    if programs is None:
        return False
    return all(_has_no_effect(name, args) for name, args in programs)


def changes_no_file(command: str) -> bool:
    """True only if the command changes no file, other than git's own."""
    programs = _programs(command)
    if programs is None:
        return False
    return all(_only_reads(name, args) for name, args in programs)


def _has_no_effect(name: str, args: list[str]) -> bool:
    if name == "sed -n":
        # The reader looks for `-i`, and not into the script.
        return not any(map(_may_be_option, args))
    return name in _UNSEEN or _only_reads(name, args)


def _only_reads(name: str, args: list[str]) -> bool:
    if name in _WRITING_OPTIONS:
        return not any(_may_be_one_of(arg, _WRITING_OPTIONS[name]) for arg in args)
    if name == "find":
        return not any(arg in _FIND_ACTIONS or _is_unknown_option(arg) for arg in args)
    if name == "sed -n":
        return _sed_only_prints(args)
    if name == "uniq":
        return _uniq_only_prints(args)
    if name in ("git branch", "git remote"):
        return _LISTING_OPTIONS.issuperset(args)
    return name in _READERS


def _may_be_option(arg: str) -> bool:
    return arg.startswith(("-", _EXPANDED))


def _is_unknown_option(arg: str) -> bool:
    """True if the shell could expand the argument to an option that we cannot read."""
    return _EXPANDED in arg and _may_be_option(arg)


def _may_be_one_of(arg: str, options: tuple[str, ...]) -> bool:
    """True if the argument may give such an option, even cut short or in a cluster."""
    if _is_unknown_option(arg):
        return True
    if arg == "--" or not arg.startswith("-"):
        return False
    if arg.startswith("--"):
        name = arg.partition("=")[0]
        return any(option.startswith(name) for option in options)
    return any(f"-{letter}" in options for letter in arg[1:])


def _sed_only_prints(args: list[str]) -> bool:
    if not args or any(map(_may_be_option, args)):
        return False
    script = args[0]
    # After a quoted slash, the split below would take commands for patterns.
    if _EXPANDED in script or "\\/" in script:
        return False
    outside_patterns = "".join(script.split("/")[::2])
    return all(character in _SED_PRINTING for character in outside_patterns)


def _uniq_only_prints(args: list[str]) -> bool:
    """True if there is no second operand, the output. To BSD, even `-c` can be one."""
    if any(_EXPANDED in arg for arg in args):
        return False
    return all(arg.startswith("-") and arg not in ("-", "--") for arg in args[:-1])


def _programs(command: str) -> list[tuple[str, list[str]]] | None:
    """The name and the arguments of each program, or None unless all are known."""
    if len(command) > _LONGEST:
        return None
    commands = _split(command)
    if commands is None:
        return None
    programs = []
    for words in filter(None, commands):
        for length in (1, 2, 3, 4):
            name = " ".join(words[:length])
            if name in _NAMES:
                programs.append((name, words[length:]))
                break
        else:
            return None
    return programs


def _split(command: str) -> list[list[str]] | None:
    """Each simple command's words.

    None if there is any syntax beyond quotes, globs, lists and discarded output.
    """
    commands: list[list[str]] = [[]]
    text = command + "\n"
    word = ""
    word_start = position = 0
    while position < len(text):
        first, length = text[position], 1
        if first.isalnum() or first in _PUNCTUATION:
            word += first
        elif first in _WILDCARDS:
            word += _EXPANDED
        elif first in "'\"":
            length = _quoted_length(text[position:])
            word = _with_quoted(word, text[position : position + length])
        elif first == ">" and text[word_start:position] in ("", "1", "2"):
            length = _discard_length(text[position:])
            word, word_start = "", position + length
        elif first == " " or first in _SEPARATORS:
            if position > word_start:
                commands[-1].append(word)
            # The `&` of `&>` belongs to the redirect, and the command goes on after it.
            if first != " " and not text.startswith("&>", position):
                commands.append([])
            word, word_start = "", position + 1
        else:
            return None
        if not length:
            return None
        position += length
    return commands


def _quoted_length(text: str) -> int:
    """The length of the leading quoted string, or 0 if it is open or not plain."""
    length = text.find(text[0], 1) + 1
    if text[0] == '"' and any(
        mark in text[:length] for mark in ("`", "$(", "${", "$[", '\\"', "\\\n")
    ):
        return 0
    return length


def _with_quoted(word: str, quoted: str) -> str:
    """The word, with the text of the quoted string added."""
    inside = quoted[1:-1]
    # A variable such as `$@` can give several words, which may start with anything.
    if quoted.startswith('"') and "$" in inside[:-1]:
        return _EXPANDED
    return word + inside


def _discard_length(text: str) -> int:
    """The length of a leading redirect that writes no file, or 0."""
    for discard in _DISCARDS:
        if text.startswith(discard) and text[len(discard)] in " " + _SEPARATORS:
            return len(discard)
    return 0
