"""Groups an OBPI's events into runs: who did what, and how long each stage took."""

from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.change.release_0_1 import listed_blobs
from gzhooks.paragraphs import Columns, Phrase, Toned, moment
from gzhooks.pipeline.events import (
    Aborted,
    Actor,
    AgentAtWork,
    Blocked,
    Completed,
    Event,
    Evidence,
    FromNewerVersion,
    Resumed,
    StageCompleted,
    StageEntered,
    Started,
)
from gzhooks.pipeline.history import History, second_attestation, second_attestations_of
from gzhooks.pipeline.scope import describe
from gzhooks.pipeline.state import Run, evolve
from gzhooks.text import counted, listed


class LoggedEvent(Struct, frozen=True):
    event: str
    event_id: str | None
    payload_hash: str | None
    ts: str
    actor: Actor
    summary: str
    # A rejection's comments, each after its place.
    comments: list[str]


class RunLog(Struct):
    obpi_id: str
    # `completed`, `aborted`, `conflict`, or the stage that it is at.
    outcome: str
    started_at: str
    updated_at: str
    seconds: dict[str, float]
    events: list[LoggedEvent]
    # The commit that its completion names, or else the one that holds that event.
    commit: str | None = None
    # The commit that took its events out of the ledger, if one did.
    reverted_in: str | None = None
    agents: tuple[AgentAtWork, ...] = ()

    @property
    def completion(self) -> str | None:
        """The hash of our event that completes it."""
        completing = (
            each for each in self.events if each.event == "pipeline-completed"
        )
        return next((each.payload_hash for each in completing), None)


def logs_with_runs(history: History) -> list[tuple[RunLog, Run]]:
    """The log and the last state of each of the OBPI's runs, oldest first."""
    moves = [each.event for each in history.path if not second_attestation(each.event)]
    own = group_events(history.obpi.id, moves)
    for log, run in own:
        log.events += [
            logged(event) for event, _ in second_attestations_of(run, history.entries)
        ]
    followed = group_events(history.obpi.id, list(history.followed))
    logs = sorted([*followed, *own], key=lambda pair: pair[0].started_at)
    for log, run in logs:
        if run.ending:
            continue
        if history.obpi.active and history.obpi.active.start == run.start:
            _add_time(log, run, datetime.now(UTC).isoformat())
        else:
            log.outcome = "superseded"
    if history.obpi.sides and own:
        own[-1][0].outcome = "conflict"
    return logs


def with_commit(log: RunLog, commit: str) -> RunLog:
    """The log of a run, with the commit that completes it."""
    events = [
        replace(event, summary=_completed_in(commit))
        if event.payload_hash == log.completion
        else event
        for event in log.events
    ]
    return replace(log, commit=commit, events=events)


def group_events(obpi_id: str, events: list[Event]) -> list[tuple[RunLog, Run]]:
    """Group the events into runs. Returns each one's log and last state."""
    logs: list[tuple[RunLog, Run]] = []
    for event in events:
        if event.begins_run:
            log, before = RunLog(obpi_id, "", event.ts, event.ts, {}, []), None
        elif logs:
            log, before = logs.pop()
            _add_time(log, before, event.ts)
        else:
            continue
        run = evolve(before, event)
        if run:
            log.outcome, log.updated_at = run.ending or run.stage, event.ts
            log.events.append(logged(event, run))
            log.agents = run.agents
            if isinstance(event, Completed):
                log.commit = event.sync_commit
            logs.append((log, run))
    return logs


def _add_time(log: RunLog, run: Run, until: str) -> None:
    """Count the time since the log's last event towards the run's present stage."""
    try:
        since = datetime.fromisoformat(log.updated_at)
        spent = (datetime.fromisoformat(until) - since).total_seconds()
    except (ValueError, TypeError):
        return  # `ts` is not hashed, so it can be anything.
    if not run.ending:
        # Clocks differ between machines, so time can seem to run backwards.
        log.seconds[run.stage] = round(log.seconds.get(run.stage, 0) + max(0, spent), 3)


