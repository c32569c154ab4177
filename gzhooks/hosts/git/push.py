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
        # Commits that the remote has already, as after merging its main branch, are not this push's.
        known = (
            [before]
            if before and try_git(".", "cat-file", "-e", before) is not None
            else []
        )
        report = audit(os.getcwd(), tip, [f"--remotes={remote}", *known])
        tell(report)
        failed |= bool(report.problems)
    return int(failed)


def _pushed() -> tuple[str, list[tuple[str, str | None]]]:
    """The remote, and each commit to push with the one that it replaces there."""
    if remote := os.environ.get("PRE_COMMIT_REMOTE_NAME"):
        # When the push includes the root commit, pre-commit gives no range.
        tip = (
            os.environ.get("PRE_COMMIT_TO_REF") or os.environ["PRE_COMMIT_LOCAL_BRANCH"]
        )
        return remote, [(tip, os.environ.get("PRE_COMMIT_FROM_REF"))]
    # Run by git itself, or by husky. An id of zeros is a deletion.
    lines = [line.split() for line in sys.stdin]
    return "".join(sys.argv[1:2]) or "*", [
        (line[-3], line[-1]) for line in lines if line[-3].strip("0")
    ]
