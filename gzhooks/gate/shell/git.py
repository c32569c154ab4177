"""What a git command does to the work tree, and whether it skips our hooks.

Putting a file back to the index or to HEAD has no effect here, since that is how a
stray change is undone. Nor has switching branches.
"""

import os
from collections.abc import Iterator
from contextlib import suppress

from gzhooks.gate.shell import UNKNOWN, Shell, bypasses, effects, file_programs
from gzhooks.gate.shell.effects import Effect, MakeCommit, Restore
from gzhooks.gate.shell.options import SplitArguments, split
from gzhooks.project import checkout_top
from gzhooks.text import file_text

_LONGEST_MESSAGE = 1_000_000
_LITERAL_PATHSPECS = "GIT_LITERAL_PATHSPECS"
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
    if front.has("--literal-pathspecs"):
        shell.export(_LITERAL_PATHSPECS, "1")
    has_own_tree = front.has("--work-tree") or "GIT_WORK_TREE" in shell.environment()
    match front.operands:
        case ["mv", *rest] if not split(rest).has("-n", "--dry-run"):
            yield from file_programs.move(rest, shell)
        case ["checkout" | "restore" | "rm", *_] if has_own_tree:
            pass  # The paths do not start from our folder.
        case ["checkout", *rest]:
            yield from _checkout(rest, shell)
        case ["restore", *rest]:
            yield from _restore(rest, shell)
        case ["rm", *rest]:
            yield from _rm(rest, shell)
        case ["archive", *rest]:
            yield from file_programs.write_output("-o --output", rest, shell)
        case [command, *rest] if command in _DIFFING:
            yield from file_programs.write_output("--output", rest, shell)
        case ["config", *rest]:
            if key := bypasses.unhooking_setting(rest):
                yield effects.Unhook(shell.cwd, f"`git config {key}`")
        case [command, *rest] if command in _HOOKED:
            given = split(rest, _HOOKED[command], attached="-S -u")
            yield from _hooked(command, front, given, shell, stdin)
    shell.note_start("git", *front.operands)


def _hooked(
    command: str, front: SplitArguments, given: SplitArguments, shell: Shell, stdin: str
) -> Iterator[Effect]:
    """The effects of a command that runs our hooks.

    `front` are git's own options, and `given` those of the command.
    """
    from gzhooks.git.trailers import waivers

    if given.has("--dry-run") or (command == "push" and given.has("-n")):
        return
    skipped_by = _skipping_flag(command, given)
    skipped_by = skipped_by or bypasses.skipping_setting(front, shell.environment())
    if skipped_by:
        yield effects.SkipHooks(shell.cwd, skipped_by)
    if waivers(_message(given, shell, stdin)):
        yield effects.Waive(shell.cwd)
    if command == "commit" or (command == "merge" and given.has("--continue")):
        yield _commit(given, shell)
    elif command == "push":
        options = tuple(name for name, _ in given.options)
        operands = tuple(given.operands)
        yield effects.Push(shell.cwd, tuple(shell.started), options, operands)


def _commit(given: SplitArguments, shell: Shell) -> MakeCommit:
    names_paths = bool(given.operands) and not given.has("-i", "--include")
    return MakeCommit(
        shell.cwd,
        tuple(shell.started),
        all_tracked=given.has("-a", "--all", "--pathspec-from-file"),
        pathspecs=tuple(given.operands),
        only_pathspecs=names_paths or given.has("-o", "--only"),
    )


def _skipping_flag(command: str, given: SplitArguments) -> str | None:
    """The option that skips the hooks, as it was typed, or None."""
    # Git takes any unambiguous prefix, and the last such option wins.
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


def _message(given: SplitArguments, shell: Shell, stdin: str) -> str:
    """As much of the commit message as the command line and its files give."""
    paragraphs = given.values("-m", "--message")
    for trailer in given.values("--trailer"):
        paragraphs.append(trailer.replace("=", ":", 1))
    if "-" in given.values("-F", "--file"):
        paragraphs.append(stdin)
    for path in filter(os.path.isfile, shell.paths(given.values("-F", "--file"))):
        # If we cannot read the file then nor can git, which will say so.
        with suppress(OSError), open(path, "rb") as file:
            paragraphs.append(file_text(file.read(_LONGEST_MESSAGE), any_bytes=True))
    return "\n".join(paragraphs)


