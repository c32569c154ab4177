"""Our trailers in a commit message."""

import re


def waivers(message: str) -> list[str]:
    """The reason after each `OBPI-Waiver:`, which may be empty.

    One counts on any line, since a squash moves trailers into the body.
    """
    reasons = re.findall(r"^OBPI-Waiver:(.*)", message, re.MULTILINE | re.IGNORECASE)
    return [reason.strip() for reason in reasons]


def waiver_reason(message: str) -> str | None:
    """Why the commit needs no run. A waiver that gives no reason excuses nothing."""
    return next(filter(None, waivers(message)), None)
