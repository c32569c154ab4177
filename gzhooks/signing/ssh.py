"""Reads OpenSSH's public keys and signatures, and has ssh-keygen sign and verify.

Keys and signatures are base64 around a sequence of strings, each with its length in
four bytes. They are read here only to be named: ssh-keygen alone checks them.

git's `gpg.ssh.program` may name another program than ssh-keygen. So the arguments are
those that git gives, since that is all that such a program knows.
"""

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
from gzhooks.text import file_bytes, one_line, output_text

# A key's type, its base64, and perhaps a comment.
KEY_PATTERN = r"(?P<type>(?:ssh|ecdsa|sk)-\S+)\s+(?P<base64>\S+)\s*.*"
_SIGNATURE_START = b"SSHSIG\0\0\0\1"
_USER_WAS_PRESENT = 0x01
_NAMESPACE = "gzhooks"
_PROGRAM_SETTING = "gpg.ssh.program"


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
    """The key that made a signature, and whether its owner touched it."""

    key: PublicKey
    # None for any but a hardware key.
    touched: bool | None


class SigningFailed(Exception):
    """The signing program gave no signature. The argument is what it said."""


class Keygen:
    """Runs ssh-keygen, or the program that git's settings name instead."""

    def __init__(self, top: str, git_settings: dict[str, str]) -> None:
        # As with git, relative paths start at the top of the work tree.
        self._top = top
        named = git_settings.get(_PROGRAM_SETTING) or "ssh-keygen"
        self._program = os.path.expanduser(named)

    def sign(self, message: bytes, key: str, *, is_literal: bool) -> str:
        """Sign with the key at this path or, if it is literal, through its agent."""
        with tempfile.TemporaryDirectory() as scratch:
            key_options = ["-f", key]
            if is_literal:
                key_options = ["-f", _save(scratch, "key", f"{key}\n".encode()), "-U"]
            # 1Password would replace an extension with `.sig`, so the name has none.
            file = _save(scratch, "attestation", message)
            command = [self._program, "-Y", "sign", "-n", _NAMESPACE]
            done = self._run([*command, *key_options, file], None)
            signature = disk.read_file(scratch, "attestation.sig")
        if done.returncode or not signature:
            raise SigningFailed(_complaint(done, scratch))
        return output_text(signature).replace("\r", "")

    def rejection(
        self, message: bytes, sshsig: str, signers: str, principal: str, at: datetime
    ) -> str | None:
        """Why the program rejects the signature, or None if it accepts it.

        `signers` is the text of a signers file, which must let the principal sign at
        that time.
        """
        with tempfile.TemporaryDirectory() as scratch:
            allowed = _save(scratch, "signers", file_bytes(signers, like=b""))
            signature = _save(scratch, "signature", sshsig.encode())
            command = [self._program, "-Y", "verify", "-n", _NAMESPACE, "-f", allowed]
            command += ["-I", principal, "-s", signature]
            command.append(f"-Overify-time={at.astimezone(UTC):%Y%m%d%H%M%S}")
            # The file's dates would otherwise mean another moment on each machine.
            done = self._run(command, message, TZ="UTC")
        if done.returncode == 0 and done.stdout.startswith(b"Good"):
            return None
        return _complaint(done, scratch)

    def fingerprint_of(self, path: str) -> str | None:
        """The fingerprint of a private key, which need not be unlocked.

        As with git, ssh-keygen itself is asked, whichever program signs.
        """
        done = self._run(["ssh-keygen", "-l", "-f", path], b"")
        found = re.search(rb"SHA256:\S+", done.stdout)
        return found[0].decode() if found else None

    def _run(
        self, command: list[str], stdin: bytes | None, **variables: str
    ) -> subprocess.CompletedProcess[bytes]:
        """Run the program. With no `stdin` it gets the terminal, for a passphrase."""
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
    """What an armoured signature says of its key. None if the text is no signature."""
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
    """Read the next string. Raises ValueError if it is cut short."""
    prefix = fields.read(4)
    length = int.from_bytes(prefix)
    value = fields.read(length)
    if len(prefix) < 4 or len(value) < length:
        raise ValueError("cut short")
    return value


def _save(folder: str, name: str, data: bytes) -> str:
    path = Path(folder, name)
    path.write_bytes(data)
    return str(path)


def _complaint(done: subprocess.CompletedProcess[bytes], scratch: str) -> str:
    """The program's complaint on one line, without our scratch files."""
    text = output_text(done.stderr).replace(f"{scratch}/", "")
    lines = [line.strip() for line in text.splitlines()]
    complaints = [line for line in lines if line and line != "Signing file attestation"]
    return one_line("; ".join(complaints))
