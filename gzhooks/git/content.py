"""What the files in a scope hold, as blob ids: in the work tree, or in a commit."""

import hashlib
import os
from collections.abc import Callable

from gzhooks.git.run import git, path_text, records, scratch_index, try_git
from gzhooks.pipeline.events import canonical

Blobs = dict[str, str]
Selector = Callable[[str], bool]


def digest(blobs: Blobs) -> str:
    return hashlib.sha256(canonical(blobs)).hexdigest()


def changes(before: Blobs, after: Blobs) -> dict[str, str | None]:
    """Each path that differs, with its new blob, or None if it is gone."""
    paths = sorted(before.keys() | after.keys())
    return {
        path: after.get(path) for path in paths if before.get(path) != after.get(path)
    }


def commit_blobs(root: str, commit: str | None, selects: Selector) -> Blobs | None:
    """None if there is no such commit here, as in a shallow clone."""
    listing = (
        try_git(root, "ls-tree", "-r", "-z", "--end-of-options", commit)
        if commit
        else b""
    )
    return None if listing is None else _blobs(listing, 2, selects)


def working_blobs(root: str, selects: Selector) -> Blobs:
    """Tracked and unignored files, as `git add` would store them."""
    with scratch_index(root) as env:
        # git would not look at these files, but the checks do.
        # A sparse checkout's absent ones stay.
        tagged = records(git(root, "ls-files", "-z", "-v", env=env))
        unseen = [item[2:] for item in tagged if item[:1] in b"hsS"]
        if present := [
            path + b"\0"
            for path in unseen
            if os.path.lexists(os.path.join(os.fsencode(root), path))
        ]:
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                git(
                    root,
                    "update-index",
                    flag,
                    "-z",
                    "--stdin",
                    stdin=b"".join(present),
                    env=env,
                )
        dirty = b"".join(path + b"\0" for path in unstaged_paths(root, selects, env))
        update = (
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "--info-only",
            "-z",
            "--stdin",
        )
        git(root, *update, stdin=dirty, env=env)
        return _blobs(git(root, "ls-files", "-z", "--stage", env=env), 1, selects)


def dirty_submodules(root: str, selects: Selector) -> list[str]:
    """A submodule counts by its commit, so its other changes are never attested."""
    staged = records(git(root, "ls-files", "-z", "--stage"))
    paths = (
        path_text(item.partition(b"\t")[2])
        for item in staged
        if item.startswith(b"160000")
    )
    checked_out = (
        path
        for path in paths
        if selects(path) and os.path.exists(os.path.join(root, path, ".git"))
    )
    return [
        path
        for path in checked_out
        if try_git(os.path.join(root, path), "status", "--porcelain")
    ]


def unstaged_paths(
    root: str, selects: Selector, env: dict[str, str] | None = None
) -> list[bytes]:
    """Changed and deleted files come first, as a new one may take a folder's place."""
    changed = records(git(root, "ls-files", "-z", "--modified", env=env))
    new = records(
        git(root, "ls-files", "-z", "--others", "--exclude-standard", env=env)
    )
    # A trailing slash marks a repository nested in this one.
    return [
        path
        for path in dict.fromkeys(changed + new)
        if not path.endswith(b"/") and selects(path_text(path))
    ]


def _blobs(listing: bytes, column: int, selects: Selector) -> Blobs:
    blobs = {}
    for record in records(listing):
        details, _, name = record.partition(b"\t")
        if selects(path := path_text(name)):
            blobs[path] = details.split()[column].decode()
    return blobs
