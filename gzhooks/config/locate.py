"""Which project a folder belongs to. The gate's first steps use this, so it imports next to nothing."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gzhooks.config.layout import Project


def find_root(folder: str) -> str | None:
    """The nearest folder upwards that holds `.gzkit/`, within one checkout. `folder` is a real path."""
    while not os.path.isdir(os.path.join(folder, ".gzkit")):
        parent = os.path.dirname(folder)
        if parent == folder or os.path.lexists(os.path.join(folder, ".git")):
            return None
        folder = parent
    return folder


def place(path: str) -> tuple[str, str] | None:
    """The project root of a real path, and the path from there with forward slashes."""
    root = find_root(os.path.dirname(path))
    if root is None:
        return None
    return root, path[len(root) :].replace(os.sep, "/").lstrip("/")


def require_root() -> str:
    root = find_root(os.path.realpath("."))
    if root is None:
        from gzhooks.errors import GzError, then_run

        message = (
            f"{os.getcwd()} is not in a gzhooks project: no .gzkit/ here or above."
        )
        raise GzError(
            "NO_PROJECT",
            message,
            then_run("To set one up, run in its top folder:", "gz init"),
        )
    return root


def find_project() -> "Project":
    from gzhooks.config.load import load_project

    return load_project(require_root())
