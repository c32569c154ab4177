"""Reads the work tree's files at one moment, as `git add` would store them.

The index gives the version of every file that has not changed. `git status` names the
rest, and those are hashed by adding them to a scratch index. The real index is never
written. What a sandbox has done to the work tree is no change: a placeholder counts as
absent, and a masked file as it is in `HEAD`.
"""

import os
import re
import stat
import time
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import filterfalse
from typing import Literal, NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.index import scratch_index, update_index
from gzhooks.git.masks import Masks
from gzhooks.git.objects import Objects, edited_tree, object_id, open_objects
from gzhooks.git.pinned_config import Environment
from gzhooks.git.run import as_records, git, path_text, records
from gzhooks.git.versions import (
    SUBMODULE_MODE,
    Changes,
    Delta,
    Selector,
    Version,
    blob_of,
    version_of,
)
from gzhooks.git.worktrees import Location, find_location

_STATUS = (
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=all",
    "--ignore-submodules=none",
)
# In a listing, the tag and the path of each file that a flag hides from git.
_FLAGGED = re.compile(rb"\0([hsS]) [^\t]+\t([^\0]+)")
# Reading a larger file each time, only to see whether it changed, is too slow.
_MOST_BYTES_HASHED = 8 * 1024 * 1024
_SECOND_NS = 1_000_000_000
_KERNEL_TICK_NS = 20_000_000

# A `repository` is nested in this one without being a submodule.
Status = Literal["added", "changed", "deleted", "repository"]
# By the `git update-index` flag that hides them, the files that git would overlook.
Hidden = dict[str, list[bytes]]
# A file's inode, size and change time, or None if it is not there.
FileStamp = tuple[int, int, int] | None


class Dirty(NamedTuple):
    """A path that `git status` names."""

    # From the top of the repository, as git spells it.
    name: bytes
    # A file that was untracked on purpose, and is now ignored, counts as deleted.
    status: Status
    in_head: Version = None
    staged: Version = None
    # The disk has what is staged, or a sparse checkout leaves the file out.
    is_as_staged: bool = False
    # A submodule with uncommitted changes of its own.
    has_changes_inside: bool = False
    is_unmerged: bool = False

    @property
    def is_staged(self) -> bool:
        """Whether the index has another version than HEAD."""
        return self.staged != self.in_head


class StatusReport(NamedTuple):
    head: str | None
    branch: str | None
    dirty: list[Dirty]
    ignored: list[bytes]
    # The tracked files that a sandbox hides from us. They are not in `dirty`.
    masked: list[Dirty]


class IndexListing(NamedTuple):
    """The entries of git's index."""

    # git writes its index as a new file each time, so any change shows in this.
    stamp: FileStamp
    # Each record is a NUL, a tag, a version, a stage, a tab and the path.
    records: bytes
    hidden: Hidden

    @property
    def flagged(self) -> set[bytes]:
        """The files that `skip-worktree` or `assume-unchanged` hides."""
        return {name for names in self.hidden.values() for name in names}


class _Hashed(NamedTuple):
    """The state of a file when it was hashed. While this holds, so does its hash."""

    stamp: FileStamp
    staged: Version
    is_stored: bool


class WorkTree(NamedTuple):
    """One reading of the work tree.

    Paths are from the project's root. One outside the project starts with `../`.
    """

    where: Location
    head: str | None
    branch: str | None
    # All that `git status` names.
    dirty: dict[str, Dirty]
    # The version on disk of each of those that the reader asked for.
    on_disk: dict[str, Version]
    listing: IndexListing
    hashed: dict[str, _Hashed]
    # What an ignore rule names, from the top. git does not look inside such a folder.
    ignored: list[bytes]
    # `HEAD`'s version of each tracked file that a sandbox hides from us.
    masked: dict[str, Version]

    def uncommitted(self, selects: Selector) -> Changes:
        """The project's selected files that differ from `HEAD`."""
        return {
            path: Delta(self.dirty[path].in_head, version)
            for path, version in self.on_disk.items()
            if version != self.dirty[path].in_head
            and not path.startswith("../")
            and selects(path)
        }

    def blobs(self, selects: Selector) -> dict[str, str]:
        """The blob of each of the project's selected files, changed or not."""
        # Each step goes through every file of the repository, so each is kept cheap.
        folder = self.where.folder
        blob_start = len("H 100644 ")
        blob_end = blob_start + self.where.id_length
        name_start = blob_end + len(" 0\t")
        entries = path_text(self.listing.records).split("\0")[1:-1]
        if folder:
            entries = [each for each in entries if each.startswith(folder, name_start)]
        path_start = name_start + len(folder)
        blobs = {each[path_start:]: each[blob_start:blob_end] for each in entries}
        for path, version in (self.on_disk | self.masked).items():
            if version and not path.startswith("../"):
                blobs[path] = str(blob_of(version))
            else:
                blobs.pop(path, None)
        for path in list(filterfalse(selects, blobs)):
            del blobs[path]
        return blobs

    def after_commit(self, commit: str, names: Collection[bytes]) -> "WorkTree":
        """The same files, on a new `HEAD` that has those with these names."""
        dirty = dict(self.dirty)
        for path, version in self.on_disk.items():
            name, status, *_ = dirty[path]
            if name in names:
                dirty[path] = Dirty(name, status, version, version, is_as_staged=True)
        return self._replace(head=commit, dirty=dirty)


