"""Where the hooks keep what they remember of each conversation with an agent."""

from zlib import crc32

# The watch removes what has lain here unchanged for a month.
CONVERSATIONS = ".gzkit/cache/watch"


def conversation_file(root: str, session: str) -> str:
    """A session's id is the host's text, so only its checksum names a file."""
    checksum = crc32(session.encode(errors="replace"))
    return f"{root}/{CONVERSATIONS}/{checksum:08x}"
