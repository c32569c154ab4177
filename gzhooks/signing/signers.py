"""Reads and edits the signers file, which is in OpenSSH's `allowed_signers` format.

Each line has principals, perhaps options, a key, and perhaps a comment. ssh-keygen
decides whom a line lets sign. It is read here only to list, edit and explain it, and an
edit keeps all else that the file holds.

A signature is for one project. That is known by its repository's first commit, which no
rebase, squash or fork changes, and by its folder. A shallow clone lacks that commit, so
`gz signers add` notes it in the signers file.
"""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.git.objects import history_missing
from gzhooks.git.run import git_line, is_shallow
from gzhooks.hints import Hint
from gzhooks.pipeline.events import ProjectIdentity
from gzhooks.project.layout import SIGNERS, Project
from gzhooks.signing.ssh import KEY_PATTERN, PublicKey, read_key
from gzhooks.text import file_bytes, file_text, listed, one_line

_FIELD = r'(?:"[^"]*"|[^\s"])+'
_ENTRY = re.compile(
    rf"(?P<principals>{_FIELD})\s+(?:(?P<options>{_FIELD})\s+)??(?P<key>{KEY_PATTERN})"
)
_PATTERN_MARKS = set("*?!")

# Anything else would be read as a list, a pattern, an option or a comment.
_PRINCIPAL = r'[^\s,"*?!#][^\s,"*?!]*'
_HEADING = "# The keys whose signatures count, in OpenSSH's allowed_signers format.\n"
_NOTE = "# This repository's first commit, for shallow clones: "
_NOTED = re.compile(rf"^{re.escape(_NOTE)}([0-9a-f]+)[ \t]*$", re.MULTILINE)


class SignerEntry(NamedTuple):
    """One line of the signers file, with its number."""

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
        """True if a pattern of the entry matches the name, and none excludes it."""
        matching = [each for each in self.principals if _matches(each, principal)]
        return bool(matching) and not any(each.startswith("!") for each in matching)

    def __str__(self) -> str:
        options = f", {self.options}" if self.options else ""
        return f"{','.join(self.principals)} ({self.key.fingerprint}{options})"


class Signers:
    """A signers file. One that is absent, with None for its data, lists nobody."""

    def __init__(self, data: bytes | None) -> None:
        self.exists = data is not None
        self.saved = data or b""
        self.text = file_text(self.saved, any_bytes=True)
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
        """The entries that have the key, or an authority that may have certified it."""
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
        in_file = [
            {entry.key.fingerprint, *map(str.lower, entry.names)}
            for entry in self.entries
            if not entry.is_authority
        ]
        people: list[set[str]] = []
        for aliases in (*signatures, *in_file):
            same = [person for person in people if person & aliases]
            people = [person for person in people if not person & aliases]
            people.append(aliases.union(*same))
        who_signed = set().union(*signatures)
        return sum(bool(person & who_signed) for person in people)


def read_signers(project: Project) -> Signers:
    return Signers(disk.read_file(project.root, SIGNERS))


def identify(top: str, folder: str, commit: str, signers: Signers) -> ProjectIdentity:
    """Which project a signature is for, at a commit that has this signers file."""
    if not is_shallow(top):
        return ProjectIdentity(_first_commit(top, commit), folder)
    noted = _NOTED.search(signers.text)
    if noted is None:
        raise history_missing("the first commit, by which signatures know a project")
    return ProjectIdentity(noted[1], folder)


def keys_in_file(path: str) -> list[PublicKey]:
    """The public keys in a `.pub` file, or in what a forge lists for an account."""
    with open(path, "rb") as file:
        text = file_text(file.read(), any_bytes=True)
    if "PRIVATE KEY" in text:
        message = f"{one_line(path)} is a private key, which must never be shared."
        raise GzError("BAD_KEY", message, "Give its .pub file.")
    lines = filter(None, map(str.strip, text.splitlines()))
    keys = [read_key(line) for line in lines if not line.startswith("#")]
    if not keys or None in keys:
        message = f"{one_line(path)} is not an OpenSSH public key."
        hint = (
            "Give a UTF-8 file with one line for each key, as in `ssh-ed25519 AAAA...`."
        )
        raise GzError("BAD_KEY", message, hint)
    return list(dict.fromkeys(filter(None, keys)))


