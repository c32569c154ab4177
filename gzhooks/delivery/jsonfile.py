"""Reads and writes the small JSON files that we share with Pocketto, as it does."""

from typing import TypeVar

import msgspec

from gzhooks.text import file_text

T = TypeVar("T")

LIMIT = 16 * 2**20


class Malformed(Exception):
    """Bytes that are not the JSON expected. The text says what is wrong, and where."""


class Misshapen(Malformed):
    """Good JSON of the wrong shape."""


def read(path: str) -> bytes:
    """A file's bytes. Raises `Malformed` if there are more than `LIMIT`."""
    with open(path, "rb") as file:
        data = file.read(LIMIT + 1)
    if len(data) > LIMIT:
        raise Malformed("it is larger than the limit of 16 MiB")
    return data


def decode(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(file_text(data), type=shape)
    except UnicodeDecodeError as error:
        raise Malformed(f"byte {error.start} is not UTF-8") from None
    except msgspec.ValidationError as error:
        raise Misshapen(str(error)[:200]) from None
    except msgspec.DecodeError as error:
        raise Malformed(str(error)) from None
    except RecursionError:
        raise Malformed("it is nested too deeply") from None


def pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
