"""The id of a new brief: a number that no branch or worktree has taken, and a slug."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from anyascii import anyascii
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.briefs.reader import documents
from gzhooks.config.layout import Project
from gzhooks.git.repository import Repository
from gzhooks.git.run import git
from gzhooks.state.elsewhere import other_roots

_LONGEST_SLUG = 48


def slug_of(title: str) -> str:
    """Other scripts are written in Latin letters, which every file system keeps."""
    slug = "-".join(re.findall(r"[a-z0-9]+", anyascii(title).lower()))
    if len(slug) > _LONGEST_SLUG:
        whole_words = slug[: _LONGEST_SLUG + 1].rpartition("-")[0]
        slug = whole_words or slug[:_LONGEST_SLUG]
    return slug or "work"


@contextmanager
def numbers_held(repository: Repository) -> Iterator[None]:
    """Keeps the other worktrees from taking a number meanwhile."""
    with ExitStack() as stack:
        # An agent's sandbox may keep it from writing in git's folder.
        with suppress(OSError):
            if repository.git_folder:
                shared = repository.where.common_folder
                lock = os.path.join(shared, "gzhooks", "numbers.lock")
                stack.enter_context(disk.locked(lock))
        yield


def next_id(
    project: Project, repository: Repository, taken_here: list[str], slug: str
) -> str:
    series = "0.1.0"
    # The id must not look like an item of an ADR that it does not belong to.
    if any(re.match(r"ADR-0\.1\.0\b", stem) for stem in documents(project, "ADR-")):
        series = "0.0.0"
    highest = 0
    for name in (*taken_here, *_taken_elsewhere(project, repository)):
        found = re.match(rf"OBPI-{re.escape(series)}-(\d+)", name, re.IGNORECASE)
        if found:
            highest = max(highest, int(found[1]))
    return f"OBPI-{series}-{highest + 1:02}-{slug}"


def _taken_elsewhere(project: Project, repository: Repository) -> Iterator[str]:
    """The names of the briefs in other worktrees, and on every branch that is here."""
    if repository.git_folder is None:
        return
    where, objects = repository.where, repository.objects
    if os.path.isdir(os.path.join(where.common_folder, "worktrees")):
        for root in other_roots(project.root):
            yield from documents(replace(project, root=root), "OBPI-")
    folder = where.folder + f"{project.config.briefs}/".removeprefix("./")
    branches = ("--format=%(tree)", "refs/heads", "refs/remotes")
    trees = git(where.top, "for-each-ref", *branches).decode().split()
    # Branches share most briefs, so each is compared with the one before it.
    previous = None
    for briefs in {objects.lookup(tree, folder) for tree in set(trees)} - {None}:
        yield from map(posixpath.basename, objects.changes(previous, briefs))
        previous = briefs
