"""Reads the runs that 0.1.0 verified or attested, which ledgers hold for good.

Their evidence has no edits. Its `changed` has the blob, or null, of each file that
differed from the commit at which the run began, and no modes. So such a run vouches for
a file's whole content, whatever was there before.

Only a completed one counts. One that is unfinished is verified again, like any run with
no `change` on record.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

from gzhooks.change.snapshots import Snapshot, digest, evidence_selector
from gzhooks.git.repository import Repository
from gzhooks.git.run import is_ancestor
from gzhooks.git.versions import MODES, Version, blob_of, mode_of
from gzhooks.pipeline.events import Edit, Evidence
from gzhooks.pipeline.state import Run
from gzhooks.project.layout import OUTSIDE_EVIDENCE


def listed_blobs(evidence: Evidence | None) -> Mapping[str, str | None]:
    """The blob of each file that the evidence lists. None is a deleted file."""
    return evidence.changed if evidence else {}


def as_edits(repository: Repository, run: Run) -> dict[str, Edit]:
    """The run's files as edits, from the commit at which it began if that is here."""
    objects, began = repository.objects, run.start.base_commit
    tree = repository.tree_at(began) if objects.find_commit(began or "") else None
    edits = {}
    for path, blob in listed_blobs(run.attested).items():
        before = objects.version(tree, path)
        after = blob and f"{mode_of(before) or '100644'} {blob}"
        edits[path] = Edit(path, before, after)
    return edits


def with_any_mode(version: Version) -> list[Version]:
    """The same blob with each mode, since such a run recorded none."""
    return [f"{mode} {blob_of(version)}" for mode in MODES]


class OldEvidence:
    """What such a run vouches for, in the commit that has this snapshot and parents."""

    def __init__(
        self,
        run: Run,
        snapshot: Snapshot,
        parents: tuple[str, ...],
        earlier_runs: tuple[Run, ...],
    ) -> None:
        self._run, self._snapshot, self._parents = run, snapshot, parents
        self._earlier_runs = earlier_runs
        self._blobs = listed_blobs(run.attested)
        self._selects = evidence_selector(snapshot.project, run)

    def attests(self, path: str, version: Version) -> bool:
        """Whether this is the content that was attested, for a path in the scope."""
        if not self._selects(path):
            return True
        if path in self._blobs:
            return self._blobs[path] == blob_of(version)
        tree, objects = self._unlisted_files, self._snapshot.objects
        return bool(tree) and objects.lookup(tree, path) == blob_of(version)

    def vouches_for(
        self, committed: Mapping[str, Version]
    ) -> Iterator[tuple[str, Version]]:
        """Each path that the run vouches for, with its version.

        Those are the files that it lists, and some of the `committed` ones in its
        scope: the pipeline's own, and those that its OBPI attested before. 0.1.0 did
        not list a file that a rebase had altered before the run was reopened.
        """
        for path, blob in self._blobs.items():
            yield path, blob and f"100644 {blob}"
        attested_earlier = {
            path for run in self._earlier_runs for path in listed_blobs(run.attested)
        }
        brief = self._run.brief.path if self._run.brief else None
        for path, version in committed.items():
            if path in self._blobs:
                continue
            is_own = path == brief or path.startswith(OUTSIDE_EVIDENCE)
            if (is_own or path in attested_earlier) and self.attests(path, version):
                yield path, version

    @cached_property
    def _unlisted_files(self) -> str | None:
        """A tree with the attested content of the files that are not listed.

        This commit's will do if it has the attested digest. So will the base commit's,
        but only while it leads here: after a rebase, other clones do not have it.
        """
        here, objects, run = self._snapshot, self._snapshot.objects, self._run
        files = here.files_under("")
        selected = {
            path: str(blob_of(files[path])) for path in filter(self._selects, files)
        }
        if run.attested and run.attested.digest == digest(selected):
            return here.tree
        base = objects.find_commit(run.start.base_commit or "")
        for parent in self._parents:
            if base and is_ancestor(objects.folder, str(base.id), parent):
                return objects.lookup(base.tree, here.folder)
        return None
