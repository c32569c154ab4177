"""Our trailers in a commit message."""

import re

# A bound waiver ends with the tokens of the edits that it covers.
_TOKENS = re.compile(r" \(edits((?: [0-9a-f]{16})+)\)$")
BY_HAND = "by hand"
# With this many tokens, a line still fits commitlint's limit of 100 characters.
_TOKENS_ON_A_LINE = 4


def waivers(message: str) -> list[str]:
    """The reason after each `OBPI-Waiver:`, which may be empty.

    One counts on any line, since a squash moves trailers into the body.
    """
    reasons = re.findall(r"^OBPI-Waiver:(.*)", message, re.MULTILINE | re.IGNORECASE)
    return [reason.strip() for reason in reasons]


def waiver_reason(message: str) -> str | None:
    """Why the whole commit needs no run. A waiver with no reason excuses nothing."""
    unbound = (reason for reason in waivers(message) if not _TOKENS.search(reason))
    return next(filter(None, unbound), None)


def waived_tokens(message: str) -> set[str]:
    bound = filter(None, map(_TOKENS.search, waivers(message)))
    return {token for found in bound for token in found[1].split()}


def bound_waivers(tokens: list[str]) -> list[str]:
    """The trailers that waive these edits, and nothing else."""
    starts = range(0, len(tokens), _TOKENS_ON_A_LINE)
    groups = (" ".join(tokens[start : start + _TOKENS_ON_A_LINE]) for start in starts)
    return [f"OBPI-Waiver: {BY_HAND} (edits {group})" for group in groups]
