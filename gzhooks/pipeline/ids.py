"""OBPI ids: `OBPI-X.Y.Z-NN[-slug]`, and the short forms that people type."""

import re
from collections.abc import Iterable

from gzhooks.errors import GzError
from gzhooks.pipeline.events import ID_PATTERN
from gzhooks.pipeline.slugs import slug
from gzhooks.text import listed

_ID = re.compile(ID_PATTERN)


def is_valid(obpi_id: object) -> bool:
    return isinstance(obpi_id, str) and _ID.fullmatch(obpi_id) is not None


def abbreviates(typed: str, obpi_id: str) -> bool:
    """True if `typed` is the id, or its first parts up to a dash.

    Letter case and the prefix `OBPI-` do not count.
    """
    return f"{_bare(obpi_id)}-".startswith(f"{_bare(typed)}-")


def same(one: str, other: str) -> bool:
    """True if the two are equal, or one is the other without its slug."""
    short, long = sorted((_bare(one), _bare(other)), key=len)
    return short == long or (short.count("-") == 1 and abbreviates(short, long))


def key(obpi_id: str) -> tuple[str, ...]:
    """A key for grouping ids, which is equal for any two that are the `same`."""
    return tuple(_bare(obpi_id).split("-")[:2])


def number(obpi_id: str) -> str:
    """The id without its slug."""
    return "-".join(obpi_id.split("-")[:3])


def has_slug(obpi_id: str, typed: str) -> bool:
    """True if `typed` is the id's slug, in any letter case."""
    wanted = typed.strip().lower()
    return bool(wanted) and slug(obpi_id) == wanted


def pick(typed: str, known: Iterable[str]) -> str | None:
    """The id that `typed` stands for. Raises if it could be several."""
    found = sorted({obpi_id for obpi_id in known if abbreviates(typed, obpi_id)})
    if typed in found:
        return typed
    # A whole id in another letter case comes before the longer ids that it begins.
    whole = [obpi_id for obpi_id in found if _bare(obpi_id) == _bare(typed)]
    return only(typed, whole or found)


def only(typed: str, found: list[str]) -> str | None:
    """The one id that was found, or None. Raises if there are several."""
    if len(found) > 1:
        raise GzError(
            "AMBIGUOUS_ID", f"{typed} could be {listed(found)}.", "Give more of the id."
        )
    return found[0] if found else None


def _bare(obpi_id: str) -> str:
    return obpi_id.strip().lower().removeprefix("obpi-")