def read_work_tree(
    where: Location,
    hashes: Selector = lambda path: False,
    *,
    stores: Selector | None = None,
    store: Environment | None = None,
    earlier: WorkTree | None = None,
    with_ignored: bool = False,
) -> WorkTree:
    """Read the work tree, and hash the changed files that `hashes` selects.

    With `stores`, the blobs of those that it selects are written, to `store` if that is
    given, and any other large file gets a stand-in for its version.

    An `earlier` reading saves time, and changes no answer. `with_ignored` fills
    `ignored`, and keeps git from using its untracked cache.
    """
    options = ["--ignored=matching"] if with_ignored else []
    # In a large repository, these two steps take most of the time.
    with ThreadPoolExecutor(1) as background:
        status = background.submit(read_status, where.top, *options)
        if earlier and earlier.listing.stamp == _stamp(where.index_file):
            listing = earlier.listing
        else:
            listing = _list_index(where)
    overlooked = _overlooked(where, listing.hidden)
    report = _status_with(where, overlooked, options) if overlooked else status.result()
    dirty = {where.path_of(entry.name): entry for entry in report.dirty}

    on_disk: dict[str, Version] = {}
    hashed: dict[str, _Hashed] = {}
    to_store: list[Dirty] = []
    to_hash: list[Dirty] = []
    for path, entry in dirty.items():
        if entry.status == "repository" or not hashes(path):
            continue
        is_stored = bool(stores and not path.startswith("../") and stores(path))
        file = os.path.join(os.fsencode(where.top), entry.name)
        if entry.status == "deleted" and not entry.is_as_staged:
            on_disk[path] = None
        elif entry.is_as_staged or not (is_stored or _can_be_added(file)):
            on_disk[path] = entry.staged
        elif stores and not is_stored and _is_large(file):
            # It changes whenever the file is written.
            on_disk[path] = _stand_in(where, repr(_stamp(file)))
        else:
            basis = _Hashed(_settled_stamp(file), entry.staged, is_stored)
            hashed[path] = basis
            if earlier and basis.stamp and earlier.hashed.get(path) == basis:
                on_disk[path] = earlier.on_disk[path]
            else:
                (to_store if is_stored else to_hash).append(entry)

    versions = _versions_as_added(where, to_store, to_hash, store or {})
    for entry in (*to_store, *to_hash):
        on_disk[where.path_of(entry.name)] = versions.get(entry.name)
    on_disk = dict(sorted(on_disk.items()))
    head, branch, _, ignored, behind_masks = report
    masked = {where.path_of(entry.name): entry.in_head for entry in behind_masks}
    return WorkTree(
        where, head, branch, dirty, on_disk, listing, hashed, ignored, masked
    )


