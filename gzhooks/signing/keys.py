"""Public keys and signatures, as OpenSSH writes them. Only ssh-keygen checks either.

Both are base64 around a sequence of strings, each with its length in four bytes.
"""

import base64
import hashlib
import re
from io import BytesIO
from typing import NamedTuple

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
