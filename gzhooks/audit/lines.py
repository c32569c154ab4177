"""How the ledger's lines differ between two trees, in whatever file and order."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from gzhooks.audit.steps import ProjectCommit, Snapshot
from gzhooks.ledger.rows import Damage
from gzhooks.ledger.validate import check_line
from gzhooks.pipeline.events import Entry
from gzhooks.pipeline.followed import Row


def difference(before: Snapshot, after: Snapshot) -> tuple[list[bytes], set[bytes]]:
    """The lines that came, in order, and those that went."""
    old_files, new_files = before.ledger_since(after), after.ledger_since(before)
    came: list[bytes] = []
    went: set[bytes] = set()
    for name in old_files | new_files:
        old, new = (
            after.objects.blob(files[name]) if name in files else b""
            for files in (old_files, new_files)
        )
        if old.endswith(b"\n") and new.startswith(old):
            old, new = b"", new[len(old) :]
        came += new.split(b"\n")
        went.update(old.split(b"\n"))
    return [line for line in came if line not in went], went.difference(came, [b""])


def new_lines(step: ProjectCommit) -> set[bytes]:
    """The lines that no parent had."""
    parents = step.before or [Snapshot(step.objects, None, step.folder)]
    return set.intersection(
        *(set(difference(parent, step.after)[0]) for parent in parents)
    )


def all_lines(snapshot: Snapshot) -> Iterator[tuple[str, int, bytes]]:
    """Each line with its file and number."""
    for name, oid in snapshot.ledger.items():
        for number, line in enumerate(snapshot.objects.blob(oid).split(b"\n"), 1):
            yield name, number, line


def intact(lines: Iterable[bytes]) -> Iterator[Entry | Row]:
    """A damaged or edited line is no event, so losing it loses nothing."""
    for line in lines:
        with suppress(Damage):
            if parsed := check_line(line):
                yield parsed
