"""Scopes that come from a brief rather than from events: a followed run's, and an audited plan's."""

from msgspec.structs import replace

from gzhooks.briefs.reader import Brief, brief_paths, read_brief
from gzhooks.briefs.receipts import read_receipt, receipt_paths
from gzhooks.config.layout import PLANS, Project
from gzhooks.ledger.fold import LedgerState
from gzhooks.pipeline import ids
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import Obpi
from gzhooks.state.cache import Watch
from gzhooks.state.index import AuditedPlan
from gzhooks.state.stamps import Stamp, stamp

# By OBPI id: a brief, and its stamp when it was read.
Remembered = dict[str, tuple[Stamp, Brief]]


class Briefs:
    """Reads briefs, telling `watch` what the answer rests on. Parsing one costs more than a whole hook."""

    def __init__(
        self,
        project: Project,
        watch: Watch | None = None,
        known: Remembered | None = None,
    ) -> None:
        self.project = project
        self.used: Remembered = {}
        self._watch = watch
        self._known = known or {}

    def watch(self, path: str) -> Stamp:
        return self._watch.add(path) if self._watch else stamp(self.project.path(path))

    def find(self, obpi_id: str) -> list[Brief]:
        """Every brief that the id could name."""
        if (
            (known := self._known.get(obpi_id))
            and known[0]
            and self.watch(known[1].ref.path) == known[0]
        ):
            self.used[obpi_id] = known
            return [known[1]]
        # With no brief to watch, the folders in which it could appear are watched.
        paths = brief_paths(self.project, obpi_id) or brief_paths(
            self.project, obpi_id, self.watch
        )
        found = [(self.watch(path), read_brief(self.project, path)) for path in paths]
        if len(found) == 1:
            self.used[obpi_id] = found[0]
        return [brief for _, brief in found]

    def scoped(self, obpi: Obpi) -> Obpi:
        """The OBPI, with its brief's scope if another tool drives its run."""
        run = obpi.run
        if run is None or run.driver == "gzhooks" or not (found := self.find(obpi.id)):
            return obpi
        return replace(
            obpi,
            run=replace(run, allowed_paths=found[0].allowed_paths, brief=found[0].ref),
        )


def current_plan(briefs: Briefs, state: LedgerState) -> AuditedPlan | None:
    """What `gate = "planned"` guards: the newest receipt's OBPI, if that is a PASS and it is unfinished."""
    briefs.watch(PLANS)
    for path in receipt_paths(briefs.project):
        briefs.watch(path)
    paths = receipt_paths(briefs.project)
    receipt = read_receipt(briefs.project, paths[0]) if paths else None
    if receipt is None or receipt.verdict.upper() != "PASS":
        return None
    finished = state.finished
    # An id that was given up can be in use again, so its own brief comes first.
    found = briefs.find(receipt.obpi_id) or [
        brief
        for old, new in state.renamed.items()
        if ids.same(old, receipt.obpi_id)
        for brief in briefs.find(new)
    ]
    # Of the briefs that share a short id, the receipt is for the one that has a run, if any has.
    for brief in sorted(found, key=lambda brief: brief.id not in state.unfinished):
        if not brief.finished and not any(
            ids.same(brief.id, obpi_id) for obpi_id in finished
        ):
            return AuditedPlan(brief.id, compile_scope(brief.allowed_paths))
    return None
