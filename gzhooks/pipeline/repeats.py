"""Which earlier event a repeated command reports."""

from gzhooks.pipeline import commands as do
from gzhooks.pipeline.events import (
    Aborted,
    Blocked,
    Completed,
    Event,
    Resumed,
    StageEntered,
    Started,
)
from gzhooks.pipeline.history import History


def original(history: History, command: do.Command) -> Event | None:
    """The event of the latest run that did what the command asks."""
    for entry in reversed(history.path):
        if _did(entry.event, command):
            return entry.event
        if isinstance(entry.event, Started):
            break
    return None


def _did(event: Event, command: do.Command) -> bool:
    match command, event:
        case do.Block(), Blocked():
            recorded = (event.blocker_reason, event.required_action)
            return recorded == (command.reason, command.action)
        case (
            (do.Start() | do.Reopen() | do.Adopt(), Started())
            | (do.Start(), Resumed(cause="session"))
            | (do.Reopen(), StageEntered(stage="implement"))
            | (do.BeginVerify() | do.FinishVerify(), StageEntered(stage="ceremony"))
            | (do.ShowEvidence() | do.Attest(), StageEntered())
            | (do.Sync(), Completed())
            | (do.Unblock(), Resumed(cause="unblocked"))
            | (do.Abort(), Aborted())
            | (do.Resolve(), Resumed(cause="resolved"))
        ):
            return True
    return False
