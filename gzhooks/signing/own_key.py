"""Chooses whether the actor signs, with which key, and under which name.

git's settings name the key, and a signers file must list it. When the key fails to
sign, the error says why and what to do.
"""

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
from gzhooks.signing.ssh import Keygen, SigningFailed, read_key
from gzhooks.text import file_text, one_line, output_text

KEY_SETTING = "gzhooks.signingkey"


class OwnKey(NamedTuple):
    """The SSH key that git's settings give the actor."""

    fingerprint: str
    is_certificate: bool
    # A path, or else the public key itself.
    source: str
    is_literal: bool

    def sign(self, keygen: Keygen, message: bytes) -> str:
        try:
            return keygen.sign(message, self.source, is_literal=self.is_literal)
        except SigningFailed as failure:
            raise _signing_error(self, str(failure)) from None


class ListedKey(NamedTuple):
    """The actor's key, with the name under which a signers file lists it."""

    key: OwnKey
    principal: str
    # The signers file that lists the key.
    signers: Signers

    def __str__(self) -> str:
        return one_line(f"{self.principal}, with the key {self.key.fingerprint}")


class Unsigned(NamedTuple):
    """Why the actor does not sign. The reason is empty in a project with no signers."""

    reason: str = ""


def choose_key(
    top: str, git_settings: dict[str, str], files: Iterable[Signers]
) -> ListedKey | Unsigned:
    """The actor's key, as listed by the first of these files that has it.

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


def own_key(top: str, settings: dict[str, str]) -> OwnKey | None:
    """The SSH key that git's settings name, if any. Raises if that key is absent."""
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
        with open(path, "rb") as file:
            text = file_text(file.readline(), any_bytes=True)
    except OSError as error:
        raise _absent(f"Cannot read {one_line(named)}: {error.strerror}.") from None
    public = read_key(text.partition("\n")[0])
    if public:
        return OwnKey(public.fingerprint, public.is_certificate, path, False)
    fingerprint = Keygen(top, settings).fingerprint_of(path)
    if fingerprint is None:
        raise _absent(f"{one_line(named)} is not an SSH key, or lacks its .pub file.")
    return OwnKey(fingerprint, False, path, False)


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
    """The name to sign under: the email, unless the key is listed under another."""
    if any(entry.admits(email) for entry in entries):
        return email
    return next((name for entry in entries for name in entry.names), email)


def _default_key(top: str, settings: dict[str, str]) -> str | None:
    """The key that `gpg.ssh.defaultKeyCommand` prints first, if that is set."""
    command = settings.get("gpg.ssh.defaultkeycommand")
    if not command:
        return None
    try:
        output = subprocess.check_output(
            shlex.split(command), cwd=top, input=b"", stderr=subprocess.DEVNULL
        )
    except (OSError, ValueError, subprocess.CalledProcessError):
        output = b""
    first_line = output_text(output).partition("\n")[0]
    if read_key(first_line.removeprefix("key::")) is None:
        raise _absent(f"gpg.ssh.defaultKeyCommand gave none: {one_line(command)}")
    return first_line


def _absent(cause: str) -> GzError:
    message = f"Your signing key is absent, so you cannot attest. {cause}"
    command = NextCommand("git", "config", KEY_SETTING, "KEY_FILE")
    return GzError("SIGNING_FAILED", message, Hint("To name your key:", command))


def _signing_error(key: OwnKey, said: str) -> GzError:
    """The error for a key that did not sign, from what the signing program said.

    ssh-keygen's own words mislead: with no terminal, a passphrase is "incorrect".
    """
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
