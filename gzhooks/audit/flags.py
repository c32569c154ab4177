"""The flags of a range of commits: those of its diff, and those of its runs' tries.

The diff needs no project, and no work tree.
"""

import posixpath
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gzhooks.errors import GzError
from gzhooks.flags.find import Diff, in_order
from gzhooks.git.objects import (
    Objects,
    fetch_missing,
    history_missing,
    nearest_merge_bases,
    open_objects,
)
from gzhooks.git.patches import Trials
from gzhooks.git.run import is_shallow
from gzhooks.git.versions import Changes, blobs_in
from gzhooks.pipeline.events import Flag

# Where no ledger has changed, `gz flags` loads none of the audit.
if TYPE_CHECKING:
    from gzhooks.change.runs import RunInTree


def range_flags(
    folder: str, tip: str, base: str | None, runs: "list[RunInTree] | None" = None
) -> list[Flag]:
    """The flags of what `tip` has changed since it left `base`.

    `runs` are the range's, if the caller has them. A whole history, which has no base,
    has only their flags.
    """
    with open_objects(folder) as objects, closing(Trials(objects)) as trials:
        changes = _changes(objects, tip, base) if base else {}
        ledgers = {path for path in changes if path.endswith(".jsonl")}
        own = {path for path in ledgers if "/.gzkit/" in f"/{path}"}
        files = {path: delta for path, delta in changes.items() if path not in own}
        diff = Diff(objects, files, trials.renames(files))
        recorded = [flag for run in runs or () for flag in recorded_flags(run)]
        if runs is None and base and ledgers:
            recorded = _recorded_in(folder, tip, base)
        return in_order([*diff.flags, *map(diff.with_excerpt, recorded)])


def recorded_flags(run: "RunInTree") -> list[Flag]:
    """The flags that the run's last pass recorded."""
    verified = run.state.verified
    return from_top(run, verified.flags if verified else ())


def from_top(run: "RunInTree", flags: Iterable[Flag]) -> list[Flag]:
    """The run's flags, with their paths from the top of the repository."""
    folder = run.snapshot.folder
    return [
        replace(flag, path=flag.path and posixpath.normpath(folder + flag.path))
        for flag in flags
    ]


def _changes(objects: Objects, tip: str, base: str) -> Changes:
    """How the tip differs from its merge base, or from nothing if it has none."""
    start = next(iter(nearest_merge_bases(objects, tip, [base])), None)
    if start is None and is_shallow(objects.folder):
        raise history_missing("where the range begins")
    changes = objects.changes(objects.tree_of(start), objects.tree_of(tip))
    fetch_missing(objects, [tip, *filter(None, [start])], blobs_in([changes]))
    return changes


def _recorded_in(folder: str, tip: str, base: str) -> list[Flag]:
    """The recorded flags of the runs that the range completes or leaves unfinished."""
    from gzhooks.audit.range import Demands, open_audit

    try:
        with open_audit(folder, tip, [base], base, Demands()) as (_, projects):
            runs = []
            for history, _ in projects:
                runs += [*history.landed_runs.values(), *history.unfinished_runs()]
            return [flag for run in runs for flag in recorded_flags(run)]
    except GzError as error:
        message = f"The runs of this range cannot be read. {error.message}"
        return [Flag("not-read", "note", None, None, message)]
