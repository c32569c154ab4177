"""Refuses to work on a project whose files a sparse checkout leaves out.

Without its config or its ledger, a project would look like a new one, or like none.
"""

from posixpath import dirname, relpath

from gzhooks.errors import GzError
from gzhooks.git.index import left_out
from gzhooks.git.run import git_line, literal
from gzhooks.hints import Hint, NextCommand
from gzhooks.project.layout import Project
from gzhooks.project.locate import checkout_top
from gzhooks.text import listed


def require_whole_project(project: Project, *more: str) -> None:
    """Refuse if a sparse checkout leaves out any of the project's own files.

    The briefs count, since they hold the checks. So do any `more` files.
    """
    top = checkout_top(project.root)
    if top is None:
        return
    own = (".gzkit", project.config.ledger, project.config.briefs, *more)
    paths = [relpath(project.path(name), top) for name in own]
    paths = [path for path in paths if path != "."]
    hidden = left_out(top, *map(literal, paths))
    if not hidden:
        return
    needed: list[str] = []
    for path in paths:
        if _lies_in(path, needed):
            continue
        if any(_lies_in(file, [path]) for file in hidden):
            needed.append(path)
    if git_line(top, "config", "--type=bool", "core.sparseCheckoutCone") == "true":
        patterns = [dirname(path) if path in hidden else path for path in needed]
    else:
        # A folder's name alone would not overrule a pattern that leaves out its files.
        patterns = [f"/{path}" if path in hidden else f"/{path}/**" for path in needed]
    files = listed(hidden)
    message = f"This sparse checkout leaves out files that gzhooks needs: {files}."
    # The paths must start at the top, wherever the reader is.
    command = NextCommand("git", "-C", top, "sparse-checkout", "add", *patterns)
    raise GzError("SPARSE_CHECKOUT", message, Hint("Run:", command))


def _lies_in(path: str, folders: list[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)
