"""Reads the histories of the latest OBPIs, without decoding all the older ones."""

from collections.abc import Callable, Collection

from gzhooks.ledger.files import LedgerFiles
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.pipeline.history import History
from gzhooks.project.layout import Project


def recent_histories(
    project: Project,
    files: LedgerFiles,
    state: LedgerState,
    most: int,
    is_wanted: Callable[[History], object],
    among: Collection[str] | None = None,
) -> list[History]:
    """Wanted histories, of which the `most` that moved last are sure to be included.

    `state` is the fold of `files`, and `among` limits the OBPIs that are read. Only a
    ledger folder tells when an OBPI ended without its events being decoded, so one
    file's are all read.
    """

    def read(ids: list[str]) -> list[History]:
        if not ids:
            return []
        folded = fold(project, set(ids), lambda: files)
        return list(filter(is_wanted, map(folded.history, ids)))

    ids = [each for each in state.ids if among is None or each in among]
    times = {key: ended.ts for key, ended in state.ended.items() if ended.ts}
    undated = read([each for each in ids if each not in times])
    waiting = sorted(times.keys() & ids, key=times.__getitem__, reverse=True)
    dated: list[History] = []
    size = most
    while waiting and len(dated) < most:
        dated += read(waiting[:size])
        waiting, size = waiting[size:], 2 * size
    return undated + dated
