"""What a git command does to the work tree, and whether it skips the commit hooks."""

import os
from collections.abc import Iterator
from contextlib import suppress

from gzhooks.gate.shell import files, settings, worktree
from gzhooks.gate.shell.effect import (
    Effect,
    MakeCommit,
    Push,
    SkipHooks,
    Unhook,
    Waive,
)
from gzhooks.gate.shell.options import Arguments, split
from gzhooks.gate.shell.state import UNKNOWN, Shell

_LONGEST_MESSAGE = 1_000_000
# The commands that run our hooks, each with its options whose value might look like an
# option.
_HOOKED = {
    "commit": (
        "-m -F -C -c -t --message --file --author --date --trailer --template "
        "--fixup --squash --cleanup --reuse-message --reedit-message"
    ),
    "merge": "-m -F -s -X --message --file",
    "pull": "-s -X",
    "push": "-o --push-option",
}
_CHANGING = {
    "checkout": worktree.checkout,
    "restore": worktree.restore,
    "rm": worktree.rm,
}
# These take the options of `git diff`, and so can print to a file.
_DIFFING = {
    *("diff", "diff-files", "diff-index", "diff-tree", "range-diff"),
    *("blame", "format-patch", "log", "show"),
}


def git(args: list[str], shell: Shell, stdin: str) -> Iterator[Effect]:
    front = split(
        args, "-C -c --git-dir --work-tree --namespace --config-env", in_front=True
    )
    for folder in front.values("-C"):
        shell.change_folder(folder)
    if shell.cwd == UNKNOWN or "--help" in args:
        return
    match front.operands:
        case ["mv", *rest] if not split(rest).has("-n", "--dry-run"):
            yield from files.move(rest, shell)
        case [command, *rest] if command in _CHANGING:
            yield from _change_files(command, front, rest, shell)
        case ["archive", *rest]:
            outputs = split(rest, "-o --output").values("-o", "--output")
            yield from files.write_each(outputs, shell)
        case [command, *rest] if command in _DIFFING:
            outputs = split(rest, "--output").values("--output")
            yield from files.write_each(outputs, shell)
        case ["config", *rest]:
            yield from _config(rest, shell)
        case [command, *rest] if command in _HOOKED:
            given = split(rest, _HOOKED[command], attached="-S -u")
            yield from _hooked(command, front, given, shell, stdin)
    shell.note_start("git", *front.operands)


def _hooked(
    command: str, front: Arguments, given: Arguments, shell: Shell, stdin: str
) -> Iterator[Effect]:
    """`front` are git's own options, and `given` those of the command."""
    from gzhooks.git.trailers import waivers

    if given.has("--dry-run") or (command == "push" and given.has("-n")):
        return
    skipped_by = _skipping_flag(command, given)
    skipped_by = skipped_by or settings.skipping(front, shell.environment())
    if skipped_by:
        yield SkipHooks(shell.cwd, skipped_by)
    if waivers(_message(given, shell, stdin)):
        yield Waive(shell.cwd)
    if command == "commit" or (command == "merge" and given.has("--continue")):
        yield _commit(given, shell)
    elif command == "push":
        options = tuple(name for name, _ in given.options)
        yield Push(shell.cwd, tuple(shell.started), options, tuple(given.operands))


def _commit(given: Arguments, shell: Shell) -> MakeCommit:
    names_paths = bool(given.operands) and not given.has("-i", "--include")
    return MakeCommit(
        shell.cwd,
        tuple(shell.started),
        all_tracked=given.has("-a", "--all", "--pathspec-from-file"),
        pathspecs=tuple(given.operands),
        only_pathspecs=names_paths or given.has("-o", "--only"),
    )


def _change_files(
    command: str, front: Arguments, args: list[str], shell: Shell
) -> Iterator[Effect]:
    environment = shell.environment()
    if front.has("--work-tree") or "GIT_WORK_TREE" in environment:
        return  # The paths do not start from our folder.
    by_variable = environment.get("GIT_LITERAL_PATHSPECS") in ("1", "true")
    literal = by_variable or front.has("--literal-pathspecs")
    yield from _CHANGING[command](args, shell, literal=literal)


def _config(args: list[str], shell: Shell) -> Iterator[Effect]:
    given = split(args, "-f -t --file --type --default --comment --value")
    changed = settings.unhooking(given)
    if changed:
        yield Unhook(shell.cwd, f"`git config {changed}`")


def _skipping_flag(command: str, given: Arguments) -> str | None:
    # Git takes any unambiguous prefix, and the last word on the matter.
    spellings = ["--no-verify", "--no-verif", "--no-veri"]
    if command == "commit":
        spellings.append("-n")
    flag = None
    for name, _ in given.options:
        if name in spellings:
            flag = name
        elif name == "--verify":
            flag = None
    return flag


def _message(given: Arguments, shell: Shell, stdin: str) -> str:
    """As much of the commit message as the command line and its files give."""
    paragraphs = given.values("-m", "--message")
    for trailer in given.values("--trailer"):
        paragraphs.append(trailer.replace("=", ":", 1))
    if "-" in given.values("-F", "--file"):
        paragraphs.append(stdin)
    for path in filter(os.path.isfile, shell.paths(given.values("-F", "--file"))):
        with suppress(OSError), open(path, errors="replace") as file:
            paragraphs.append(file.read(_LONGEST_MESSAGE))
    return "\n".join(paragraphs)
