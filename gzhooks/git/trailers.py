"""Reads and writes the `OBPI-Waiver` trailers of a commit message.

A waiver gives a reason why a whole commit needs no run. A bound waiver covers only the
edits whose tokens it lists.
"""

import re

BY_HAND = "by hand"
# A waiver's first line, and any that follow up to a blank one or another trailer.
_WAIVER = re.compile(
    r"^OBPI-Waiver:(.*)((?:\n(?![\w-]+:|\s*$).*)*)", re.MULTILINE | re.IGNORECASE
)
# What marks a waiver as bound, even if it was cut short.
_BINDING = re.compile(rf"^{BY_HAND} \(edits\b|\(edits [0-9a-f]{{16}}\b")
# With this many tokens, a line fits in 72 columns.
_TOKENS_ON_A_LINE = 2


def waivers(message: str) -> list[str]:
    """The reason after each `OBPI-Waiver:`, which may be empty.

    One counts on any line, since a squash moves trailers into the body. A squash may
    also wrap its line, so a bound one is joined up again.
    """
    reasons = []
    for first_line, rest in _WAIVER.findall(message):
        joined = " ".join(f"{first_line}{rest}".split())
        reasons.append(joined if _BINDING.search(joined) else first_line.strip())
    return reasons


def waiver_reason(message: str) -> str | None:
    """The first reason that a waiver gives for the whole commit, if any gives one."""
    unbound = (reason for reason in waivers(message) if not _BINDING.search(reason))
    return next(filter(None, unbound), None)


def waived_tokens(message: str) -> set[str]:
    """The tokens of the edits that the message's bound waivers cover."""
    bound = " ".join(filter(_BINDING.search, waivers(message)))
    return set(re.findall(r"\b[0-9a-f]{16}\b", bound))


def bound_waivers(tokens: list[str]) -> list[str]:
    """The trailers that waive these edits, and nothing else."""
    starts = range(0, len(tokens), _TOKENS_ON_A_LINE)
    groups = (" ".join(tokens[start : start + _TOKENS_ON_A_LINE]) for start in starts)
    return [f"OBPI-Waiver: {BY_HAND} (edits {group})" for group in groups]
