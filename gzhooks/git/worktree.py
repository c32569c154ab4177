"""What the work tree holds, as `git add` would store it, and how it differs from HEAD.

`git status` names the files that may have changed. Those that the caller selects are
added to a copy of the staging area, whose listing then gives every file's version.
"""

import os
import re
from typing import Literal, NamedTuple

from gzhooks.git.run import Environment, as_records, git, path_text, records
from gzhooks.git.scratch import scratch_index
from gzhooks.git.versions import Changes, Delta, Selector, Version, version_of
from gzhooks.git.whereabouts import Whereabouts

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
# In a listing, the tag and the path of each file that git was told not to look at.
_FLAGGED = re.compile(rb"\0([hsS]) [^\t]+\t([^\0]+)")
# A `repository` is nested in this one without being a submodule.
Status = Literal["added", "changed", "deleted", "repository"]


class Dirty(NamedTuple):
    """A path that `git status` names."""

    # From the top of the repository, as git spells it.
    name: bytes
    status: Status
    in_head: Version
    # A submodule with uncommitted changes of its own.
    has_changes_inside: bool = False
    # False if it is gone from the staging area, and absent or ignored on disk.
    can_be_added: bool = True


class WorkTree(NamedTuple):
    """Paths are from the project's root. One outside the project starts with `../`."""

    head: str | None
    branch: str | None
    # The version of each selected file.
    files: dict[str, str]
    # The selected files that differ from HEAD.
    uncommitted: Changes
    # All that `git status` names, selected or not.
    dirty: dict[str, Dirty]
    # By the `git update-index` flag that hides them, the files that git would overlook.
    hidden: dict[str, list[bytes]]


class WorkTreeReader:
    """Reads one selection of files, as often as they may have changed."""

    def __init__(
        self, where: Whereabouts, selects: Selector, store: Environment | None
    ) -> None:
        """New blobs go to `store`, which is empty for the repository's own.

        With None, they are hashed but not stored.
        """
        self._where, self._selects, self._store = where, selects, store
        # A listing can have 100,000 files, and is mostly the same as the one before.
        self._last_listing: tuple[bytes, dict[str, str]] = (b"", {})

    def read(self) -> WorkTree:
        with scratch_index(self._where.index_file) as index:
            env = index | (self._store or {})
            headers, dirty, listing = self._look(env)
            hidden = self._find_hidden(listing)
            if hidden:
                self._unhide(hidden, env)
                headers, dirty, listing = self._look(env)
        files = self._files(listing)
        uncommitted = {}
        for path, entry in dirty.items():
            if self._is_selected(path, entry) and entry.in_head != files.get(path):
                uncommitted[path] = Delta(entry.in_head, files.get(path))
        head, branch = headers["branch.oid"], headers["branch.head"]
        return WorkTree(
            head=None if head == "(initial)" else head,
            branch=None if branch == "(detached)" else branch,
            files=files,
            uncommitted=uncommitted,
            dirty=dirty,
            hidden=hidden,
        )

    def _look(self, env: Environment) -> tuple[dict[str, str], dict[str, Dirty], bytes]:
        top = self._where.top
        headers, dirty = self._parse_status(git(top, *_STATUS, env=env))
        chosen = [each for path, each in dirty.items() if self._is_selected(path, each)]
        # Deletions come first, since a new file may take the place of a folder.
        chosen.sort(key=lambda each: each.status != "deleted")
        update = ["update-index", "--add", "--remove", "--replace"]
        if self._store is None:
            update.append("--info-only")
        names = [each.name for each in chosen if each.can_be_added]
        if names:
            git(top, *update, "-z", "--stdin", stdin=as_records(names), env=env)
        return headers, dirty, git(top, "ls-files", "-z", "-v", "--stage", env=env)

    def _is_selected(self, path: str, entry: Dirty) -> bool:
        if entry.status == "repository" or path.startswith("../"):
            return False
        return self._selects(path)

    def _parse_status(self, output: bytes) -> tuple[dict[str, str], dict[str, Dirty]]:
        headers = {}
        dirty: dict[str, Dirty] = {}
        for record in records(output):
            if record.startswith(b"#"):
                _, key, value = os.fsdecode(record).split(" ", 2)
                headers[key] = value
                continue
            entry = _parse_record(record)
            path = self._from_root(entry.name)
            if path in dirty:
                # It was removed from the staging area, and git now finds it untracked.
                entry = dirty[path]._replace(status="changed", can_be_added=True)
            dirty[path] = entry
        return headers, dirty

    def _from_root(self, name: bytes) -> str:
        prefix = self._where.prefix
        if name.startswith(prefix):
            return path_text(name[len(prefix) :])
        return "../" * prefix.count(b"/") + path_text(name)

    def _find_hidden(self, listing: bytes) -> dict[str, list[bytes]]:
        """git does not look at these files, but the checks do."""
        hidden: dict[str, list[bytes]] = {}
        top = os.fsencode(self._where.top)
        for tag, name in _FLAGGED.findall(b"\0" + listing):
            if tag in b"sS":
                # A sparse checkout leaves files out, and they still count.
                if not os.path.lexists(os.path.join(top, name)):
                    continue
                hidden.setdefault("skip-worktree", []).append(name)
            if tag.islower():
                hidden.setdefault("assume-unchanged", []).append(name)
        return hidden

    def _unhide(self, hidden: dict[str, list[bytes]], env: Environment) -> None:
        for flag, names in hidden.items():
            update = ("update-index", f"--no-{flag}", "-z", "--stdin")
            git(self._where.top, *update, stdin=as_records(names), env=env)

    def _files(self, listing: bytes) -> dict[str, str]:
        if listing != self._last_listing[0]:
            folder, files = self._where.folder, {}
            # Each record is a tag, a mode, an id, a stage, a tab and the path.
            for record in path_text(listing).split("\0")[:-1]:
                details, _, name = record.partition("\t")
                path = name[len(folder) :]
                if name.startswith(folder) and self._selects(path):
                    files[path] = details[2:-2]
            self._last_listing = (listing, files)
        return self._last_listing[1]


def _parse_record(record: bytes) -> Dirty:
    if record.startswith(b"?"):
        name = record[2:]
        return Dirty(name, "repository" if name.endswith(b"/") else "added", None)
    if record.startswith(b"u"):
        # In a conflict, HEAD's version is the second of three.
        _, _, inside, _, mode, _, on_disk, _, oid, _, name = record.split(b" ", 10)
    else:
        _, _, inside, mode, _, on_disk, oid, _, name = record.split(b" ", 8)
    in_head = version_of(mode, oid)
    status: Status = "changed" if in_head else "added"
    if on_disk == b"000000":
        status = "deleted"
    return Dirty(
        name,
        status,
        in_head,
        has_changes_inside=inside[2:] != b"..",
        can_be_added=not record.startswith(b"1 D."),
    )
