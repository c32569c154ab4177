"""The decision table for a write to one path. First match wins."""

import os

from gzhooks.config.layout import CONTROLS, is_cache
from gzhooks.config.locate import place
from gzhooks.gate import reasons
from gzhooks.gate.call import Verdict
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.state.index import Index, read_state
from gzhooks.state.person import current_person


class Gate:
    """One project's table, read once for any number of paths."""

    def __init__(self, root: str) -> None:
        self.index: Index | None = None
        # Why there is no index: the ledger or config is unreadable, or there is a bug.
        self.fault: Exception | None = None
        try:
            self.index = read_state(root)
            self.project, self.guarded = self.index.project, self.index.rules.guarded
        except Exception as error:
            from gzhooks.config.load import salvage_project

            self.fault, self.project = error, salvage_project(root)
            self.guarded = compile_patterns(self.project.config.guarded)

    def judge(self, path: str) -> Verdict | None:
        """`path` is relative to the project root."""
        project = self.project
        if project.config.gate == "off":
            return None
        if project.is_ledger(path) or is_cache(path):
            return Verdict("deny", reasons.not_by_hand(project, path))
        if path in CONTROLS:
            return Verdict(
                "ask",
                f"{path} controls the pipeline gate, so a human decides on changes to it.",
            )
        if not self.guarded.covers(path):
            return None
        try:
            reason = (
                self._refusal(self.index, path)
                if self.index
                else reasons.fault(project, self.fault)
            )
        except Exception as error:
            reason = reasons.fault(project, error)
        if reason is None:
            return None
        return Verdict("advise" if project.config.gate == "warn" else "deny", reason)

    def _refusal(self, index: Index, path: str) -> str | None:
        runs = index.runs
        anyones = all("" in run.marker.gzhooks.owners for run in runs)
        person = "" if anyones else current_person(self.project.root)
        covering = [
            run.marker
            for run in runs
            if run.marker.counts_for(person) and run.scope.covers(path)
        ]
        is_open = any(
            marker.current_stage in ("implement", "verify") for marker in covering
        )
        if is_open and not any(marker.gzhooks.conflict for marker in covering):
            return None
        plan = index.plan
        if (
            not covering
            and self.project.config.gate == "planned"
            and not (plan and plan.scope.covers(path))
        ):
            return None
        return (
            reasons.closed(self.project, path, covering)
            if covering
            else reasons.uncovered(index, path, person)
        )


def judge_write(path: str) -> Verdict | None:
    """The project comes from where the write would land, never from the current folder."""
    folder, name = os.path.split(path)
    # Settings that are a link to some other file are still the settings.
    link = (
        place(os.path.join(os.path.realpath(folder), name))
        if os.path.islink(path)
        else None
    )
    located = link if link and link[1] in CONTROLS else place(os.path.realpath(path))
    return Gate(located[0]).judge(located[1]) if located else None
