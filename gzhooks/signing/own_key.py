"""MERGED: write this module's docstring."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gzhooks.errors import GzError
from gzhooks.git.branches import Trunk
from gzhooks.git.identity import actor_with
from gzhooks.git.objects import Objects
from gzhooks.hints import Hint, NextCommand
from gzhooks.project.layout import SIGNERS
from gzhooks.signing.signers import SignerEntry, Signers
from gzhooks.signing.ssh import Keygen, PublicKey, SigningFailed, read_key
from gzhooks.text import one_line

# MERGED signing.own_key:
# The key that git's settings give the attestor, and why it may fail to sign.


KEY_SETTING = "gzhooks.signingkey"
NAME_A_KEY = NextCommand("git", "config", KEY_SETTING, "KEY_FILE")


class OwnKey(NamedTuple):
    fingerprint: str
    is_certificate: bool
    # A path, or else the public key itself.
    source: str
    is_literal: bool

    def sign(self, keygen: Keygen, message: bytes) -> str:
        try:
            return keygen.sign(message, self.source, is_literal=self.is_literal)
        except SigningFailed as failure:
            raise _explained(self, str(failure)) from None


def own_key(top: str, settings: dict[str, str]) -> OwnKey | None:
    """None if the settings name no SSH key. Raises if they name one that is absent."""
    named = settings.get(KEY_SETTING)
    if not named and settings.get("gpg.format") == "ssh":
        named = settings.get("user.signingkey") or _default_key(top, settings)
    if not named:
        return None
    literal = read_key(named.removeprefix("key::"))
    if literal:
        return OwnKey(literal.fingerprint, literal.is_certificate, str(literal), True)

    path = os.path.join(top, os.path.expanduser(named))
    try:
        public = _public_key_in(path)
    except OSError as error:
        raise _absent(f"Cannot read {one_line(named)}: {error.strerror}.") from None
    if public:
        return OwnKey(public.fingerprint, public.is_certificate, path, False)
    fingerprint = Keygen(top, settings).fingerprint_of(path)
    if fingerprint is None:
        raise _absent(f"{one_line(named)} is not an SSH key, or lacks its .pub file.")
    return OwnKey(fingerprint, False, path, False)


def _public_key_in(path: str) -> PublicKey | None:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return read_key(file.readline())


def _default_key(top: str, settings: dict[str, str]) -> str | None:
    """Without a `user.signingkey`, git takes the first line that a command prints."""
    command = settings.get("gpg.ssh.defaultkeycommand")
    if not command:
        return None
    try:
        output = subprocess.check_output(
            shlex.split(command), cwd=top, input=b"", stderr=subprocess.DEVNULL
        )
    except (OSError, ValueError, subprocess.CalledProcessError):
        output = b""
    first_line = output.decode(errors="replace").partition("\n")[0]
    if read_key(first_line.removeprefix("key::")) is None:
        raise _absent(f"gpg.ssh.defaultKeyCommand gave none: {one_line(command)}")
    return first_line


def _absent(cause: str) -> GzError:
    message = f"Your signing key is absent, so you cannot attest. {cause}"
    return GzError("SIGNING_FAILED", message, Hint("To name your key:", NAME_A_KEY))


def _explained(key: OwnKey, said: str) -> GzError:
    """ssh-keygen's own words mislead: with no terminal, a passphrase is "incorrect"."""
    private = "KEY_FILE" if key.is_literal else key.source.removesuffix(".pub")
    load = NextCommand("ssh-add", "-c", private)
    lowered = said.lower()
    if "passphrase" in lowered:
        why = "is locked, and its passphrase was wrong or could not be asked for"
        hint = Hint("Load it into ssh-agent in a terminal, then try again:", load)
    elif "refused" in lowered:
        why = "is in ssh-agent, which refused to sign"
        hint = Hint(
            "Try again, and confirm or touch the key when asked. To ask, ssh-agent "
            "needs an askpass program: see SSH_ASKPASS in `man ssh-add`."
        )
    elif "agent" in lowered or "no private key" in lowered:
        why = "is absent: no ssh-agent holds its private half"
        hint = Hint("Load it, then try again:", load)
    else:
        why = "did not sign"
        hint = Hint("Unlock or connect the key, then try again.")
    message = f"Your signing key {key.fingerprint} {why}. Nothing is attested."
    if said:
        message += f"\nThe signing program said: {said}"
    return GzError("SIGNING_FAILED", message, hint)


# MERGED signing.choice:
# Whether the actor signs, with which key, and under which name.


class ListedKey(NamedTuple):
    key: OwnKey
    principal: str
    # The signers file that lists the key.
    signers: Signers

    def __str__(self) -> str:
        return one_line(f"{self.principal}, with the key {self.key.fingerprint}")


class Unsigned(NamedTuple):
    """Why the actor does not sign. In a project with no signers, that needs no word."""

    reason: str = ""


def signers_on_trunks(
    objects: Objects, folder: str, trunks: list[Trunk]
) -> Iterator[Signers]:
    """The signers file of the project in `folder`, as each trunk has it.

    An audit goes by a trunk's file, and a branch may be older than its attestor's key.
    """
    for trunk in trunks:
        blob = objects.lookup(objects.tree_of(trunk.commit), folder + SIGNERS)
        if blob:
            yield Signers(objects.blob(blob))


def choose_key(
    top: str, git_settings: dict[str, str], files: Iterable[Signers]
) -> ListedKey | Unsigned:
    """The actor's key, as the first of these files that has it lists it.

    Raises if the settings name a key that is absent, since it may be listed.
    """
    refusals = []
    for signers in files:
        if not signers.exists:
            continue
        chosen = _key_in(signers, top, git_settings)
        if isinstance(chosen, ListedKey):
            return chosen
        refusals.append(chosen)
    return refusals[0] if refusals else Unsigned()


def _key_in(
    signers: Signers, top: str, git_settings: dict[str, str]
) -> ListedKey | Unsigned:
    key = own_key(top, git_settings)
    if key is None:
        return Unsigned(f"git's {KEY_SETTING} names no key.")
    entries = signers.entries_for(key.fingerprint, key.is_certificate)
    if not entries:
        reason = f"{SIGNERS} lacks your key, {key.fingerprint}."
        if signers.unreadable:
            reason += f" {signers.describe_unreadable()}"
        return Unsigned(reason)
    principal = _principal(entries, actor_with(git_settings).email or "")
    return ListedKey(key, principal, signers)


def _principal(entries: list[SignerEntry], email: str) -> str:
    """The actor's email, unless the key is listed only under another name."""
    if any(entry.admits(email) for entry in entries):
        return email
    return next((name for entry in entries for name in entry.names), email)
