"""An id's slug, by which text for people calls its run.

The status line and the hook on Stop load this module, so it imports nothing.
"""


def slug(obpi_id: str) -> str:
    """The id without its number, in lower case."""
    return "-".join(obpi_id.lower().removeprefix("obpi-").split("-")[2:])


def names_for(obpi_ids: list[str]) -> dict[str, str]:
    """The name of each id: its slug, unless it has none or another id has the same."""
    by_slug: dict[str, set[str]] = {}
    for obpi_id in obpi_ids:
        by_slug.setdefault(slug(obpi_id), set()).add(obpi_id)
    return {
        obpi_id: own if own and len(holders) == 1 else obpi_id
        for own, holders in by_slug.items()
        for obpi_id in holders
    }
