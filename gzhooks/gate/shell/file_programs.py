"""The programs that change files, and which of their arguments they change.

To teach the gate another, add it to `PROGRAMS`, and add rows to the tests' table.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from gzhooks.gate.shell import UNKNOWN, Shell, bypasses
from gzhooks.gate.shell.effects import Effect, Remove, Replace, Write
from gzhooks.gate.shell.options import SplitArguments, split
from gzhooks.project.layout import control_files

_TARGET_OPTIONS = "-t --target-directory -S --suffix"


def _write_operands(valued: str, args: list[str], shell: Shell) -> Iterable[Effect]:
    """A write to each operand. `valued` lists the options that take a value."""
    return _write_each(split(args, valued).operands, shell)


def write_output(valued: str, args: list[str], shell: Shell) -> Iterable[Effect]:
    """A write to the file that `-o` or `--output` names."""
    return _write_each(split(args, valued).values("-o", "--output"), shell)


def _uniq(args: list[str], shell: Shell) -> Iterable[Effect]:
    given = split(args, "-f -s -w --skip-fields --skip-chars --check-chars")
    match given.operands:
        # An unknown word may hold options, and then the second operand is the input.
        case [source, output] if source != UNKNOWN and output != "-":
            return _write_each([output], shell)
    return ()


def _tree(args: list[str], shell: Shell) -> Iterable[Effect]:
    return _write_each(split(args, "-o -H -I -L -P -T").values("-o"), shell)


def _dd(args: list[str], shell: Shell) -> Iterable[Effect]:
    outputs = [arg.removeprefix("of=") for arg in args if arg.startswith("of=")]
    return map(Write, shell.paths(outputs))


def _sed(args: list[str], shell: Shell) -> Iterable[Effect]:
    # BSD sed takes the backup suffix as an argument of its own: `-i ''`.
    args = [arg for arg in args if arg]
    given = split(args, "-e -f -l --expression --file --line-length", attached="-i -I")
    if not given.has("-i", "-I", "--in-place"):
        return ()
    files = _edited(given, ("-e", "-f", "--expression", "--file"), shell)
    if given.has("--follow-symlinks"):
        return map(Write, files)
    return map(Replace, files)


def _perl(args: list[str], shell: Shell) -> Iterable[Effect]:
    given = split(
        args, "-e -E -I", attached="-i -M -m -F -x -C -d -D -V", in_front=True
    )
    if not given.has("-i"):
        return ()
    return map(Replace, _edited(given, ("-e", "-E"), shell))


def _rm(args: list[str], shell: Shell) -> Iterator[Effect]:
    given = split(args)
    for path in filter(os.path.lexists, shell.paths(given.operands)):
        if not _is_real_folder(path):
            yield Remove(path)
        elif given.has("-r", "-R", "--recursive"):
            for name in _unignored_files(path, shell):
                yield Remove(os.path.join(path, name))


def move(args: list[str], shell: Shell) -> Iterator[Effect]:
    for source, target in _pairs(split(args, _TARGET_OPTIONS), shell):
        # A folder means all its files, and the empty name the source itself.
        names = [""]
        if source and _is_real_folder(source):
            names = _unignored_files(source, shell)
        for name in names:
            if source and os.path.lexists(source):
                yield Remove(_below(source, name))
            if target:
                yield Replace(_below(target, name))


def _cp(args: list[str], shell: Shell) -> Iterator[Effect]:
    given = split(args, _TARGET_OPTIONS)
    for source, target in _pairs(given, shell):
        if target is None:
            continue
        if source is None or not os.path.isdir(source):
            yield Write(target)
        elif given.has("-r", "-R", "-a", "--recursive", "--archive"):
            for name in _every_file(source, shell):
                yield Write(_below(target, name))


def _install(args: list[str], shell: Shell) -> Iterable[Effect]:
    given = split(args, f"{_TARGET_OPTIONS} -m -o -g --mode --owner --group")
    if given.has("-d", "--directory"):
        return _mkdir(given.operands, shell)
    return [Replace(target) for _, target in _pairs(given, shell) if target]


def _ln(args: list[str], shell: Shell) -> Iterable[Effect]:
    given = split(args, _TARGET_OPTIONS)
    # `ln TARGET` alone makes the link in the current folder.
    if len(given.operands) == 1 and not given.has("-t", "--target-directory"):
        given.operands.append(".")
    # With -n, a link to a folder is replaced, just as -T would have it.
    onto_link = any(map(os.path.islink, shell.paths(given.operands[-1:])))
    if onto_link and given.has("-n", "--no-dereference"):
        given.options.append(("-T", ""))
    return [Replace(target) for _, target in _pairs(given, shell) if target]


def _mkdir(args: list[str], shell: Shell) -> Iterable[Effect]:
    """Remember the folders. Git does not see them, but a later `cp` into one does."""
    for path in shell.paths(split(args, "-m --mode").operands):
        shell.made_folders.add(os.path.normpath(path))
    return ()


def _pairs(
    given: SplitArguments, shell: Shell
) -> Iterator[tuple[str | None, str | None]]:
    """Each source with the path where it lands, for cp and its kin.

    None is a path that cannot be known.
    """
    named_folders = given.values("-t", "--target-directory")
    words = given.operands + named_folders[-1:]
    if not words:
        return
    *sources, destination = words
    target = shell.path(destination)
    is_folder = target is not None and shell.is_folder(target)
    into_folder = is_folder or bool(named_folders) or len(sources) > 1
    for source in sources:
        path = shell.path(source)
        # `cp -r a b/` makes b itself if it is missing, but a file can only go into b.
        is_file = path is None or not os.path.isdir(path)
        goes_inside = into_folder or (destination.endswith("/") and is_file)
        if goes_inside and not given.has("-T", "--no-target-directory"):
            name = os.path.basename(source.rstrip("/"))
            yield path, shell.path(os.path.join(destination, name))
        else:
            yield path, target


def _below(path: str, name: str) -> str:
    return os.path.join(path, name) if name else path


def _write_each(words: list[str], shell: Shell) -> list[Effect]:
    return [Write(path) for path in shell.paths(words) if not shell.is_folder(path)]


def _edited(
    given: SplitArguments, script_options: tuple[str, ...], shell: Shell
) -> list[str]:
    """The files among the operands. Without these options, the first is the script."""
    words = given.operands if given.has(*script_options) else given.operands[1:]
    return [path for path in shell.paths(words) if os.path.isfile(path)]


def _is_real_folder(path: str) -> bool:
    """True for a folder, but not for a symlink to one."""
    return os.path.isdir(path) and not os.path.islink(path)


def _every_file(folder: str, shell: Shell) -> Iterator[str]:
    """The files below the folder, by their paths from it."""
    for parent, folders, files in os.walk(folder):
        shell.check_time()
        folders[:] = [name for name in folders if name != ".git"]
        below = parent[len(folder) :].lstrip(os.sep)
        yield from (os.path.join(below, name) for name in files)


def _unignored_files(folder: str, shell: Shell) -> list[str]:
    """A folder's files, without what git ignores: clearing caches is not work."""
    # Git ignores some control files, or their folders, but they are no build output.
    kept = [f"--exclude=!**/{path}" for path in _control_files_and_folders()]
    listed = ls_files(folder, "--cached", "--others", "--exclude-standard", *kept)
    if listed is None:
        return list(_every_file(folder, shell))  # The folder is in no repository.
    return listed


