"""Pocketto's task log, `log.json`.

The lifecycle owns a few of its fields, and never its tasks.
"""

import os
import re
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.delivery.lifecycle.document import PlanDocument, refusal
from gzhooks.delivery.lifecycle.rules import evidence_paths
from gzhooks.delivery.lifecycle.store import Store
from gzhooks.delivery.outbox import jsonfile
from gzhooks.delivery.outbox.guard import guarded
from gzhooks.errors import GzError
from gzhooks.text import listed, one_line

FILE = "log.json"

_WorkStatus = Literal["WAITING", "REVIEW", "DONE", "BLOCKED"]
_Path = Annotated[str, Meta(pattern=r"^[^\x00]+\Z")]
_DECLARED_TASK = re.compile(
    r"^(?:### Task (\d+):|\| *T(\d+) *\||- \*\*T(\d+):\*\*)", re.MULTILINE
)
# An object whose values are kept as they were written, whether we know them or not.
Fields = dict[str, Raw]


class Header(Struct):
    plan_dir: _Path
    plan_type: Literal["flat", "phased"]
    status: Literal["IN_PROGRESS", "DONE"]
    date_started: str
    date_completed: str | None
    baseline_sha: str | None
    pipeline: int | None = None
    plan_file: str | None = None


class Task(Struct):
    id: str
    name: str
    status: _WorkStatus
    depends: str | None = None
    file: str | None = None
    done_sha: str | None = None


class Phase(Struct):
    order: Annotated[int, Meta(ge=1)]
    file: _Path
    status: _WorkStatus
    tasks: list[Task] | None = None
    corrections: list[Raw] = []


class Log(Struct):
    header: Header
    phases: Annotated[list[Phase], Meta(min_length=1)]


def named_folders(log: Log, folder: str, root: str) -> list[str]:
    """Pocketto writes `header.plan_dir` relative to the log, or to the project."""
    candidates = (os.path.join(base, log.header.plan_dir) for base in (folder, root))
    return [os.path.normpath(path) for path in candidates if os.path.isdir(path)]


def bring_into_step(store: Store, folder: str) -> bool:
    """Bring the lifecycle's fields into step with the document.

    Says whether any had to change.
    """
    path = os.path.join(folder, FILE)
    if not os.path.isfile(path):
        hint = (
            "If the plan had one, restore it from git, then repair. "
            "A plan without one needs no repair."
        )
        raise refusal("REPAIR_STATE_UNRECOVERABLE", f"{path} does not exist.", hint)
    with guarded(f"{path}.projection-lock", "LOG_PROJECTION_LOCK_FAILED"):
        try:
            data = jsonfile.read(path)
            log = jsonfile.decode(data, Log)
        except jsonfile.Malformed as error:
            raise _unrecoverable(path, str(error)) from None
        named = named_folders(log, folder, store.root)
        if not any(os.path.samefile(each, folder) for each in named):
            raise _unrecoverable(
                path, f"its header.plan_dir, {log.header.plan_dir}, is another folder"
            )
        for phase in log.phases:
            doubt = _doubt(phase, folder)
            if doubt:
                raise _unrecoverable(path, doubt)
        # Read under the log's guard, so that the slower of two transitions cannot write
        # the older state.
        projected = _projected(log, store.load())
        if projected != log:
            disk.replace(path, _patched(data, projected))
        return projected != log


def _doubt(phase: Phase, folder: str) -> str | None:
    logged = sorted(task.id for task in phase.tasks or ())
    try:
        data = jsonfile.read(os.path.join(folder, _normal(phase.file)))
    except (OSError, jsonfile.Malformed):
        if phase.tasks is None:
            return f"it lists no tasks for {phase.file}, which cannot be read"
        return None
    found = _DECLARED_TASK.findall(data.decode("utf-8-sig", "replace"))
    declared = sorted({"T" + "".join(numbers) for numbers in found})
    if declared and declared != logged:
        return (
            f"{phase.file} has the tasks {listed(declared)}, "
            f"but the log has {listed(logged) or 'none'}"
        )
    return None


def _projected(log: Log, document: PlanDocument) -> Log:
    done = document.plan.state.status == "DONE"
    completions = (event for event in document.events if event.type == "phase-complete")
    complete = {
        _normal(path)
        for event in completions
        for path in evidence_paths(event.artifact_refs)
    }
    closings = [event for event in document.events if event.type == "plan-closed"]
    closed_on = closings[0].occurred_at[:10] if closings else None

    def status(phase: Phase) -> _WorkStatus:
        if done:
            return "DONE"
        if phase.status != "DONE" and _normal(phase.file) in complete:
            return "REVIEW"
        return phase.status

    return Log(
        replace(
            log.header,
            status=document.plan.state.status,
            date_completed=closed_on if done else None,
        ),
        [replace(phase, status=status(phase)) for phase in log.phases],
    )


def _patched(data: bytes, log: Log) -> bytes:
    """The file's own keys, order and values, but for ours."""
    whole = jsonfile.decode(data, Fields)
    header = msgspec.json.decode(whole["header"], type=Fields)
    phases = msgspec.json.decode(whole["phases"], type=list[Fields])
    return jsonfile.pretty(
        {
            **whole,
            "header": {
                **header,
                "status": log.header.status,
                "date_completed": log.header.date_completed,
            },
            "phases": [
                {**old, "status": new.status}
                for old, new in zip(phases, log.phases, strict=True)
            ],
        }
    )


def _normal(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def _unrecoverable(path: str, why: str) -> GzError:
    return refusal(
        "REPAIR_STATE_UNRECOVERABLE",
        f"The task state in {path} cannot be trusted: {one_line(why)}.",
        "Nothing else records task progress. Restore that file from git, then repair.",
    )
