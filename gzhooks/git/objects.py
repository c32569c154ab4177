"""Reads and stores git's objects, with a few processes however many there are.

`git cat-file` hands over commits, trees and blobs, and `git diff-tree` compares trees.
`git mktree` and `git hash-object` store them. Each starts when it is first needed.

Two things are built on that. `read_range` reads a range of commits, and finds where it
left other branches. `edited_tree` makes a tree from another with no index, so its cost
grows only with the folders that change.
"""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, lru_cache
from typing import IO, NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.pinned_config import Environment
from gzhooks.git.run import (
    END_OF_ANSWER,
    Batch,
    as_records,
    c_quoted,
    fetch,
    git,
    git_lines,
    is_shallow,
    literal,
    parents_in_range,
    path_text,
    promisor_remote,
    start_git,
    try_git_lines,
    unreadable,
)
from gzhooks.git.versions import (
    FOLDER_MODE,
    RAW_DIFF,
    SUBMODULE_MODE,
    Changes,
    Version,
    blob_of,
    mode_of,
    parse_raw_diff,
)
from gzhooks.hints import Hint, NextCommand
from gzhooks.text import one_line, output_text

_DIFF_TREES = ("diff-tree", "--stdin", "-r", *RAW_DIFF)
_KINDS = {FOLDER_MODE: b"tree", SUBMODULE_MODE: b"commit"}
# For so few comparisons, another process costs more than it saves.
_FEW_PAIRS = 16
# Up to so many are read one by one, which is quicker than starting `git rev-list`.
_FEW_COMMITS = 20
# Two trees to compare. None is the empty tree.
TreePair = tuple[str | None, str | None]


class Commit(NamedTuple):
    """A commit, or what would become one: then it has no `id`."""

    tree: str
    parents: tuple[str, ...]
    id: str | None = None
    # The name and the address.
    author: tuple[str, ...] = ()
    message: str = ""


class CommitRange(NamedTuple):
    # By id, each after its parents.
    commits: dict[str, Commit]
    # The parents that lie outside the range.
    boundary: tuple[str, ...]
    # The newest of those. A whole history has none, and a branch usually has one.
    merge_bases: tuple[str, ...]


