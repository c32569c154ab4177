"""Scopes that come from a brief: a followed run's, and an audited plan's."""

from msgspec.structs import replace

from gzhooks.briefs.reader import Brief, brief_paths, read_brief
from gzhooks.briefs.receipts import read_receipt, receipt_paths
from gzhooks.config.layout import PLANS, Project
from gzhooks.ledger.fold import LedgerState
from gzhooks.pipeline import ids
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import Obpi
from gzhooks.state.cache import Stamper
from gzhooks.state.index import AuditedPlan
from gzhooks.state.stamps import Stamp, stamp

# By OBPI id: a brief, and its stamp when it was read.
Remembered = dict[str, tuple[Stamp, Brief]]


class Briefs:
    """Reads briefs, telling `stamper` what the answer rests on.

    Parsing one costs more than a whole hook.
    """

    def __init__(
        self,
        project: Project,
        stamper: Stamper | None = None,
        known: Remembered | None = None,
    ) -> None:
        self.project = project
        self.used: Remembered = {}
        self._stamper = stamper
        self._known = known or {}

    def stamp(self, path: str) -> Stamp:
        if self._stamper:
            return self._stamper.add(path)
        return stamp(self.project.path(path))

    def find(self, obpi_id: str) -> list[Brief]:
        """Every brief that the id could name."""
        if obpi_id in self._known:
            then, brief = self._known[obpi_id]
            if then and self.stamp(brief.ref.path) == then:
                self.used[obpi_id] = then, brief
                return [brief]
        paths = brief_paths(self.project, obpi_id)
        if not paths:
            # With no brief to stamp, the folders in which it could appear are stamped.
            paths = brief_paths(self.project, obpi_id, self.stamp)
        found = [(self.stamp(path), read_brief(self.project, path)) for path in paths]
        if len(found) == 1:
            self.used[obpi_id] = found[0]
        return [brief for _, brief in found]

    def scoped(self, obpi: Obpi) -> Obpi:
        """The OBPI, with its brief's scope if another tool drives its run."""
        if obpi.run is None or not obpi.run.followed:
            return obpi
        found = self.find(obpi.id)
        if not found:
            return obpi
        brief = found[0]
        run = replace(obpi.run, allowed_paths=brief.allowed_paths, brief=brief.ref)
        return replace(obpi, run=run)


def current_plan(briefs: Briefs, state: LedgerState) -> AuditedPlan | None:
    """What `gate = "planned"` guards.

    That is the OBPI of the newest receipt, if it is a PASS and the OBPI is unfinished.
    """
    briefs.stamp(PLANS)
    for path in receipt_paths(briefs.project):
        briefs.stamp(path)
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
    # Of the briefs that share a short id, the receipt is for the one that has a run, if
    # any has.
    for brief in sorted(found, key=lambda brief: brief.id not in state.unfinished):
        has_finished_run = any(ids.same(brief.id, obpi_id) for obpi_id in finished)
        if not (brief.finished or has_finished_run):
            return AuditedPlan(brief.id, compile_scope(brief.allowed_paths))
    return None
