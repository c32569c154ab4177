"""One id for all that a work tree holds, committed or not."""

import os
from collections.abc import Iterable

from gzhooks.errors import GzError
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
            version = f"{SUBMODULE_MODE} {_of_nested(where.top, entry.name)}"
        edits[entry.name] = version
    for entry in tree.dirty.values():
        if entry.status == "repository":
            nested = _of_untracked(where.top, entry.name) or objects.empty_tree
            edits[entry.name.rstrip(b"/")] = f"{SUBMODULE_MODE} {nested}"
    for path in without:
        edits[where.prefix + os.fsencode(path)] = None
    return edited_tree(objects, objects.tree_of(tree.head), edits)


def _of_nested(top: str, name: bytes) -> str:
    """The same id for a submodule, or another repository inside this one."""
    with Repository(os.path.join(top, os.fsdecode(name))) as nested:
        tree = read_work_tree(
            nested.where, lambda path: True, stores=lambda path: False
        )
        return content_id(nested, tree)


def _of_untracked(top: str, name: bytes) -> str | None:
    """None for a linked worktree, which is other work, and for one that git refuses."""
    if not os.path.isdir(os.path.join(top, os.fsdecode(name), ".git")):
        return None
    try:
        return _of_nested(top, name)
    except GzError:
        return None
