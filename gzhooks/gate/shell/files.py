"""The programs that change files, and which of their arguments they change."""

import os
from collections.abc import Callable, Iterable, Iterator

from gzhooks.gate.shell import folders
from gzhooks.gate.shell.effect import Effect, Remove, Replace, Write
from gzhooks.gate.shell.options import Arguments, split
from gzhooks.gate.shell.state import Shell

_TARGET = "-t --target-directory -S --suffix"


def _writes_operands(valued: str) -> Callable[[list[str], Shell], Iterable[Effect]]:
    def targets(args: list[str], shell: Shell) -> Iterable[Effect]:
        return [
            Write(path)
            for path in shell.paths(split(args, valued).operands)
            if not shell.is_folder(path)
        ]

    return targets


def _dd(args: list[str], shell: Shell) -> Iterable[Effect]:
    return map(Write, shell.paths([arg[3:] for arg in args if arg.startswith("of=")]))


def _sed(args: list[str], shell: Shell) -> Iterable[Effect]:
    # BSD sed takes the backup suffix as an argument of its own: `-i ''`.
    given = split(
        [arg for arg in args if arg],
        "-e -f -l --expression --file --line-length",
        attached="-i -I",
    )
    files = (
        given.operands
        if given.has("-e", "-f", "--expression", "--file")
        else given.operands[1:]
    )
    kind = Write if given.has("--follow-symlinks") else Replace
    return (
        map(kind, _edited(files, shell)) if given.has("-i", "-I", "--in-place") else ()
    )


def _perl(args: list[str], shell: Shell) -> Iterable[Effect]:
    given = split(
        args, "-e -E -I", attached="-i -M -m -F -x -C -d -D -V", in_front=True
    )
    files = given.operands if given.has("-e", "-E") else given.operands[1:]
    return map(Replace, _edited(files, shell)) if given.has("-i") else ()


def _edited(words: list[str], shell: Shell) -> list[str]:
    return [path for path in shell.paths(words) if os.path.isfile(path)]


def _rm(args: list[str], shell: Shell) -> Iterator[Effect]:
    given = split(args)
    for path in filter(os.path.lexists, shell.paths(given.operands)):
        if not folders.is_real(path):
            yield Remove(path)
        elif given.has("-r", "-R", "--recursive"):
            yield from (
                Remove(os.path.join(path, name))
                for name in folders.unignored_files(path, shell)
            )


def move(args: list[str], shell: Shell) -> Iterator[Effect]:
    for source, target in _pairs(split(args, _TARGET), shell):
        whole = source and folders.is_real(source)
        for name in (
            folders.unignored_files(source, shell) if source and whole else [""]
        ):
            if source and os.path.lexists(source):
                yield Remove(_below(source, name))
            if target:
                yield Replace(_below(target, name))


def _cp(args: list[str], shell: Shell) -> Iterator[Effect]:
    given = split(args, _TARGET)
    for source, target in _pairs(given, shell):
        if target and not (source and os.path.isdir(source)):
            yield Write(target)
        elif (
            source
            and target
            and given.has("-r", "-R", "-a", "--recursive", "--archive")
        ):
            yield from (
                Write(_below(target, name))
                for name in folders.every_file(source, shell)
            )


def _install(args: list[str], shell: Shell) -> Iterable[Effect]:
    given = split(args, f"{_TARGET} -m -o -g --mode --owner --group")
    if given.has("-d", "--directory"):
        return _mkdir(given.operands, shell)
    return [Replace(target) for _, target in _pairs(given, shell) if target]


def _ln(args: list[str], shell: Shell) -> Iterable[Effect]:
    given = split(args, _TARGET)
    if len(given.operands) == 1 and not given.has("-t", "--target-directory"):
        given.operands.append(".")
    if given.has("-n", "--no-dereference") and any(
        map(os.path.islink, shell.paths(given.operands[-1:]))
    ):
        given.options.append(("-T", ""))
    return [Replace(target) for _, target in _pairs(given, shell) if target]


def _mkdir(args: list[str], shell: Shell) -> Iterable[Effect]:
    """Git does not see an empty folder, but a later `cp FILE FOLDER` does."""
    shell.made_folders.update(
        map(os.path.normpath, shell.paths(split(args, "-m --mode").operands))
    )
    return ()


def _pairs(given: Arguments, shell: Shell) -> Iterator[tuple[str | None, str | None]]:
    """Each source with the path where it lands, for cp and its kin. None is a path that cannot be known."""
    named = given.values("-t", "--target-directory")
    *sources, last = [*given.operands, *named[-1:]] or [""]
    target = shell.path(last)
    into = bool(named) or len(sources) > 1 or bool(target and shell.is_folder(target))
    for source in sources:
        path = shell.path(source)
        # `cp -r a b/` makes b itself if it is missing; a file can only be going into b.
        inside = into or (last.endswith("/") and not (path and os.path.isdir(path)))
        if inside and not given.has("-T", "--no-target-directory"):
            name = os.path.basename(source.rstrip("/"))
            yield path, shell.path(os.path.join(last, name))
        else:
            yield path, target


def _below(path: str, name: str) -> str:
    return os.path.join(path, name) if name else path


PROGRAMS: dict[str, Callable[[list[str], Shell], Iterable[Effect]]] = {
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
    "tee": _writes_operands(""),
    "touch": _writes_operands("-d -r -t --date --reference --time"),
    "truncate": _writes_operands("-r -s --reference --size"),
    "unlink": _rm,
}
