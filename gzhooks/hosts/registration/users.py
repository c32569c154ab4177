"""Reads what a host keeps for its user, such as the folders that it trusts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.hosts.registration.comments import without_comments

_UsersFile = TypeVar("_UsersFile")


def read_users_file(path: str, shape: type[_UsersFile]) -> _UsersFile:
    """A JSON object that may have comments. An absent file is an empty one."""
    with reading(path):
        text = (read_file("", path) or b"").decode("utf-8-sig")
        return msgspec.json.decode(without_comments(text).strip() or "{}", type=shape)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Names the file in any error of its syntax or its shape."""
    try:
        yield
    except ValueError as error:
        message = f"Cannot read {name}: {error}."
        raise GzError("BAD_SETTINGS", message, "Correct it.") from None


def is_within(root: str, folder: str) -> bool:
    """`root` is a real path, and `folder` is as the host recorded it."""
    real = os.path.realpath(folder)
    return os.path.commonpath([root, real]) == real
