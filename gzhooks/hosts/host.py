"""What a check reports."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    """A fault means that the pipeline is not working as configured. All but `ok` come with a fix."""

    check: str
    status: Literal["ok", "warning", "fault"]
    message: str
    fix: str | None = None
