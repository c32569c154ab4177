"""A copy of each event in the worktree's git folder, kept until a commit holds it.

pre-commit's rollback, `git checkout -- .` and `git reset --hard` all discard uncommitted ledger lines.
A caller that keeps or restores copies holds the ledger's lock.
"""

import hashlib
import os
from collections import defaultdict
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.config.layout import Project
from gzhooks.git import run as git
from gzhooks.ledger.append import append
from gzhooks.ledger.committed import added_lines, stash_commits
from gzhooks.ledger.fold import fold
from gzhooks.pipeline.events import Event, encode
from gzhooks.text import counted, listed


class Copy(msgspec.Struct, frozen=True):
    obpi_id: str
    payload_hash: str
    line: str
    branch: str | None
    # A commit that does not hold the event, and nor does any before it.
    base: str | None


class Pending:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._copies: list[Copy] = []
        self._path = _path(project.root)
        if self._path:
            with suppress(FileNotFoundError), open(self._path, "rb") as file:
                for line in file:
                    with suppress(ValueError):
                        self._copies.append(msgspec.json.decode(line, type=Copy))

    def keep(self, events: list[Event], base: str | None) -> None:
        branch = git.branch(self._project.root)
        new = [
            Copy(
                event.id,
                event.payload_hash,
                encode(event).decode().strip(),
                branch,
                base,
            )
            for event in events
        ]
        self._save([*self._copies, *new])

    def lines(self) -> bytes:
        """This branch's copies, as a ledger."""
        branch = git.branch(self._project.root)
        return "".join(
            copy.line + "\n" for copy in self._copies if copy.branch == branch
        ).encode()

    def restore(self) -> list[str]:
        """Put back what this branch lost, and forget what is committed. Returns what to tell the user."""
        if not self._copies:
            return []
        project = self._project
        histories = fold(project, {copy.obpi_id for copy in self._copies}).histories
        in_ledger = {
            entry.event.payload_hash
            for history in histories.values()
            for entry in history.entries
        }
        branch, head = git.branch(project.root), git.head_commit(project.root)
        present = [copy for copy in self._copies if copy.payload_hash in in_ledger]
        absent = [
            c
            for c in self._copies
            if c.payload_hash not in in_ledger and self._is_from(c, branch)
        ]

        # Every branch is searched only for what has gone, since that can take a while.
        committed = set(
            self._holders([copy for copy in present if copy.base != head], "HEAD")
        )
        holders = self._holders(absent, "--all", "--reflog")
        stashes = stash_commits(project) if holders else set()
        committed.update(line for line, commits in holders.items() if commits - stashes)
        notices = self._put_back([copy for copy in absent if copy.line not in holders])

        # Uncommitted lines travel with a switch of branch, and so must their copies.
        moved = {copy: replace(copy, branch=branch, base=head) for copy in present}
        with suppress(OSError):  # The old list is still right, only longer.
            self._save(
                [
                    moved.get(copy, copy)
                    for copy in self._copies
                    if copy.line not in committed
                ]
            )
        return notices

    def elsewhere(self) -> list[str]:
        """What to tell the user about events that git discarded, and that belong to other branches."""
        branch = git.branch(self._project.root)
        copies = [copy for copy in self._copies if copy.branch not in (branch, None)]
        holders = self._holders(copies, "--all", "--reflog")
        lost = {
            (copy.obpi_id, copy.branch): None
            for copy in copies
            if copy.line not in holders
        }
        return [
            f"Uncommitted events of {obpi_id} were recorded on the branch {name}. Repair there."
            for obpi_id, name in lost
        ]

    def _is_from(self, copy: Copy, branch: str | None) -> bool:
        """A detached HEAD has no name, so it counts as the same one while it builds on the same commit."""
        if branch or copy.branch:
            return copy.branch == branch
        descends = ("merge-base", "--is-ancestor", copy.base or "HEAD", "HEAD")
        return git.try_git(self._project.root, *descends) is not None

    def _holders(self, copies: list[Copy], *revisions: str) -> dict[str, set[str]]:
        """For each of the copies' lines that git has, the commits that added it."""
        wanted, found = {copy.line for copy in copies}, defaultdict(set)
        for base in {copy.base for copy in copies}:
            for commit, line in added_lines(
                self._project, *revisions, *([f"^{base}"] if base else [])
            ):
                if (text := line.decode(errors="replace")) in wanted:
                    found[text].add(commit)
        return found

    def _put_back(self, copies: list[Copy]) -> list[str]:
        lost = defaultdict(list)
        for copy in copies:
            lost[copy.obpi_id].append(copy.line.encode() + b"\n")
        notices = [
            notice
            for key, lines in lost.items()
            for notice in append(self._project, key, lines)
        ]
        if lost:
            count = counted(len(copies), "uncommitted event")
            notices.append(
                f"Restored {count} of {listed(list(lost))} that had gone from the ledger."
            )
        return notices

    def _save(self, copies: list[Copy]) -> None:
        if self._path and copies != self._copies:
            disk.replace(self._path, msgspec.json.Encoder().encode_lines(copies))
            self._copies = copies


def _path(root: str) -> str | None:
    """One worktree can hold several projects, so the name comes from the project's place in it."""
    if (folder := git.git_folder(root)) is None:
        return None
    # With GIT_DIR set, as it is in a worktree's hooks, git would take any folder for the top.
    top = root
    while not os.path.lexists(os.path.join(top, ".git")) and top != os.path.dirname(
        top
    ):
        top = os.path.dirname(top)
    place = hashlib.sha256(os.fsencode(os.path.relpath(root, top))).hexdigest()[:12]
    return os.path.join(folder, "gzhooks", f"pending-{place}.jsonl")
