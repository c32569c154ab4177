"""Adds keys to the signers file and removes them, keeping all else that it holds."""

import os
import re

from gzhooks import disk
from gzhooks.config.layout import SIGNERS, Project
from gzhooks.config.planned import saved_like
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.signing.keys import PublicKey, read_key
from gzhooks.signing.project import with_first_commit
from gzhooks.signing.signers import SignerEntry, Signers
from gzhooks.text import one_line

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
