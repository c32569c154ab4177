"""Changes that need no run: git's merge, an exact revert, a bot's commit, a waiver."""

import re

from gzhooks.audit.findings import Excuse
from gzhooks.audit.objects import Changes, Commit, Objects
from gzhooks.audit.steps import ProjectCommit
from gzhooks.git.run import git, run_git, try_git
from gzhooks.git.trailers import waiver_reason

_NOBODY = {
    f"GIT_{role}_{field}": "gzhooks"
    for role in ("AUTHOR", "COMMITTER")
    for field in ("NAME", "EMAIL")
}


def answerable(step: ProjectCommit) -> Changes:
    """The guarded changes, less the files that git merged without help."""
    guarded = step.guarded() if step.is_set_up else {}
    if guarded and len(step.commit.parents) == 2:
        return _differing(step, guarded, _merge(step.objects, *step.commit.parents))
    return guarded


def excuse(step: ProjectCommit, guarded: Changes) -> Excuse | None:
    commit, paths = step.commit, tuple(step.folder + path for path in guarded)
    if reason := waiver_reason(commit.message):
        return Excuse(commit.id, "waiver", reason, paths)
    exempt = {author.lower() for author in step.project.config.exempt_authors}
    if author := next((word for word in commit.author if word.lower() in exempt), None):
        return Excuse(commit.id, "exempt-author", author, paths)
    reverted = _named_as_reverted(step.objects, commit)
    if reverted and any(
        not _differing(step, guarded, tree) for tree in _reverts(step, reverted)
    ):
        return Excuse(commit.id, "revert", str(reverted.id), paths)
    return None


def _differing(step: ProjectCommit, changes: Changes, tree: str | None) -> Changes:
    if tree is None:
        return changes
    differs = step.objects.changes(tree, step.commit.tree)
    return {
        path: blob for path, blob in changes.items() if step.folder + path in differs
    }


def _named_as_reverted(objects: Objects, commit: Commit) -> Commit | None:
    """Only an ancestor counts: the reverse of any other could be any change."""
    named = re.search(r"This reverts commit (\w+)", commit.message)
    if (
        not named
        or len(commit.parents) != 1
        or not (reverted := objects.find_commit(named[1]))
    ):
        return None
    is_ancestor = try_git(
        objects.folder, "merge-base", "--is-ancestor", named[1], commit.parents[0]
    )
    return None if is_ancestor is None else reverted


def _reverts(step: ProjectCommit, reverted: Commit) -> list[str | None]:
    """The tree that `git revert` would make, for each of the commit's parents."""
    objects = step.objects

    def on_reverted(commit: str) -> str:
        """A revert is a merge whose base is the reverted commit.

        git finds a base only through parents.
        """
        arguments = (
            "--no-gpg-sign",
            "-p",
            str(reverted.id),
            "-m",
            "revert",
            objects.commit(commit).tree,
        )
        return (
            git(objects.folder, "commit-tree", *arguments, env=_NOBODY).decode().strip()
        )

    ours = on_reverted(step.commit.parents[0])
    return [_merge(objects, ours, on_reverted(parent)) for parent in reverted.parents]


def _merge(objects: Objects, ours: str, theirs: str) -> str | None:
    """The merged tree, with conflict markers if need be.

    None before git 2.38, which cannot say.
    """
    done = run_git(
        objects.folder,
        "merge-tree",
        "--write-tree",
        "--allow-unrelated-histories",
        ours,
        theirs,
    )
    return (
        done.stdout.split()[0].decode()
        if done.returncode in (0, 1) and done.stdout
        else None
    )
