"""The `pipeline-audit` hook."""

import os
import sys

from gzhooks.audit.history import audit
from gzhooks.git.run import try_git
from gzhooks.hosts.git.entry import tell


def main() -> int:
    remote, updates = _pushed()
    failed = False
    for tip, before in updates:
        # What the remote has already, as after merging its main, is not this push's.
        known = [f"--remotes={remote}"]
        if before and try_git(".", "cat-file", "-e", before) is not None:
            known.append(before)
        report = audit(os.getcwd(), tip, known)
        tell(report)
        if report.problems:
            failed = True
    return int(failed)


def _pushed() -> tuple[str, list[tuple[str, str | None]]]:
    """The remote, and each commit to push with the one that it replaces there."""
    remote = os.environ.get("PRE_COMMIT_REMOTE_NAME")
    if remote:
        # When the push includes the root commit, pre-commit gives no range.
        tip = (
            os.environ.get("PRE_COMMIT_TO_REF") or os.environ["PRE_COMMIT_LOCAL_BRANCH"]
        )
        return remote, [(tip, os.environ.get("PRE_COMMIT_FROM_REF"))]

    # git itself, or husky, names the remote in an argument and each ref on a line.
    remote = sys.argv[1] if sys.argv[1:] else ""
    updates: list[tuple[str, str | None]] = []
    for line in sys.stdin:
        *_, local_commit, _, remote_commit = line.split()
        is_deletion = not local_commit.strip("0")
        if not is_deletion:
            updates.append((local_commit, remote_commit))
    return remote or "*", updates