class Objects:
    """The objects of the repository at `folder`: a work tree's top, or a bare one."""

    def __init__(
        self, folder: str, env: Environment | None = None, hash_name: str | None = None
    ) -> None:
        """Start no process yet. `hash_name` is the object format, if it is known."""
        self.folder, self.env = folder, env or {}
        if hash_name:
            self.hash_name = hash_name
        self._pretended: dict[str, bytes] = {}
        self._reader = Batch(folder, "cat-file", "--batch", env=self.env)
        self._differ = Batch(folder, *_DIFF_TREES, env=self.env)
        make_trees = ("mktree", "-z", "--batch", "--missing")
        self._tree_writer = Batch(folder, *make_trees, env=self.env)
        store_files = ("hash-object", "-w", "--stdin-paths")
        self._file_writer = Batch(folder, *store_files, env=self.env)
        # Neighbouring commits share nearly everything. Few blobs are kept, being large.
        self.blob = lru_cache(8)(self._require)
        self.commit = lru_cache(None)(self._commit)
        self.entries = lru_cache(32)(self._entries)
        self.names = lru_cache(256)(self._names)
        self.changes = lru_cache(16)(self._changes)

    def close(self) -> None:
        for batch in (self._reader, self._differ, self._tree_writer, self._file_writer):
            batch.close()

    def find_commit(self, text: str) -> Commit | None:
        """The commit with this full id, or None. The text may be anything at all."""
        is_id = re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text)
        return self.commit(text) if is_id and self.resolve(text) == text else None

    def resolve(self, name: str) -> str | None:
        """The id of the commit that a name such as HEAD means now."""
        if "\n" in name:
            return None
        return self._read(name + "^{commit}")[0]

    def has(self, oid: str) -> bool:
        return "\n" not in oid and self._read(oid)[0] is not None

    def has_version(self, version: Version) -> bool:
        """Whether this clone has its blob. An absent path and a submodule need none."""
        if version is None or mode_of(version) == SUBMODULE_MODE:
            return True
        blob = str(blob_of(version))
        return blob.isalnum() and self._read(blob)[0] == blob

    def has_versions(self, versions: Iterable[Version]) -> bool:
        return all(map(self.has_version, versions))

    def tree_of(self, commit: str | None) -> str | None:
        return self.commit(commit).tree if commit else None

    def parent_trees(self, commit: Commit) -> list[str | None]:
        """The tree of each parent. For a root commit, that is one None."""
        return [self.tree_of(oid) for oid in commit.parents] or [None]

    def version(self, tree: str | None, path: str) -> Version:
        """The version at a path in a tree. A folder's ends in a slash, or is empty."""
        found = tree and f"{FOLDER_MODE} {tree}"
        for name in re.findall(r"[^/]+/?", path):
            found = self.names(blob_of(found)).get(name)
        return found

    def lookup(self, tree: str | None, path: str) -> str | None:
        """The id of what is at the path."""
        return blob_of(self.version(tree, path))

    def read_in(self, tree: str | None, path: str) -> bytes | None:
        """The object at a path in a tree. Raises if it is listed there but missing."""
        oid = self.lookup(tree, path)
        return self.blob(oid) if oid else None

    def read_at(self, commit: str, path: str) -> bytes | None:
        """The object at a path in a commit, or None if git does not find it.

        git follows the path itself, which is quicker than `read_in` in a large folder.
        """
        # A request is one line, and an escaped byte is not as git has it.
        if "\n" in path or "\\" in path:
            return self.read_in(self.tree_of(commit), path)
        found, data = self._read(f"{commit}:{path}")
        return data if found else None

    def changes_by_parent(self, commit: Commit) -> list[Changes]:
        """How the commit differs from each of its `parent_trees`."""
        return [self.changes(tree, commit.tree) for tree in self.parent_trees(commit)]

    def changes_of_each(self, pairs: list[TreePair]) -> Iterator[Changes]:
        """The `changes` of each pair. git works ahead while the caller is busy."""
        import tempfile

        if len(pairs) <= _FEW_PAIRS:
            yield from (self.changes(*pair) for pair in pairs)
            return
        requests = [self._diff_request(*pair) for pair in pairs]
        with tempfile.TemporaryFile() as file:
            file.writelines(requests)
            file.seek(0)
            with start_git(self.folder, *_DIFF_TREES, stdin=file, env=self.env) as diff:
                assert diff.stdout
                for _ in requests:
                    yield _read_changes(self.folder, diff.stdout)

    @cached_property
    def hash_name(self) -> str:
        return git_lines(self.folder, "rev-parse", "--show-object-format")[0]

    @cached_property
    def empty_tree(self) -> str:
        return object_id(self.hash_name, "tree", b"")

    def pretend(self, kind: str, data: bytes) -> str:
        """Make an object readable here without storing it. Gives its id.

        git itself does not have it, so `changes` cannot compare it.
        """
        oid = object_id(self.hash_name, kind, data)
        self._pretended[oid] = data
        return oid

    def store_tree(self, entries: dict[bytes, str]) -> str:
        """Store a tree that has these `entries`. Gives its id."""
        records = []
        for name, version in entries.items():
            mode, oid = version.encode().split()
            kind = _KINDS.get(mode.decode(), b"blob")
            records.append(b"%s %s %s\t%s" % (mode, kind, oid, name.rstrip(b"/")))
        return _stored(self._tree_writer.ask(as_records([*records, b""])), "a tree")

    def store_file(self, name: bytes) -> str:
        """Store a file of the work tree as `git add` would. Gives its blob's id."""
        request = c_quoted(name) + b"\n"
        return _stored(self._file_writer.ask(request), one_line(path_text(name)))

    def _entries(self, tree: str | None) -> dict[bytes, str]:
        """The version of each entry, by its name. A folder's name ends in a slash."""
        if tree is None:
            return {}
        # Each entry is a mode, a space, a name, a NUL and a binary id.
        entry = rb"(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2)
        entries = {}
        for digits, name, oid in re.findall(entry, self._require(tree), re.DOTALL):
            mode = _canonical_mode(digits)
            ending = b"/" if mode == FOLDER_MODE else b""
            entries[name + ending] = f"{mode} {oid.hex()}"
        return entries

    def _changes(self, old: str | None, new: str | None) -> Changes:
        if old == new:
            return {}
        for tree in self._pretended.keys() & {old, new}:
            if tree and not self.has(tree):
                raise unreadable(self.folder, "a tree that is not stored")
        answer = self._differ.ask(self._diff_request(old, new))
        return _read_changes(self.folder, answer)

    def _diff_request(self, old: str | None, new: str | None) -> bytes:
        line = f"{old or self.empty_tree} {new or self.empty_tree}\n"
        return line.encode() + END_OF_ANSWER

    def _commit(self, oid: str) -> Commit:
        header, _, message = output_text(self._require(oid)).partition("\n\n")
        parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
        author = re.search(r"^author (.*?) ?<(.*)>", header, re.MULTILINE)
        return Commit(
            tree=header.split()[1],
            parents=tuple(parents),
            id=oid,
            author=author.groups() if author else (),
            message=message,
        )

    def _names(self, tree: str | None) -> dict[str, str]:
        """A tree's entries, by their names as text."""
        entries = self.entries(tree).items()
        return {path_text(name): version for name, version in entries}

    def _require(self, oid: str) -> bytes:
        """An object's content. Raises if this clone lacks it."""
        if oid in self._pretended:
            return self._pretended[oid]
        found, data = self._read(oid)
        if found is None and promisor_remote(self.folder):
            raise unreadable(self.folder, oid)
        if found is None:
            raise history_missing(oid)
        return data

    def _read(self, name: str) -> tuple[str | None, bytes]:
        """An object's id and content. The id is None if there is no such object."""
        answer = self._reader.ask(name.encode(errors="surrogateescape") + b"\n")
        match answer.readline().split():
            case [*_, b"missing" | b"ambiguous"]:
                return None, b""
            case [oid, _, size]:
                data = answer.read(int(size))
                if answer.read(1):
                    return oid.decode(), data
        raise unreadable(self.folder, name)


