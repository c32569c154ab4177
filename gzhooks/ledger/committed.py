"""The ledger lines that git's history holds."""

import subprocess
from collections.abc import Iterator

from gzhooks.config.layout import Project
from gzhooks.git.run import literal, try_git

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
    "--no-show-signature",
    "--ignore-missing",
)


def added_lines(project: Project, *revisions: str) -> Iterator[tuple[str, bytes]]:
    """Each added line that may be a pipeline event, with its commit, newest first."""
    command = ["git", "-c", "log.diffMerges=separate", "log", *_PLAIN_PATCHES]
    command += [*revisions, "--", *map(literal, project.ledgers)]
    # Streamed, since the history of a ledger is larger than the ledger.
    with subprocess.Popen(
        command, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as log:
        commit = ""
        for line in log.stdout or ():
            if line.startswith(b"commit "):
                commit = line.split()[1].decode()
            elif line.startswith(b"+") and b'"pipeline-' in line:
                yield commit, line[1:].strip()


def stash_commits(project: Project) -> set[str]:
    """Each stash, with the commits that hold its staged and untracked files."""
    listing = ("log", "--walk-reflogs", "--format=%H %P", "refs/stash", "--")
    commits: set[str] = set()
    for line in (try_git(project.root, *listing) or b"").decode().splitlines():
        # The second id is the ordinary commit that the stash was made on.
        ids = line.split()
        commits.update(ids[:1], ids[2:])
    return commits
