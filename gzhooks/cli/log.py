"""`gz log`: list the recent runs or a path's, or show those of an OBPI or a commit."""

import os

from msgspec.structs import asdict

from gzhooks.cli.console import Arguments, answer, note
from gzhooks.errors import GzError
from gzhooks.git.repository import Repository
from gzhooks.git.run import commit_named
from gzhooks.hints import Hint
from gzhooks.ledger.fold import LedgerState
from gzhooks.paragraphs import Columns, Paragraph, Phrase, Toned, duration, moment
from gzhooks.pipeline.events import agents_and_models
from gzhooks.pipeline.slugs import names_for
from gzhooks.project.config import find_project
from gzhooks.project.layout import Project
from gzhooks.runs.log import LoggedEvent, RunLog, event_rows
from gzhooks.runs.lookup import full_id, typed_path
from gzhooks.runs.search import RunSearch
from gzhooks.runs.select import locate
from gzhooks.text import listed, one_line

_BAR_WIDTH = 32


def cmd_log(args: Arguments) -> int:
    project = find_project()
    with Repository(project.root) as repository:
        search = RunSearch(project, repository)
        if args.id is None or (args.command.this_worktree_only and not args.id):
            logs = search.recent(args.limit)
            return _list(search.state, logs, args.json, "No runs yet.")
        try:
            home, obpi_id = _locate(args, project, search.state)
        except GzError as error:
            if error.code != "UNKNOWN_OBPI":
                raise
            return _show_other(args, search, error)
        if home is project:
            return _show_obpi(search, obpi_id, args.json)
    with Repository(home.root) as repository:
        return _show_obpi(RunSearch(home, repository), obpi_id, args.json)


def _locate(
    args: Arguments, project: Project, state: LedgerState
) -> tuple[Project, str]:
    if args.command.this_worktree_only:
        return project, full_id(project, state, args.id)
    return locate(project, state, args.id, note)


def _show_other(args: Arguments, search: RunSearch, unknown: GzError) -> int:
    """Take an argument that is no run's id for a reverted run, a path or a commit."""
    obpi_id = search.reverted_id(args.id)
    if obpi_id:
        return _show_obpi(search, obpi_id, args.json)
    typed, project = one_line(args.id), search.project
    path = os.path.relpath(typed_path(args.id), project.root)
    is_inside = bool(args.id) and path.split(os.sep)[0] != ".."
    exists = is_inside and os.path.lexists(args.id)
    commit = None if exists else commit_named(project.root, args.id)
    if commit:
        logs = search.of_commit(commit, args.limit)
        none = f"{commit[:10]} belongs to no run."
        return _show(search.state, logs, args.json, none)
    logs = search.of_path(path, args.limit) if is_inside else []
    if logs or exists:
        return _list(search.state, logs, args.json, f"No run has changed {typed}.")
    message = f"{unknown.message} Nor is it a path or a commit."
    raise GzError(
        unknown.code, message, Hint("To see all runs:", project.program.log())
    )


def _list(state: LedgerState, logs: list[RunLog], as_json: bool, if_none: str) -> int:
    names = _names(state, logs)
    header = ("RUN", "OUTCOME", "STARTED (UTC)", "TOOK", "COMMIT", "AGENT")
    table = Columns([_row(log, names[log.obpi_id]) for log in logs], header)
    return answer(as_json, _as_json(logs), table if logs else if_none)


def _names(state: LedgerState, logs: list[RunLog]) -> dict[str, str]:
    """Return the name of each run. A reverted one is no longer in the state."""
    return names_for([*state.ids, *(log.obpi_id for log in logs)])


def _as_json(logs: list[RunLog]) -> dict[str, object]:
    return {"runs": [asdict(log) | agents_and_models(log.agents) for log in logs]}


def _row(log: RunLog, name: str) -> list[Phrase]:
    return [
        Toned(name, "name"),
        _outcome(log),
        Toned(moment(log.started_at), "faint"),
        duration(sum(log.seconds.values())),
        (log.commit or "")[:10],
        listed([str(each) for each in log.agents]),
    ]


def _outcome(log: RunLog) -> str:
    return f"reverted in {log.reverted_in[:10]}" if log.reverted_in else log.outcome


def _show_obpi(search: RunSearch, obpi_id: str, as_json: bool) -> int:
    logs, others = search.of_obpi(obpi_id)
    none = f"{search.state.name_of(obpi_id)} has had no run."
    return _show(search.state, logs, as_json, none, others)


def _show(
    state: LedgerState,
    logs: list[RunLog],
    as_json: bool,
    if_none: str,
    others: list[LoggedEvent] | None = None,
) -> int:
    names = _names(state, logs)
    blocks = [_timeline(log, names[log.obpi_id]) for log in logs] or [[if_none]]
    if others:
        title = "On other branches, and not part of this state:"
        blocks.append([Toned(title, "heading"), event_rows(others)])
    text = [line for block in blocks for line in ("", *block)]
    data = _as_json(logs) | {"other_events": others or []}
    return answer(as_json, data, *text[1:])


def _timeline(log: RunLog, name: str) -> list[Paragraph]:
    """Return a run's events, and a bar for the time that it spent in each stage."""
    longest = max(log.seconds.values(), default=0) or 1
    bars: list[list[Phrase]] = []
    for stage, seconds in log.seconds.items():
        bar = "\u2588" * max(1, round(_BAR_WIDTH * seconds / longest))
        bars.append([stage, Toned(bar, "name"), duration(seconds)])
    return [
        Toned(f"{name}: {_outcome(log)}", "heading"),
        event_rows(log.events),
        "",
        Columns(bars, indent=2),
    ]