def logged(event: Event, run: Run | None = None) -> LoggedEvent:
    """The event as a log shows it. `run` is the state that it leads to, if known."""
    comments = event.evidence.comments if isinstance(event, StageCompleted) else ()
    return LoggedEvent(
        event.kind,
        event.event_id or None,
        event.payload_hash or None,
        event.ts,
        event.actor,
        _summary(event, run),
        [f"{comment.place}: {comment.text}" for comment in comments],
    )


def event_rows(events: list[LoggedEvent]) -> Columns:
    """Events as the lines of a timeline."""
    rows: list[list[Phrase]] = []
    for event in events:
        rows.append([Toned(moment(event.ts), "faint"), _who(event), event.summary])
        for comment in event.comments:
            lines = comment.replace("\n", "\n  ").split("\n")
            rows += [["", "", f"  {line}"] for line in lines]
    return Columns(rows, indent=2)


def _who(event: LoggedEvent) -> str:
    person = event.actor.name or event.actor.email or "-"
    agent = event.actor.agent_at_work
    return f"{person} via {agent}" if agent else person


def _summary(event: Event, run: Run | None) -> str:
    match event:
        case FromNewerVersion():
            return f"{event.kind}, from a newer version of gzhooks"
        case Started() if not event.payload_hash:
            return "started by another tool"
        case Started():
            how = "adopted" if event.adopted else "started"
            return f"{how}, scope {describe(event.allowed_paths)}"
        case StageEntered() if event.allowed_paths is not None:
            return f"reopened, scope {describe(event.allowed_paths)}"
        case StageEntered():
            return f"entered {event.stage}"
        case StageCompleted(is_rejection=True) if event.evidence.attestor:
            return _sent_back(event.evidence, run)
        case StageCompleted() if event.evidence.despite:
            return _overridden(event.evidence, run)
        case StageCompleted() if event.evidence.attestation == "human":
            return _attested("attested", event.evidence)
        case Resumed(cause="session", evidence=Evidence() as evidence):
            return _attested("also attested", evidence)
        case StageCompleted() if event.evidence.attestation:
            return "closed its own ceremony (self-close-exception)"
        case StageCompleted():
            commands = counted(len(event.evidence.commands), "command")
            if event.outcome == "failed" and not event.evidence.change:
                return f"{event.stage} failed: {commands}"
            files = _files_in(event.evidence)
            return f"{event.stage} {event.outcome}: {commands}, {files}"
        case Blocked() if event.required_action:
            return f"blocked: {event.blocker_reason} (needs: {event.required_action})"
        case Blocked():
            return f"blocked: {event.blocker_reason}"
        case Resumed(cause="session") if event.previous_session:
            return f"resumed from session {event.previous_session}"
        case Resumed(cause="session"):
            return "resumed"
        case Resumed(cause="unblocked"):
            return "unblocked"
        case Resumed():
            heads = ", ".join(head[:12] for head in event.discards)
            return f"settled a conflict, discarding {heads}"
        case Aborted():
            return f"aborted: {event.abort_reason}"
        case Completed() if event.sync_commit:
            return _completed_in(event.sync_commit)
        case Completed():
            return "completed"
    return event.kind


def _attested(verb: str, evidence: Evidence) -> str:
    return f"{verb} by {_reviewer(evidence)}: {evidence.text}"


def _overridden(evidence: Evidence, run: Run | None) -> str:
    failed = listed(run.verified.failed_commands) if run and run.verified else "checks"
    who = _reviewer(evidence)
    return f"attested by {who}, although {failed} failed: {evidence.despite}"


def _sent_back(evidence: Evidence, run: Run | None) -> str:
    number = f", round {len(run.rejections)}" if run else ""
    words = evidence.text or counted(len(evidence.comments), "comment")
    return f"sent back by {_reviewer(evidence)}{number}: {words}"


def _reviewer(evidence: Evidence) -> str:
    """Who answered the review, where, and whether they signed."""
    who = str(evidence.attestor)
    if evidence.via:
        who += f" in {evidence.via}"
    if evidence.signature:
        who += f", signed as {evidence.signature.principal}"
    return who


def _files_in(evidence: Evidence) -> str:
    if evidence.edits_file:
        return f"the files in {evidence.edits_file.path}"
    files = evidence.edits if evidence.change else listed_blobs(evidence)
    return counted(len(files), "file")


def _completed_in(commit: str) -> str:
    return f"completed in commit {commit[:10]}"
