"""Commits some paths and no others, through the user's own git hooks."""

import os

from gzhooks.errors import GzError
from gzhooks.git.content import Selector, unstaged_paths
from gzhooks.git.run import (
    git,
    git_line,
    literal,
    path_text,
    records,
    run_git,
    scratch_index,
)
from gzhooks.hints import Hint


def commit_only(root: str, selects: Selector, message: str, hint: Hint) -> bool:
    """Whether there was anything to commit. `hint` goes with git's refusal.

    Not `git commit --only`, which would bring back a file that the user has untracked.
    """
    if unstaged := unstaged_paths(root, selects):
        pathspecs = b"".join(
            os.fsencode(literal(os.fsdecode(path))) + b"\0" for path in unstaged
        )
        git(
            root,
            "add",
            "--all",
            "--force",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
            stdin=pathspecs,
        )
    prefix = git(root, "rev-parse", "--show-prefix").removesuffix(b"\n")
    diff = records(
        git(
            root,
            "diff",
            "--cached",
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--no-relative",
            "-z",
        )
    )
    staged = dict(
        zip(diff[1::2], (details[1:].split() for details in diff[::2]), strict=True)
    )
    others = [
        b"%s %s\t%s\0" % (old_mode, old_blob, path)
        for path, (old_mode, _, old_blob, *_) in staged.items()
        if not (
            path.startswith(prefix) and selects(path_text(path.removeprefix(prefix)))
        )
    ]
    if len(others) == len(staged):
        return False
    if any(
        git_line(root, "rev-parse", "-q", "--verify", f"{name}_HEAD")
        for name in ("MERGE", "CHERRY_PICK", "REVERT")
    ):
        raise GzError(
            "COMMIT_FAILED",
            "git is in the middle of a merge, a cherry-pick or a revert.",
            hint,
        )
    with scratch_index(root) as env:
        git(
            root,
            "update-index",
            "--replace",
            "-z",
            "--index-info",
            stdin=b"".join(others),
            env=env,
        )
        done = run_git(root, "commit", "--quiet", "--message", message, env=env)
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace").strip()
        raise GzError("COMMIT_FAILED", f"git did not commit:\n{said}", hint)
    return True
