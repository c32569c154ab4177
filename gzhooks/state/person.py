"""The git identity, remembered so that the gate need not start git."""

import os
from zlib import crc32

import msgspec

from gzhooks.state.stamps import Stamp, read_sealed, unchanged

_VARIABLES = (
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_DIR",
    "EMAIL",
    "HOME",
    "XDG_CONFIG_HOME",
)
_SavedPerson = tuple[int, dict[str, Stamp], str]


def current_person(root: str) -> str:
    key = _environment_key(root)
    body = read_sealed(root, "person")
    if body:
        saved_key, stamps, person = msgspec.json.decode(body, type=_SavedPerson)
        if saved_key == key and unchanged(stamps):
            return person
    return _ask_git(root, key)


def _environment_key(root: str) -> int:
    """Only a checksum of the variables is stored, since git's can carry credentials."""
    settings = sorted(name for name in os.environ if name.startswith("GIT_CONFIG"))
    values = [(name, os.environ.get(name)) for name in [*_VARIABLES, *settings]]
    return crc32(ascii([root, *values]).encode())


def _ask_git(root: str, key: int) -> str:
    from gzhooks.git.identity import config_files, current_actor
    from gzhooks.state.cache import Watch, save

    watch = Watch(root)
    for path in config_files(root):
        watch.add(path)
    person = current_actor(root).person
    if watch.reliable:
        save(root, "person", msgspec.json.encode((key, watch.take(), person)))
    return person
