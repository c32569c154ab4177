"""Puts files in git's index, or in a scratch one."""

import os
from collections.abc import Collection

from gzhooks.git.pinned import Environment
from gzhooks.git.run import as_records, git
from gzhooks.git.versions import Version, index_entry
from gzhooks.git.whereabouts import Whereabouts

_UPDATE = ("update-index", "--add", "--remove", "--replace")
# So many entries fit on a command line, whatever their paths.
_MOST_ARGUMENTS = 25


def update_index(
    where: Whereabouts,
    versions: dict[bytes, Version],
    from_disk: Collection[bytes],
    env: Environment | None,
    *options: str,
) -> None:
    """Stage these versions, and then these files as they are on disk.

    git reads only one list from its input, so a few versions go on the command line.
    """
    arguments = []
    if len(versions) <= _MOST_ARGUMENTS and all(versions.values()):
        for name, version in versions.items():
            arguments += ["--cacheinfo", *str(version).split(), os.fsdecode(name)]
    else:
        # Deletions come first, since a new file may take the place of a folder.
        names = sorted(versions, key=lambda name: (bool(versions[name]), name))
        length = where.id_length
        entries = b"".join(index_entry(name, versions[name], length) for name in names)
        git(where.top, *_UPDATE, "-z", "--index-info", stdin=entries, env=env)
    if arguments or from_disk:
        update = (*_UPDATE, *options, *arguments, "-z", "--stdin")
        git(where.top, *update, stdin=as_records(sorted(from_disk)), env=env)