def content_id(objects: Objects, tree: WorkTree, without: Iterable[str] = ()) -> str:
    """The id of the tree that committing every changed, unignored file would give.

    So a commit leaves it as it is, and any edit changes it. `without` are paths to
    leave out, of which a folder's ends in a slash. The tree is not stored.

    A masked file gets a stand-in for its version. So a pass that could not see the file
    is not valid where it can be seen.
    """
    top = tree.where.top
    edits: dict[bytes, Version] = {}
    for path, version in tree.on_disk.items():
        entry = tree.dirty[path]
        if version and entry.has_changes_inside:
            version = f"{SUBMODULE_MODE} {_nested_content_id(top, entry.name)}"
        edits[entry.name] = version
    for entry in tree.dirty.values():
        if entry.status == "repository":
            nested = _untracked_content_id(top, entry.name) or objects.empty_tree
            edits[entry.name.rstrip(b"/")] = f"{SUBMODULE_MODE} {nested}"
    for path, version in tree.masked.items():
        if version:
            edits[tree.where.name_of(path)] = _stand_in(tree.where, f"masked {version}")
    for path in without:
        edits[tree.where.prefix + os.fsencode(path)] = None
    return edited_tree(objects, objects.tree_of(tree.head), edits)


def _nested_content_id(top: str, name: bytes) -> str:
    """The `content_id` of a submodule, or of another repository inside this one."""
    where = find_location(os.path.join(top, os.fsdecode(name)))
    tree = read_work_tree(where, lambda path: True, stores=lambda path: False)
    with open_objects(where.top, hash_name=where.hash_name) as objects:
        return content_id(objects, tree)


def _untracked_content_id(top: str, name: bytes) -> str | None:
    """The `content_id` of an untracked repository inside this one.

    None for a linked worktree, which is other work, and for one that git refuses.
    """
    if not os.path.isdir(os.path.join(top, os.fsdecode(name), ".git")):
        return None
    try:
        return _nested_content_id(top, name)
    except GzError:
        return None


def read_status(
    top: str, *options: str, env: Environment | None = None
) -> StatusReport:
    """Ask `git status` for the paths that differ among HEAD, the index and the disk."""
    headers = {}
    ignored = []
    dirty: dict[bytes, Dirty] = {}
    for record in records(git(top, *_STATUS, *options, env=env)):
        if record.startswith(b"#"):
            _, key, value = os.fsdecode(record).split(" ", 2)
            headers[key] = value
            continue
        if record.startswith(b"!"):
            ignored.append(record[2:])
            continue
        entry = _parse_status(record)
        if entry.name in dirty:
            # It was removed from the staging area, and git also finds it untracked.
            entry = dirty[entry.name]._replace(status="changed", is_as_staged=False)
        dirty[entry.name] = entry
        # git does not mention a repository that has replaced a tracked file.
        inside = os.path.join(os.fsencode(top), entry.name, b".git")
        if entry.status == "deleted" and os.path.exists(inside):
            dirty[entry.name + b"/"] = Dirty(entry.name + b"/", "repository")
    head, branch = headers["branch.oid"], headers["branch.head"]
    changed, masked = _without_sandbox(top, dirty.values())
    return StatusReport(
        head=None if head == "(initial)" else head,
        branch=None if branch == "(detached)" else branch,
        dirty=changed,
        ignored=ignored,
        masked=masked,
    )


def _without_sandbox(
    top: str, entries: Iterable[Dirty]
) -> tuple[list[Dirty], list[Dirty]]:
    """Split the entries into real changes, and tracked files that a sandbox hides."""
    masks = Masks(top)
    changed, masked = [], []
    for entry in entries:
        is_tracked = entry.in_head or entry.staged
        if masks.over(entry.name) or _is_only_masked_inside(top, entry, masks):
            if is_tracked:
                masked.append(entry)
        elif not masks.is_placeholder(entry.name):
            changed.append(entry)
        elif is_tracked:
            deleted = entry._replace(status="deleted", is_as_staged=not entry.staged)
            changed.append(deleted)
    return changed, masked


def _is_only_masked_inside(top: str, entry: Dirty, masks: Masks) -> bool:
    """Whether this is a submodule that differs from `HEAD` by masks alone."""
    if not (entry.has_changes_inside and masks.may_be_inside(entry.name)):
        return False
    inside = read_status(os.path.join(top, os.fsdecode(entry.name)))
    return not inside.dirty and entry.in_head == f"{SUBMODULE_MODE} {inside.head}"