def _checkout(args: list[str], shell: Shell) -> Iterator[Effect]:
    given = split(args, "-b -B --orphan --conflict --pathspec-from-file")
    if len(given.operands) < 2:
        return
    source, *words = given.operands
    if source == "-":
        source = "@{-1}"
    if _is_other_source(source) and _starts_with_source(args, source, words, shell):
        removes = given.has("--no-overlay")
        yield from _restored(source, words, shell, removes=removes)


def _restore(args: list[str], shell: Shell) -> Iterator[Effect]:
    given = split(args, "-s --source --conflict --pathspec-from-file")
    if given.has("-S", "--staged") and not given.has("-W", "--worktree"):
        return
    sources = given.values("-s", "--source")
    if sources and _is_other_source(sources[-1]):
        removes = not given.has("--overlay")
        yield from _restored(sources[-1], given.operands, shell, removes=removes)


def _rm(args: list[str], shell: Shell) -> Iterator[Effect]:
    given = split(args)
    pathspecs = _pathspecs(given.operands, shell)
    if pathspecs and not given.has("--cached", "-n", "--dry-run"):
        for name in file_programs.ls_files(shell.cwd, "--", *pathspecs) or ():
            yield effects.RemoveTracked(os.path.join(shell.cwd, name))


def _is_other_source(source: str) -> bool:
    """True if the revision is known, and is not plainly HEAD."""
    if source in ("", "HEAD", "@") or source.startswith("-"):
        return False
    return UNKNOWN not in source


def _starts_with_source(
    args: list[str], first: str, others: list[str], shell: Shell
) -> bool:
    """Whether the first operand of `git checkout` is a revision, and not a path."""
    if "--" in args:
        return args[args.index("--") + 1 :] == others
    if os.path.lexists(os.path.join(shell.cwd, first)):
        return False
    # It may still be a glob, or a file that was deleted.
    return tree_of(first, shell.cwd) is not None


def _pathspecs(words: list[str], shell: Shell) -> list[str]:
    literal = shell.environment().get(_LITERAL_PATHSPECS) in ("1", "true")
    prefix = ":(literal)" if literal else ""
    return [prefix + word for word in words if shell.path(word)]


def _restored(
    source: str, words: list[str], shell: Shell, *, removes: bool
) -> list[Restore]:
    """The files that are restored. With `removes`, also those that the source lacks.

    A folder or a glob means the files in which the source differs from HEAD.
    """
    paths = shell.paths(words)
    if not all(map(os.path.isfile, paths)):
        pathspecs = _pathspecs(words, shell)
        differing = _differing(source, pathspecs, shell.cwd, removes=removes)
        if differing is None:
            # An earlier part of the command, such as a fetch, may make the source.
            differing = list(filter(os.path.isfile, paths))
        paths = differing
    return [Restore(path, source) for path in paths]


def _differing(
    source: str, pathspecs: list[str], folder: str, *, removes: bool
) -> list[str] | None:
    """The files in which the source differs from HEAD, or None if git cannot tell."""
    from gzhooks.git.run import records, try_git

    top = checkout_top(os.path.realpath(folder))
    options = ["-r", "-z", "--name-only", "--no-renames"]
    if not removes:
        options.append("--diff-filter=d")
    compared = ["HEAD", source, "--", *pathspecs]
    output = try_git(os.sep, "-C", folder, "diff-tree", *options, *compared)
    if top is None or output is None:
        return None
    # Unlike `git ls-files`, this gives paths from the top of the checkout.
    return [os.path.join(top, os.fsdecode(name)) for name in records(output)]


def tree_of(revision: str, folder: str) -> str | None:
    """The id of the revision's tree, or None if there is no such revision."""
    from gzhooks.git.run import git_line

    asked = f"{revision}^{{tree}}"
    return git_line(os.sep, "-C", folder, "rev-parse", "--verify", "--quiet", asked)
