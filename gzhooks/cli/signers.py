"""What the `signers` commands share: how they show an entry, and how they end."""

import os

from gzhooks.config.layout import SIGNERS, Project
from gzhooks.hints import Hint, NextCommand
from gzhooks.signing.signers import SignerEntry
from gzhooks.text import inert


def as_data(entry: SignerEntry) -> dict[str, object]:
    return {
        "principals": [inert(principal) for principal in entry.principals],
        "type": entry.key.type,
        "fingerprint": entry.key.fingerprint,
        "options": inert(entry.options),
        "line": entry.line,
    }


def commit_hint(project: Project, subject: str) -> str:
    path = os.path.relpath(project.path(SIGNERS))
    advice = "An audit goes by the file at its base, so commit this, and merge it:"
    commit = NextCommand("git", "commit", "-m", subject, "--", path)
    return f"{Hint(advice, NextCommand('git', 'add', path))} && {commit}"