def _parse_status(record: bytes) -> Dirty:
    if record.startswith(b"?"):
        name = record[2:]
        return Dirty(name, "repository" if name.endswith(b"/") else "added")
    if record.startswith(b"u"):
        # In a conflict, HEAD's version is the second of three.
        _, _, inside, _, mode, _, on_disk, _, oid, _, name = record.split(b" ", 10)
        in_head = staged = version_of(mode, oid)
    else:
        _, _, inside, *modes, head_id, staged_id, name = record.split(b" ", 8)
        head_mode, staged_mode, on_disk = modes
        in_head = version_of(head_mode, head_id)
        staged = version_of(staged_mode, staged_id)
    status: Status = "changed" if in_head else "added"
    if on_disk == b"000000":
        status = "deleted"
    return Dirty(
        name,
        status,
        in_head,
        staged,
        is_as_staged=record[3:4] == b".",
        has_changes_inside=inside[2:] != b"..",
        is_unmerged=record.startswith(b"u"),
    )


def _list_index(where: Location) -> IndexListing:
    stamp = _stamp(where.index_file)
    listing = b"\0" + git(where.top, "ls-files", "-z", "-v", "--stage")
    hidden: Hidden = {}
    for tag, name in _FLAGGED.findall(listing):
        if tag in b"sS":
            hidden.setdefault("skip-worktree", []).append(name)
        if tag.islower():
            hidden.setdefault("assume-unchanged", []).append(name)
    return IndexListing(stamp, listing, hidden)


def _overlooked(where: Location, hidden: Hidden) -> Hidden:
    """The flagged files that are on disk. git skips them, but the checks do not."""
    top = os.fsencode(where.top)
    # A sparse checkout leaves files out, and they count as they are staged.
    skipped = hidden.get("skip-worktree", [])
    present = [name for name in skipped if os.path.lexists(os.path.join(top, name))]
    overlooked = hidden | {"skip-worktree": present}
    return {flag: names for flag, names in overlooked.items() if names}


def _status_with(where: Location, hidden: Hidden, options: list[str]) -> StatusReport:
    """What `git status` would say if these files had no flag."""
    with scratch_index(where.index_file) as env:
        for flag, names in hidden.items():
            update = ("update-index", f"--no-{flag}", "-z", "--stdin")
            git(where.top, *update, stdin=as_records(names), env=env)
        return read_status(where.top, *options, env=env)


def _stamp(file: str | bytes) -> FileStamp:
    try:
        found = os.lstat(file)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


def _settled_stamp(file: bytes) -> FileStamp:
    """The file's stamp, or None if it could change again and keep that stamp.

    That is so within one tick of the file system's clock, and for a submodule.
    """
    stamp = _stamp(file)
    if stamp is None or os.path.isdir(file):
        return None
    _, _, changed_at = stamp
    has_whole_seconds = changed_at % _SECOND_NS == 0
    tick = 2 * _SECOND_NS if has_whole_seconds else _KERNEL_TICK_NS
    return stamp if changed_at + tick < time.time_ns() else None


def _is_large(file: bytes) -> bool:
    _, size, _ = _stamp(file) or (0, 0, 0)
    return size > _MOST_BYTES_HASHED


def _stand_in(where: Location, facts: str) -> str:
    """A version for a file that we do not read, made from what we know of it."""
    return f"100644 {object_id(where.hash_name, 'blob', facts.encode())}"


def _can_be_added(file: bytes) -> bool:
    """True for a link, a folder, or a regular file that we and the checks may read."""
    try:
        mode = os.lstat(file).st_mode
    except OSError:
        return False
    if stat.S_ISREG(mode):
        return os.access(file, os.R_OK)
    return stat.S_ISLNK(mode) or stat.S_ISDIR(mode)


def _versions_as_added(
    where: Location, to_store: list[Dirty], to_hash: list[Dirty], store: Environment
) -> dict[bytes, str]:
    """The versions that `git add` would give these files."""
    if not (to_store or to_hash):
        return {}
    with scratch_index(None) as index:
        _add(where, to_store, index | store)
        _add(where, to_hash, index | store, "--info-only")
        listing = git(where.top, "ls-files", "-z", "--stage", env=index | store)
    versions = {}
    for record in records(listing):
        details, _, name = record.partition(b"\t")
        versions[name] = details.decode().removesuffix(" 0")
    return versions


def _add(
    where: Location, entries: list[Dirty], env: Environment, *options: str
) -> None:
    """Stage these files as they are on disk, in the scratch index of `env`."""
    # git goes by the staged version to keep a file's mode and its line endings.
    staged = {each.name: each.staged for each in entries if each.staged}
    update_index(where, staged, [each.name for each in entries], env, *options)
