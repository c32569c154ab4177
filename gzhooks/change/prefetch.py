"""Fetches at once the files that a partial clone needs for an audit.

git would fetch each version by itself, when it is first read.
"""

from itertools import dropwhile

from gzhooks.git.objects import CommitRange, Objects, fetch_missing
from gzhooks.git.run import promisor_remote
from gzhooks.git.versions import blobs_in


def prefetch(objects: Objects, span: CommitRange, base: str | None) -> None:
    """Fetch each version that the range changes, and the projects' own files."""
    if promisor_remote(objects.folder) is None:
        return
    starts = {*span.boundary, *filter(None, [base])}
    commits = [*starts, *span.commits]
    fetch_missing(objects, commits, [objects.commit(oid).tree for oid in commits])

    diffs = []
    for commit in span.commits.values():
        diffs += objects.changes_by_parent(commit)
    if not starts:
        # Of a whole history, the audit reads nothing from before the set-up.
        diffs = list(dropwhile(lambda diff: not any(map(_is_ours, diff)), diffs))
    for start in starts:
        files = objects.changes(None, objects.tree_of(start))
        diffs.append({path: files[path] for path in filter(_is_ours, files)})
    fetch_missing(objects, commits, blobs_in(diffs))


def _is_ours(path: str) -> bool:
    """Whether the file may be a project's config or ledger."""
    return "/.gzkit" in f"/{path}" or path.endswith(".jsonl")
