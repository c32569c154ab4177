"""Signs as a hardware key does, with a fixed throw-away key, for ssh-keygen to verify.

The first argument is the flags byte. The last is `--public-key`, or the file to sign.
"""

import base64
import hashlib
import sys
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

TYPE, APPLICATION = b"sk-ssh-ed25519@openssh.com", b"ssh:"
PRIVATE = Ed25519PrivateKey.from_private_bytes(bytes(32))


def strings(*values):
    return b"".join(len(value).to_bytes(4) + value for value in values)


PUBLIC = strings(TYPE, PRIVATE.public_key().public_bytes_raw(), APPLICATION)


def sign(message, flags):
    terms = strings(b"gzhooks", b"", b"sha512")
    wrapped = b"SSHSIG" + terms + strings(hashlib.sha512(message).digest())
    flags_and_counter = bytes([flags]) + (7).to_bytes(4)
    application, data = (
        hashlib.sha256(each).digest() for each in (APPLICATION, wrapped)
    )
    value = PRIVATE.sign(application + flags_and_counter + data)
    signature = strings(TYPE, value) + flags_and_counter
    blob = b"SSHSIG" + (1).to_bytes(4) + strings(PUBLIC) + terms + strings(signature)
    body = base64.encodebytes(blob).decode()
    return f"-----BEGIN SSH SIGNATURE-----\n{body}-----END SSH SIGNATURE-----\n"


if __name__ == "__main__":
    if sys.argv[-1] == "--public-key":
        print(TYPE.decode(), base64.b64encode(PUBLIC).decode())
    else:
        signature = sign(Path(sys.argv[-1]).read_bytes(), int(sys.argv[1]))
        Path(f"{sys.argv[-1]}.sig").write_text(signature)
