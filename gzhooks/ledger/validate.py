"""Checks every line, hash and chain. The order of lines and times is never a fault."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from gzhooks.disk import read_file
from gzhooks.hints import NextCommand, Program
from gzhooks.ledger.evidence import files_cited_by, intact_listing
from gzhooks.ledger.files import LINE_LIMIT, Source, lines, sources, whole_part
from gzhooks.ledger.rows import Damage, parse_line
from gzhooks.pipeline.events import Entry, Event, FromNewerVersion, Resumed
from gzhooks.pipeline.followed import Row
from gzhooks.pipeline.history import trace
from gzhooks.project.layout import Project
from gzhooks.text import counted, listed

# By an event's hash, the file and the line where it first appears.
_LineNumbers = dict[str, tuple[str, int]]


class LedgerProblem(Struct, frozen=True):
    code: str
    message: str
    fix: NextCommand | str
    file: str
    line: int


class Validation(Struct):
    """What `validate` counted and found."""

    files: int = 0
    rows: int = 0
    events: int = 0
    problems: list[LedgerProblem] = []
    notes: list[str] = []
    # The ids of the events that are from a newer version. They are no problem.
    newer: list[str] = []

    def describe_newer(self) -> str:
        return (
            f"Kept {counted(len(self.newer), 'event')} from a newer version of "
            f"gzhooks: {listed(self.newer, 3)}. Upgrade to work on those runs."
        )


def validate(project: Project, files: list[Source] | None = None) -> Validation:
    """Check the ledger on disk, or the given files in its place."""
    report, program = Validation(), project.program
    entries: dict[str, list[Entry]] = defaultdict(list)
    line_numbers: _LineNumbers = {}
    for source in sources(project) if files is None else files:
        report.files += 1
        for number, event in _read_events(source, report, program):
            # The line itself only breaks ties between copies, which changes no finding.
            entries[event.id].append(Entry(event, b""))
            if event.payload_hash in line_numbers:
                continue
            line_numbers[event.payload_hash] = (source.name, number)
            if isinstance(event, FromNewerVersion):
                report.newer.append(event.event_id)
    report.events = len(line_numbers)
    for obpi_id, found in entries.items():
        report.problems += _chain_problems(program, obpi_id, found, line_numbers)
        report.problems += _evidence_problems(project, found, line_numbers)
    return report


def _read_events(
    source: Source, report: Validation, program: Program
) -> list[tuple[int, Event]]:
    """The file's events by line number. Its rows and damage go in the report."""
    events = []
    with source.open() as file:
        for number, line in enumerate(lines(file), 1):
            if _is_torn(line):
                where = f"{source.name}:{number}"
                report.notes.append(f"{where}: an unfinished last line is ignored.")
                line = line[: whole_part(line)]
            try:
                parsed = check_line(line)
            except Damage as damage:
                fix = program.repair_ledger()
                report.problems.append(
                    LedgerProblem(
                        "LEDGER_DAMAGED", str(damage), fix, source.name, number
                    )
                )
                continue
            if parsed is not None:
                report.rows += 1
            if isinstance(parsed, Entry):
                events.append((number, parsed.event))
    return events


def _is_torn(line: bytes) -> bool:
    if line.endswith(b"\n") or len(line) > LINE_LIMIT:
        return False
    return bool(line[whole_part(line) :].strip())


def check_line(line: bytes) -> Entry | Row | None:
    """Parse a line as `parse_line` does, and check its time, which no hash covers."""
    parsed = parse_line(line)
    if isinstance(parsed, Entry):
        try:
            datetime.fromisoformat(parsed.event.ts)
        except ValueError:
            raise Damage("its ts is not an ISO 8601 time") from None
    return parsed


def intact_entry(line: bytes) -> Entry | None:
    """The line's event, or None if it is damaged or another tool's."""
    try:
        parsed = check_line(line)
    except Damage:
        return None
    return parsed if isinstance(parsed, Entry) else None


def _chain_problems(
    program: Program, obpi_id: str, entries: list[Entry], line_numbers: _LineNumbers
) -> list[LedgerProblem]:
    history = trace(obpi_id, entries)
    events = {entry.event.payload_hash: entry.event for entry in history.entries}
    problems = []

    def report(code: str, message: str, fix: NextCommand | str, key: str) -> None:
        problems.append(LedgerProblem(code, message, fix, *line_numbers[key]))

    for key, event in events.items():
        if event.prev is not None and event.prev not in events:
            missing = f"the event before {event.event_id} ({event.prev[:12]})"
            message = f"{missing} is not in the ledger"
            report("MISSING_EVENT", message, program.repair_ledger(), key)
            continue
        before = events[event.prev].revision if event.prev else 0
        if not _follows(event, before):
            message = f"{event.event_id} does not follow its predecessor's revision"
            report("BAD_REVISION", message, "Remove the line; no gz wrote it", key)
    sides = history.obpi.sides
    # An event from a newer version may be the one that settled the conflict.
    if sides and not history.obpi.needs_upgrade:
        rivals = " against ".join(side.head[:12] for side in sides)
        message = f"{obpi_id} is in conflict: {rivals}"
        report("CONFLICT", message, program.resolve(obpi_id), sides[0].head)
    return problems


def _evidence_problems(
    project: Project, entries: list[Entry], line_numbers: _LineNumbers
) -> Iterator[LedgerProblem]:
    for entry in entries:
        for path in files_cited_by([entry]):
            if intact_listing(path, read_file(project.root, path)) is None:
                event, fix = entry.event, project.program.repair_ledger()
                message = f"{event.event_id} cites {path}, which is gone or was altered"
                file, line = line_numbers[event.payload_hash]
                yield LedgerProblem("EVIDENCE_LOST", message, fix, file, line)


def _follows(event: Event, before: int) -> bool:
    """Whether the event's revision is right after a predecessor at `before`.

    A resolution counts on from the highest side, and a newer version's event may be
    one.
    """
    is_resolution = isinstance(event, Resumed) and event.cause == "resolved"
    if is_resolution or isinstance(event, FromNewerVersion):
        return event.revision > before
    return event.revision == before + 1
