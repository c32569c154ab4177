"""Refuses to work on a project whose files a sparse checkout leaves out.

Without its config or its ledger, a project would look like a new one, or like none.
"""

import posixpath

from gzhooks.errors import GzError
from gzhooks.git.index import left_out
from gzhooks.git.run import git_line, literal
from gzhooks.hints import Hint, NextCommand
from gzhooks.project.layout import Project
from gzhooks.project.locate import checkout_top
from gzhooks.text import listed


def require_whole_project(project: Project, *more: str) -> None:
    """The briefs count too, since they hold the checks. So do any `more` files."""
    top = checkout_top(project.root)
    if top is None:
        return
    own = (".gzkit", project.config.ledger, project.config.briefs, *more)
    places = [posixpath.relpath(project.path(name), top) for name in own]
    _require_checked_out(top, [place for place in places if place != "."])


def _require_checked_out(top: str, places: list[str]) -> None:
    hidden = left_out(top, *map(literal, places))
    if not hidden:
        return
    needed: list[str] = []
    for place in places:
        if _lies_in(place, needed):
            continue
        if any(_lies_in(path, [place]) for path in hidden):
            needed.append(place)
    is_cone = (
        git_line(top, "config", "--type=bool", "core.sparseCheckoutCone") == "true"
    )
    spell = _as_folder if is_cone else _as_pattern
    patterns = [spell(place, is_file=place in hidden) for place in needed]
    message = (
        f"This sparse checkout leaves out files that gzhooks needs: {listed(hidden)}."
    )
    # The paths must start at the top, wherever the reader is.
    command = NextCommand("git", "-C", top, "sparse-checkout", "add", *patterns)
    raise GzError("SPARSE_CHECKOUT", message, Hint("Run:", command))


def _lies_in(path: str, places: list[str]) -> bool:
    return any(f"{path}/".startswith(f"{place}/") for place in places)


def _as_folder(place: str, *, is_file: bool) -> str:
    return posixpath.dirname(place) if is_file else place


def _as_pattern(place: str, *, is_file: bool) -> str:
    """A folder's name alone would not overrule a pattern that leaves out its files."""
    return f"/{place}" if is_file else f"/{place}/**"
