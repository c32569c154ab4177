"""The files that a folder stands for, relative to it."""

import os
from collections.abc import Iterator

from gzhooks.gate.shell.state import Shell


def is_real(path: str) -> bool:
    """A folder itself, not a symlink to one."""
    return os.path.isdir(path) and not os.path.islink(path)


def every_file(folder: str, shell: Shell) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        shell.check_time()
        folders[:] = [name for name in folders if name != ".git"]
        below = parent[len(folder) :].lstrip(os.sep)
        yield from (os.path.join(below, name) for name in files)


def unignored_files(folder: str, shell: Shell) -> list[str]:
    """Clearing caches and build output is not work, so what git ignores is left out."""
    from gzhooks.agents import local_files

    # Git ignores the settings that register the gate, but they are no build output.
    settings = [f"--exclude=!{os.path.basename(path)}" for path in local_files()]
    listed = ls_files(folder, "--cached", "--others", "--exclude-standard", *settings)
    if listed is None:
        return list(every_file(folder, shell))  # The folder is in no repository.
    return listed


def ls_files(folder: str, *args: str) -> list[str] | None:
    """What `git ls-files` lists that is on disk, or None if git fails."""
    from gzhooks.git.run import records, try_git

    # With -C, a folder that is missing or closed is git's failure and not an exception.
    output = try_git(os.sep, "-C", folder, "ls-files", "-z", *args)
    if output is None:
        return None
    names = map(os.fsdecode, records(output))
    return [name for name in names if os.path.lexists(os.path.join(folder, name))]
