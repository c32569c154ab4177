"""What a commit changes in each project: its files, and its ledger's lines.

A repository can hold several projects, so `Projects` splits a commit into one
`ProjectCommit` for each that it touches. That has the project before and after, with
paths from the project's root, and the policy that judges the commit. The policy is a
parent's or the trunk's, so a commit cannot loosen the rules for itself.

Ledgers are compared as sets of lines, since a merge can reorder events and a new config
can move them to other files.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import accumulate, takewhile
from typing import NamedTuple

from gzhooks.change.snapshots import Snapshot
from gzhooks.git.objects import (
    Commit,
    CommitRange,
    Objects,
    TreePair,
    commits_that_change,
    merged_by,
)
from gzhooks.git.patches import Trials
from gzhooks.git.versions import Changes, Version, blob_of
from gzhooks.hints import Program
from gzhooks.ledger.rows import Damage
from gzhooks.ledger.validate import check_line
from gzhooks.pipeline.events import Entry
from gzhooks.pipeline.followed import Row
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.layout import Project, control_files, is_cache

# The lines of a run are read again at each commit that adds to it.
read_line = lru_cache(512)(check_line)
_compile_patterns = lru_cache(16)(compile_patterns)
_control_files = cache(control_files)

# Paths from a project's root, each with its new version.
NewVersions = dict[str, Version]


class LineChanges(NamedTuple):
    """How the ledger's lines differ between two trees, in whatever file and order."""

    added: list[bytes]
    removed: set[bytes]
    # The new blob of each ledger file that differs.
    files: dict[str, str]


class ProjectCommit:
    """A commit as one project sees it: the project on either side, and the policy."""

    def __init__(
        self,
        projects: "Projects",
        commit: Commit,
        folder: str,
        diffs: list[Changes],
        trunk: Snapshot | None,
    ) -> None:
        """Take a project's part of a commit, under `trunk`'s or its parent's policy."""
        self.objects, self.trials = projects.objects, projects.trials
        self._projects, self.git_commit, self.folder = projects, commit, folder
        self.id, self.parents, self.message = commit.id, commit.parents, commit.message
        self.after = projects.snapshot(commit.tree, folder)
        # A first commit is compared with an empty tree.
        parent_trees = projects.objects.parent_trees(commit)
        self.before = [projects.snapshot(tree, folder) for tree in parent_trees]
        # How the commit differs from each of those, by path from the project's root.
        self.diffs = diffs
        first, *others = diffs
        # The versions that no parent had.
        self.changes: NewVersions = {
            path: delta.after
            for path, delta in first.items()
            if all(path in other for other in others)
        }
        judges = [each for each in (trunk, *self.before) if each and each.is_set_up]
        # False for the commit that sets the project up, which no policy precedes.
        self.is_judged = bool(judges)
        # The snapshot whose config and ADRs judge the commit.
        self.policy = next((each for each in judges if not each.fault), self.after)
        self.project: Project = self.policy.project

    @property
    def removes_project(self) -> bool:
        was_set_up = any(parent.is_set_up for parent in self.before)
        return was_set_up and not self.after.is_set_up

    def snapshot_at(self, commit: str) -> Snapshot:
        """This project as another commit holds it."""
        return self._projects.snapshot(self.objects.tree_of(commit), self.folder)

    def commit_at(self, commit: str) -> "ProjectCommit":
        """Another commit, as this project sees it."""
        return self._projects.in_project(self.objects.commit(commit), self.folder, None)

    def earlier_changes(self, paths: list[str], most: int = -1) -> list[str]:
        """The first parent's commits that change one of the paths, newest first."""
        from_top = [self.folder + path for path in paths]
        return commits_that_change(self.objects, self.parents[0], from_top, most)

    def is_guarded(self, path: str, by: Project | None = None) -> bool:
        """Whether the policy guards the path, or else the config of `by`."""
        if not _is_covered((by or self.project).config.guarded, path):
            return False
        return not self._is_record(path)

    def _is_record(self, path: str) -> bool:
        """Whether the path is part of the ledger, on any side of the commit."""
        if path in self.project.ledgers:
            return True
        # A config that calls a source folder the ledger must not free its source.
        if not (path.endswith(".jsonl") or path.startswith(".gzkit/")):
            return False
        sides = (self.policy, self.after, *self.before)
        return any(side.project.is_ledger(path) for side in sides)

    def guarded(self) -> NewVersions:
        changes = self.changes.items()
        return {path: version for path, version in changes if self.is_guarded(path)}

    def from_top(self, paths: Iterable[str]) -> tuple[str, ...]:
        """These paths of the project, from the top of the repository."""
        return tuple(self.folder + path for path in paths)

    def versions_before(self, path: str) -> list[Version]:
        """What each parent had at a path in `changes`."""
        return [diff[path].before for diff in self.diffs]

    @cached_property
    def ledger_changes(self) -> list[LineChanges]:
        """How the ledger differs from each parent's."""
        return [
            compare_ledgers(parent, self.after, diff)
            for parent, diff in zip(self.before, self.diffs, strict=True)
        ]

    @cached_property
    def event_changes(self) -> list[tuple[Counter[str], set[str]]]:
        """The hashes of the events that it adds and removes, however spelled."""
        return [
            (Counter(_hashes(lines.added)), set(_hashes(lines.removed)))
            for lines in self.ledger_changes
        ]

    @cached_property
    def new_lines(self) -> set[bytes]:
        """The ledger lines that no parent had."""
        return set.intersection(*(set(each.added) for each in self.ledger_changes))

    @cached_property
    def removed_lines(self) -> set[bytes]:
        return {line for each in self.ledger_changes for line in each.removed}

    @property
    def program(self) -> Program:
        """Spells this project's commands as typed at the top of the repository."""
        return Program(self.after.project.program.name, self.folder)


