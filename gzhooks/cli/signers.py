"""What the `signers` commands share: how they show an entry, and how they end."""

from gzhooks.cli.sharing import commit_hint
from gzhooks.project.layout import SIGNERS, Project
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


def commit_signers_hint(project: Project, subject: str) -> str:
    advice = "An audit goes by the file at its base, so commit this, and merge it:"
    return commit_hint(project, [SIGNERS], subject, advice)
