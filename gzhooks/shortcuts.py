"""Speed-ups for the hooks that rely on internals of Python, Linux or a library.

Each shortcut has its reason here, and a test in `tests/test_shortcuts.py` that fails
if a new Python or library breaks it. This module itself imports next to nothing.
"""

import os
import sys

# Importing `typing` for this constant would cost more than the whole screen.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from tree_sitter import Language


class _JsonSettings:
    """The settings that `json.loads` would pass to its scanner."""

    strict = True
    object_hook = None
    object_pairs_hook = None
    array_hook = None
    parse_float = float
    parse_constant = float
    parse_int = int


def parse_json(data: bytes) -> "Any":
    """The JSON value, or None if the bytes are not JSON.

    This calls the C scanner of `json` directly, because the package would import `re`.
    Unlike msgspec, the scanner takes half a surrogate pair, which an edit can hold.
    """
    from _json import make_scanner

    text = data.decode(errors="surrogateescape").lstrip("\ufeff").strip()
    try:
        value, end = make_scanner(_JsonSettings)(text, 0)  # type: ignore[arg-type]
    except Exception:
        # Its errors vary with the version of Python, and with what is imported.
        return None
    return value if end == len(text) else None


def raw_environment() -> dict[bytes, bytes]:
    """The table behind `os.environ`, to be read and never changed.

    Going through `os.environ` decodes every name, which would be a fifth of the
    resident gate's time.
    """
    return os.environ._data  # type: ignore[attr-defined, no-any-return]


def real_path(path: str) -> str:
    """What `os.path.realpath` gives, but sooner for a path that is real already.

    That function looks at each folder on the way, and Linux can vouch for all of them
    at once, in half the time.
    """
    is_normal = path == os.path.normpath(path) and not path.startswith("//")
    if is_normal and sys.platform == "linux":
        existing = path
        while existing and not os.access(existing, os.F_OK, follow_symlinks=False):
            existing = existing.rpartition("/")[0]
        if _name_in_proc(existing) == existing:
            return path
    return os.path.realpath(path)


def _name_in_proc(path: str) -> str | None:
    try:
        # With `O_PATH` nothing is really opened, so a pipe or a device does no harm.
        descriptor = os.open(path, os.O_PATH)
        try:
            return os.readlink(f"/proc/self/fd/{descriptor}")
        finally:
            os.close(descriptor)
    except OSError:
        return None


def import_msgspec() -> None:
    """Import msgspec while `typing_extensions` is hidden from it.

    msgspec loads that package wherever it is installed, as it is beside gzkit. We use
    nothing of it, and it would be a quarter of the gate's time.
    """
    if "typing_extensions" in sys.modules:
        return
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        import msgspec  # noqa: F401
    finally:
        del sys.modules["typing_extensions"]


def load_grammar(name: str, function: str = "language") -> "Language":
    """Load a tree-sitter grammar's compiled module without the package around it.

    `import tree_sitter_bash` brings in pathlib, tempfile and shutil for a feature that
    we do not use, and that takes longer than all the rest of judging a command.
    """
    from importlib.machinery import PathFinder
    from importlib.util import find_spec, module_from_spec

    from tree_sitter import Language

    package = find_spec(name)
    if package is None:
        raise ModuleNotFoundError(f"{name} is not installed")
    folders = package.submodule_search_locations
    spec = PathFinder.find_spec(f"{name}._binding", folders)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"{name} has no compiled module")
    binding = module_from_spec(spec)
    spec.loader.exec_module(binding)
    return Language(getattr(binding, function)())


def exit_at_once(status: int) -> "NoReturn":
    """End the process without tearing Python down, which is slower than judging."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
