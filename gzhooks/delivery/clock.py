"""The time, which `POCKETTO_LIFECYCLE_NOW` can pin to test a retry schedule."""

import os
import time
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec

from gzhooks.errors import GzError

_PIN = "POCKETTO_LIFECYCLE_NOW"

Instant = Annotated[datetime, msgspec.Meta(tz=True)]


def stamp(moment: datetime) -> str:
    """The time as JavaScript writes it: `2026-10-10T16:38:25.448Z`."""
    text = moment.astimezone(UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def parse(text: str) -> datetime:
    """Read an RFC 3339 time that has a zone, or raise `ValueError`.

    Its year must also leave room to add a delay.
    """
    try:
        moment: datetime = msgspec.convert(text, Instant)
    except msgspec.ValidationError as error:
        # From `__post_init__`, msgspec would pass its own error on without the path to
        # the value.
        raise ValueError(str(error)) from None
    if not 1970 <= moment.year < 9999:
        raise ValueError("Timestamp is out of range")
    return moment


class Clock:
    """Real time, or a pinned time that moves only by sleeping."""

    def __init__(self) -> None:
        pinned = os.environ.get(_PIN)
        try:
            self._pinned = parse(pinned) if pinned else None
        except ValueError:
            message = f"{_PIN} is {pinned!r}, which is not a time."
            raise GzError(
                "BAD_CLOCK", message, "Unset it, or write it as 2026-10-10T16:38:25Z."
            ) from None

    def now(self) -> datetime:
        return self._pinned or datetime.now(UTC)

    def after(self, seconds: float) -> datetime:
        return self.now() + timedelta(seconds=seconds)

    def sleep_until(self, moment: datetime) -> None:
        if self._pinned:
            self._pinned = max(self._pinned, moment)
            return
        # The machine may be suspended, or its clock set, so no one sleep is long.
        while (left := (moment - self.now()).total_seconds()) > 0:
            time.sleep(min(left, 60))
