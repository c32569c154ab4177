"""Reads HTTP's Retry-After header."""

import math
import re
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime

from gzhooks.delivery.outbox.attempts import LONGEST_WAIT_SECONDS


def seconds_to_wait(headers: Message) -> int:
    """Gives 0 if the header is absent, means nothing or names a time that has gone."""
    value = str(headers.get("retry-after", "")).strip()
    if re.fullmatch(r"[0-9]+", value):
        # Unlike `int`, this takes any number of digits.
        seconds = float(value)
    elif moment := _date(value):
        # Counting from the receiver's own clock keeps the wait right if ours differs.
        now = _date(str(headers.get("date", ""))) or datetime.now(UTC)
        seconds = max(0, (moment - now).total_seconds())
    else:
        return 0
    return math.ceil(min(seconds, LONGEST_WAIT_SECONDS))


def _date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    # One of HTTP's three forms names no zone, and means GMT.
    return moment.replace(tzinfo=moment.tzinfo or UTC)
