"""MERGED: write this module's docstring."""

import base64
import hashlib
import os
import re
import subprocess
import tempfile
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.processes import terminal_input
from gzhooks.text import one_line

# MERGED signing.keys:
# Public keys and signatures, as OpenSSH writes them. Only ssh-keygen checks either.
#
# Both are base64 around a sequence of strings, each with its length in four bytes.


# A key's type, its base64, and perhaps a comment.
KEY_PATTERN = r"(?P<type>(?:ssh|ecdsa|sk)-\S+)\s+(?P<base64>\S+)\s*.*"
_SIGNATURE_START = b"SSHSIG\0\0\0\1"
_USER_WAS_PRESENT = 0x01


class PublicKey(NamedTuple):
    type: str
    blob: bytes

    @property
    def fingerprint(self) -> str:
        digest = base64.b64encode(hashlib.sha256(self.blob).digest())
        return "SHA256:" + digest.decode().rstrip("=")

    @property
    def is_certificate(self) -> bool:
        return "-cert-" in self.type

    @property
    def is_hardware(self) -> bool:
        return self.type.startswith("sk-")

    def __str__(self) -> str:
        return f"{self.type} {base64.b64encode(self.blob).decode()}"


class KeyUse(NamedTuple):
    """What a signature says of the key that made it."""

    key: PublicKey
    # None for any but a hardware key.
    touched: bool | None


def read_key(text: str) -> PublicKey | None:
    """The key in one line of a `.pub` file, if that is what the text is."""
    found = re.fullmatch(KEY_PATTERN, text.strip())
    if found is None:
        return None
    try:
        key = _key_of(base64.b64decode(found["base64"], validate=True))
    except ValueError:
        return None
    return key if key.type == found["type"] else None


def read_key_use(sshsig: str) -> KeyUse | None:
    """None if the text is no armoured signature."""
    try:
        return _key_use(sshsig)
    except ValueError:
        return None


def _key_use(sshsig: str) -> KeyUse:
    _begin, *lines, _end = sshsig.strip().splitlines()
    fields = BytesIO(base64.b64decode("".join(lines), validate=True))
    if fields.read(len(_SIGNATURE_START)) != _SIGNATURE_START:
        raise ValueError("not a signature")
    key = _key_of(_string(fields))
    if not key.is_hardware:
        return KeyUse(key, None)
    _namespace, _reserved, _hash, signature = (_string(fields) for _ in range(4))
    parts = BytesIO(signature)
    _algorithm, _value = _string(parts), _string(parts)
    (flags,) = parts.read(1)
    return KeyUse(key, bool(flags & _USER_WAS_PRESENT))


def _key_of(blob: bytes) -> PublicKey:
    fields = BytesIO(blob)
    key_type = _string(fields).decode()
    # Every key goes on with strings, so a line that was cut short often fails here.
    _string(fields)
    return PublicKey(key_type, blob)


def _string(fields: BytesIO) -> bytes:
    prefix = fields.read(4)
    length = int.from_bytes(prefix)
    value = fields.read(length)
    if len(prefix) < 4 or len(value) < length:
        raise ValueError("cut short")
    return value


# MERGED signing.keygen:
# Runs ssh-keygen, or the program that git's `gpg.ssh.program` puts in its place.
#
# The arguments are those that git gives, since that is all that such a program knows.


NAMESPACE = "gzhooks"
_PROGRAM_SETTING = "gpg.ssh.program"


class SigningFailed(Exception):
    """Its argument is what the program said."""


class Keygen:
    def __init__(self, top: str, git_settings: dict[str, str]) -> None:
        """As with git, relative paths start at the top of the work tree."""
        self._top = top
        named = git_settings.get(_PROGRAM_SETTING) or "ssh-keygen"
        self._program = os.path.expanduser(named)

    def sign(self, message: bytes, key: str, *, is_literal: bool) -> str:
        """`key` is a path or, if it is literal, a public key whose agent can sign."""
        with tempfile.TemporaryDirectory() as scratch:
            key_options = ["-f", key]
            if is_literal:
                key_options = ["-f", _save(scratch, "key", f"{key}\n".encode()), "-U"]
            # 1Password would replace an extension with `.sig`, so the name has none.
            file = _save(scratch, "attestation", message)
            command = [self._program, "-Y", "sign", "-n", NAMESPACE, *key_options, file]
            done = self._run(command, None)
            signature = disk.read_file(scratch, "attestation.sig")
        if done.returncode or not signature:
            raise SigningFailed(_said(done, scratch))
        return signature.decode(errors="replace").replace("\r", "")

    def objection(
        self, message: bytes, sshsig: str, signers: str, principal: str, at: datetime
    ) -> str | None:
        """None if that text of a signers file let the principal sign, at that time."""
        with tempfile.TemporaryDirectory() as scratch:
            allowed = _save(
                scratch, "signers", signers.encode(errors="surrogateescape")
            )
            signature = _save(scratch, "signature", sshsig.encode())
            command = [self._program, "-Y", "verify", "-n", NAMESPACE, "-f", allowed]
            command += ["-I", principal, "-s", signature]
            command.append(f"-Overify-time={at.astimezone(UTC):%Y%m%d%H%M%S}")
            # The file's dates would otherwise mean another moment on each machine.
            done = self._run(command, message, TZ="UTC")
        if done.returncode == 0 and done.stdout.startswith(b"Good"):
            return None
        return _said(done, scratch)

    def fingerprint_of(self, path: str) -> str | None:
        """For a private key, which need not be unlocked. git asks ssh-keygen itself."""
        done = self._run(["ssh-keygen", "-l", "-f", path], b"")
        found = re.search(rb"SHA256:\S+", done.stdout)
        return found[0].decode() if found else None

    def _run(
        self, command: list[str], stdin: bytes | None, **variables: str
    ) -> subprocess.CompletedProcess[bytes]:
        """With no `stdin`, the program gets the terminal."""
        try:
            return subprocess.run(
                command,
                cwd=self._top,
                input=stdin,
                stdin=terminal_input() if stdin is None else None,
                capture_output=True,
                env=os.environ | variables,
            )
        except OSError as error:
            message = f"Cannot run {one_line(command[0])}: {error.strerror}."
            hint = f"Install OpenSSH 8.8 or later, or correct git's {_PROGRAM_SETTING}."
            raise GzError("SSH_KEYGEN_MISSING", message, hint) from None


def _save(folder: str, name: str, data: bytes) -> str:
    path = Path(folder, name)
    path.write_bytes(data)
    return str(path)


def _said(done: subprocess.CompletedProcess[bytes], scratch: str) -> str:
    """The program's complaint on one line, without our scratch files."""
    text = done.stderr.decode(errors="replace").replace(f"{scratch}/", "")
    lines = [line.strip() for line in text.splitlines()]
    complaints = [line for line in lines if line and line != "Signing file attestation"]
    return one_line("; ".join(complaints))
