"""Pocketto's task log, `log.json`: keeps it in step, and migrates a plan from it.

The lifecycle owns a few of the log's fields, and never its tasks.
"""

import os
import re
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.delivery import jsonfile
from gzhooks.delivery.lifecycle import (
    PlanDocument,
    Store,
    evidence_paths,
    new_document,
    refusal,
)
from gzhooks.delivery.locks import guarded
from gzhooks.errors import GzError
from gzhooks.text import file_text, listed, one_line

LOG_FILE = "log.json"

_WorkStatus = Literal["WAITING", "REVIEW", "DONE", "BLOCKED"]
_Path = Annotated[str, Meta(pattern=r"^[^\x00]+\Z")]
_DECLARED_TASK = re.compile(
    r"^(?:### Task (\d+):|\| *T(\d+) *\||- \*\*T(\d+):\*\*)", re.MULTILINE
)
# An object whose values are kept as they were written, whether we know them or not.
_Fields = dict[str, Raw]


class _Header(Struct):
    plan_dir: _Path
    plan_type: Literal["flat", "phased"]
    status: Literal["IN_PROGRESS", "DONE"]
    date_started: str
    date_completed: str | None
    baseline_sha: str | None
    pipeline: int | None = None
    plan_file: str | None = None


class _Task(Struct):
    id: str
    name: str
    status: _WorkStatus
    depends: str | None = None
    file: str | None = None
    done_sha: str | None = None


class _Phase(Struct):
    order: Annotated[int, Meta(ge=1)]
    file: _Path
    status: _WorkStatus
    tasks: list[_Task] | None = None
    corrections: list[Raw] = []


class _Log(Struct):
    header: _Header
    phases: Annotated[list[_Phase], Meta(min_length=1)]


class Repaired(Struct):
    """What `gz lifecycle repair --json` answers."""

    plan_id: str
    plan_dir: str
    log_path: str
    revision: int
    journal_length: int
    changed: bool


class Migrated(Struct):
    """What `gz lifecycle migrate --json` answers."""

    plan_id: str
    revision: int
    event_count: int
    created: bool
    idempotent: bool


def repair(store: Store) -> Repaired:
    """Rebuild the lifecycle's fields of `log.json` from `lifecycle.json`."""
    document = store.load()
    folder = store.plan_folder(document)
    if folder is None:
        message = (
            f"{store.plan_id} has no plan directory yet, so there is no log to repair."
        )
        hint = "The first transition with --plan-dir records it."
        raise refusal("PLAN_DIR_REQUIRED", message, hint)
    path = os.path.join(folder, LOG_FILE)
    try:
        changed = update_log(store, folder)
    except OSError as error:
        raise _io_failure("REPAIR_FAILED", path, error) from None
    revision, length = document.plan.revision, len(document.events)
    return Repaired(store.plan_id, folder, path, revision, length, changed)


def update_log(store: Store, folder: str) -> bool:
    """Bring the lifecycle's fields of the log into step. True if any had to change."""
    path = os.path.join(folder, LOG_FILE)
    if not os.path.isfile(path):
        hint = (
            "If the plan had one, restore it from git, then repair. "
            "A plan without one needs no repair."
        )
        raise refusal("REPAIR_STATE_UNRECOVERABLE", f"{path} does not exist.", hint)
    with guarded(f"{path}.projection-lock", "LOG_PROJECTION_LOCK_FAILED"):
        try:
            data = jsonfile.read(path)
            log = jsonfile.decode(data, _Log)
        except jsonfile.Malformed as error:
            raise _unrecoverable(path, str(error)) from None
        named = _named_folders(log, folder, store.root)
        if not any(os.path.samefile(each, folder) for each in named):
            why = f"its header.plan_dir, {log.header.plan_dir}, is another folder"
            raise _unrecoverable(path, why)
        for phase in log.phases:
            mismatch = _task_mismatch(phase, folder)
            if mismatch:
                raise _unrecoverable(path, mismatch)
        # Read under the log's guard, so that the slower of two transitions cannot write
        # the older state.
        updated = _updated(log, store.load())
        if updated != log:
            disk.replace(path, _patched(data, updated))
        return updated != log


def _named_folders(log: _Log, folder: str, root: str) -> list[str]:
    """The existing folders that the log's `header.plan_dir` may mean.

    Pocketto writes it relative to the log, or to the project.
    """
    candidates = (os.path.join(base, log.header.plan_dir) for base in (folder, root))
    return [os.path.normpath(path) for path in candidates if os.path.isdir(path)]


def _task_mismatch(phase: _Phase, folder: str) -> str | None:
    """How the log's tasks for a phase differ from its file's, if they do."""
    logged = sorted(task.id for task in phase.tasks or ())
    try:
        data = jsonfile.read(os.path.join(folder, _normal(phase.file)))
    except (OSError, jsonfile.Malformed):
        if phase.tasks is None:
            return f"it lists no tasks for {phase.file}, which cannot be read"
        return None
    found = _DECLARED_TASK.findall(file_text(data, any_bytes=True))
    declared = sorted({"T" + "".join(numbers) for numbers in found})
    if declared and declared != logged:
        return (
            f"{phase.file} has the tasks {listed(declared)}, "
            f"but the log has {listed(logged) or 'none'}"
        )
    return None