def _control_files_and_folders() -> Iterator[str]:
    for path in control_files():
        while path:
            yield path
            path = os.path.dirname(path)


def ls_files(folder: str, *args: str) -> list[str] | None:
    """What `git ls-files` lists that is on disk, or None if git fails."""
    from gzhooks.git.run import records, try_git

    # With -C, a folder that is missing or closed is git's failure and not an exception.
    output = try_git(os.sep, "-C", folder, "ls-files", "-z", *args)
    if output is None:
        return None
    names = map(os.fsdecode, records(output))
    return [name for name in names if os.path.lexists(os.path.join(folder, name))]


# Each is given its arguments and its shell.
PROGRAMS: dict[str, Callable[[list[str], Shell], Iterable[Effect]]] = {
    "chmod": bypasses.chmod,
    "cp": _cp,
    "dd": _dd,
    "gsed": _sed,
    "install": _install,
    "ln": _ln,
    "mkdir": _mkdir,
    "mv": move,
    "perl": _perl,
    "rm": _rm,
    "sed": _sed,
    "sort": partial(write_output, "-o -k -t -S -T --output --key --field-separator"),
    "tee": partial(_write_operands, ""),
    "touch": partial(_write_operands, "-d -r -t --date --reference --time"),
    "tree": _tree,
    "truncate": partial(_write_operands, "-r -s --reference --size"),
    "uniq": _uniq,
    "unlink": _rm,
}