class Projects:
    """Splits commits by project, finding those by their `.gzkit/` folders.

    Looking in every folder above every changed file would read large trees at each
    commit. But a project was either there before these commits, which is asked once for
    each folder, or one of the commits added a file in its `.gzkit/`.
    """

    def __init__(
        self, objects: Objects, trials: Trials, earlier: tuple[str, ...]
    ) -> None:
        """Prepare to read the commits that are built on the `earlier` ones."""
        self.objects, self.trials = objects, trials
        self._earlier = [str(objects.commit(oid).id) for oid in earlier]
        self._could_be_root: dict[str, bool] = {}
        self.snapshot = lru_cache(64)(partial(Snapshot, objects, loaded={}))

    def split(self, commit: Commit, diff: Changes | None = None) -> list[ProjectCommit]:
        """The commit, once for each project that holds a changed file.

        For a commit that is not stored, `diff` is how it differs from its parent.
        """
        diffs = self.objects.changes_by_parent(commit) if diff is None else [diff]
        roots = self._roots(diffs)
        parts = (self._part(commit, root, roots, diffs, None) for root in roots)
        return [part for part in parts if part.is_judged or part.after.is_set_up]

    def in_project(
        self,
        commit: Commit,
        folder: str,
        base: str | None,
        diffs: list[Changes] | None = None,
    ) -> ProjectCommit:
        """The commit as one project sees it, even if it changes nothing there.

        The policy of `base` applies, if that has the project. `diffs` is how the commit
        differs from each parent, if git has been asked already.
        """
        if diffs is None:
            diffs = self.objects.changes_by_parent(commit)
        trunk = self._set_up_at(base, folder)
        return self._part(commit, folder, self._roots(diffs), diffs, trunk)

    def walk(self, span: CommitRange, base: str | None) -> Iterator[ProjectCommit]:
        """Each commit of a range, oldest first, once for each project that it touches.

        The policy of `base` applies to them all. If that lacks the project, the tip's
        own branch is the trunk, and each commit meets its policy as it then was.
        """
        all_diffs = self._diffs_of_each(list(span.commits.values()))
        merges = merged_by({oid: each.parents for oid, each in span.commits.items()})
        # Commits after a project's removal are not from before its set-up.
        removed = set()
        for (oid, commit), diffs in zip(span.commits.items(), all_diffs, strict=True):
            merged_into = None
            if oid in merges:
                merged_into = span.commits[merges[oid]].parents[0]
            roots = self._roots(diffs)
            for root in roots:
                trunk = self._set_up_at(base, root)
                trunk = trunk or self._set_up_at(merged_into, root)
                # What was merged in may be another history, as with `git subtree`.
                is_apart = merged_into or root in removed
                if is_apart and not self._was_set_up(commit, root):
                    trunk = None
                part = self._part(commit, root, roots, diffs, trunk)
                if part.removes_project:
                    removed.add(root)
                if part.is_judged or part.after.is_set_up:
                    yield part

    def each_in(
        self, oids: list[str], folder: str, base_of: Callable[[str], str | None]
    ) -> Iterator[ProjectCommit]:
        """Each commit as one project sees it, under the policy of its own base."""
        commits = list(map(self.objects.commit, oids))
        for commit, diffs in zip(commits, self._diffs_of_each(commits), strict=True):
            yield self.in_project(commit, folder, base_of(str(commit.id)), diffs)

    def _diffs_of_each(self, commits: list[Commit]) -> Iterator[list[Changes]]:
        """How each commit differs from its parents. git works ahead of the caller."""
        parents = list(map(self.objects.parent_trees, commits))
        pairs: list[TreePair] = []
        for commit, trees in zip(commits, parents, strict=True):
            pairs += [(tree, commit.tree) for tree in trees]
        diffs = self.objects.changes_of_each(pairs)
        for trees in parents:
            yield [next(diffs) for _ in trees]

    def nested_in(self, snapshot: Snapshot) -> tuple[str, ...]:
        """The folders of the projects inside this one, from its root."""
        folder = snapshot.folder
        roots = (root for root, could_be in self._could_be_root.items() if could_be)
        below = (root.removeprefix(folder) for root in roots if _is_below(root, folder))
        return tuple(each for each in below if snapshot.lookup(each + ".gzkit/"))

    def _set_up_at(self, commit: str | None, folder: str) -> Snapshot | None:
        """The project as this commit holds it, if it does."""
        if commit is None:
            return None
        snapshot = self.snapshot(self.objects.tree_of(commit), folder)
        return snapshot if snapshot.is_set_up else None

    def _part(
        self,
        commit: Commit,
        folder: str,
        roots: list[str],
        diffs: list[Changes],
        trunk: Snapshot | None,
    ) -> ProjectCommit:
        # Only a project that a parent had can take files from the one around it.
        below = (root for root in roots if _is_below(root, folder))
        nested = tuple(root for root in below if self._was_set_up(commit, root))
        inside = [_within(diff, folder, nested) for diff in diffs]
        return ProjectCommit(self, commit, folder, inside, trunk)

    def _was_set_up(self, commit: Commit, folder: str) -> bool:
        parents = self.objects.parent_trees(commit)
        return any(self.snapshot(tree, folder).is_set_up for tree in parents)

    def _roots(self, diffs: list[Changes]) -> list[str]:
        """The folders above the changed files that are, or have been, projects."""
        above = set()
        for parent in {path.rpartition("/")[0] for diff in diffs for path in diff}:
            names = parent.split("/") if parent else []
            before_gzkit = takewhile(lambda name: name != ".gzkit", names)
            outside = [f"{name}/" for name in before_gzkit]
            folders = list(accumulate(outside, initial=""))
            above.update(folders)
            if len(outside) < len(names):
                self._could_be_root[folders[-1]] = True
        for folder in above - self._could_be_root.keys():
            self._could_be_root[folder] = any(
                self.objects.read_at(oid, folder + ".gzkit/") for oid in self._earlier
            )
        return sorted(folder for folder in above if self._could_be_root[folder])


