"""Where the hooks keep what they remember of each conversation with an agent."""

import os
from zlib import crc32

from gzhooks.markers.stamps import read_sealed

# The watch removes the files here that have not changed for a month.
CONVERSATIONS = ".gzkit/cache/watch"
_LONGEST_MODEL = 200


def conversation_file(root: str, session: str) -> str:
    return f"{root}/{CONVERSATIONS}/{_checksum(session)}"


def _checksum(session: str) -> str:
    """A checksum of the session's id, which may not be safe in a file's name."""
    return f"{crc32(session.encode(errors='replace')):08x}"


def conversations_folder(root: str) -> str:
    """The folder of the conversations' files, created if need be."""
    folder = os.path.join(root, CONVERSATIONS)
    if not os.path.isdir(folder):
        from gzhooks.markers.cache import cache_folder

        cache_folder(root)
        os.makedirs(folder, exist_ok=True)
    return folder


def note_model(root: str, session: str, model: str) -> None:
    """Save the model's name, if possible, for the command that it is about to run."""
    if model != (noted_model(root, session) or ""):
        from gzhooks.markers.cache import save

        save(root, _model_file(session), model.encode(errors="replace"))


def noted_model(root: str, session: str) -> str | None:
    """The model that last ran one of our commands in the conversation, if known."""
    name = (read_sealed(root, _model_file(session)) or b"").decode()
    return name[:_LONGEST_MODEL] or None


def _model_file(session: str) -> str:
    """The file that holds the model's name, as a path from the cache's folder."""
    return f"watch/{_checksum(session)}.model"


def is_news(root: str, session: str, topic: str) -> bool:
    """True the first time that a conversation meets the topic, or on any error."""
    try:
        conversations_folder(root)
        with open(f"{conversation_file(root, session)}-{topic}", "x"):
            return True
    except OSError as error:
        return not isinstance(error, FileExistsError)
