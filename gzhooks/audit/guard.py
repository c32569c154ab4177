"""The ledger's rules: new lines are valid, no event goes, and no cache is committed."""

from collections.abc import Iterable, Iterator

from gzhooks.audit.findings import CommitProblem
from gzhooks.audit.lines import all_lines, difference, intact, new_lines
from gzhooks.audit.steps import ProjectCommit
from gzhooks.config.layout import CONFIG, is_cache
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.rows import Damage
from gzhooks.ledger.validate import check_line
from gzhooks.pipeline.events import Entry
from gzhooks.text import counted, listed, one_line


def check_ledger(
    step: ProjectCommit, went_earlier: Iterable[bytes] = ()
) -> Iterator[CommitProblem]:
    """`went_earlier` are lines that commits on the way here removed."""
    yield from _cache_files(step)
    if fault := step.after.fault:
        # Without the config there is no telling which files are the ledger.
        yield CommitProblem(
            step.commit.id,
            fault.code,
            fault.message,
            fault.hint,
            (step.folder + CONFIG,),
        )
        return
    yield from _damage(step)
    yield from _dropped(step, {*went_earlier, *removed_lines(step)})


def removed_lines(step: ProjectCommit) -> set[bytes]:
    return {
        line for parent in step.before for line in difference(parent, step.after)[1]
    }


def _cache_files(step: ProjectCommit) -> Iterator[CommitProblem]:
    if paths := tuple(
        step.folder + path
        for path, blob in step.changes.items()
        if blob and is_cache(path)
    ):
        message = (
            "Markers and the cache are rebuilt from the ledger, and never committed: "
            f"{listed(paths)}."
        )
        command = NextCommand(
            "git", "--literal-pathspecs", "rm", "--cached", "--", *paths
        )
        yield CommitProblem(
            step.commit.id, "CACHE_COMMITTED", message, Hint("Run:", command), paths
        )


def _damage(step: ProjectCommit) -> Iterator[CommitProblem]:
    reasons = {}
    for line in new_lines(step):
        try:
            check_line(line)
        except Damage as damage:
            reasons[line] = str(damage)
    if reasons:
        name, number, line = next(
            place for place in all_lines(step.after) if place[2] in reasons
        )
        more = (
            f" (and {counted(len(reasons) - 1, 'more damaged line')})"
            if len(reasons) > 1
            else ""
        )
        message = f"{one_line(step.folder + name)}:{number}: {reasons[line]}{more}."
        hint = _repair(
            step, "To mend the ledger, keeping a copy of what cannot be read"
        )
        yield CommitProblem(
            step.commit.id, "LEDGER_DAMAGED", message, hint, (step.folder + name,)
        )


def _dropped(step: ProjectCommit, lines: set[bytes]) -> Iterator[CommitProblem]:
    """An event is its hash: it may change file or spacing, or lose a duplicate."""
    gone = {
        row.event.payload_hash: row.event.event_id
        for row in intact(lines)
        if isinstance(row, Entry)
    }
    for row in intact(line for _, _, line in all_lines(step.after)) if gone else ():
        if isinstance(row, Entry):
            gone.pop(row.event.payload_hash, None)
    if gone:
        message = (
            f"The ledger has lost {counted(len(gone), 'event')}: "
            f"{listed(sorted(gone.values()), 5)}."
        )
        hint = _repair(
            step,
            "The ledger only grows, even when work is reverted. "
            "To restore what it lost",
        )
        yield CommitProblem(step.commit.id, "EVENT_DROPPED", message, hint)


def _repair(step: ProjectCommit, purpose: str) -> Hint:
    return Hint(
        f"{purpose}, run this, then stage and commit the ledger:",
        step.program.repair_ledger(),
    )
