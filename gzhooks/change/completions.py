"""Finds the runs that changed a path, and the commit that completes a run.

Reading each commit's ledger would take quadratic time, as the ledger grows with the
history. So the runs come from one ledger, and their commits from a bisection.
"""

from collections.abc import Iterable
from functools import cache

import msgspec

from gzhooks.change.commits import lines_holding
from gzhooks.git.ancestry import first_commit_with
from gzhooks.git.objects import Objects
from gzhooks.ledger.committed import hash_in
from gzhooks.ledger.spare_copies import chain_fields
from gzhooks.project.layout import Project


def obpis_that_may_change(ledger_files: Iterable[bytes], path: str) -> set[str]:
    """The OBPIs whose events name a path that begins so, or cite an evidence file."""
    needles = (msgspec.json.encode(path)[:-1], b'"edits_file"')
    found: set[str] = set()
    for data in ledger_files:
        for needle in needles:
            found.update(chain_fields(line).id for line in lines_holding(data, needle))
    return found - {""}


class CompletionSearch:
    """Finds the commits that add one project's completions to its ledger."""

    def __init__(self, objects: Objects, project: Project, folder: str) -> None:
        self._objects, self._project, self._folder = objects, project, folder
        # The searches for several runs meet at the same commits.
        self._hashes_in = cache(self._read_hashes)

    def commit_adding(self, obpi_id: str, payload_hash: str, tip: str) -> str | None:
        """The commit that adds this completion, if the tip's ledger has it."""
        files = self._project.ledgers_of(obpi_id)

        def has_it(commit: str) -> bool:
            return any(payload_hash in self._hashes_in(commit, file) for file in files)

        return first_commit_with(self._objects, tip, has_it)

    def _read_hashes(self, commit: str, file: str) -> set[str]:
        data = self._objects.read_at(commit, self._folder + file) or b""
        return set(map(hash_in, lines_holding(data, b'"pipeline-completed"')))
