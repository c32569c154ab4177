"""A run as a commit finds it: what it covers, and what content it vouches for."""

import re
from functools import cached_property

from gzhooks.change.release_0_1 import OldEvidence, listed_blobs
from gzhooks.change.selection import evidence_selector
from gzhooks.change.snapshots import Snapshot
from gzhooks.change.steps import ProjectCommit
from gzhooks.git.versions import Selector, Version
from gzhooks.ledger.evidence import read_edits
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import Edit, Evidence
from gzhooks.pipeline.scope import Scope, compile_scope
from gzhooks.pipeline.state import Run


class RunInTree:
    """A run, and the commit in which it was found."""

    def __init__(
        self,
        step: ProjectCommit,
        obpi_id: str,
        run: Run,
        *,
        in_conflict: bool = False,
        completion: str | None = None,
        attested_earlier: frozenset[str] = frozenset(),
    ) -> None:
        self.obpi_id, self.run, self.in_conflict = obpi_id, run, in_conflict
        # The hash of our event that completes it, if this commit adds one.
        self.completion = completion
        # The paths that the OBPI's earlier runs attested.
        self.attested_earlier = attested_earlier
        self.commit = step.commit.id
        self.snapshot, self._parents = step.after, step.commit.parents
        self._policy = step.policy
        self.brief = run.brief.path if run.brief else None
        self.allowed_paths = run.allowed_paths
        if run.followed:
            self.brief, self.allowed_paths = _terms_in_brief(step.after, obpi_id)

    def covers(self, path: str) -> bool:
        return path == self.brief or self._scope.covers(path)

    @property
    def is_open(self) -> bool:
        """Whether any content may still be committed in its scope."""
        run = self.run
        return not (run.ending or run.stage == "sync" or run.needs_upgrade)

    @property
    def title(self) -> str | None:
        from gzhooks.briefs.reader import brief_title

        data = self.snapshot.read(self.brief) if self.brief else None
        return brief_title(str(self.brief), data) if data else None

    @property
    def is_self_closed(self) -> bool:
        ceremony = self.run.attestation
        return bool(
            ceremony and ceremony.evidence.attestation == "self-close-exception"
        )

    @cached_property
    def attested(self) -> Evidence | None:
        """The run's attested evidence, unless it closed itself without leave."""
        if self.is_self_closed:
            # Few runs are, and the others need no Markdown parser.
            from gzhooks.change.exception_mode import allows_self_close

            if not allows_self_close(self._policy, self.run.start.parent_adr):
                return None
        return self.run.attested

    @cached_property
    def edits(self) -> dict[str, Edit]:
        """The attested edits by path. With their file missing, there are none."""
        evidence = self.attested
        return (read_edits(evidence, self.snapshot.read) if evidence else None) or {}

    @property
    def listed_paths(self) -> set[str]:
        """The paths that its evidence names."""
        return set(self.edits or listed_blobs(self.attested))

    def attests(self, path: str, version: Version) -> bool:
        """Whether a commit may give this content to a path that the run covers."""
        if self.run.needs_upgrade:
            return False
        if self.run.followed:
            return True  # Another tool's run carries no evidence to compare with.
        evidence = self.attested
        if evidence is None:
            return False
        if not self.selects(path):
            return True
        if evidence.change:
            return path in self.edits and self.edits[path].after == version
        return self.old_evidence.attests(path, version)

    @cached_property
    def selects(self) -> Selector:
        return evidence_selector(self.snapshot.project, self.run)

    @cached_property
    def _scope(self) -> Scope:
        return compile_scope(self.allowed_paths)

    @cached_property
    def old_evidence(self) -> OldEvidence:
        """What the run vouches for, if it was attested with no edits."""
        return OldEvidence(self.run, self.snapshot, self._parents)


def _terms_in_brief(
    snapshot: Snapshot, obpi_id: str
) -> tuple[str | None, tuple[str, ...]]:
    """The path of the OBPI's brief in this tree, and its Allowed Paths."""
    from gzhooks.briefs.reader import brief_scope

    folder = f"{snapshot.project.config.briefs}/".removeprefix("./")
    for path in snapshot.files_under(folder):
        name = re.search(r"(?i)(?:^|/)(OBPI-[^/]*)\.md$", path)
        if name and ids.same(name[1], obpi_id):
            return path, brief_scope(path, snapshot.read(path) or b"")
    return None, ()
