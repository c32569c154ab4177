"""What the work tree holds, as `git add` would store it, and how it differs from HEAD.

The staging area gives the version of every file that has not changed. `git status`
names the rest, and those that the caller selects are added to a scratch staging area of
their own. The real one is never written.
"""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from gzhooks.git.pinned import Environment
from gzhooks.git.run import as_records, git, path_text, records
from gzhooks.git.scratch import scratch_index
from gzhooks.git.status import Dirty, StatusReport, read_status
from gzhooks.git.versions import Changes, Delta, Selector
from gzhooks.git.whereabouts import Whereabouts

# By the `git update-index` flag that hides them, the files that git would overlook.
Hidden = dict[str, list[bytes]]

# In a listing, the tag and the path of each file that has such a flag.
_FLAGGED = re.compile(rb"\0([hsS]) [^\t]+\t([^\0]+)")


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
    hidden: Hidden


class WorkTreeReader:
    """Reads one selection of files, as often as they may have changed."""

    def __init__(
        self, where: Whereabouts, selects: Selector, store: Environment | None
    ) -> None:
        """New blobs go to `store`, which is empty for the repository's own.

        With None, they are hashed but not stored.
        """
        self._where, self._selects, self._store = where, selects, store
        # What the staging area held when it was last listed.
        self._index_stamp: tuple[int, int, int] | None = None
        self._staged: dict[str, str] = {}
        self._hidden: Hidden = {}

    def read(self) -> WorkTree:
        listing = self._list_if_changed()
        # In a large repository, these two steps take most of the time.
        with ThreadPoolExecutor(1) as background:
            status = background.submit(read_status, self._where.top)
            if listing is not None:
                self._take_in(listing)
        overlooked = self._overlooked()
        report = self._status_with(overlooked) if overlooked else status.result()

        dirty = {self._from_root(entry.name): entry for entry in report.dirty}
        chosen = {
            path: dirty[path] for path in dirty if self._is_chosen(path, dirty[path])
        }
        present = (entry for entry in chosen.values() if entry.status != "deleted")
        on_disk = self._add([entry for entry in present if not entry.is_as_staged])
        files, uncommitted = dict(self._staged), {}
        for path, entry in chosen.items():
            version = entry.staged if entry.is_as_staged else on_disk.get(entry.name)
            files.pop(path, None)
            if version:
                files[path] = version
            if version != entry.in_head:
                uncommitted[path] = Delta(entry.in_head, version)
        return WorkTree(
            report.head, report.branch, files, uncommitted, dirty, self._hidden
        )

    def _is_chosen(self, path: str, entry: Dirty) -> bool:
        if entry.status == "repository" or path.startswith("../"):
            return False
        return self._selects(path)

    def _from_root(self, name: bytes) -> str:
        prefix = self._where.prefix
        if name.startswith(prefix):
            return path_text(name.removeprefix(prefix))
        return "../" * prefix.count(b"/") + path_text(name)

    def _list_if_changed(self) -> bytes | None:
        """git writes its index as a new file each time, so that shows in its `stat`."""
        stamp = None
        with suppress(FileNotFoundError):
            found = os.stat(self._where.index_file)
            stamp = (found.st_ino, found.st_size, found.st_ctime_ns)
        if stamp and stamp == self._index_stamp:
            return None
        self._index_stamp = stamp
        return git(self._where.top, "ls-files", "-z", "-v", "--stage")

    def _take_in(self, listing: bytes) -> None:
        # Each record is a tag, a version, a stage, a tab and the path.
        inside = rf"\0. (\S+ \S+) .\t{re.escape(self._where.folder)}([^\0]+)"
        entries = re.findall(inside, "\0" + path_text(listing))
        selects = self._selects
        self._staged = {path: version for version, path in entries if selects(path)}
        self._hidden = {}
        for tag, name in _FLAGGED.findall(b"\0" + listing):
            if tag in b"sS":
                self._hidden.setdefault("skip-worktree", []).append(name)
            if tag.islower():
                self._hidden.setdefault("assume-unchanged", []).append(name)

    def _overlooked(self) -> Hidden:
        """git does not look at these files, but the checks do."""
        top = os.fsencode(self._where.top)
        # A sparse checkout leaves files out, and they count as they are staged.
        skipped = self._hidden.get("skip-worktree", [])
        present = [name for name in skipped if os.path.lexists(os.path.join(top, name))]
        overlooked = self._hidden | {"skip-worktree": present}
        return {flag: names for flag, names in overlooked.items() if names}

    def _status_with(self, hidden: Hidden) -> StatusReport:
        with scratch_index(self._where.index_file) as env:
            for flag, names in hidden.items():
                update = ("update-index", f"--no-{flag}", "-z", "--stdin")
                git(self._where.top, *update, stdin=as_records(names), env=env)
            return read_status(self._where.top, env)

    def _add(self, entries: list[Dirty]) -> dict[bytes, str]:
        """The versions that `git add` would give these files."""
        if not entries:
            return {}
        top = self._where.top
        add = ["update-index", "--add", "--remove", "--replace"]
        if self._store is None:
            add.append("--info-only")
        # git goes by the staged version to keep a file's mode and its line endings.
        staged = [
            b"%s\t%s" % (entry.staged.encode(), entry.name)
            for entry in entries
            if entry.staged
        ]
        names = sorted(entry.name for entry in entries)
        with scratch_index(None) as index:
            env = index | (self._store or {})
            if staged:
                git(top, *add, "-z", "--index-info", stdin=as_records(staged), env=env)
            git(top, *add, "-z", "--stdin", stdin=as_records(names), env=env)
            listing = git(top, "ls-files", "-z", "--stage", env=env)
        versions = {}
        for record in records(listing):
            details, _, name = record.partition(b"\t")
            versions[name] = details.decode().removesuffix(" 0")
        return versions
