"""Ranges of commits, which `git.objects` reads."""

from gzhooks.git.objects import (
    CommitRange,
    commits_that_change,
    common_ancestor,
    merged_by,
    nearest_merge_bases,
    read_range,
)

__all__ = [
    "CommitRange",
    "commits_that_change",
    "common_ancestor",
    "merged_by",
    "nearest_merge_bases",
    "read_range",
]
