"""The paths that differ among HEAD, the staging area and the disk."""

import os
from typing import Literal, NamedTuple

from gzhooks.git.pinned import Environment
from gzhooks.git.run import git, records
from gzhooks.git.versions import Version, version_of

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
# A `repository` is nested in this one without being a submodule.
Status = Literal["added", "changed", "deleted", "repository"]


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


def read_status(top: str, env: Environment | None = None) -> StatusReport:
    headers = {}
    dirty: dict[bytes, Dirty] = {}
    for record in records(git(top, *_STATUS, env=env)):
        if record.startswith(b"#"):
            _, key, value = os.fsdecode(record).split(" ", 2)
            headers[key] = value
            continue
        entry = _parse(record)
        if entry.name in dirty:
            # It was removed from the staging area, and git also finds it untracked.
            entry = dirty[entry.name]._replace(status="changed", is_as_staged=False)
        dirty[entry.name] = entry
        # git does not mention a repository that has taken a tracked file's place.
        inside = os.path.join(os.fsencode(top), entry.name, b".git")
        if entry.status == "deleted" and os.path.exists(inside):
            dirty[entry.name + b"/"] = Dirty(entry.name + b"/", "repository")
    head, branch = headers["branch.oid"], headers["branch.head"]
    return StatusReport(
        head=None if head == "(initial)" else head,
        branch=None if branch == "(detached)" else branch,
        dirty=list(dirty.values()),
    )


def _parse(record: bytes) -> Dirty:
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
