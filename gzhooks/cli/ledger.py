"""`gz log`, `gz obpi export` and `gz ledger`: read the ledger, check and repair it."""

from msgspec.structs import asdict

from gzhooks.cli.console import Arguments, answer, note, say_json
from gzhooks.errors import GzError
from gzhooks.ledger.fold import fold, read_all
from gzhooks.ledger.validate import LedgerProblem, validate
from gzhooks.paragraphs import Columns, Paragraph, Phrase, Toned, duration, moment
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import json_schema
from gzhooks.project.config import find_project
from gzhooks.project.layout import Project
from gzhooks.runs.log import (
    RunLog,
    event_rows,
    logged,
    name_commits,
    reverted_runs_of,
    runs_of,
)
from gzhooks.runs.lookup import by_slug, full_id
from gzhooks.runs.select import locate
from gzhooks.signing.statement import envelopes
from gzhooks.text import counted, one_line

_BAR_WIDTH = 32
_MOST_PROBLEMS = 50


def cmd_log(args: Arguments) -> int:
    project = find_project()
    here_only = args.command.this_worktree_only
    if args.id is None or (here_only and not args.id):
        return _show_recent(project, args.limit, args.json)
    try:
        state = fold(project).state
        if here_only:
            obpi_id = full_id(project, state, args.id)
        else:
            project, obpi_id = locate(project, state, args.id, note)
    except GzError as error:
        obpi_id = _id_of_reverted(project, args.id, error)
    return _show_one(project, obpi_id, args.json)


def _id_of_reverted(project: Project, typed: str, unknown: GzError) -> str:
    """Return the id of the reverted run that `typed` names, or raise `unknown`."""
    if unknown.code != "UNKNOWN_OBPI":
        raise unknown
    known = {log.obpi_id for log in reverted_runs_of(project, ())}
    found = ids.pick(typed, known) or by_slug(typed, known)
    if not found:
        raise unknown
    return found


def _show_recent(project: Project, limit: int, as_json: bool) -> int:
    logs: list[RunLog] = []
    present: set[str] = set()
    for history in read_all(project).values():
        logs += runs_of(history)
        present.update(entry.event.payload_hash for entry in history.entries)
    logs += reverted_runs_of(project, present)
    logs.sort(key=lambda log: log.updated_at, reverse=True)
    logs = logs[: max(0, limit)]
    name_commits(project, logs)
    header = ("OBPI", "OUTCOME", "STARTED (UTC)", "TOOK", "COMMIT")
    table = Columns([_row(log) for log in logs], header)
    return answer(as_json, {"runs": logs}, table if logs else "No runs yet.")


def _row(log: RunLog) -> list[Phrase]:
    return [
        Toned(log.obpi_id, "name"),
        _outcome(log),
        Toned(moment(log.started_at), "faint"),
        duration(sum(log.seconds.values())),
        (log.commit or "")[:10],
    ]


def _outcome(log: RunLog) -> str:
    return f"reverted in {log.reverted_in[:10]}" if log.reverted_in else log.outcome


def _show_one(project: Project, obpi_id: str, as_json: bool) -> int:
    history = fold(project, {obpi_id}).history(obpi_id)
    present = {entry.event.payload_hash for entry in history.entries}
    reverted = [
        log for log in reverted_runs_of(project, present) if log.obpi_id == obpi_id
    ]
    logs = sorted([*runs_of(history), *reverted], key=lambda log: log.started_at)
    applied = {entry.event.payload_hash for entry in history.path}
    applied.update(str(event.payload_hash) for log in logs for event in log.events)
    others = [
        logged(entry.event)
        for entry in history.entries
        if entry.event.payload_hash not in applied
    ]
    name_commits(project, logs)
    blocks = [_timeline(log) for log in logs] or [[f"{obpi_id} has had no run."]]
    if others:
        title = "On other branches, and not part of this state:"
        blocks.append([Toned(title, "heading"), event_rows(others)])
    text = [line for block in blocks for line in ("", *block)]
    return answer(as_json, {"runs": logs, "other_events": others}, *text[1:])


def _timeline(log: RunLog) -> list[Paragraph]:
    """Return a run's events, and a bar for the time that it spent in each stage."""
    longest = max(log.seconds.values(), default=0) or 1
    bars: list[list[Phrase]] = []
    for stage, seconds in log.seconds.items():
        bar = "\u2588" * max(1, round(_BAR_WIDTH * seconds / longest))
        bars.append([stage, Toned(bar, "name"), duration(seconds)])
    return [
        Toned(f"{log.obpi_id}: {_outcome(log)}", "heading"),
        event_rows(log.events),
        "",
        Columns(bars, indent=2),
    ]


def cmd_export(args: Arguments) -> int:
    project = find_project()
    obpi_id = full_id(project, fold(project).state, args.id)
    found = envelopes(project, fold(project, {obpi_id}).history(obpi_id))
    if not found:
        note(f"{obpi_id} has no signed attestation.")
    if args.json:
        say_json({"obpi_id": obpi_id, "envelopes": found})
        return 0
    for envelope in found:
        say_json(envelope, indent=0)
    return 0


def cmd_validate(args: Arguments) -> int:
    report = validate(find_project())
    problems = report.problems
    lines = list(report.notes)
    if report.newer:
        lines.append(report.describe_newer())
    for problem in problems[:_MOST_PROBLEMS]:
        lines.append(one_line(f"{problem.file}:{problem.line}: {problem.message}."))
    events, rows = counted(report.events, "pipeline event"), counted(report.rows, "row")
    if problems:
        count = counted(len(problems), "problem")
        lines.append(f"{count} in {events} among {rows}. To fix:")
        lines += dict.fromkeys(f"  {problem.fix}" for problem in problems)
    else:
        files = counted(report.files, "file")
        lines.append(f"The ledger is valid: {events} among {rows}, in {files}.")
    data = {"valid": not problems, **asdict(report)}
    return answer(args.json, data, *lines, status=1 if problems else 0)


def cmd_schema(args: Arguments) -> int:
    say_json(json_schema())
    return 0


def cmd_repair(args: Arguments) -> int:
    # The other commands need none of these.
    from gzhooks.markers.repair import claim_stranded, repair_ledger, set_stranded_aside

    project = find_project()
    if args.claim is not None:
        done, afterwards = claim_stranded(project, args.claim)
    elif args.set_aside is not None:
        done, afterwards = set_stranded_aside(project, args.set_aside)
    else:
        done, afterwards = repair_ledger(project)
    lines = list(done) or ["Nothing to mend."]
    if done and args.set_aside is None:
        lines.append("Stage and commit the ledger.")
    if afterwards.newer:
        lines.append(afterwards.describe_newer())
    lines += map(_describe_problem, afterwards.problems)
    # A conflict is a state for a person to settle, and no failure of the repair.
    is_damaged = any(problem.code != "CONFLICT" for problem in afterwards.problems)
    data = {"changes": done, "problems": afterwards.problems}
    return answer(args.json, data, *lines, status=int(is_damaged))


def _describe_problem(problem: LedgerProblem) -> str:
    if problem.code == "CONFLICT":
        return f"{problem.message}. To settle it:\n  {problem.fix}"
    return (
        f"{problem.file}:{problem.line}: {problem.message}. "
        "Fetch any branch that holds what is missing, then repair again."
    )
