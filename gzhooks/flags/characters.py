"""The characters that cannot be seen, or that change how the text around them reads."""

import re
from collections.abc import Iterator

_REORDERING = "\u202a-\u202e\u2066-\u2069"
# Those with no width, Hangul's blank letters, and Unicode's tags, which mirror ASCII.
_BLANK = "\u200b\u2060-\u2064\ufeff\u180e\u115f\u1160\u3164\uffa0\U000e0000-\U000e007f"
# Emoji and many scripts need these, but ASCII never does.
_JOINING = "\u00ad\u061c\u200c-\u200f\ufe00-\ufe0f\U000e0100-\U000e01ef"
_SELECTING = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_CONTROLS = "\x00-\x08\x0b\x0e-\x1f\x7f-\x9f"
# A terminal goes back over the line at it, and Python starts a new line.
LONE_RETURN = "\r(?![\r\n]|$)"

_HIDDEN = (
    # A country's flag is spelled in tags, and is passed over.
    "\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f"
    f"|(?P<hidden>[{_REORDERING}{_BLANK}]|[{_SELECTING}]{{2,}}"
    f"|(?<![^\\x00-\\x7f])[{_JOINING}]+(?![^\\x00-\\x7f]))"
)


def hidden_characters(text: str) -> Iterator[str]:
    """Each character of the text that is invisible, or reorders others."""
    if not text.isascii():
        for found in re.finditer(_HIDDEN, text):
            yield from found["hidden"] or ""


def visible(text: str) -> str:
    """The text with those characters, and control characters, spelled as <U+202E>."""
    if not text.isascii():
        text = re.sub(
            _HIDDEN, lambda each: spelled(each["hidden"] or "") or each[0], text
        )
    return re.sub(f"[{_CONTROLS}]|{LONE_RETURN}", lambda each: spelled(each[0]), text)


def spelled(characters: str) -> str:
    return "".join(f"<U+{ord(each):04X}>" for each in characters)
