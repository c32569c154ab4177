"""Searches git's history and its stashes for ledger lines and evidence files."""

import re
from collections.abc import Generator, Iterable, Iterator

from gzhooks.git.run import literal, start_git, try_git
from gzhooks.ledger.files import trimmed
from gzhooks.ledger.validate import intact_entry
from gzhooks.pipeline.events import Event
from gzhooks.project.layout import Project
from gzhooks.text import output_text

# Every added line of every commit, merges too, whatever the user's settings.
_PLAIN_PATCHES = (
    "--format=commit %H",
    "--patch",
    "-m",
    "--root",
    "--full-history",
    "--unified=0",
    "--text",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--ignore-missing",
)
# git does not translate this.
_STASH_SUBJECT = re.compile(rb"(WIP on|On) (\S+|\(no branch\)): ")
_PAYLOAD_HASH = re.compile(rb'"payload_hash": ?"(\w+)"')


def added_lines(project: Project, *revisions: str) -> Generator[tuple[str, bytes]]:
    """Each added line that may be a pipeline event, with its commit, newest first."""
    return _patch_lines(project.root, project.ledgers, revisions, b"+")


def _patch_lines(
    folder: str, files: Iterable[str], revisions: Iterable[str], mark: bytes
) -> Generator[tuple[str, bytes]]:
    paths = map(literal, files)
    # Streamed, since the history of a ledger is larger than the ledger.
    with start_git(folder, "log", *_PLAIN_PATCHES, *revisions, "--", *paths) as log:
        commit = ""
        for line in log.stdout or ():
            if line.startswith(b"commit "):
                commit = line.split()[1].decode()
            elif line.startswith(mark) and b'"pipeline-' in line:
                yield commit, trimmed(line[1:])


def first_committed(
    folder: str, files: Iterable[str], *revisions: str
) -> dict[str, bytes]:
    """Maps each intact event's hash to the line that first committed it."""
    found = {}
    for _, line in _patch_lines(folder, files, ["--date-order", *revisions], b"+"):
        entry = intact_entry(line)
        if entry:
            found[entry.event.payload_hash] = line
    return found


def reverted_events(
    project: Project, obpi_id: str | None
) -> Iterator[tuple[str, Event]]:
    """Each event that a revert in HEAD's history removed, with that commit.

    Only commits with that word in their message are read, which is much quicker. With
    an id, so are only the files where that OBPI's events belong.
    """
    search = ("--no-merges", "--regexp-ignore-case", "--grep=revert", "HEAD", "--")
    reverts = (try_git(project.root, "rev-list", *search) or b"").decode().split()
    if not reverts:
        return
    revisions = ["--no-walk", *reverts]
    files = project.ledgers_of(obpi_id) if obpi_id else project.ledgers
    for commit, line in _patch_lines(project.root, files, revisions, b"-"):
        entry = intact_entry(line)
        if entry:
            yield commit, entry.event


def hash_in(line: bytes) -> str:
    """The hash of the line's event, without parsing it. Empty for any other line."""
    named = _PAYLOAD_HASH.search(line)
    return named[1].decode() if named else ""


def is_on_a_branch(project: Project, obpi_id: str, payload_hash: str) -> bool:
    """Whether the ledger holds the event at the tip of some local branch."""
    branches = try_git(project.root, "rev-parse", "--branches")
    if not branches:
        return False
    tips = set(branches.decode().split())
    files = map(literal, project.ledgers_of(obpi_id))
    search = ("grep", "--quiet", "--fixed-strings", "-e", payload_hash)
    return try_git(project.root, *search, *tips, "--", *files) is not None


def committed_versions(project: Project, path: str) -> Iterator[bytes | None]:
    """Yields the file's content after each commit that changed it."""
    search = ("rev-list", "--all", "--reflog", "--full-history", "--", literal(path))
    for commit in (try_git(project.root, *search) or b"").decode().split():
        yield try_git(project.root, "cat-file", "blob", f"{commit}:./{path}")


def stash_commits(project: Project) -> dict[str, str]:
    """Maps each commit that is part of a stash to that stash's id.

    A stash has one each for its changed, staged and untracked files.
    """
    listing = ("log", "--walk-reflogs", "--format=%H %P", "refs/stash", "--")
    commits: dict[str, str] = {}
    for line in (try_git(project.root, *listing) or b"").decode().splitlines():
        # The second id is the ordinary commit that the stash was made on.
        stash, *parents = line.split()
        commits |= dict.fromkeys([stash, *parents[1:]], stash)
    return commits


def dropped_stash_commits(project: Project) -> set[str]:
    """The commits of every stash that a reflog leads to, dropped ones included.

    In a reftable, `--reflog` still leads to a stash that was dropped from the middle.
    """
    listing = ("log", "--no-walk", "--reflog", "--merges", "--format=%H %P%x00%s")
    commits: set[str] = set()
    for line in (try_git(project.root, *listing) or b"").split(b"\n"):
        ids, _, subject = line.partition(b"\0")
        if _STASH_SUBJECT.match(subject):
            stash, _made_on, *parts = ids.decode().split()
            commits.update([stash, *parts])
    return commits


def stashed_lines(project: Project, stashes: dict[str, str]) -> dict[str, str]:
    """Each line that applying a stash would add, with that stash's id."""
    if not stashes:
        return {}
    # Against its other parents, a stash also adds the lines that it was made on.
    added = added_lines(project, "--no-walk", "--first-parent", *stashes)
    return {output_text(line): stashes[commit] for commit, line in added}
