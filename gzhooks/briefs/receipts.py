"""Plan-audit receipts: gzkit's verdict on the plan for an OBPI."""

import os
from contextlib import suppress

import msgspec

from gzhooks.config.layout import PLANS, Project
from gzhooks.pipeline import ids

_PREFIX = ".plan-audit-receipt"
_STATES = {"PASS": "pass", "FAIL": "fail"}


class Receipt(msgspec.Struct, frozen=True):
    obpi_id: str = ""
    verdict: str = ""


def receipt_paths(project: Project) -> list[str]:
    """Newest first."""
    found = []
    with (
        suppress(FileNotFoundError, NotADirectoryError),
        os.scandir(project.path(PLANS)) as entries,
    ):
        for entry in entries:
            if entry.name.startswith(_PREFIX) and entry.name.endswith(".json"):
                with suppress(FileNotFoundError):
                    found.append((entry.stat().st_mtime_ns, f"{PLANS}/{entry.name}"))
    return [path for _, path in sorted(found, reverse=True)]


def read_receipt(project: Project, path: str) -> Receipt | None:
    try:
        with open(project.path(path), encoding="utf-8-sig") as file:
            return msgspec.json.decode(file.read(), type=Receipt)
    except (OSError, ValueError, RecursionError):
        return None


def receipt_state(project: Project, obpi_id: str) -> str:
    """The verdict on the OBPI's plan, as gzkit names it.

    That is `pass`, `fail`, `unknown`, `invalid`, `other_obpi` or `missing`.
    """
    state = "missing"
    for path in receipt_paths(project):
        receipt = read_receipt(project, path)
        if receipt and ids.same(receipt.obpi_id, obpi_id):
            return _STATES.get(receipt.verdict.upper(), "unknown")
        # The file's name may hold an OBPI's id after the prefix.
        stem = os.path.basename(path).removesuffix(".json")
        named = stem.removeprefix(_PREFIX).lstrip("-")
        if not named or ids.same(named, obpi_id):
            state = "other_obpi" if receipt else "invalid"
    return state