def open_objects(
    folder: str, env: Environment | None = None, hash_name: str | None = None
) -> closing[Objects]:
    return closing(Objects(folder, env, hash_name))


@contextmanager
def scratch_store(store: str) -> Iterator[Environment]:
    """The environment in which git reads this object store, but writes elsewhere."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(os.path.join(folder, "info"))
        with open(os.path.join(folder, "info", "alternates"), "wb") as file:
            file.write(c_quoted(os.fsencode(os.path.abspath(store))) + b"\n")
        yield {"GIT_OBJECT_DIRECTORY": folder}


def fetch_missing(objects: Objects, commits: list[str], wanted: Iterable[str]) -> None:
    """In a partial clone, fetch in one go those objects of these commits that it lacks.

    A failure is left to whoever reads one of them, since nobody may.
    """
    remote = promisor_remote(objects.folder)
    if remote is None:
        return
    search = ("--objects", "--quiet", "--missing=print", "--no-walk", "--stdin")
    listing = git(
        objects.folder, "rev-list", *search, stdin="\n".join(commits).encode()
    )
    missing = set(re.findall(r"\?(\w+)", listing.decode())).intersection(wanted)
    if missing:
        fetch(objects.folder, remote, sorted(missing), "--filter=blob:none")


def is_merging(objects: Objects) -> bool:
    """Whether a commit would conclude a merge, a cherry-pick or a revert."""
    return any(map(objects.resolve, ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")))


def unknown_commit(root: str, name: str) -> GzError:
    if is_shallow(root):
        return history_missing(one_line(name))
    message = f"{one_line(name)} names no commit here."
    return GzError("UNKNOWN_COMMIT", message, "Check the name, or fetch it.")


def history_missing(what: str) -> GzError:
    advice = (
        "If it is a shallow clone, fetch the rest (in GitHub Actions, "
        "check out with `fetch-depth: 0`):"
    )
    message = f"This clone lacks history that the check needs: {what}."
    hint = Hint(advice, NextCommand("git", "fetch", "--unshallow"))
    return GzError("HISTORY_MISSING", message, hint)


def _stored(answer: IO[bytes], what: str) -> str:
    """The id with which git answers a request to store `what`."""
    oid = answer.readline().decode().strip()
    if not oid:
        hint = "Check the free space, and the permissions of git's folder."
        raise GzError("GIT_FAILED", f"git could not store {what}.", hint)
    return oid


@lru_cache(16)
def _canonical_mode(digits: bytes) -> str:
    """A mode as git reads it: 100644 for the 100664 that its early versions stored."""
    if digits.startswith(b"100"):
        return "100755" if int(digits, 8) & 0o100 else "100644"
    return digits.decode().zfill(6)


def _read_changes(folder: str, answer: IO[bytes]) -> Changes:
    """Read one answer of `git diff-tree --stdin`."""
    # git first repeats the two ids, unless it could not read one of the trees.
    if answer.readline() in (b"", END_OF_ANSWER):
        raise unreadable(folder, "a tree")
    lines = []
    for line in answer:
        lines.append(line)
        if line.endswith(END_OF_ANSWER):
            deltas = parse_raw_diff(b"".join(lines))
            return {path_text(name): delta for name, delta in deltas.items()}
    raise unreadable(folder, "a tree")


# Ranges of commits


def read_range(objects: Objects, tip: str | None, excluded: list[str]) -> CommitRange:
    """The commits that lead to `tip`, less those that `excluded` reach."""
    if tip is None:
        return CommitRange({}, (), ())
    if tip in excluded:
        return CommitRange({}, (tip,), (tip,))
    few = _short_line(objects, tip, excluded[0]) if len(excluded) == 1 else None
    if few:
        return CommitRange(few, (excluded[0],), (excluded[0],))
    commits = {}
    for oid, parents in parents_in_range(objects.folder, tip, excluded).items():
        commits[oid] = objects.commit(oid)
        # git shows the oldest commit of a shallow clone as having no parents.
        if commits[oid].parents != tuple(parents):
            raise history_missing(f"what came before {oid[:10]}")
    if not commits:
        return CommitRange({}, (tip,), (tip,))
    all_parents = {parent for each in commits.values() for parent in each.parents}
    boundary = newest = sorted(all_parents - commits.keys())
    if len(boundary) > 1:
        independent = ("merge-base", "--independent", *boundary)
        newest = sorted(git_lines(objects.folder, *independent))
    return CommitRange(commits, tuple(boundary), tuple(newest))


def merged_by(parents: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each commit off the tip's own branch, the merge that took it in.

    `parents` has those of each commit of a range, which ends with its tip.
    """
    own_line = []
    oid = next(reversed(list(parents)), "")
    while oid in parents:
        own_line.append(oid)
        oid = next(iter(parents[oid]), "")
    unassigned = parents.keys() - own_line
    merges = {}
    for merge in reversed(own_line):
        pending = list(parents[merge][1:])
        while pending:
            oid = pending.pop()
            if oid in unassigned:
                unassigned.remove(oid)
                merges[oid] = merge
                pending += parents[oid]
    return merges


