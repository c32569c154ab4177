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
    # Only a checksum of the variables is stored: git's can carry credentials.
    names = [
        *_VARIABLES,
        *sorted(name for name in os.environ if name.startswith("GIT_CONFIG")),
    ]
    key = crc32(
        ascii([root, *((name, os.environ.get(name)) for name in names)]).encode()
    )
    if body := read_sealed(root, "person"):
        saved_key, stamps, person = msgspec.json.decode(body, type=_SavedPerson)
        if saved_key == key and unchanged(stamps):
            return person

    from gzhooks.git.identity import config_files, current_actor
    from gzhooks.state.cache import Watch, save

    watch = Watch(root)
    for path in config_files(root):
        watch.add(path)
    person = current_actor(root).person
    if watch.reliable:
        save(root, "person", msgspec.json.encode((key, watch.take(), person)))
    return person
