"""`gz signers`: add, list and remove the keys that may sign attestations."""

import os

from gzhooks.cli.console import Arguments, answer
from gzhooks.cli.sharing import commit_hint
from gzhooks.errors import GzError
from gzhooks.git.identity import actor_with, git_settings
from gzhooks.git.worktrees import find_location
from gzhooks.hints import Hint, NextCommand
from gzhooks.paragraphs import Columns, Paragraph, Toned
from gzhooks.project.config import find_project
from gzhooks.project.layout import SIGNERS, Project
from gzhooks.signing.own_key import KEY_SETTING, own_key
from gzhooks.signing.signers import (
    SignerEntry,
    add_keys,
    keys_in_file,
    read_signers,
    remove_entries,
)
from gzhooks.signing.ssh import PublicKey
from gzhooks.text import inert, one_line

_CAUTION = """\
A signature proves a key, not a person. An agent can sign with any key that you can use
without being asked: a file with no passphrase, or one that is loaded in ssh-agent.
Load yours with `ssh-add -c`, which asks each time, or use a hardware key."""


def cmd_add(args: Arguments) -> int:
    project = find_project()
    settings = git_settings(project.root)
    own_email = actor_with(settings).email
    email = args.email or own_email
    if not email:
        args.parser.error("git has no user.email, so give --email")
    keys = keys_in_file(args.key)
    added = add_keys(project, keys, email)

    lines: list[Paragraph] = []
    for key in keys:
        outcome = "Added" if key in added else f"{SIGNERS} already has"
        lines.append(f"{outcome} {key.fingerprint} for {email}.")
    lines += ["", _CAUTION]
    if email == own_email and not _signs_with(project, settings, keys):
        name_it = NextCommand("git", "config", KEY_SETTING, os.path.abspath(args.key))
        lines += ["", Hint("To sign your attestations with it:", name_it)]
    if added:
        lines += ["", _commit_hint(project, f"Let {email} sign")]
    entries = [each for each in read_signers(project).entries if each.key in added]
    return answer(args.json, {"added": list(map(_as_data, entries))}, *lines)


def _signs_with(
    project: Project, settings: dict[str, str], keys: list[PublicKey]
) -> bool:
    """True if git's settings name one of these keys as the user's signing key."""
    top = find_location(project.root).top
    try:
        own = own_key(top, settings)
    except GzError:
        return False
    return own is not None and own.fingerprint in [key.fingerprint for key in keys]


def cmd_list(args: Arguments) -> int:
    project = find_project()
    signers = read_signers(project)
    rows = [
        (",".join(each.principals), each.key.type, each.key.fingerprint, each.options)
        for each in signers.entries
    ]
    lines: list[Paragraph] = [Columns(rows, ("SIGNER", "TYPE", "KEY", "OPTIONS"))]
    if not rows:
        lines = [Hint("Nobody can sign. To add a key:", project.program.add_signer())]
    if signers.unreadable:
        lines.append(Toned(signers.describe_unreadable(), "warning"))
    data = {
        "signers": list(map(_as_data, signers.entries)),
        "unreadable_lines": signers.unreadable,
    }
    return answer(args.json, data, *lines)


def cmd_remove(args: Arguments) -> int:
    project = find_project()
    removed = remove_entries(project, args.who)
    lines = [f"Removed {one_line(str(entry))}" for entry in removed]
    lines += [
        "No signature by a removed key counts, not even one in an open pull request.",
        "",
        _commit_hint(project, "Remove a signer"),
    ]
    return answer(args.json, {"removed": list(map(_as_data, removed))}, *lines)


def _as_data(entry: SignerEntry) -> dict[str, object]:
    return {
        "principals": [inert(principal) for principal in entry.principals],
        "type": entry.key.type,
        "fingerprint": entry.key.fingerprint,
        "options": inert(entry.options),
        "line": entry.line,
    }


def _commit_hint(project: Project, subject: str) -> str:
    advice = "An audit goes by the file at its base, so commit this, and merge it:"
    return commit_hint(project, [SIGNERS], subject, advice)
