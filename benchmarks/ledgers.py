"""Generated ledgers, each with one active run at the end.

Their rows are about 500 bytes long, and one in ten is a pipeline event.
"""

from gzhooks.pipeline.events import encode, seal
from tests.chains import CYCLE, ONE, Chain

DRAFTS = Chain(*CYCLE).events
OTHER = (
    b'{"schema":"gzkit.ledger.v1","event":"artifact_edited","id":"docs/design/adr/ADR-%07d.md",'
    b'"ts":"2026-01-01T00:00:00.000000+00:00","parent":"ADR-0.1.0-demo","session":"00000000-0000-4000",'
    b'"evidence":{"files":["src/app/main.py","tests/test_main.py"],"passed":true,"count":12},"note":"%s"}\n'
)


def other_row(number):
    return OTHER % (number, b"lorem ipsum " * 17)


def sealed_lines(obpi_id, drafts):
    prev = None
    for revision, draft in enumerate(drafts, 1):
        event = seal(
            draft,
            obpi_id=obpi_id,
            parent=None,
            revision=revision,
            prev=prev,
            actor=ONE,
            ts=draft.ts,
        )
        prev = event.payload_hash
        yield encode(event)


def completed_run(number):
    """The id and lines of an OBPI that went through the whole pipeline."""
    obpi_id = f"OBPI-1.{number // 90}.0-{number % 90 + 10}-work"
    return obpi_id, list(sealed_lines(obpi_id, DRAFTS))


def fill(project, rows):
    with (project / ".gzkit/ledger.jsonl").open("wb") as ledger:
        runs = rows // 10 // len(DRAFTS)
        for number in range(runs):
            for line in completed_run(number)[1]:
                ledger.write(line + other_row(number) * 9)
        ledger.write(other_row(0) * (rows - 1 - runs * len(DRAFTS) * 10))
    project.start("Login", "src/auth/**", "tests/auth/*.py")
    return project


def fill_folder(project, files):
    for number in range(files - 1):
        obpi_id, lines = completed_run(number)
        project.write(f".gzkit/ledger/{obpi_id}.jsonl", b"".join(lines))
    project.start("Login", "src/auth/**", "tests/auth/*.py")
    return project
