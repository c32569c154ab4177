"""Keeps the blobs of a verified change from git's garbage collection.

A ref names one flat tree of them, so a change can still be shown after it was rebased
or abandoned. Only a push or a clone with `--mirror` takes these refs along.
"""

from collections.abc import Iterable

from gzhooks.git.objects import Objects
from gzhooks.git.run import git
from gzhooks.git.versions import SUBMODULE_MODE, Version, blob_of, mode_of

_REFS = "refs/gzhooks/changes"


def keep(
    objects: Objects, change: str, versions: Iterable[Version], listing: bytes
) -> None:
    """`listing` is the change's evidence file, or empty if it has none."""
    root = objects.folder
    blobs = {
        str(blob_of(version))
        for version in versions
        if version and mode_of(version) != SUBMODULE_MODE
    }
    entries = {blob.encode(): f"100644 {blob}" for blob in blobs}
    if listing:
        stored = git(root, "hash-object", "-w", "--stdin", stdin=listing)
        entries[b"edits.jsonl"] = f"100644 {stored.decode().strip()}"
    tree = objects.store_tree(entries)
    git(root, "update-ref", f"{_REFS}/{change}", tree)


def kept_listing(change: str) -> str:
    """The name under which git has the change's evidence file, if it was made here."""
    return f"{_REFS}/{change}:edits.jsonl"
