"""Reads artifact references from the command line, and checks their files."""

import re

from msgspec.structs import replace

from gzhooks.artifacts import sha256_inside
from gzhooks.delivery.lifecycle.document import SHA256, Ref, refusal
from gzhooks.errors import GzError
from gzhooks.text import one_line

FORM = "ROOT:KIND:PATH[:SHA256]"


def parse(text: str) -> Ref:
    """A hash that is left off is empty, until `checked` fills it in."""
    parts = text.split(":")
    if len(parts) < 3:
        raise GzError(
            "USAGE",
            f"--artifact {text!r} is not {FORM}.",
            "For example: spec:spec:design.md",
        )
    root, kind, *rest = parts
    # Anything after a further colon is the hash, so a mistyped hash is never taken for
    # part of a path.
    digest = rest.pop() if len(rest) > 1 else ""
    path = ":".join(rest)
    if root not in ("spec", "plan"):
        raise refusal(
            "BAD_ARTIFACT_ROOT",
            f"{root!r} is not a root.",
            "The roots are spec and plan.",
        )
    if not kind:
        raise refusal(
            "BAD_ARTIFACT", f"--artifact {text!r} has no kind.", f"Write it as {FORM}."
        )
    if digest and not re.match(SHA256, digest):
        hint = (
            "Leave it off to have it computed. "
            "After a path that has a colon, end with a colon."
        )
        raise refusal(
            "BAD_ARTIFACT_HASH", f"{digest!r} is not 64 lowercase hex digits.", hint
        )
    return Ref("spec" if root == "spec" else "plan", kind, path, digest, 1)


def checked(ref: Ref, folder: str) -> Ref:
    """The reference with its hash, if the file is in `folder` and is unchanged."""
    name = one_line(f"{ref.root}:{ref.path}")
    try:
        digest = sha256_inside(folder, ref.path)
    except GzError as error:
        raise refusal(error.code, one_line(error.message), error.hint) from None
    except OSError as error:
        raise refusal(
            "ARTIFACT_IO", f"{name} cannot be read: {error.strerror}.", "Mend that."
        ) from None
    if ref.sha256 not in ("", digest):
        message = f"{name} has changed: its SHA-256 is {digest}, not {ref.sha256}."
        raise refusal(
            "ARTIFACT_STALE",
            message,
            "Restore the file, or give the hash of what you mean.",
        )
    return replace(ref, sha256=digest)
