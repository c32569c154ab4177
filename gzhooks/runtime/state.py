"""The three-step read."""

from gzhooks.cache.index import Index, load_index


def read_state(root: str) -> Index:
    """The project's active runs: from the index if nothing changed, else from the ledger."""
    if index := load_index(root):
        return index
    from gzhooks.runtime.refresh import refresh

    return refresh(root)
