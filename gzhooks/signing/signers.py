"""MERGED: write this module's docstring."""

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
from gzhooks.text import listed, one_line, saved_like, with_plain_newlines

# MERGED signing.signers:
# The signers file, in OpenSSH's `allowed_signers` format.
#
# Each line has principals, perhaps options, a key, and perhaps a comment. ssh-keygen
# decides whom a line lets sign. It is read here only to list, edit and explain it.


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


# MERGED signing.project:
# Which project a signature is for.
#
# A project is known by its repository's first commit, which no rebase, squash or fork
# changes, and by its folder. A shallow clone lacks that commit, so `gz signers add`
# notes it in the signers file.


_NOTE = "# This repository's first commit, for shallow clones: "
_NOTED = re.compile(rf"^{re.escape(_NOTE)}([0-9a-f]+)[ \t]*$", re.MULTILINE)


def identify(top: str, folder: str, commit: str, signers: Signers) -> ProjectIdentity:
    """The project as it is at this commit, which has this signers file."""
    if not is_shallow(top):
        return ProjectIdentity(_first_commit(top, commit), folder)
    noted = _NOTED.search(signers.text)
    if noted is None:
        raise history_missing("the first commit, by which signatures know a project")
    return ProjectIdentity(noted[1], folder)


def with_first_commit(top: str, text: str) -> str:
    """A signers file's text with a true note, if this clone can tell."""
    first = None if is_shallow(top) else _first_commit(top, "HEAD")
    if first is None:
        return text
    if _NOTED.search(text):
        return _NOTED.sub(_NOTE + first, text)
    return f"{_NOTE}{first}\n{text}"


def _first_commit(top: str, commit: str) -> str | None:
    return git_line(top, "rev-list", "--first-parent", "--max-parents=0", commit, "--")


# MERGED signing.editing:
# Adds keys to the signers file and removes them, keeping all else that it holds.


_HEADING = "# The keys whose signatures count, in OpenSSH's allowed_signers format.\n"
# Anything else would be read as a list, a pattern, an option or a comment.
_PRINCIPAL = r'[^\s,"*?!#][^\s,"*?!]*'


def read_signers(project: Project) -> Signers:
    return Signers(disk.read_file(project.root, SIGNERS))


def keys_in_file(path: str) -> list[PublicKey]:
    """A `.pub` file has one key. What a forge gives for an account may have several."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read()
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
    """Gives the keys that were not there yet."""
    if not (re.fullmatch(_PRINCIPAL, email) and email.isprintable()):
        message = f"{one_line(email)} cannot name a signer."
        raise GzError(
            "BAD_SIGNER", message, "Give one email address, with no wildcard."
        )
    signers = read_signers(project)
    new = [key for key in keys if not _is_listed(project, signers, key, email)]
    text = signers.text or _HEADING
    if new and not text.endswith("\n"):
        text += "\n"
    text += "".join(f"{email} {key}\n" for key in new)
    _save(project, signers, with_first_commit(project.root, text))
    return new


def _is_listed(project: Project, signers: Signers, key: PublicKey, email: str) -> bool:
    entries = signers.entries_for(key.fingerprint, is_certificate=False)
    if entries and not any(entry.admits(email) for entry in entries):
        message = (
            f"That key is someone else's in {SIGNERS}: {one_line(str(entries[0]))}"
        )
        remove = project.program.remove_signer(key.fingerprint)
        raise GzError(
            "BAD_SIGNER", message, Hint("To take it from them first:", remove)
        )
    return bool(entries)


def remove_entries(project: Project, who: str) -> list[SignerEntry]:
    """`who` is a principal, a key's fingerprint, or the path of a public key."""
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


def _save(project: Project, signers: Signers, text: str) -> None:
    if text != signers.text:
        data = saved_like(signers.saved, text).encode(errors="surrogateescape")
        disk.replace(project.path(SIGNERS), data)
