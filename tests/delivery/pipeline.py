"""Chains of pipeline events, written straight into a ledger."""

from gzhooks.pipeline import events
from gzhooks.pipeline.events import Actor, Blocked, Started

LEDGER = ".gzkit/ledger.jsonl"


def following(before, draft, obpi_id=None, revision=None):
    return events.seal(
        draft,
        obpi_id=obpi_id or before.id,
        parent=None,
        revision=revision or (before.revision + 1 if before else 1),
        prev=before and before.payload_hash,
        actor=Actor("Dev One", "one@example.com"),
        ts="2030-01-01T00:00:00.000000+00:00",
    )


def blocked(before, reason="waiting"):
    return following(before, Blocked("implement", reason))


def chain(number, length):
    made = [following(None, Started(), f"OBPI-0.1.0-{number:02}-work")]
    while len(made) < length:
        made.append(blocked(made[-1]))
    return made


def record(repo, *recorded):
    (repo / LEDGER).parent.mkdir(exist_ok=True)
    with (repo / LEDGER).open("ab") as ledger:
        ledger.writelines(map(events.encode, recorded))
