"""Says "certainly not ours" before msgspec is loaded, which alone costs more than starting Python.

It knows nothing of runs, and anything unusual falls through to the gate.
"""

import os
from _json import make_scanner

PAYLOAD_LIMIT = 64 * 1024 * 1024
PATH_KEYS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
SHELL_TOOLS = ("Bash", "Monitor")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _PlainJson:
    """The settings of `json.loads`, for its C scanner: the `json` package itself would import `re`."""

    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def parse(data: bytes) -> "Any":
    """The JSON value, or None. Unlike msgspec, this takes half a surrogate pair, as an edit can hold."""
    if len(data) > PAYLOAD_LIMIT:
        return None
    try:
        text = data.decode(errors="surrogateescape").lstrip("\ufeff").strip()
        value, end = make_scanner(_PlainJson)(text, 0)  # type: ignore[arg-type]
    except (
        Exception
    ):  # Its errors vary with the Python version and with what is imported.
        return None
    return value if end == len(text) else None


def certainly_not_ours(payload: "Any") -> bool:
    try:
        tool, arguments = payload["tool_name"], payload["tool_input"]
        if payload["hook_event_name"] != "PreToolUse":
            return False
        if tool in SHELL_TOOLS:
            from gzhooks.gate.readonly import certainly_reads

            return certainly_reads(arguments["command"])
        return _certainly_unguarded(arguments[PATH_KEYS[tool]])
    except Exception:
        return False


def _certainly_unguarded(target: str) -> bool:
    from gzhooks.config.locate import place
    from gzhooks.state.stamps import read_sealed, unchanged

    target.encode()  # Raises for half a surrogate pair, which the gate knows how to read.
    if not os.path.isabs(target) or os.path.islink(target):
        return False
    if (located := place(os.path.realpath(target))) is None:
        return True
    root, path = located
    indexed_root, stamps, ledger, (guarded,) = parse(read_sealed(root, "index") or b"")[
        0
    ]
    if path.startswith((".gzkit", ".claude", ledger)) or path.endswith(".jsonl"):
        return False
    if any(
        path.startswith(prefix) and needle in path for _, prefix, needle, _ in guarded
    ):
        return False
    return bool(indexed_root == root and unchanged(stamps))