def _is_below(root: str, folder: str) -> bool:
    return root != folder and root.startswith(folder)


def _within(diff: Changes, folder: str, nested: tuple[str, ...]) -> Changes:
    """The part of a diff that is in the folder and in no nested project."""
    if not folder and not nested:
        return diff
    return {
        path.removeprefix(folder): delta
        for path, delta in diff.items()
        if path.startswith(folder) and not path.startswith(nested)
    }


@lru_cache(4096)
def _is_covered(guarded: tuple[str, ...], path: str) -> bool:
    """Whether the patterns cover the path, which is neither cache nor control file.

    It is cached, being asked several times for each path of each commit.
    """
    if not _compile_patterns(guarded).covers(path):
        return False
    return not (is_cache(path) or path in _control_files())


def compare_ledgers(before: Snapshot, after: Snapshot, diff: Changes) -> LineChanges:
    """The lines that `after` adds and removes. `diff` is how the two trees differ."""
    old_files, new_files = _differing_files(before, after, diff)
    added: list[bytes] = []
    removed: set[bytes] = set()
    for name in old_files | new_files:
        old = after.objects.blob(old_files[name]) if name in old_files else b""
        new = after.objects.blob(new_files[name]) if name in new_files else b""
        shared = _common_start(old, new)
        added += new[shared:].split(b"\n")
        removed.update(old[shared:].split(b"\n"))
    new_lines = [line for line in added if line and line not in removed]
    return LineChanges(new_lines, removed.difference(added, [b""]), new_files)


