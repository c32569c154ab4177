"""Whether the actor signs, with which key, and under which name."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gzhooks.config.layout import SIGNERS
from gzhooks.git.identity import actor_with
from gzhooks.git.objects import Objects
from gzhooks.git.trunks import Trunk
from gzhooks.signing.own_key import KEY_SETTING, OwnKey, own_key
from gzhooks.signing.signers import SignerEntry, Signers
from gzhooks.text import one_line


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
