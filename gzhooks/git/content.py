"""One id for all that a work tree holds, committed or not."""

import os
from collections.abc import Iterable

from gzhooks.git.repository import Repository
from gzhooks.git.trees import edited_tree
from gzhooks.git.versions import SUBMODULE_MODE, Version
from gzhooks.git.worktree import WorkTree, read_work_tree


def content_id(
    repository: Repository, tree: WorkTree, without: Iterable[str] = ()
) -> str:
    """The id of the tree that committing every changed, unignored file would give.

    So a commit leaves it as it is, and any edit changes it. `without` are paths to
    leave out, of which a folder's ends in a slash. The tree is not stored.
    """
    objects, where = repository.objects, repository.where
    edits: dict[bytes, Version] = {}
    for path, version in tree.on_disk.items():
        entry = tree.dirty[path]
        if version and entry.has_changes_inside:
            version = f"{SUBMODULE_MODE} {_of_submodule(where.top, entry.name)}"
        edits[entry.name] = version
    for entry in tree.dirty.values():
        if entry.status == "repository":
            # It counts by its name alone, as it may be another agent's worktree.
            edits[entry.name.rstrip(b"/")] = f"{SUBMODULE_MODE} {objects.empty_tree}"
    for path in without:
        edits[where.prefix + os.fsencode(path)] = None
    return edited_tree(objects, objects.tree_of(tree.head), edits)


def _of_submodule(top: str, name: bytes) -> str:
    with Repository(os.path.join(top, os.fsdecode(name))) as submodule:
        tree = read_work_tree(submodule.where, lambda path: True)
        return content_id(submodule, tree)
