"""Reads git's objects through one process, however many files and commits there are."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.run import path_text
from gzhooks.hints import Hint, NextCommand

# Each path with its new blob, or None if it is gone.
Changes = dict[str, str | None]


class Commit(NamedTuple):
    """A commit, or what would become one: then it has no `id`."""

    tree: str
    parents: tuple[str, ...]
    id: str | None = None
    # The name and the address.
    author: tuple[str, ...] = ()
    message: str = ""


class Objects:
    def __init__(self, folder: str, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.folder = folder
        self._requests, self._replies = requests, replies
        # Neighbouring commits share nearly everything.
        # Blobs can be large, so few are kept.
        self.blob = lru_cache(8)(self._require)
        self.commit = lru_cache(64)(self._commit)
        self.names = lru_cache(256)(self._names)
        self.changes = lru_cache(64)(self._changes)
        self._entries = lru_cache(256)(self._parse_tree)

    def find_commit(self, text: str) -> Commit | None:
        """For an id from an event or a message, which may name nothing here."""
        is_id = re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text)
        return self.commit(text) if is_id and self._read(text)[0] == b"commit" else None

    def lookup(self, tree: str | None, path: str) -> str | None:
        """The id of what is at the path.

        A folder's path ends in a slash, or is empty.
        """
        for name in re.findall(r"[^/]+/?", path):
            tree = self.names(tree).get(name)
        return tree

    def _commit(self, oid: str) -> Commit:
        header, _, message = (
            self._require(oid).decode(errors="replace").partition("\n\n")
        )
        parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
        author = re.search(r"^author (.*?) ?<(.*)>", header, re.MULTILINE)
        return Commit(
            header.split()[1],
            tuple(parents),
            oid,
            author.groups() if author else (),
            message,
        )

    def _names(self, tree: str | None) -> dict[str, str]:
        return dict(map(_named, self._entries(tree)))

    def _changes(self, old: str | None, new: str | None, folder: str = "") -> Changes:
        """How two trees differ. A rename is a deletion and an addition."""
        before, after = self._entries(old), self._entries(new)
        was, now = dict(map(_named, before - after)), dict(map(_named, after - before))
        found: Changes = {}
        for name in sorted(was | now):
            if name.endswith("/"):
                found |= self._changes(was.get(name), now.get(name), folder + name)
            else:
                found[folder + name] = now.get(name)
        return found

    def _parse_tree(self, tree: str | None) -> set[bytes]:
        """Each entry is a mode, a space, a name, a NUL and a binary id."""
        if tree is None:
            return set()
        return set(
            re.findall(
                rb"[^\0]+\0.{%d}" % (len(tree) // 2), self._require(tree), re.DOTALL
            )
        )

    def _require(self, oid: str) -> bytes:
        kind, data = self._read(oid)
        if kind is None:
            raise history_missing(oid)
        return data

    def _read(self, oid: str) -> tuple[bytes | None, bytes]:
        self._requests.write(oid.encode() + b"\n")
        self._requests.flush()
        match self._replies.readline().split():
            case [_, kind, size]:
                data = self._replies.read(int(size))
                if self._replies.read(1):
                    return kind, data
            case [_, b"missing"]:
                return None, b""
        raise GzError(
            "GIT_FAILED",
            f"git could not read {oid}.",
            Hint("To see why, run:", NextCommand("git", "fsck")),
        )


def _named(entry: bytes) -> tuple[str, str]:
    """A tree entry's name, with a slash after a folder's, and its id."""
    mode, _, rest = entry.partition(b" ")
    name, _, oid = rest.partition(b"\0")
    return path_text(name) + "/" * (int(mode) == 40000), oid.hex()


@contextmanager
def open_objects(folder: str) -> Iterator[Objects]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["git", "cat-file", "--batch"], cwd=folder, stdin=pipe, stdout=pipe
    ) as process:
        assert process.stdin and process.stdout
        yield Objects(folder, process.stdin, process.stdout)


def history_missing(what: str) -> GzError:
    advice = (
        "If it is a shallow clone, fetch the rest (in GitHub Actions, "
        "check out with `fetch-depth: 0`):"
    )
    message = f"This clone lacks history that the check needs: {what}."
    return GzError(
        "HISTORY_MISSING",
        message,
        Hint(advice, NextCommand("git", "fetch", "--unshallow")),
    )
