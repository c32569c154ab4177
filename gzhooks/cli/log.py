"""`gz log`, `gz diff` and `gz obpi export`: show what runs did."""

import sys
from typing import TextIO

from gzhooks.cli.console import Arguments, answer, note, say_json, takes_colour
from gzhooks.cli.runs import open_run
from gzhooks.errors import GzError
from gzhooks.git.display import PatchDisplay
from gzhooks.git.versions import Changes, status_of
from gzhooks.ledger.fold import fold, read_all
from gzhooks.paragraphs import Columns, Paragraph, Phrase, Toned, duration, moment
from gzhooks.pipeline import ids
from gzhooks.project.config import find_project
from gzhooks.project.layout import Project
from gzhooks.review.patch import change_of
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
from gzhooks.runs.session import Session
from gzhooks.signing.statement import envelopes
from gzhooks.text import output_text

_BAR_WIDTH = 32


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
    text: list[Paragraph] = ["No runs yet."]
    if logs:
        header = ("OBPI", "OUTCOME", "STARTED (UTC)", "TOOK", "COMMIT")
        text = [Columns([_row(log) for log in logs], header)]
    return answer(as_json, {"runs": logs}, text)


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
    return answer(as_json, {"runs": logs, "other_events": others}, text[1:])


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


def cmd_diff(args: Arguments) -> int:
    with open_run(args, or_last=True) as (session, obpi_id):
        options = ["--stat"] if args.stat else []
        changes = change_of(session, obpi_id, args.change)
        if args.json:
            display = PatchDisplay(session.repository, changes)
            patch = output_text(display.text(*options))
            changed = {path: status_of(changes[path]) for path in sorted(changes)}
            say_json({"obpi_id": obpi_id, "changed": changed, "patch": patch})
            return 0
        if not session.current(obpi_id).active:
            note(f"{obpi_id} has ended.")
        if not changes:
            note(f"{obpi_id} changes no file.")
        show_patch(session, changes, sys.stdout, *options)
        return 0


def show_patch(
    session: Session, changes: Changes, stream: TextIO, *options: str
) -> None:
    """Show a change as a patch: in git's pager on a terminal, and plainly elsewhere."""
    display = PatchDisplay(session.repository, changes)
    stream.flush()
    if not stream.isatty():
        # These are the files' own bytes, so that the patch can be applied.
        stream.buffer.write(display.text(*options))
        stream.flush()
    elif takes_colour(stream):
        display.page(stream, *options)
    else:
        display.page(stream, *options, "--no-color")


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
