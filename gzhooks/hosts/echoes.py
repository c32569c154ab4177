"""Makes a hook that is registered twice say things once.

A host gives each registration the same payload. The first to have something to tell
the model leaves a file in the cache, and the others find it. Refusals never come here:
each registration must refuse for itself.
"""

import os
import sys
import time
from zlib import crc32

from gzhooks.hosts import HostFields, Occasion
from gzhooks.markers.conversations import conversation_file, conversations_folder
from gzhooks.project.locate import find_root

# A host runs all the hooks of one event within this time.
_SAME_EVENT_SECONDS = 60


def is_an_echo(occasion: Occasion, payload: HostFields, text: str) -> bool:
    """Whether another registration has just answered this payload with this text."""
    root = find_root(os.path.realpath(occasion.folder))
    # Without a session, as in a trial by hand, no host is calling.
    if root is None or not occasion.session:
        return False
    checksum = crc32(ascii([payload, text]).encode())
    path = f"{conversation_file(root, occasion.session)}-said-{checksum:08x}"
    speaker = ascii(sys.orig_argv)
    try:
        conversations_folder(root)
        first_speaker = _claim(path, speaker)
    except OSError:
        return False
    if first_speaker is None:
        return False
    if "timestamp" in payload:
        return True
    # With no time stamp, the same payload can come again, as after each compaction.
    # Whoever answered it first answers it again.
    return first_speaker != speaker


def _claim(path: str, speaker: str) -> str | None:
    """Who claimed the file a moment ago, or None if it is now ours."""
    try:
        with open(path, "x") as new:
            new.write(speaker)
        return None
    except FileExistsError:
        if time.time() - os.path.getmtime(path) < _SAME_EVENT_SECONDS:
            with open(path) as recent:
                return recent.read()
    with open(path, "w") as stale:
        stale.write(speaker)
    return None
