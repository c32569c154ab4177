"""Where the hooks keep what they remember of each conversation with an agent."""

import os
from zlib import crc32

# The watch removes the files here that have not changed for a month.
CONVERSATIONS = ".gzkit/cache/watch"


def conversation_file(root: str, session: str) -> str:
    """The path of a conversation's file.

    A session's id is the host's text, so only its checksum goes into the name.
    """
    checksum = crc32(session.encode(errors="replace"))
    return f"{root}/{CONVERSATIONS}/{checksum:08x}"


def conversations_folder(root: str) -> str:
    """The folder of the conversations' files, created if need be."""
    folder = os.path.join(root, CONVERSATIONS)
    if not os.path.isdir(folder):
        from gzhooks.markers.cache import cache_folder

        cache_folder(root)
        os.makedirs(folder, exist_ok=True)
    return folder


def is_news(root: str, session: str, topic: str) -> bool:
    """True the first time that a conversation meets the topic, or on any error."""
    try:
        conversations_folder(root)
        with open(f"{conversation_file(root, session)}-{topic}", "x"):
            return True
    except OSError as error:
        return not isinstance(error, FileExistsError)
