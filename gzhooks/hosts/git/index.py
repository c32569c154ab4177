"""The commit that git is about to make, as a hook can see it."""

import os
from collections.abc import Iterator
from contextlib import closing

from gzhooks.change.steps import ProjectCommit, Projects
from gzhooks.disk import read_file
from gzhooks.git.objects import Commit, open_objects
from gzhooks.git.run import git, run_git
from gzhooks.git.trials import Trials


def in_progress(*names: str) -> dict[str, list[str]]:
    """The commits that HEAD, and each of git's files such as MERGE_HEAD, now name."""
    answer = run_git(".", "rev-parse", "--git-dir", "--verify", "--quiet", "HEAD")
    output = os.fsdecode(answer.stdout).removesuffix("\n")
    if answer.returncode:
        # On an unborn branch git prints the folder, and then fails.
        folder, heads = output, []
    else:
        folder, _, head = output.rpartition("\n")
        heads = [head]
    commits = {"HEAD": heads}
    for name in names:
        commits[name] = (read_file(folder, name) or b"").decode().split()
    return commits


def staged_steps(*, amending: bool = False) -> Iterator[ProjectCommit]:
    """git runs hooks at the top, and names any temporary index in the environment.

    With `amending`, the commit takes HEAD's place.
    """
    tree = git(".", "write-tree").decode().strip()
    heads = in_progress("MERGE_HEAD", "REVERT_HEAD")
    # A clean merge writes MERGE_HEAD only after pre-merge-commit, but names its heads
    # in the environment.
    named = [
        name.removeprefix("GITHEAD_")
        for name in os.environ
        if name.startswith("GITHEAD_")
    ]
    commit = Commit(
        tree,
        parents=(*heads["HEAD"], *(heads["MERGE_HEAD"] or map(str.lower, named))),
        author=tuple(
            filter(None, map(os.environ.get, ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL")))
        ),
        # The message is not written yet. This much of it is known.
        message="".join(f"This reverts commit {oid}." for oid in heads["REVERT_HEAD"]),
    )
    with open_objects(os.getcwd()) as objects, closing(Trials(objects)) as trials:
        if amending and commit.parents:
            commit = commit._replace(parents=objects.commit(commit.parents[0]).parents)
        yield from Projects(objects, trials, commit.parents).steps(commit)
