"""The git identity, remembered so that the gate need not start git."""

from zlib import crc32

import msgspec

from gzhooks.shortcuts import raw_environment
from gzhooks.state.stamps import Stamp, read_sealed, unchanged

_VARIABLES = {
    b"GIT_AUTHOR_NAME",
    b"GIT_AUTHOR_EMAIL",
    b"GIT_DIR",
    b"EMAIL",
    b"HOME",
    b"XDG_CONFIG_HOME",
}
# The environment's key, the stamps of git's config files, and the person.
_SAVED = msgspec.json.Decoder(tuple[int, dict[str, Stamp], str])


def current_person(root: str) -> str:
    key = _environment_key(root)
    body = read_sealed(root, "person")
    if body:
        saved_key, stamps, person = _SAVED.decode(body)
        if saved_key == key and unchanged(stamps):
            return person
    return _ask_git(root, key)


def _environment_key(root: str) -> int:
    """Only a checksum of the variables is stored, since git's can carry credentials."""
    settings = [
        (name, value)
        for name, value in raw_environment().items()
        if name in _VARIABLES or name[:10] == b"GIT_CONFIG"
    ]
    return crc32(ascii([root, *sorted(settings)]).encode())


def _ask_git(root: str, key: int) -> str:
    from gzhooks.git.identity import config_files, current_actor
    from gzhooks.state.cache import Stamper, save

    stamper = Stamper(root)
    for path in config_files(root):
        stamper.add(path)
    person = current_actor(root).person
    if stamper.reliable:
        save(root, "person", msgspec.json.encode((key, stamper.take(), person)))
    return person
