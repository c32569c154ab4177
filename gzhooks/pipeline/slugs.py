"""An id's slug, which is the name that messages give its run.

The status line and the hook on Stop load this module, so it imports nothing.
"""


def slug(obpi_id: str) -> str:
    """The id without its number, in lower case."""
    parts = obpi_id.lower().removeprefix("obpi-").split("-", 2)
    return parts[2] if len(parts) > 2 else ""


def names_for(obpi_ids: list[str]) -> dict[str, str]:
    """The name of each id: its slug, unless it has none or another id has the same."""
    slugs = {obpi_id: slug(obpi_id) for obpi_id in obpi_ids}
    seen, shared = {""}, set()
    for own in slugs.values():
        if own in seen:
            shared.add(own)
        seen.add(own)
    return {key: key if own in shared else own for key, own in slugs.items()}