def nearest_merge_bases(objects: Objects, tip: str, others: list[str]) -> list[str]:
    """The newest commits that `tip` shares with any of the others."""
    if tip in others:
        return [tip]
    return list(_merge_base(objects, "--all", tip, *others))


def common_ancestor(objects: Objects, commits: list[str]) -> str | None:
    """The newest commit that all of them reach."""
    if len(set(commits)) == 1:
        return commits[0]
    return next(iter(_merge_base(objects, "--octopus", *sorted(set(commits)))), None)


def commits_that_change(
    objects: Objects, tip: str, paths: list[str], most: int = -1
) -> list[str]:
    """The first-parent commits of `tip` that change any of the paths, newest first."""
    options = ("--first-parent", f"--max-count={most}", tip)
    return git_lines(objects.folder, "rev-list", *options, "--", *map(literal, paths))


def _short_line(objects: Objects, tip: str, base: str) -> dict[str, Commit] | None:
    """The commits from `base` to `tip`, if they are a few and none is a merge."""
    line, oid = {}, tip
    for _ in range(_FEW_COMMITS):
        commit = objects.find_commit(oid)
        if commit is None or len(commit.parents) != 1:
            return None
        line[oid] = commit
        (oid,) = commit.parents
        if oid == base:
            return dict(reversed(line.items()))
    return None


