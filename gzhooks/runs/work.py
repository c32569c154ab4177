"""A run's work: its files as read at one moment, and what follows from them.

A `Work` never changes. Whatever lets files move, such as a check, a git hook or a
human's wait, gives its caller a new one.
"""

import hashlib
import os
import posixpath
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from gzhooks import disk
from gzhooks.briefs.reader import Brief, brief_checks
from gzhooks.change.edits import DraftEdit, draft_edits
from gzhooks.change.history import ProjectHistory
from gzhooks.change.snapshots import digest, evidence_selector, own_files, snapshot_at
from gzhooks.errors import GzError
from gzhooks.git.versions import (
    FILE_MODES,
    SUBMODULE_MODE,
    Changes,
    Selector,
    Version,
    mode_of,
)
from gzhooks.git.working_files import Status, WorkTree, content_id, read_work_tree
from gzhooks.ledger.evidence import cited_file, edits_on_disk
from gzhooks.pipeline.commands import Content
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.state import Run
from gzhooks.project.layout import OUTSIDE_EVIDENCE, Project
from gzhooks.runs.baseline import Baseline, baselines
from gzhooks.runs.lookup import require_brief
from gzhooks.runs.required import Checks, PathKind, Script, checks_for
from gzhooks.runs.session import Session
from gzhooks.runs.stack import runs_left_out, stacked_links
from gzhooks.runs.terms import trunk_allows_self_close
from gzhooks.text import listed

# It loads the parsers of a brief, which `gz flags` does not need.
if TYPE_CHECKING:
    from gzhooks.briefs.verification import Verification


class _ReadBrief(NamedTuple):
    brief: Brief
    verification: "Verification"


def read_work(
    session: Session, obpi_id: str, run: Run, earlier: "Work | None" = None
) -> "Work":
    """Read the run's work. An `earlier` one saves time, and changes no answer."""
    tree, content = _read_files(session, run, earlier)
    read = _read_brief(session.project, obpi_id, earlier._brief if earlier else None)
    return Work(session, obpi_id, run, tree, content, read)


def read_work_without_brief(session: Session, obpi_id: str, run: Run) -> "Work":
    """Read the run's work for a command that needs neither its brief nor its checks."""
    return Work(session, obpi_id, run, *_read_files(session, run, None), None)


def _read_files(
    session: Session, run: Run, earlier: "Work | None"
) -> tuple[WorkTree, str]:
    """The work tree, and the id of its content."""
    repository, own = session.repository, own_files(session.project, run)
    in_scope = evidence_selector(session.project, run)
    brief = run.brief.path if run.brief else None
    tree = read_work_tree(
        repository.where,
        lambda path: path == brief or not own.covers(path),
        # What a commit may need is stored.
        stores=lambda path: path == brief or in_scope(path),
        store=repository.store,
        earlier=earlier.tree if earlier else None,
        with_ignored=True,
    )
    if tree.masked and not earlier:
        session.tell(
            "A sandbox hides these files, so here they count as unchanged, and a pass "
            f"is not valid outside it: {listed(list(tree.masked))}"
        )
    return tree, content_id(repository.objects, tree, (*own.files, *own.folders))


def _read_brief(
    project: Project, obpi_id: str, earlier: _ReadBrief | GzError | None
) -> _ReadBrief | GzError:
    """The brief, or why it cannot be read, which matters only to some commands."""
    if isinstance(earlier, _ReadBrief):
        ref = earlier.brief.ref
        data = disk.read_file(project.root, ref.path) or b""
        if hashlib.sha256(data).hexdigest() == ref.sha256:
            return earlier
    try:
        brief = require_brief(project, obpi_id)
        return _ReadBrief(brief, brief_checks(project, brief))
    except GzError as error:
        return error


