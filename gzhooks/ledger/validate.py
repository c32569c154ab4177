"""Checks every line, hash and chain. The order of lines and of times is never a fault."""

from collections import defaultdict
from datetime import datetime

from msgspec import Struct

from gzhooks.config.layout import Project
from gzhooks.ledger.files import LINE_LIMIT, Source, lines, sources, whole_part
from gzhooks.ledger.rows import Damage, parse_line
from gzhooks.pipeline.events import SCHEMA, Entry, Event, Resumed
from gzhooks.pipeline.followed import Row
from gzhooks.pipeline.history import trace


class LedgerProblem(Struct, frozen=True):
    code: str
    message: str
    fix: str
    file: str
    line: int


class Validation(Struct):
    files: int = 0
    rows: int = 0
    events: int = 0
    problems: list[LedgerProblem] = []
    notes: list[str] = []


def validate(project: Project, files: list[Source] | None = None) -> Validation:
    report, repair = Validation(), f"{project.program} ledger repair"
    entries: dict[str, list[Entry]] = defaultdict(list)
    places: dict[str, tuple[str, int]] = {}
    for source in sources(project) if files is None else files:
        report.files += 1
        with source.open() as file:
            for number, line in enumerate(lines(file), 1):
                if (
                    not line.endswith(b"\n")
                    and len(line) <= LINE_LIMIT
                    and line[whole_part(line) :].strip()
                ):
                    report.notes.append(
                        f"{source.name}:{number}: an unfinished last line is ignored."
                    )
                    line = line[: whole_part(line)]
                try:
                    parsed = check_line(line)
                except Damage as damage:
                    report.problems.append(
                        LedgerProblem(
                            "LEDGER_DAMAGED", str(damage), repair, source.name, number
                        )
                    )
                    continue
                report.rows += parsed is not None
                if isinstance(parsed, Entry):
                    # The line itself only breaks ties between copies, which changes no finding.
                    entries[parsed.event.id].append(Entry(parsed.event, b""))
                    places.setdefault(parsed.event.payload_hash, (source.name, number))
    report.events = len(places)
    for obpi_id, found in entries.items():
        report.problems += _chain_problems(project, obpi_id, found, places)
    return report


def check_line(line: bytes) -> Entry | Row | None:
    """`parse_line`, and the envelope's form too."""
    parsed = parse_line(line)
    if isinstance(parsed, Entry):
        if parsed.event.schema != SCHEMA:
            raise Damage(f"its schema is not {SCHEMA}")
        try:
            datetime.fromisoformat(parsed.event.ts)
        except ValueError:
            raise Damage("its ts is not an ISO 8601 time") from None
    return parsed


def _chain_problems(
    project: Project,
    obpi_id: str,
    entries: list[Entry],
    places: dict[str, tuple[str, int]],
) -> list[LedgerProblem]:
    history, repair = trace(obpi_id, entries), f"{project.program} ledger repair"
    events = {entry.event.payload_hash: entry.event for entry in history.entries}
    problems = []
    for key, event in events.items():
        if event.prev is not None and event.prev not in events:
            message = f"the event before {event.event_id} ({event.prev[:12]}) is not in the ledger"
            problems.append(
                LedgerProblem("MISSING_EVENT", message, repair, *places[key])
            )
        elif not _numbered(event, events[event.prev].revision if event.prev else 0):
            message = f"{event.event_id} does not follow its predecessor's revision"
            problems.append(
                LedgerProblem(
                    "BAD_REVISION",
                    message,
                    "Remove the line; no gz wrote it",
                    *places[key],
                )
            )
    if sides := history.obpi.sides:
        message = f"{obpi_id} is in conflict: {' against '.join(side.head[:12] for side in sides)}"
        resolve = f"{project.program} obpi resolve {obpi_id}"
        problems.append(
            LedgerProblem("CONFLICT", message, resolve, *places[sides[0].head])
        )
    return problems


def _numbered(event: Event, before: int) -> bool:
    is_resolution = isinstance(event, Resumed) and event.cause == "resolved"
    return event.revision > before if is_resolution else event.revision == before + 1
