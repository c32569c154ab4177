"""Gives a Pocketto 3 plan a lifecycle.

No work on it may have begun, since history cannot be made up.
"""

import os

import msgspec
from msgspec import Struct

from gzhooks.delivery.lifecycle import document as shape
from gzhooks.delivery.lifecycle import planlog
from gzhooks.delivery.lifecycle.document import refusal
from gzhooks.delivery.lifecycle.planlog import Fields, Header, Log, Phase, Task
from gzhooks.delivery.lifecycle.store import Store
from gzhooks.delivery.outbox import jsonfile
from gzhooks.errors import GzError
from gzhooks.text import listed, one_line


class Migrated(Struct):
    plan_id: str
    revision: int
    event_count: int
    created: bool
    idempotent: bool


def migrate(store: Store, source: str | None) -> Migrated:
    if source != "v3":
        raise refusal(
            "MIGRATION_SOURCE_UNSUPPORTED",
            "Only v3 plans can be migrated.",
            "Add --from v3.",
        )
    fresh = shape.new(store.plan_id, store.folder, _pristine_plan_folder(store))
    try:
        with store.guard():
            created = not os.path.exists(store.path)
            if created:
                store.save(fresh)
            elif not _holds(store, fresh):
                message = f"{store.path} exists, and is not what migrating would write."
                raise refusal(
                    "ALREADY_EXISTS",
                    message,
                    "The plan has a lifecycle: carry on with it.",
                )
    except OSError as error:
        hint = "Check its permissions and the free space, then run the command again."
        raise refusal(
            "MIGRATION_PERSISTENCE", f"{store.path}: {error.strerror}.", hint
        ) from None
    return Migrated(
        store.plan_id,
        revision=0,
        event_count=0,
        created=created,
        idempotent=not created,
    )


def _holds(store: Store, fresh: shape.PlanDocument) -> bool:
    try:
        return msgspec.structs.replace(store.load(), schema=1) == fresh
    except GzError:
        return False


def _pristine_plan_folder(store: Store) -> str:
    path = os.path.join(store.folder, planlog.FILE)
    hint = "Name the folder that holds the v3 plan's log.json, as Pocketto wrote it."
    try:
        data = jsonfile.read(path)
        log = jsonfile.decode(data, Log)
    except FileNotFoundError:
        raise refusal(
            "V3_SNAPSHOT_NOT_FOUND", f"{path} does not exist.", hint
        ) from None
    except OSError as error:
        raise refusal(
            "V3_SNAPSHOT_UNREADABLE", f"{path}: {error.strerror}.", hint
        ) from None
    except jsonfile.Misshapen as error:
        raise _not_pristine(path, str(error)) from None
    except jsonfile.Malformed as error:
        raise refusal(
            "V3_SNAPSHOT_INVALID", f"{path} is not JSON: {error}.", hint
        ) from None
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
    folders = planlog.named_folders(log, store.folder, store.root)
    if folders:
        return folders[0]
    raise _not_pristine(
        path, f"its header.plan_dir, {log.header.plan_dir}, is not a directory"
    )


def _unknown_keys(data: bytes) -> list[str]:
    whole = jsonfile.decode(data, Fields)
    objects: list[tuple[Fields, type[Struct]]] = [(whole, Log)]
    objects.append((msgspec.json.decode(whole["header"], type=Fields), Header))
    for phase in msgspec.json.decode(whole["phases"], type=list[Fields]):
        raw_tasks = phase.get("tasks", b"null")
        tasks = msgspec.json.Decoder(list[Fields] | None).decode(raw_tasks)
        objects += [(phase, Phase), *((task, Task) for task in tasks or ())]
    unknown: set[str] = set()
    for fields, known in objects:
        unknown |= fields.keys() - known.__struct_fields__
    return sorted(unknown)


def _not_pristine(path: str, why: str) -> GzError:
    message = f"{path} is not a pristine v3 plan: {one_line(why)}."
    return GzError("PIN_V3_REQUIRED", message, "Finish this plan with Pocketto 3.1.3.")
