"""Compares files with the versions that a run's verification recorded."""

import os

from gzhooks.config.layout import Project
from gzhooks.git.run import path_text
from gzhooks.git.versions import blob_of
from gzhooks.git.whereabouts import find_whereabouts
from gzhooks.git.worktree import read_work_tree
from gzhooks.ledger.evidence import edits_on_disk
from gzhooks.ledger.fold import fold
from gzhooks.pipeline.events import Edit


def unverified(
    project: Project, obpi_id: str, paths: list[str]
) -> dict[str, Edit | None] | None:
    """Those of the files that are not as verified, each with the run's edit of it.

    A file with no edit was verified as HEAD has it. None means that the run has no
    edits on record, as when gzkit drives it.
    """
    obpi = fold(project).state.unfinished.get(obpi_id)
    evidence = obpi.run.verified if obpi and obpi.run else None
    if evidence is None or evidence.change is None:
        return None
    edits = edits_on_disk(project, evidence)
    if edits is None:
        return None

    path_by_name = {path_text(os.fsencode(path)): path for path in paths}
    where = find_whereabouts(project.root)
    selects = path_by_name.__contains__
    work = read_work_tree(where, selects)
    blobs, uncommitted = work.blobs(selects), work.uncommitted(selects)
    differing = {}
    for name, path in path_by_name.items():
        edit = edits.get(name)
        if edit is None:
            differs = name in uncommitted
        elif name in work.on_disk:
            differs = work.on_disk[name] != edit.after
        else:
            differs = blobs.get(name) != blob_of(edit.after)
        if differs:
            differing[path] = edit
    return differing