class Work:
    """A run's files as read at one moment, with its change and its checks."""

    def __init__(
        self,
        session: Session,
        obpi_id: str,
        run: Run,
        tree: WorkTree,
        content_id: str,
        brief: _ReadBrief | GzError | None,
    ) -> None:
        self.session, self.obpi_id, self.run = session, obpi_id, run
        self.project, self.repository = session.project, session.repository
        self.tree, self._brief = tree, brief
        # This stands for all that a check could see: every file but our own.
        self.content_id = content_id
        self.own_files = own_files(self.project, run)
        # Selects the files in scope.
        self.selects = evidence_selector(self.project, run)
        self._inputs: dict[tuple[str, ...], str] = {}

    def read_again(self) -> "Work":
        return read_work(self.session, self.obpi_id, self.run, self)

    def with_run(self, run: Run) -> "Work":
        """The same files, for the run after more events. A new scope reads again."""
        if (run.allowed_paths, run.brief) != (self.run.allowed_paths, self.run.brief):
            return read_work(self.session, self.obpi_id, run, self)
        return self._with(run, self.tree)

    def committed(self, commit: str, names: Collection[bytes]) -> "Work":
        """The same work, once this commit holds these files as they were."""
        return self._with(self.run, self.tree.after_commit(commit, names))

    def _with(self, run: Run, tree: WorkTree) -> "Work":
        return Work(self.session, self.obpi_id, run, tree, self.content_id, self._brief)

    # The files

    def is_in_scope(self, path: str) -> bool:
        """Whether the path is both in scope and inside the project."""
        return self.selects(path) and not path.startswith("../")

    @cached_property
    def uncommitted(self) -> Changes:
        """The files in scope that differ from `HEAD`."""
        return self.tree.uncommitted(self.selects)

    @cached_property
    def other_files(self) -> dict[str, Status]:
        """The uncommitted files that the checks can see, and the change leaves out."""
        others: dict[str, Status] = {}
        for path, entry in sorted(self.tree.dirty.items()):
            is_left_out = not (self.is_in_scope(path) or self.own_files.covers(path))
            if is_left_out or entry.status == "repository":
                others[path] = entry.status
        return others

    def version(self, path: str) -> Version:
        """What a file holds, whether or not it has changed."""
        if path in self.tree.on_disk:
            return self.tree.on_disk[path]
        objects = self.repository.objects
        from_top = posixpath.normpath(self.tree.where.folder + path)
        return objects.version(objects.tree_of(self.tree.head), from_top)

    def changed_since(self, earlier: "Work") -> list[str]:
        """The files that differ from the earlier work's, apart from our own."""
        objects, where = self.repository.objects, self.tree.where
        trees = map(objects.tree_of, (earlier.tree.head, self.tree.head))
        committed = (where.path_of(name.encode()) for name in objects.changes(*trees))
        paths = {*earlier.tree.on_disk, *self.tree.on_disk, *committed}
        return [
            path
            for path in sorted(paths)
            if earlier.version(path) != self.version(path)
            and not self.own_files.covers(path)
        ]

    # The change

    @cached_property
    def baselines(self) -> list[Baseline]:
        return baselines(self.session, self.run, self.tree.head, self.tree.branch)

    @cached_property
    def histories(self) -> list[ProjectHistory]:
        """The history since each baseline, in which stacked runs' edits count too."""
        return [self._history_since(baseline) for baseline in self.baselines]

    def _history_since(self, baseline: Baseline) -> ProjectHistory:
        history = baseline.history(self.repository, self.tree.head)
        # A `--base` asks for all that the audit would refuse from there.
        if self.run.change_base:
            return history
        unfinished = self.session.state.unfinished.values()
        others = (obpi for obpi in unfinished if obpi.id != self.obpi_id)
        return history.with_links(stacked_links(self.project, others, history))

    def stacked_runs(self) -> list[str]:
        """The other runs whose edits the change leaves to their own reviews."""
        return sorted({run for each in self.histories for run in runs_left_out(each)})

    @cached_property
    def change(self) -> dict[str, DraftEdit]:
        """The edits in scope that nothing accounts for yet, committed or not."""
        base = self.run.change_base
        drafts: dict[str, DraftEdit] = {}
        for baseline, history in zip(self.baselines, self.histories, strict=True):
            if base and base.afresh:
                history = history.without_links()
            selects = self._change_selector(history, baseline)
            uncommitted = {
                path: delta for path, delta in self.uncommitted.items() if selects(path)
            }
            drafts |= draft_edits(history, selects, uncommitted)
        return drafts

    @property
    def deltas(self) -> Changes:
        """The change, as each file's version before and after."""
        return {path: draft.own for path, draft in self.change.items()}

    def changed_paths(self) -> dict[str, PathKind]:
        """Each path of the change, and what is there."""
        return self._changed_paths

    @cached_property
    def _changed_paths(self) -> dict[str, PathKind]:
        kinds: dict[str, PathKind] = {}
        for path, delta in self.deltas.items():
            before, after = map(mode_of, delta)
            if after in FILE_MODES and os.path.isfile(self.project.path(path)):
                kinds[path] = "regular file"
            else:
                kinds[path] = (
                    "submodule" if SUBMODULE_MODE in (before, after) else "other"
                )
        return kinds

    def _change_selector(self, history: ProjectHistory, baseline: Baseline) -> Selector:
        """Selects the paths whose edits since this baseline belong to the change."""
        scope = compile_scope(self.run.allowed_paths)

        def selects(path: str) -> bool:
            if not baseline.covers(path):
                return False
            if self.selects(path):
                return True
            # We never commit these. But a commit of a guarded one must be seen.
            is_left_alone = path.startswith(OUTSIDE_EVIDENCE) and scope.covers(path)
            return is_left_alone and history.whole.is_guarded(path)

        return selects

    # The checks

    @property
    def has_brief(self) -> bool:
        """Whether `brief` and `checks` can be read. Otherwise they raise."""
        return isinstance(self._brief, _ReadBrief)

    @property
    def brief(self) -> Brief:
        return self._require_brief().brief

    @property
    def brief_hash(self) -> str | None:
        return self.brief.ref.sha256 if self.has_brief else None

    @cached_property
    def checks(self) -> Checks:
        history = self.session.history(self.obpi_id)
        of_brief = self._require_brief().verification
        in_head = snapshot_at(self.repository, self.tree.head).project
        person = self.session.actor.person
        configs = self.project.config, in_head.config
        return checks_for(*configs, of_brief, self.changed_paths, history, person)

    def inputs_of(self, script: Script) -> str:
        """The hash of the files and the clone that the check's result depends on."""
        key = script.command, *(script.files or ())
        if key not in self._inputs:
            self._inputs[key] = script.inputs(self.repository, self.content_id)
        return self._inputs[key]

    def _require_brief(self) -> _ReadBrief:
        if isinstance(self._brief, GzError):
            raise self._brief
        assert self._brief, "This work was read without its brief."
        return self._brief

    # How it compares with the verification

    @cached_property
    def digest(self) -> str:
        """The hash of the files in scope."""
        evidence = self.run.reviewable
        if evidence and evidence.digest and evidence.content == self.content_id:
            return evidence.digest  # That saves going through every file.
        return digest(self.tree.blobs(self.selects))

    def content(self, checks: tuple[str, ...] = ()) -> Content:
        """What the rules compare with the run's evidence. `checks` must have passed."""
        # With no verification to compare it with, the digest is not worth its cost.
        return Content(
            digest=self.digest if self.run.reviewable else "",
            differs=self._unverified,
            left_out=len(self.other_files),
            content_id=self.content_id,
            clone_id=self.repository.clone_id,
            checks=checks,
        )

    def content_to_attest(self) -> Content:
        """The work's content, with the checks that an attestation would vouch for."""
        # Only a run that awaits one needs its brief.
        if self.run.stage == "sync" or not self.run.reviewable:
            return self.content()
        content = self.content(self.checks.trusted)
        if self.run.mode == "normal":
            return content
        is_allowed = trunk_allows_self_close(self.session, self.run.start.parent_adr)
        return replace(content, may_self_close=is_allowed)

    @cached_property
    def _unverified(self) -> tuple[str, ...]:
        """The files in scope that are not as the verified edits leave them."""
        evidence = self.run.reviewable
        if evidence is None or evidence.change is None or self.run.ending:
            return ()
        edits = edits_on_disk(self.project, evidence)
        if edits is None:
            return (str(cited_file(evidence)),)
        altered = {
            path
            for path, edit in edits.items()
            if self.selects(path) and self.version(path) != edit.after
        }
        unlisted = self.uncommitted.keys() - edits.keys()
        if self.digest != evidence.digest and not (altered or unlisted):
            # The difference has been committed.
            unlisted = self.change.keys() - edits.keys()
        return tuple(sorted(altered | unlisted))

    def is_change_as_verified(self) -> bool:
        """Whether the verified edits are still the change.

        A rebase, or a commit that was put back, can alter it and leave every file as
        it was.
        """
        evidence = self.run.reviewable
        if evidence is None or evidence.change is None:
            return False
        edits = edits_on_disk(self.project, evidence) or {}
        recorded = {path: (edit.before, edit.after) for path, edit in edits.items()}
        if not self.run.attested:
            return recorded == self.deltas
        # An attestation is still good if something else accounts for part of it.
        return all(recorded.get(path) == delta for path, delta in self.deltas.items())
