"""Has git work out patches, merges and reverts, without changing the repository.

git writes objects for that, so `Trials` gives it a scratch store, and the repository
may be read-only. `PatchDisplay` shows a patch to the user.

The hash of one file's patch stays the same across a clean rebase. It is the SHA-256 of
the lines of a unified diff with three lines of context, exactly as they are. File
names, blob ids and line numbers are left out: each hunk begins with a bare `@@`. If the
mode changes, or the file comes or goes, a first line says so.
"""

import hashlib
import os
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, TextIO

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.git.objects import (
    Commit,
    Objects,
    encode_tree,
    object_id,
    open_objects,
    scratch_store,
    with_header,
)
from gzhooks.git.pinned_config import Environment
from gzhooks.git.release import too_old
from gzhooks.git.run import (
    END_OF_ANSWER,
    Batch,
    c_quoted,
    git,
    git_id,
    run_git,
    start_as_the_user,
    unreadable,
)
from gzhooks.git.versions import FILE_MODES, Changes, Delta, Version, blob_of, mode_of
from gzhooks.git.worktrees import Location

_HUNK_START = b"@@\n"
# Each of these overrules a setting or an attribute.
_PLAIN_PATCH = (
    "--patch",
    "--unified=3",
    "--inter-hunk-context=0",
    "--diff-algorithm=myers",
    "--no-indent-heuristic",
    "--text",
    "--no-textconv",
    "--no-ext-diff",
    "--no-renames",
    "--no-prefix",
)
# No setting may show something else instead of a file's own lines.
_OWN_LINES = (
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--ignore-submodules=none",
)
_RENAMES = ("--find-renames", "-l1000", "--diff-filter=R", "--name-status")
_UNSTYLED = ("--no-color", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short")
_NOBODY = {
    f"GIT_{role}_{field}": "gzhooks"
    for role in ("AUTHOR", "COMMITTER")
    for field in ("NAME", "EMAIL")
}


class PatchSummary(NamedTuple):
    """A patch's hash and line counts. A binary file, link or submodule has no hash."""

    hash: str | None = None
    added: int = 0
    removed: int = 0


class ChangedLines(NamedTuple):
    """Consecutive lines that a patch replaces, by their numbers on each side.

    One side may be empty. It then starts at the line that follows the block.
    """

    old: range
    new: range


class HunkLine(NamedTuple):
    """A line of a patch, and the numbers that it has, or would have, on each side."""

    text: bytes
    old: int
    new: int

    @property
    def mark(self) -> bytes:
        return self.text[:1]


class Trials:
    """Tries out patches, merges and reverts. Nothing is set up until the first."""

    def __init__(self, objects: Objects, store: str | None = None) -> None:
        """Use `store` as the folder of the objects, or else ask git for it."""
        self._objects, self._store = objects, store
        self._stack = ExitStack()
        # Set once git has proved too old for a merge, which may explain a refusal.
        self.git_too_old: GzError | None = None

    def close(self) -> None:
        self._stack.close()

    def patch_hashes(self, deltas: list[Delta]) -> list[str | None]:
        return [summary.hash for summary in self.patch_summaries(deltas)]

    def patch_summaries(self, deltas: list[Delta]) -> list[PatchSummary]:
        patchable = {n: each for n, each in enumerate(deltas) if self._is_hashed(each)}
        digests = {n: hashlib.sha256(_mode_line(each)) for n, each in patchable.items()}
        marks: Counter[tuple[int, bytes]] = Counter()
        for number, line in self._hashed_lines(patchable):
            digests[number].update(line)
            marks[number, line[:1]] += 1
        summaries = [PatchSummary()] * len(deltas)
        for number, digest in digests.items():
            added, removed = marks[number, b"+"], marks[number, b"-"]
            summaries[number] = PatchSummary(digest.hexdigest(), added, removed)
        return summaries

    def has_patch(self, delta: Delta, hashes: Collection[str]) -> bool:
        """Whether any consecutive hunks of the delta's patch have one of the hashes."""
        if not self._is_hashed(delta):
            return False
        hunks: list[list[bytes]] = []
        for _, line in self._hashed_lines({0: delta}):
            if line == _HUNK_START:
                hunks.append([])
            hunks[-1].append(line)
        texts = [b"".join(hunk) for hunk in hunks]
        for first in range(len(texts)):
            digest = hashlib.sha256(_mode_line(delta))
            for text in texts[first:]:
                digest.update(text)
                if digest.hexdigest() in hashes:
                    return True
        return False

    def hunks(self, deltas: list[Delta]) -> list[list[bytes]]:
        """The lines of each delta's patch, without its header. Only text has any."""
        found: list[list[bytes]] = [[] for _ in deltas]
        patchable = {n: each for n, each in enumerate(deltas) if self._is_hashed(each)}
        for number, line in self._lines(patchable):
            found[number].append(line)
        return found

    def blocks(self, delta: Delta) -> list[ChangedLines] | None:
        """The lines in which two versions differ. None unless both are text."""
        if not _is_text(self._objects, delta):
            return None
        (hunks,) = self.hunks([delta])
        lines = (line for line in numbered(hunks) if line.mark != b"\\")
        blocks = []
        for differs, group in groupby(lines, lambda line: line.mark in b"+-"):
            if differs:
                changed = list(group)
                marks = [line.mark for line in changed]
                _, old, new = changed[0]
                removed = range(old, old + marks.count(b"-"))
                blocks.append(
                    ChangedLines(removed, range(new, new + marks.count(b"+")))
                )
        return blocks

    def merged_text(
        self, base: Version, ours: Version, theirs: Version
    ) -> bytes | None:
        """What git makes of merging two edits to a text file. None for a conflict."""
        import tempfile

        sides = {"ours": ours, "base": base, "theirs": theirs}
        if not all(mode_of(version) in FILE_MODES for version in sides.values()):
            return None
        with tempfile.TemporaryDirectory() as folder:
            for name, version in sides.items():
                data = self._objects.blob(str(blob_of(version)))
                disk.replace(os.path.join(folder, name), data, durable=False)
            done = run_git(folder, "merge-file", "--stdout", *sides)
        return None if done.returncode else done.stdout

    def other_side(self, base: Version, ours: Version, merged: Version) -> Version:
        """The version that git would merge with `ours` to make `merged`, if any does.

        It is worked out by undoing our side, so no clone needs to have it.
        """
        mode = mode_of(merged)
        if not (mode == mode_of(base) == mode_of(ours)):
            return None
        text = self.merged_text(ours, base, merged)
        if text is None:
            return None
        theirs = f"{mode} {self._objects.pretend('blob', text)}"
        again = self.merged_text(base, ours, theirs)
        return theirs if again == self._objects.blob(str(blob_of(merged))) else None

    def renames(self, changes: Changes) -> dict[str, str]:
        """The old path of each added file that git takes for a deleted one, renamed."""
        paths = list(changes)
        deleted = self._one_sided(dict(enumerate(changes.values())))
        swapped = (Delta(after, before) for before, after in changes.values())
        added = self._one_sided(dict(enumerate(swapped))) if deleted else {}
        if not added:
            return {}
        trees = (self._flat_tree(side).decode() for side in (deleted, added))
        diff = ("diff-tree", *_RENAMES, *trees)
        fields = git(self._objects.folder, *diff, env=self._scratch.env).split()
        pairs = zip(fields[1::3], fields[2::3], strict=True)
        return {paths[int(new)]: paths[int(old)] for old, new in pairs}

    def differences_from_merge(self, merge: Commit) -> set[str] | None:
        """The paths at which a merge is not what git makes of its two parents.

        None before git 2.38, which cannot say.
        """
        ours, theirs = merge.parents
        return self._differences(merge, ours, theirs)

    def differences_from_revert(
        self, commit: Commit, reverted: Commit, mainline: str
    ) -> set[str] | None:
        """The paths at which a commit is not what git makes of reverting another.

        The revert goes back towards the parent `mainline`. None before git 2.38.
        """
        # A revert is a merge whose base is the reverted commit, and git finds a base
        # only through parents.
        ours = self._as_child_of(reverted, commit.parents[0])
        theirs = self._as_child_of(reverted, mainline)
        return self._differences(commit, ours, theirs)

    def _is_hashed(self, delta: Delta) -> bool:
        return delta.before != delta.after and _is_text(self._objects, delta)

    def _one_sided(self, deltas: dict[int, Delta]) -> dict[int, Version]:
        """The first version of each file that has no second, if this clone has it."""
        return {
            number: first
            for number, (first, second) in deltas.items()
            if second is None
            and mode_of(first) in FILE_MODES
            and self._objects.has(str(blob_of(first)))
        }

    def _hashed_lines(self, deltas: dict[int, Delta]) -> Iterator[tuple[int, bytes]]:
        """The lines of the hunks as they are hashed, which is without line numbers."""
        for number, line in self._lines(deltas):
            yield number, _HUNK_START if line.startswith(b"@@") else line

    def _lines(self, deltas: dict[int, Delta]) -> Iterator[tuple[int, bytes]]:
        """Each line of each delta's hunks, with the delta's number."""
        if not deltas:
            return
        # git diffs only trees in bulk, so the versions go in two, named by number.
        old = self._flat_tree({n: delta.before for n, delta in deltas.items()})
        new = self._flat_tree({n: delta.after for n, delta in deltas.items()})
        number, in_hunk = 0, False
        for line in self._differ.ask(b"%s %s\n%s" % (old, new, END_OF_ANSWER)):
            if line == END_OF_ANSWER:
                return
            # A file's own lines all have a mark before them, so none passes for these.
            if line.startswith(b"diff --git "):
                number, in_hunk = int(line.split()[-1]), False
            elif in_hunk or line.startswith(b"@@"):
                in_hunk = True
                yield number, line
        raise unreadable(self._objects.folder, "a file's content")

    def _flat_tree(self, versions: dict[int, Version]) -> bytes:
        """Write a tree of these blobs to the scratch store, and give its id."""
        entries = {
            b"%d" % number: f"100644 {blob_of(version)}"
            for number, version in versions.items()
            if version
        }
        data = encode_tree(entries)
        oid = object_id(self._objects.hash_name, "tree", data)
        path = os.path.join(self._scratch.env["GIT_OBJECT_DIRECTORY"], oid[:2], oid[2:])
        disk.replace(path, zlib.compress(with_header("tree", data)), durable=False)
        return oid.encode()

    def _as_child_of(self, parent: Commit, commit: str) -> str:
        """Make a scratch commit with the tree of `commit`, on top of `parent`."""
        tree = self._objects.commit(commit).tree
        options = ("--no-gpg-sign", "-p", str(parent.id), "-m", "revert")
        env = self._scratch.env | _NOBODY
        return git_id(self._objects.folder, "commit-tree", *options, tree, env=env)

    def _differences(self, commit: Commit, ours: str, theirs: str) -> set[str] | None:
        """The paths at which `commit` differs from the merge of the other two."""
        merge = ("merge-tree", "--write-tree", "--allow-unrelated-histories")
        env = self._without_attributes
        done = run_git(env["GIT_DIR"], *merge, ours, theirs, env=env)
        # With a conflict, git exits with 1 and still gives a tree, with markers in it.
        if done.returncode not in (0, 1) or not done.stdout:
            self.git_too_old = self.git_too_old or too_old(self._objects.folder)
            return None
        merged = done.stdout.split()[0].decode()
        return set(self._scratch.changes(merged, commit.tree))

    @cached_property
    def _without_attributes(self) -> Environment:
        """The environment in which git has none of this clone's refs or attributes.

        An attribute such as `merge=union` would make one clone's answer differ. git
        still reads the config, which a partial clone needs to fetch objects.
        """
        import tempfile

        folder = self._stack.enter_context(tempfile.TemporaryDirectory())
        config = self._git_path("config")
        _make_empty_repository(folder, config, self._objects.hash_name)
        return self._scratch.env | {
            "GIT_DIR": folder,
            "GIT_COMMON_DIR": folder,
            "GIT_WORK_TREE": folder,
            "GIT_INDEX_FILE": os.path.join(folder, "index"),
            "GIT_SHALLOW_FILE": self._git_path("shallow"),
            "GIT_ATTR_SOURCE": self._objects.empty_tree,
            "GIT_ATTR_NOSYSTEM": "1",
        }

    @cached_property
    def _scratch(self) -> Objects:
        store = self._store or self._git_path("objects")
        env = self._stack.enter_context(scratch_store(store))
        return self._stack.enter_context(open_objects(self._objects.folder, env))

    def _git_path(self, name: str) -> str:
        folder = self._objects.folder
        answer = git(folder, "rev-parse", "--git-path", name)
        return os.path.abspath(os.path.join(folder, os.fsdecode(answer)[:-1]))

    @cached_property
    def _differ(self) -> Batch:
        diff = ("diff-tree", "--stdin", *_PLAIN_PATCH)
        differ = Batch(self._objects.folder, *diff, env=self._scratch.env)
        return self._stack.enter_context(closing(differ))


class PatchDisplay:
    """Has git show some edits as a patch: in the user's pager and style, or plainly."""

    def __init__(self, where: Location, objects: Objects, changes: Changes) -> None:
        """Store both sides as trees. `changes` has paths from the project's root."""
        self._where, self._objects = where, objects
        is_all_text = all(_is_text(objects, delta) for delta in changes.values())
        old = self._tree({path: delta.before for path, delta in changes.items()})
        new = self._tree({path: delta.after for path, delta in changes.items()})
        # `--text` overrules the attributes that are kept outside the work tree.
        self._sides = ["--text", old, new, "--"] if is_all_text else [old, new, "--"]

    def page(self, terminal: TextIO, *options: str) -> None:
        """Show the patch under the user's settings, so that git starts their pager."""
        command = ("diff", *_OWN_LINES, *options, *self._sides)
        with self._empty_work_tree() as (folder, env):
            process = start_as_the_user(folder, *command, env=env, stdout=terminal)
            while process.returncode is None:
                # In a pager, Ctrl-C is the pager's to deal with.
                with suppress(KeyboardInterrupt):
                    process.wait()

    def text(self, *options: str) -> bytes:
        """The patch in the form that `git apply` takes, whatever the user's style."""
        command = ("diff", *_OWN_LINES, *options, *_UNSTYLED, *self._sides)
        with self._empty_work_tree() as (folder, env):
            return git(folder, *command, env=env)

    @contextmanager
    def _empty_work_tree(self) -> Iterator[tuple[str, Environment]]:
        """A folder and variables with which git sees no `.gitattributes`.

        One of those could call a text file binary, and so hide its lines.
        """
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            variables = {
                "GIT_DIR": self._where.git_folder,
                "GIT_WORK_TREE": folder,
                "GIT_INDEX_FILE": os.path.join(folder, "index"),
            }
            yield folder, self._objects.env | variables

    def _tree(self, versions: dict[str, Version]) -> str:
        # git's hooks load this module, and show no patch.
        from gzhooks.git.index import write_tree

        files = {
            self._where.prefix + path.encode(): version
            for path, version in versions.items()
            if version
        }
        return write_tree(self._where.top, files, self._objects.env)


def numbered(hunks: list[bytes]) -> Iterator[HunkLine]:
    """A file's hunks, line by line. A header has the numbers of its first line."""
    old = new = 0
    for text in hunks:
        header = re.match(rb"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?", text)
        if header:
            # For a side with no lines, git gives the number of the line before.
            old = int(header[1]) + bool(header[2])
            new = int(header[3]) + bool(header[4])
        yield HunkLine(text, old, new)
        old += text[:1] in b" -"
        new += text[:1] in b" +"


def _is_text(objects: Objects, delta: Delta) -> bool:
    """Whether each version is absent, or a regular file with no NUL in it."""
    return all(
        mode_of(version) in FILE_MODES
        and b"\0" not in objects.blob(str(blob_of(version)))
        for version in delta
        if version
    )


def _mode_line(delta: Delta) -> bytes:
    old, new = mode_of(delta.before) or "absent", mode_of(delta.after) or "absent"
    return b"" if old == new else f"mode {old} {new}\n".encode()


def _make_empty_repository(folder: str, config: str, hash_name: str) -> None:
    """Make `folder` a git folder whose settings include the `config` file."""
    os.mkdir(os.path.join(folder, "refs"))
    with open(os.path.join(folder, "HEAD"), "wb") as file:
        file.write(b"ref: refs/heads/scratch\n")
    with open(os.path.join(folder, "config"), "wb") as file:
        file.write(b"[include]\npath = %s\n" % c_quoted(os.fsencode(config)))
        file.write(b"[core]\nrepositoryFormatVersion = 1\nattributesFile = /dev/null\n")
        file.write(b"[extensions]\nobjectFormat = %s\n" % hash_name.encode())