def _differing_files(
    before: Snapshot, after: Snapshot, diff: Changes
) -> tuple[dict[str, str], dict[str, str]]:
    """The blobs of the ledger files that differ, as each side has them."""
    if before.project.ledgers != after.project.ledgers:
        # Under another config, the same file need not be part of the other's ledger.
        return before.ledger, after.ledger
    old_files, new_files = {}, {}
    for path in filter(after.holds_events, diff):
        old, new = map(blob_of, diff[path])
        if old:
            old_files[path] = old
        if new:
            new_files[path] = new
    return old_files, new_files


def _common_start(old: bytes, new: bytes) -> int:
    """The length of the whole lines with which both begin, by binary search."""
    view = memoryview(old)
    # The first `known` bytes agree, and no more than `most` can.
    known, most = 0, min(len(old), len(new))
    if new.startswith(view[:most]):
        known = most
    while known < most:
        middle = (known + most + 1) // 2
        if new.startswith(view[known:middle], known):
            known = middle
        else:
            most = middle - 1
    return old.rfind(b"\n", 0, known) + 1


def all_lines(snapshot: Snapshot) -> Iterator[tuple[str, int, bytes]]:
    """Each line of the ledger, with its file and number."""
    for name, oid in snapshot.ledger.items():
        for number, line in enumerate(snapshot.objects.blob(oid).split(b"\n"), 1):
            yield name, number, line


def lines_holding(data: bytes, needle: bytes) -> Iterator[bytes]:
    found = data.find(needle)
    while found >= 0:
        start = data.rfind(b"\n", 0, found) + 1
        end = data.find(b"\n", found)
        if end < 0:
            end = len(data)
        yield data[start:end]
        found = data.find(needle, end)


class LineSearch:
    """Finds the lines that hold a text, in one version of a ledger file after another.

    A run's commits come in a row, and each only appends to the file. So a search for
    the same text reads only what is new.
    """

    def __init__(self) -> None:
        self._needle, self._data = b"", b""
        self._found: list[bytes] = []

    def lines_holding(self, data: bytes, needle: bytes) -> list[bytes]:
        is_whole = self._data.endswith(b"\n")
        if not (needle == self._needle and is_whole and data.startswith(self._data)):
            self._needle, self._data, self._found = needle, b"", []
        self._found = [*self._found, *lines_holding(data[len(self._data) :], needle)]
        self._data = data
        return self._found


def intact(lines: Iterable[bytes]) -> Iterator[Entry | Row]:
    """The lines parsed, less any that is damaged or edited, and so is no event."""
    for line in lines:
        try:
            parsed = read_line(line)
        except Damage:
            continue  # The ledger guard reports it.
        if parsed:
            yield parsed


def intact_events(lines: Iterable[bytes]) -> list[Entry]:
    return [parsed for parsed in intact(lines) if isinstance(parsed, Entry)]


def _hashes(lines: Iterable[bytes]) -> list[str]:
    return [entry.event.payload_hash for entry in intact_events(lines)]
