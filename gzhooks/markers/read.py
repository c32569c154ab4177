"""What the gate reads: the active runs, the user's identity and what git tracks.

The last two come from git. So that the gate need not start git, each answer is cached
with the stamps of the files that it came from.
"""

from zlib import crc32

import msgspec

from gzhooks.markers.index import Index, load_index
from gzhooks.markers.stamps import Stamp, read_sealed, unchanged
from gzhooks.shortcuts import raw_environment

_IDENTITY_VARIABLES = {
    b"GIT_AUTHOR_NAME",
    b"GIT_AUTHOR_EMAIL",
    b"GIT_DIR",
    b"EMAIL",
    b"HOME",
    b"XDG_CONFIG_HOME",
}
# The environment's key, the stamps of git's config files, and the person.
_SAVED_PERSON = msgspec.json.Decoder(tuple[int, dict[str, Stamp], str])
# The project's root, the stamp of git's index, and the names that it has at the top.
_SAVED_TRACKED = msgspec.json.Decoder(tuple[str, dict[str, Stamp], set[str]])


def read_state(root: str) -> Index:
    """The active runs: from the index if nothing has changed, else from the ledger."""
    index = load_index(root)
    if index:
        return index
    from gzhooks.markers.refresh import refresh

    return refresh(root)


def current_person(root: str) -> str:
    """The user's git identity, as `Actor.person` spells it."""
    key = _environment_key(root)
    body = read_sealed(root, "person")
    if body:
        saved_key, stamps, person = _SAVED_PERSON.decode(body)
        if saved_key == key and unchanged(stamps):
            return person
    return _ask_for_person(root, key)


def _environment_key(root: str) -> int:
    """A checksum of the root and of the variables that can change git's identity.

    The values themselves are not stored, since git's can carry credentials.
    """
    settings = [
        (name, value)
        for name, value in raw_environment().items()
        if name in _IDENTITY_VARIABLES or name[:10] == b"GIT_CONFIG"
    ]
    return crc32(ascii([root, *sorted(settings)]).encode())


def _ask_for_person(root: str, key: int) -> str:
    from gzhooks.git.identity import config_files, current_actor
    from gzhooks.markers.cache import Stamper, save

    stamper = Stamper(root)
    for path in config_files(root):
        stamper.add(path)
    person = current_actor(root).person
    if stamper.reliable:
        save(root, "person", msgspec.json.encode((key, stamper.take(), person)))
    return person


def tracked_at_the_top(root: str) -> set[str] | None:
    """The files at the root that git tracks, and the folders there that hold one.

    The names are in lower case, since a file system may ignore case. None if git
    cannot tell.
    """
    body = read_sealed(root, "tracked")
    if body:
        saved_root, stamps, names = _SAVED_TRACKED.decode(body)
        if saved_root == root and unchanged(stamps):
            return names
    return _ask_for_tracked(root)


def _ask_for_tracked(root: str) -> set[str] | None:
    from gzhooks.git.run import git_line, path_text, records, try_git
    from gzhooks.markers.cache import Stamper, save

    index_file = git_line(root, "rev-parse", "--git-path", "index")
    if index_file is None:
        return None
    stamper = Stamper(root)
    stamper.add(index_file)
    staged = try_git(root, "ls-files", "-z")
    if staged is None:
        return None
    # A file whose removal is not committed yet still counts.
    committed = try_git(root, "ls-tree", "-z", "--name-only", "HEAD") or b""
    tops = {path.partition(b"/")[0] for path in records(staged + committed)}
    names = {path_text(top).lower() for top in tops}
    if stamper.reliable and root.isprintable():
        save(root, "tracked", msgspec.json.encode((root, stamper.take(), names)))
    return names
