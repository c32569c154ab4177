"""Whether the actor signs, with which key, and under which name."""

from typing import NamedTuple

from gzhooks.config.layout import SIGNERS
from gzhooks.git.identity import actor_with
from gzhooks.signing.own_key import KEY_SETTING, OwnKey, own_key
from gzhooks.signing.signers import SignerEntry, Signers
from gzhooks.text import one_line


class ListedKey(NamedTuple):
    key: OwnKey
    principal: str

    def __str__(self) -> str:
        return one_line(f"{self.principal}, with the key {self.key.fingerprint}")


class Unsigned(NamedTuple):
    """Why the actor does not sign. In a project with no signers, that needs no word."""

    reason: str = ""


def choose_key(
    top: str, git_settings: dict[str, str], signers: Signers
) -> ListedKey | Unsigned:
    """Raises if the settings name a key that is absent, since it may be listed."""
    key = own_key(top, git_settings)
    if key is None:
        return Unsigned(f"git's {KEY_SETTING} names no key.")
    entries = signers.entries_for(key.fingerprint, key.is_certificate)
    if not entries:
        reason = f"{SIGNERS} lacks your key, {key.fingerprint}."
        if signers.unreadable:
            reason += f" {signers.describe_unreadable()}"
        return Unsigned(reason)
    return ListedKey(key, _principal(entries, actor_with(git_settings).email or ""))


def _principal(entries: list[SignerEntry], email: str) -> str:
    """The actor's email, unless the key is listed only under another name."""
    if any(entry.admits(email) for entry in entries):
        return email
    return next((name for entry in entries for name in entry.names), email)
