"""gzkit's files written by hand, for the tests that run without it."""

import json
from datetime import UTC, datetime, timedelta

FIRST, SECOND = "OBPI-0.1.0-01-first", "OBPI-0.1.0-02-second"
ADR = "ADR-0.1.0-demo"
NONCE = "0123456789abcdef" * 2
LEDGER = ".gzkit/ledger.jsonl"
LATEST = ".claude/plans/.pipeline-active.json"


def row(event, obpi_id=FIRST, hours_ago=0, **fields):
    ts = (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat()
    return {
        "schema": "gzkit.ledger.v1",
        "event": event,
        "id": obpi_id,
        "ts": ts,
        **fields,
    }


def launch(obpi_id=FIRST, **fields):
    defaults = {"parent": ADR, "nonce": NONCE, "lane": "lite", "entry": "full"}
    return row("pipeline_launched", obpi_id, **defaults | fields)


def completion(obpi_id=FIRST, **fields):
    defaults = {"receipt_event": "completed", "obpi_completion": "attested_completed"}
    return row("obpi_receipt_emitted", obpi_id, **defaults | fields)


def append(repo, *rows):
    with open(repo / LEDGER, "a") as ledger:
        ledger.writelines(json.dumps(each) + "\n" for each in rows)


def marker_path(obpi_id=FIRST):
    return f".claude/plans/.pipeline-active-{obpi_id}.json"


def write_marker(repo, obpi_id=FIRST, path=None, **keys):
    marker = {
        "obpi_id": obpi_id,
        "parent_adr": ADR,
        "current_stage": "implement",
        "blockers": [],
        **keys,
    }
    return repo.write(path or marker_path(obpi_id), json.dumps(marker))


def write_brief(repo, obpi_id=FIRST, allow="src/first/**", status="Draft"):
    text = (
        f"---\nid: {obpi_id}\nparent: {ADR}\nstatus: {status}\n---\n\n"
        f"## Allowed Paths\n\n- `{allow}`\n"
    )
    return repo.write(f"docs/design/adr/{ADR}/obpis/{obpi_id}.md", text)


def as_gzkit_project(repo):
    """The repository with what marks a gzkit project, and two briefs."""
    repo.write(".gzkit/manifest.json", "{}")
    repo.write(".gzkit.json", json.dumps({"paths": {"obpis": "docs/design/adr"}}))
    repo.write(LEDGER, "")
    write_brief(repo)
    write_brief(repo, SECOND, "src/second/**")
    return repo
