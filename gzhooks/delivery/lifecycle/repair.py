"""Rebuilds the lifecycle's fields of `log.json` from `lifecycle.json`."""

import os

from msgspec import Struct

from gzhooks.delivery.lifecycle import planlog
from gzhooks.delivery.lifecycle.document import refusal
from gzhooks.delivery.lifecycle.store import Store


class Repaired(Struct):
    plan_id: str
    plan_dir: str
    log_path: str
    revision: int
    journal_length: int
    changed: bool


def repair(store: Store) -> Repaired:
    document = store.load()
    folder = store.plan_folder(document)
    if folder is None:
        message = (
            f"{store.plan_id} has no plan directory yet, so there is no log to repair."
        )
        raise refusal(
            "PLAN_DIR_REQUIRED",
            message,
            "The first transition with --plan-dir records it.",
        )
    path = os.path.join(folder, planlog.FILE)
    try:
        changed = planlog.bring_into_step(store, folder)
    except OSError as error:
        hint = "Check its permissions and the free space, then run the command again."
        raise refusal("REPAIR_FAILED", f"{path}: {error.strerror}.", hint) from None
    return Repaired(
        store.plan_id,
        folder,
        path,
        document.plan.revision,
        len(document.events),
        changed,
    )
