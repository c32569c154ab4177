"""The signers file, in OpenSSH's `allowed_signers` format.

Each line has principals, perhaps options, a key, and perhaps a comment. ssh-keygen
decides whom a line lets sign. It is read here only to list, edit and explain it.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gzhooks.config.layout import SIGNERS
from gzhooks.config.planned import with_plain_newlines
from gzhooks.signing.keys import KEY_PATTERN, PublicKey, read_key
from gzhooks.text import listed

_WORD = r'(?:"[^"]*"|[^\s"])+'
_ENTRY = re.compile(
    rf"(?P<principals>{_WORD})\s+(?:(?P<options>{_WORD})\s+)??(?P<key>{KEY_PATTERN})"
)
_PATTERN_MARKS = set("*?!")


class SignerEntry(NamedTuple):
    line: int
    principals: tuple[str, ...]
    options: str
    key: PublicKey

    @property
    def is_authority(self) -> bool:
        return "cert-authority" in self.options.lower().split(",")

    @property
    def names(self) -> list[str]:
        """The principals that are no patterns."""
        return [each for each in self.principals if _PATTERN_MARKS.isdisjoint(each)]

    def admits(self, principal: str) -> bool:
        matching = [each for each in self.principals if _matches(each, principal)]
        return bool(matching) and not any(each.startswith("!") for each in matching)

    def __str__(self) -> str:
        options = f", {self.options}" if self.options else ""
        return f"{','.join(self.principals)} ({self.key.fingerprint}{options})"


class Signers:
    def __init__(self, data: bytes | None) -> None:
        """A file that is absent lists nobody."""
        self.exists = data is not None
        self.saved = (data or b"").decode(errors="surrogateescape")
        self.text = with_plain_newlines(self.saved)
        self.entries: list[SignerEntry] = []
        # The numbers of the lines that are no entry, which ssh-keygen passes over.
        self.unreadable: list[int] = []
        for number, line in enumerate(map(str.strip, self.text.split("\n")), 1):
            if not line or line.startswith("#"):
                continue
            entry = _read_entry(number, line)
            if entry:
                self.entries.append(entry)
            else:
                self.unreadable.append(number)

    def describe_unreadable(self) -> str:
        numbers = listed([str(number) for number in self.unreadable])
        return (
            f"{SIGNERS} has lines that count for nothing: {numbers}. "
            "It is UTF-8, with a line like `EMAIL ssh-ed25519 AAAA...` for each key."
        )

    def entries_for(self, fingerprint: str, is_certificate: bool) -> list[SignerEntry]:
        """Those that have the key, or that may have certified it."""
        return [
            entry
            for entry in self.entries
            if entry.key.fingerprint == fingerprint
            or (is_certificate and entry.is_authority)
        ]

    def count_people(self, signed: Iterable[tuple[str, str]]) -> int:
        """How many people made signatures with these principals and fingerprints.

        Names that share a key are one person, and so are keys that share a name.
        """
        signatures = [{principal.lower(), key} for principal, key in signed]
        listed = [
            {entry.key.fingerprint, *map(str.lower, entry.names)}
            for entry in self.entries
            if not entry.is_authority
        ]
        people: list[set[str]] = []
        for aliases in (*signatures, *listed):
            same = [person for person in people if person & aliases]
            people = [person for person in people if not person & aliases]
            people.append(aliases.union(*same))
        who_signed = set().union(*signatures)
        return sum(bool(person & who_signed) for person in people)


def _read_entry(number: int, line: str) -> SignerEntry | None:
    found = _ENTRY.fullmatch(line)
    key = read_key(found["key"]) if found else None
    if found is None or key is None:
        return None
    principals = tuple(found["principals"].strip('"').split(","))
    options = found["options"] or ""
    return SignerEntry(number, principals, options, key)


def _matches(pattern: str, principal: str) -> bool:
    """OpenSSH's patterns have `*` and `?`, and a leading `!` excludes what matches."""
    escaped = re.escape(pattern.removeprefix("!"))
    expression = escaped.replace(r"\*", ".*").replace(r"\?", ".")
    return re.fullmatch(expression, principal) is not None
