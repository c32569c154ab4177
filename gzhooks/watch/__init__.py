"""Asks git what a program changed, and reports what the gate would not have allowed.

No parser can tell what a formatter or a script will write, so the watch scans the work
tree afterwards. It only advises, and changes none of the project's files.

A scan compares one `git status` with the conversation's `Memory` of the last scan, and
is done if the two agree. Most are, and load neither msgspec nor the gate. Otherwise
`changes` picks out what to hold against the agent, and `report` puts that in words,
with the ways to keep it and to undo it.
"""

import os
import time

from gzhooks import shortcuts
from gzhooks.markers.stamps import stamp
from gzhooks.project import checkout_top
from gzhooks.watch.memory import (
    GitStatus,
    Memory,
    forget_old_conversations,
    open_memory,
)

# A program ends this long before the scan, at most, as the host first starts our hook.
_DELAY_SECONDS = 1


def begin(root: str, session: str) -> None:
    """Remember what is already changed, so that the agent is never blamed for it."""
    from gzhooks.watch.changes import Interval, accept_all

    top = checkout_top(root)
    if top is None:
        return
    forget_old_conversations(root)
    with open_memory(root, session) as memory:
        now = time.time_ns()
        accept_all(Interval(GitStatus(root, top), memory))
        memory.looked_at_ns = now


def scan(root: str, session: str, *, seconds: float | None, folder: str) -> str:
    """What to tell an agent in `folder`, whose program ran for `seconds`, if known.

    Raises OSError if git or the cache cannot be used.
    """
    top = checkout_top(root)
    if top is None:
        return ""
    started_ns = time.time_ns() - int(((seconds or 0) + _DELAY_SECONDS) * 1e9)
    with open_memory(root, session) as memory:
        now = time.time_ns()
        status = GitStatus(root, top)
        if _is_as_remembered(status, memory):
            return ""
        if memory.position is None:
            memory.looked_at_ns = started_ns
        elif seconds is None:
            started_ns = memory.looked_at_ns
        text = _compare(status, memory, started_ns, folder)
        memory.looked_at_ns = now
    return text


def _is_as_remembered(status: GitStatus, memory: Memory) -> bool:
    """True if nothing that we watch has changed since the last scan."""
    if (status.position, status.checksum) != (memory.position, memory.checksum):
        return False
    # git says the same of a dirty file however often it changes.
    return all(
        stamp(os.path.join(status.root, path)) == remembered
        for path, remembered in memory.stamps.items()
    )


def _compare(status: GitStatus, memory: Memory, started_ns: int, folder: str) -> str:
    """Bring the memory up to date, and return what to tell the agent, if anything."""
    shortcuts.import_msgspec()
    from gzhooks.watch.changes import Interval, find_violations

    interval = Interval(status, memory)
    found = find_violations(interval)
    text = ""
    if found.controls or found.ledger_files or found.files:
        # Most changes are to files that a run opens, and those save this import.
        from gzhooks.watch.report import report

        text = report(interval, found, started_ns, folder)
    interval.remember()
    return text