def add_keys(project: Project, keys: list[PublicKey], email: str) -> list[PublicKey]:
    """List these keys under the email. Returns those that were not there yet."""
    if not (re.fullmatch(_PRINCIPAL, email) and email.isprintable()):
        message = f"{one_line(email)} cannot name a signer."
        hint = "Give one email address, with no wildcard."
        raise GzError("BAD_SIGNER", message, hint)
    signers = read_signers(project)
    new = [key for key in keys if not _is_listed(project, signers, key, email)]
    text = signers.text or _HEADING
    if new and not text.endswith("\n"):
        text += "\n"
    text += "".join(f"{email} {key}\n" for key in new)
    _save(project, signers, _with_first_commit(project.root, text))
    return new


def remove_entries(project: Project, who: str) -> list[SignerEntry]:
    """Remove and return the entries of a principal, a fingerprint or a `.pub` file."""
    signers = read_signers(project)
    wanted = {who}
    if os.path.isfile(who):
        wanted.update(key.fingerprint for key in keys_in_file(who))
    removed = [
        entry
        for entry in signers.entries
        if entry.key.fingerprint in wanted
        or who.lower() in map(str.lower, entry.principals)
    ]
    if not removed:
        message = f"{SIGNERS} has no key of {one_line(who)}."
        hint = Hint("To see who is there:", project.program.list_signers())
        raise GzError("UNKNOWN_SIGNER", message, hint)
    gone = {entry.line for entry in removed}
    lines = enumerate(signers.text.split("\n"), 1)
    _save(project, signers, "\n".join(line for at, line in lines if at not in gone))
    return removed


def _read_entry(number: int, line: str) -> SignerEntry | None:
    found = _ENTRY.fullmatch(line)
    key = read_key(found["key"]) if found else None
    if found is None or key is None:
        return None
    principals = tuple(found["principals"].strip('"').split(","))
    return SignerEntry(number, principals, found["options"] or "", key)


def _matches(pattern: str, principal: str) -> bool:
    """True if the name fits an OpenSSH pattern of `*` and `?`, less a leading `!`."""
    escaped = re.escape(pattern.removeprefix("!"))
    expression = escaped.replace(r"\*", ".*").replace(r"\?", ".")
    return re.fullmatch(expression, principal) is not None


def _is_listed(project: Project, signers: Signers, key: PublicKey, email: str) -> bool:
    """True if the key is listed for this email. Raises if it is someone else's."""
    entries = signers.entries_for(key.fingerprint, is_certificate=False)
    if entries and not any(entry.admits(email) for entry in entries):
        owner = one_line(str(entries[0]))
        message = f"That key is someone else's in {SIGNERS}: {owner}"
        remove = project.program.remove_signer(key.fingerprint)
        hint = Hint("To take it from them first:", remove)
        raise GzError("BAD_SIGNER", message, hint)
    return bool(entries)


def _with_first_commit(top: str, text: str) -> str:
    """A signers file's text with the first commit noted, if this clone has it."""
    first = None if is_shallow(top) else _first_commit(top, "HEAD")
    if first is None:
        return text
    if _NOTED.search(text):
        return _NOTED.sub(_NOTE + first, text)
    return f"{_NOTE}{first}\n{text}"


def _first_commit(top: str, commit: str) -> str | None:
    return git_line(top, "rev-list", "--first-parent", "--max-parents=0", commit, "--")


def _save(project: Project, signers: Signers, text: str) -> None:
    if text != signers.text:
        disk.replace(project.path(SIGNERS), file_bytes(text, like=signers.saved))
