"""git's side of one command: the work tree, the objects, and the commits' account."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

from gzhooks.change.account import Account
from gzhooks.change.edits import account_since
from gzhooks.change.selection import digest, evidence_selector
from gzhooks.change.snapshots import Snapshot
from gzhooks.git.hooks import CommitHooks
from gzhooks.git.objects import Objects, open_objects
from gzhooks.git.pinned import Environment
from gzhooks.git.scratch import scratch_store
from gzhooks.git.status import Dirty
from gzhooks.git.trials import Trials
from gzhooks.git.trunks import TRUNK_SETTING, Trunk, find_trunks
from gzhooks.git.versions import Changes, Delta, Selector
from gzhooks.git.whereabouts import Whereabouts, find_whereabouts
from gzhooks.git.worktree import WorkTree, WorkTreeReader
from gzhooks.pipeline.state import Run
from gzhooks.runs.session import Session


class Workspace:
    """Looking at a large work tree is slow, so what was seen is kept.

    Whoever lets something else run, or waits for a human, calls `look_again`.
    """

    def __init__(self, session: Session, stack: ExitStack) -> None:
        self.session, self.project, self._stack = session, session.project, stack
        # Both are keyed by what decides a run's files: its scope and its brief's path.
        self._readers: dict[object, WorkTreeReader] = {}
        self._seen: dict[object, WorkTree] = {}
        self._last_digest: tuple[dict[str, str] | None, str] = (None, "")
        self._accounts: dict[object, Account] = {}

    @cached_property
    def where(self) -> Whereabouts:
        return find_whereabouts(self.project.root)

    @cached_property
    def can_store(self) -> bool:
        """An agent's sandbox may keep it from writing in git's folder."""
        return os.access(self.where.store, os.W_OK)

    @cached_property
    def _store(self) -> Environment:
        if self.can_store:
            return {}
        return self._stack.enter_context(scratch_store(self.where.store))

    @cached_property
    def objects(self) -> Objects:
        return self._stack.enter_context(open_objects(self.where.top, self._store))

    @cached_property
    def trials(self) -> Trials:
        store = self._store.get("GIT_OBJECT_DIRECTORY", self.where.store)
        return self._stack.enter_context(closing(Trials(self.objects, store)))

    @cached_property
    def trunks(self) -> list[Trunk]:
        setting = self.session.git_settings.get(TRUNK_SETTING)
        return find_trunks(self.where.top, setting)

    @cached_property
    def hooks(self) -> CommitHooks:
        return CommitHooks(self.where, self.session.git_settings, self.session.actor)

    def changed_files(self) -> dict[str, Dirty]:
        """All that `git status` names, for a caller that has no run."""
        return WorkTreeReader(self.where, lambda path: False, None).read().dirty

    def work_tree(self, run: Run) -> WorkTree:
        key = _files_key(run)
        if key not in self._readers:
            selects = evidence_selector(self.project, run)
            self._readers[key] = WorkTreeReader(self.where, selects, self._store)
        if key not in self._seen:
            self._seen[key] = self._readers[key].read()
        return self._seen[key]

    def digest(self, run: Run) -> str:
        files = self.work_tree(run).files
        if files != self._last_digest[0]:
            self._last_digest = (files, digest(files))
        return self._last_digest[1]

    def look_again(self) -> None:
        self._seen.clear()

    def note_commit(self, run: Run) -> bool:
        """Whether the new HEAD took the run's files in just as they were last seen.

        If it did, no second look is needed.
        """
        earlier, head = self.work_tree(run), self.objects.resolve("HEAD")
        selects = evidence_selector(self.project, run)
        self.look_again()
        if self.between(earlier.head, head, selects) != earlier.uncommitted:
            return False
        self._seen[_files_key(run)] = earlier._replace(head=head, uncommitted={})
        return True

    def tree_at(self, commit: str | None) -> str | None:
        """The project's own tree in a commit."""
        return self.objects.lookup(self.objects.tree_of(commit), self.where.folder)

    def snapshot_at(self, commit: str) -> Snapshot:
        top = self.objects.tree_of(commit)
        return Snapshot(self.objects, top, self.where.folder, {})

    def between(self, old: str | None, new: str | None, selects: Selector) -> Changes:
        """How the selected files differ between two commits."""
        changes = self.objects.changes(self.tree_at(old), self.tree_at(new))
        return {path: delta for path, delta in changes.items() if selects(path)}

    def since(self, commit: str | None, run: Run) -> Changes:
        """How the run's files in the work tree differ from a commit's."""
        work = self.work_tree(run)
        changes = self.between(commit, work.head, evidence_selector(self.project, run))
        for path, delta in work.uncommitted.items():
            changes[path] = Delta(changes.get(path, delta).before, delta.after)
        return changes

    def account(
        self,
        head: str | None,
        bases: list[str],
        judge: str | None,
        *,
        afresh: bool = False,
    ) -> Account:
        key = (head, *bases, judge, afresh)
        if key not in self._accounts:
            folder = self.where.folder
            self._accounts[key] = account_since(
                self.objects, self.trials, folder, head, bases, judge, afresh=afresh
            )
        return self._accounts[key]


def _files_key(run: Run) -> object:
    return run.allowed_paths, run.brief.path if run.brief else None


@contextmanager
def open_workspace(session: Session) -> Iterator[Workspace]:
    with ExitStack() as stack:
        yield Workspace(session, stack)