def _updated(log: _Log, document: PlanDocument) -> _Log:
    """The log with the statuses and the date that the lifecycle implies."""
    done = document.plan.state.status == "DONE"
    completions = (event for event in document.events if event.type == "phase-complete")
    complete = {
        _normal(path)
        for event in completions
        for path in evidence_paths(event.artifact_refs)
    }
    closings = [event for event in document.events if event.type == "plan-closed"]
    closed_on = closings[0].occurred_at[:10] if closings else None

    def status(phase: _Phase) -> _WorkStatus:
        if done:
            return "DONE"
        if phase.status != "DONE" and _normal(phase.file) in complete:
            return "REVIEW"
        return phase.status

    header = replace(
        log.header,
        status=document.plan.state.status,
        date_completed=closed_on if done else None,
    )
    return _Log(header, [replace(phase, status=status(phase)) for phase in log.phases])


def _patched(data: bytes, log: _Log) -> bytes:
    """The file with the lifecycle's fields from `log`, and all else as it was."""
    whole, header, phases = _raw_parts(data)
    owned = {"status": log.header.status, "date_completed": log.header.date_completed}
    pairs = zip(phases, log.phases, strict=True)
    patched = [{**old, "status": new.status} for old, new in pairs]
    return jsonfile.pretty({**whole, "header": {**header, **owned}, "phases": patched})


def _raw_parts(data: bytes) -> tuple[_Fields, _Fields, list[_Fields]]:
    """The whole log, its header and its phases, each with every key that it has."""
    whole = jsonfile.decode(data, _Fields)
    header = msgspec.json.decode(whole["header"], type=_Fields)
    return whole, header, msgspec.json.decode(whole["phases"], type=list[_Fields])


def _normal(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def _unrecoverable(path: str, why: str) -> GzError:
    return refusal(
        "REPAIR_STATE_UNRECOVERABLE",
        f"The task state in {path} cannot be trusted: {one_line(why)}.",
        "Nothing else records task progress. Restore that file from git, then repair.",
    )


def migrate(store: Store, source: str | None) -> Migrated:
    """Give a Pocketto 3 plan an empty lifecycle.

    No work on it may have begun, since history cannot be made up.
    """
    if source != "v3":
        message = "Only v3 plans can be migrated."
        raise refusal("MIGRATION_SOURCE_UNSUPPORTED", message, "Add --from v3.")
    fresh = new_document(store.plan_id, store.folder, _pristine_plan_folder(store))
    try:
        with store.guard():
            created = not os.path.exists(store.path)
            if created:
                store.save(fresh)
            elif not _is_stored(store, fresh):
                message = f"{store.path} exists, and is not what migrating would write."
                hint = "The plan has a lifecycle: carry on with it."
                raise refusal("ALREADY_EXISTS", message, hint)
    except OSError as error:
        raise _io_failure("MIGRATION_PERSISTENCE", store.path, error) from None
    return Migrated(
        store.plan_id,
        revision=0,
        event_count=0,
        created=created,
        idempotent=not created,
    )


def _io_failure(code: str, path: str, error: OSError) -> GzError:
    hint = "Check its permissions and the free space, then run the command again."
    return refusal(code, f"{path}: {error.strerror}.", hint)


def _is_stored(store: Store, fresh: PlanDocument) -> bool:
    try:
        return replace(store.load(), schema=1) == fresh
    except GzError:
        return False


def _pristine_plan_folder(store: Store) -> str:
    """The plan directory that the log names. Refuses a plan that has begun."""
    path = os.path.join(store.folder, LOG_FILE)
    hint = "Name the folder that holds the v3 plan's log.json, as Pocketto wrote it."
    try:
        data = jsonfile.read(path)
        log = jsonfile.decode(data, _Log)
    except FileNotFoundError:
        message = f"{path} does not exist."
        raise refusal("V3_SNAPSHOT_NOT_FOUND", message, hint) from None
    except OSError as error:
        message = f"{path}: {error.strerror}."
        raise refusal("V3_SNAPSHOT_UNREADABLE", message, hint) from None
    except jsonfile.Misshapen as error:
        raise _not_pristine(path, str(error)) from None
    except jsonfile.Malformed as error:
        message = f"{path} is not JSON: {error}."
        raise refusal("V3_SNAPSHOT_INVALID", message, hint) from None
    unknown = _unknown_keys(data)
    if unknown:
        raise _not_pristine(path, f"it has {listed(unknown)}")
    if log.header.status != "IN_PROGRESS" or log.header.date_completed is not None:
        raise _not_pristine(path, "the plan is finished")
    for phase in log.phases:
        begun = any(
            task.status != "WAITING" or task.done_sha is not None
            for task in phase.tasks or ()
        )
        if begun or phase.status != "WAITING" or phase.corrections:
            raise _not_pristine(path, f"work on phase {phase.order} has begun")
    folders = _named_folders(log, store.folder, store.root)
    if folders:
        return folders[0]
    why = f"its header.plan_dir, {log.header.plan_dir}, is not a directory"
    raise _not_pristine(path, why)


def _unknown_keys(data: bytes) -> list[str]:
    whole, header, phases = _raw_parts(data)
    unknown = whole.keys() - _Log.__struct_fields__
    unknown |= header.keys() - _Header.__struct_fields__
    for phase in phases:
        unknown |= phase.keys() - _Phase.__struct_fields__
        tasks = phase.get("tasks", b"null")
        for task in msgspec.json.Decoder(list[_Fields] | None).decode(tasks) or ():
            unknown |= task.keys() - _Task.__struct_fields__
    return sorted(unknown)


def _not_pristine(path: str, why: str) -> GzError:
    message = f"{path} is not a pristine v3 plan: {one_line(why)}."
    return GzError("PIN_V3_REQUIRED", message, "Finish this plan with Pocketto 3.1.3.")
