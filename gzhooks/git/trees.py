"""Makes a tree from another and some edits, with no index.

The cost grows only with the folders that change.
"""

from collections import defaultdict
from collections.abc import Callable

from gzhooks.git.objects import Objects
from gzhooks.git.versions import FOLDER_MODE, Version, blob_of


def encode_tree(entries: dict[bytes, str]) -> bytes:
    """A tree object's content, from each entry's version.

    A folder's name ends in a slash, which also gives git's order.
    """
    records = []
    for name, version in sorted(entries.items()):
        mode, oid = version.lstrip("0").split()
        record = b"%s %s\0%s" % (mode.encode(), name.rstrip(b"/"), bytes.fromhex(oid))
        records.append(record)
    return b"".join(records)


def edited_tree(
    objects: Objects,
    tree: str | None,
    edits: dict[bytes, Version],
    *,
    store: bool = False,
) -> str:
    """The id of this tree with these paths changed. `objects` can then read it.

    A path that ends in a slash, with no version, removes the whole folder. A file takes
    the place of a folder of its name, and the reverse, as in the index.

    Without `store` the tree stays in memory, which takes no process.
    """

    def make(entries: dict[bytes, str]) -> str:
        if store:
            return objects.store_tree(entries)
        return objects.pretend("tree", encode_tree(entries))

    return make(_edited_entries(objects, tree, edits, make))


def _edited_entries(
    objects: Objects,
    tree: str | None,
    edits: dict[bytes, Version],
    make: Callable[[dict[bytes, str]], str],
) -> dict[bytes, str]:
    entries = dict(objects.entries(tree))
    by_folder: dict[bytes, dict[bytes, Version]] = defaultdict(dict)
    for path, version in edits.items():
        name, slash, rest = path.partition(b"/")
        if rest:
            by_folder[name + slash][rest] = version
        elif version:
            entries[path] = version
            entries.pop(path + b"/", None)
        else:
            entries.pop(path, None)
    for folder, inner_edits in by_folder.items():
        before = blob_of(entries.pop(folder, None))
        inner = _edited_entries(objects, before, inner_edits, make)
        # git keeps no empty folder.
        if inner:
            entries[folder] = f"{FOLDER_MODE} {make(inner)}"
            entries.pop(folder.rstrip(b"/"), None)
    return entries
