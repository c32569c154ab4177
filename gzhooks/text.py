"""Turns bytes into text, and makes users' text safe to show.

Bytes become text in three ways, and no others: `file_text` for what a file holds,
`os.fsdecode` for a path, and `output_text` for what a program printed. `typed_text`
puts the first and the last together.
"""

from codecs import BOM_UTF8

# Control characters drive terminals, and bidirectional overrides reorder what is seen.
_UNSAFE = (
    *range(0x20),
    *range(0x7F, 0xA0),
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
)
_ONE_LINE = {code: ascii(chr(code))[1:-1] for code in _UNSAFE}
_LINES = {code: escape for code, escape in _ONE_LINE.items() if chr(code) not in "\n\t"}
_PLAIN_PUNCTUATION = set("_@%+=:,./-")


def file_text(
    data: bytes, *, any_bytes: bool = False, own_endings: bool = False
) -> str:
    """A UTF-8 file's text, without a BOM and with each line ending in a bare newline.

    Raises UnicodeDecodeError for other bytes. With `any_bytes` they are carried along
    instead, and `file_bytes` writes them back as they were. With `own_endings` the
    lines end as they do in the file.
    """
    text = data.decode("utf-8-sig", "surrogateescape" if any_bytes else "strict")
    return text if own_endings else text.replace("\r\n", "\n").replace("\r", "\n")


def file_bytes(text: str, *, like: bytes) -> bytes:
    """The text as a file, with the BOM and line endings of the one it replaces."""
    if b"\r\n" in like:
        text = text.replace("\n", "\r\n")
    elif b"\r" in like:
        text = text.replace("\n", "\r")
    encoding = "utf-8-sig" if like.startswith(BOM_UTF8) else "utf-8"
    return text.encode(encoding, "surrogateescape")


def output_text(output: bytes) -> str:
    """What a program printed, with each byte that is not UTF-8 spelled as `\\xff`."""
    return output.decode(errors="backslashreplace")


def typed_text(data: bytes) -> str:
    """What a person saved in an editor, with any byte that is not UTF-8 spelled out."""
    return output_text(file_bytes(file_text(data, any_bytes=True), like=b""))


def inert(text: str) -> str:
    """The text with control characters spelled out, keeping line breaks and tabs."""
    if text.replace("\n", "").isprintable():
        return text
    return text.translate(_LINES).encode(errors="backslashreplace").decode()


def one_line(text: str) -> str:
    """The text with line breaks spelled out too, so it cannot pose as our lines."""
    if text.isprintable():
        return text
    return inert(text.translate(_ONE_LINE))


def without_colours(output: str) -> str:
    """The output without the codes that colour it on a terminal."""
    import re  # The watch loads this module, and must do without `re`.

    return re.sub(r"\x1b\[[0-9;]*m", "", output)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: list[str] | tuple[str, ...], most: int = 10) -> str:
    """The first few items, comma-separated, and how many more there are."""
    shown = ", ".join(one_line(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def quoted(word: str) -> str:
    """One shell word. `shlex` would do, but the gate cannot afford to import it."""
    if word and all(map(str.isalnum, set(word) - _PLAIN_PUNCTUATION)):
        return word
    return "'" + one_line(word).replace("'", "'\\''") + "'"
