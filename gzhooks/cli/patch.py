"""Shows a change as a patch: in git's pager on a terminal, and plainly elsewhere."""

from typing import TextIO

from gzhooks.cli.console import takes_colour
from gzhooks.git.display import PatchDisplay
from gzhooks.git.versions import Changes
from gzhooks.runs.session import Session


def show_patch(
    session: Session, changes: Changes, stream: TextIO, *options: str
) -> None:
    display = PatchDisplay(session.repository, changes)
    stream.flush()
    if not stream.isatty():
        # These are the files' own bytes, so that the patch can be applied.
        stream.buffer.write(display.text(*options))
        stream.flush()
    elif takes_colour(stream):
        display.page(stream, *options)
    else:
        display.page(stream, *options, "--no-color")