@lru_cache(8)
def _merge_base(objects: Objects, *arguments: str) -> tuple[str, ...]:
    """What `git merge-base` prints. It is cached, as a commit's history is fixed."""
    return tuple(try_git_lines(objects.folder, "merge-base", *arguments))


# Making objects


def object_id(hash_name: str, kind: str, data: bytes) -> str:
    return hashlib.new(hash_name, with_header(kind, data)).hexdigest()


def is_blob(data: bytes, oid: str) -> bool:
    """Whether these bytes are the content of the blob with this id."""
    digest = hashlib.sha1 if len(oid) == 40 else hashlib.sha256
    return digest(with_header("blob", data)).hexdigest() == oid


def with_header(kind: str, data: bytes) -> bytes:
    """An object as git hashes and stores it."""
    return b"%s %d\0%s" % (kind.encode(), len(data), data)


def encode_tree(entries: dict[bytes, str]) -> bytes:
    """A tree object's content, from each entry's version.

    A folder's name ends in a slash, which also gives git's order.
    """
    records = []
    for name, version in sorted(entries.items()):
        mode, oid = version.lstrip("0").split()
        record = b"%s %s\0%s" % (mode.encode(), name.rstrip(b"/"), bytes.fromhex(oid))
        records.append(record)
    return b"".join(records)


def edited_tree(
    objects: Objects,
    tree: str | None,
    edits: dict[bytes, Version],
    *,
    store: bool = False,
) -> str:
    """The id of this tree with these paths changed. `objects` can then read it.

    A path that ends in a slash, with no version, removes the whole folder. A file
    replaces a folder of its name, and the reverse, as in the index.

    Without `store` the tree stays in memory, which takes no process.
    """

    def make(entries: dict[bytes, str]) -> str:
        if store:
            return objects.store_tree(entries)
        return objects.pretend("tree", encode_tree(entries))

    return make(_edited_entries(objects, tree, edits, make))


def _edited_entries(
    objects: Objects,
    tree: str | None,
    edits: dict[bytes, Version],
    make: Callable[[dict[bytes, str]], str],
) -> dict[bytes, str]:
    entries = dict(objects.entries(tree))
    by_folder: dict[bytes, dict[bytes, Version]] = defaultdict(dict)
    for path, version in edits.items():
        name, slash, rest = path.partition(b"/")
        if rest:
            by_folder[name + slash][rest] = version
        elif version:
            entries[path] = version
            entries.pop(path + b"/", None)
        else:
            entries.pop(path, None)
    for folder, inner_edits in by_folder.items():
        before = blob_of(entries.pop(folder, None))
        inner = _edited_entries(objects, before, inner_edits, make)
        # git keeps no empty folder.
        if inner:
            entries[folder] = f"{FOLDER_MODE} {make(inner)}"
            entries.pop(folder.rstrip(b"/"), None)
    return entries
