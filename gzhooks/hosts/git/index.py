"""The commit that git is about to make, as a hook can see it."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from gzhooks.change.commits import ProjectCommit, Projects
from gzhooks.disk import read_file
from gzhooks.git.objects import Commit, Objects, open_objects
from gzhooks.git.patches import Trials
from gzhooks.git.run import git, git_line


class Staged:
    """git runs hooks at the top, and names any temporary index in the environment."""

    def __init__(self, objects: Objects, trials: Trials) -> None:
        self.objects, self._trials = objects, trials

    def steps(self, *, amending: bool = False) -> list[ProjectCommit]:
        """With `amending`, the commit takes HEAD's place."""
        commit = self._commit
        if amending and commit.parents:
            head = self.objects.commit(commit.parents[0])
            commit = commit._replace(parents=head.parents)
        return Projects(self.objects, self._trials, commit.parents).steps(commit)

    @cached_property
    def _commit(self) -> Commit:
        tree = git(".", "write-tree").decode().strip()
        parents = filter(None, [self.objects.resolve("HEAD"), *self._merge_heads()])
        author = map(os.environ.get, ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"))
        # The message is not written yet. This much of it is known.
        reverted = self.objects.resolve("REVERT_HEAD")
        message = f"This reverts commit {reverted}." if reverted else ""
        return Commit(
            tree, tuple(parents), author=tuple(filter(None, author)), message=message
        )

    def _merge_heads(self) -> list[str]:
        if self.objects.resolve("MERGE_HEAD"):
            # No command lists all the heads of an octopus merge. git documents this one
            # ref as a file, however it stores the others.
            path = git_line(".", "rev-parse", "--git-path", "MERGE_HEAD")
            return (read_file(".", str(path)) or b"").decode().split()
        # A clean merge writes MERGE_HEAD only after pre-merge-commit, but names its
        # heads in the environment.
        names = (name for name in os.environ if name.startswith("GITHEAD_"))
        return [name.removeprefix("GITHEAD_").lower() for name in names]


@contextmanager
def open_staged() -> Iterator[Staged]:
    with open_objects(os.getcwd()) as objects, closing(Trials(objects)) as trials:
        yield Staged(objects, trials)
