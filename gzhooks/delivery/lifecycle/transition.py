"""Commits one lifecycle event together with the state it leads to.

Never calls an adapter.
"""

import os
from datetime import UTC, datetime
from typing import cast

from msgspec import Struct

from gzhooks.delivery.lifecycle import document as shape
from gzhooks.delivery.lifecycle import planlog, refs, rules
from gzhooks.delivery.lifecycle.document import Base, PlanEvent, Ref, refusal
from gzhooks.delivery.lifecycle.store import Store
from gzhooks.delivery.outbox import clock, registration
from gzhooks.delivery.outbox.attempts import DeliveryStatus
from gzhooks.delivery.outbox.registration import PLAN_EVENTS, PlanEventType
from gzhooks.errors import GzError
from gzhooks.git import run as git
from gzhooks.hints import Hint


class Dispatch(Struct):
    attempted: bool
    deferred: bool
    reason: str


class Committed(Struct):
    event_id: str
    plan_id: str
    type: str
    revision: int
    status: DeliveryStatus
    plan_dir: str | None
    dispatch: Dispatch


class LogBehind(GzError):
    """The event is committed, but `log.json` could not be brought into step."""

    def __init__(self, store: Store, event: PlanEvent, why: str) -> None:
        message = f"{event.event_id} is committed, but log.json was not updated. {why}"
        hint = Hint("Mend that, then run:", store.command("repair"))
        super().__init__("PROJECTION_REPAIR_REQUIRED", message, hint)
        self.event = event


def transition(
    store: Store,
    name: str,
    artifacts: list[str],
    *,
    plan_dir: str | None,
    phase: int | None,
    stacked: bool,
) -> Committed:
    if name not in PLAN_EVENTS:
        raise refusal(
            "UNKNOWN_TYPE",
            f"{name!r} is not an event type.",
            f"Use {', '.join(PLAN_EVENTS)}.",
        )
    if not artifacts:
        raise refusal(
            "BAD_ARTIFACT",
            "An event needs an artifact.",
            f"Add --artifact {refs.FORM}.",
        )
    event_type = cast(PlanEventType, name)
    named = [refs.parse(text) for text in artifacts]
    branch = (
        git.branch(store.folder) if stacked or event_type == "phase-complete" else None
    )
    with store.guard():
        before = store.find() or shape.new(store.plan_id, store.portable(store.folder))
        folder = (
            store.plan_folder(before) if plan_dir is None else os.path.abspath(plan_dir)
        )
        if plan_dir is not None and not os.path.isdir(plan_dir):
            raise refusal(
                "ARTIFACT_MISSING",
                f"--plan-dir {plan_dir!r} is not a directory.",
                "Check the path.",
            )
        asked = rules.Transition(
            event_type,
            _checked(named, event_type, store.folder, folder),
            at=clock.stamp(datetime.now(UTC)),
            phase=phase,
            plan_dir=folder and store.portable(folder),
            branch=branch,
            base=_base(store, branch)
            if stacked and not before.plan.phase_branches
            else None,
        )
        after, event = rules.commit(before, asked)
        if after is not before:
            store.save(after)
    if after is not before and folder:
        _update_log(store, folder, event)
    registered = os.path.exists(os.path.join(store.root, registration.FILE))
    dispatch = Dispatch(
        False, True, "adapter-registered" if registered else "no-adapter-registration"
    )
    status = event.delivery.status
    return Committed(
        event.event_id,
        store.plan_id,
        name,
        event.revision,
        status,
        after.plan.plan_dir,
        dispatch,
    )


def _checked(
    named: list[Ref], event_type: PlanEventType, spec: str, plan: str | None
) -> tuple[Ref, ...]:
    if event_type == "spec-approved":
        if any(ref.root != "spec" for ref in named):
            message = "spec-approved takes artifacts from the spec root only."
            raise refusal("BAD_ARTIFACT_ROOT", message, "Write each as spec:KIND:PATH.")
        return tuple(refs.checked(ref, spec) for ref in named)
    if plan is None:
        message = f"{event_type} needs the plan directory, and none is recorded."
        raise refusal(
            "PLAN_DIR_REQUIRED", message, "Add --plan-dir DIR. It is remembered."
        )
    if not os.path.isdir(plan):
        message = f"The recorded plan directory, {plan!r}, is not there."
        raise refusal(
            "ARTIFACT_MISSING", message, "If it has moved, add --plan-dir DIR."
        )
    return tuple(
        refs.checked(ref, spec if ref.root == "spec" else plan) for ref in named
    )


def _base(store: Store, branch: str | None) -> Base:
    sha = git.head_commit(store.folder)
    if branch and sha:
        return Base(branch, sha)
    message = (
        "--stacked records the current git branch and commit as the base of phase 1, "
        "and found none."
    )
    raise refusal(
        "BRANCH_REQUIRED", message, "Switch to the branch that the phases build on."
    )


def _update_log(store: Store, folder: str, event: PlanEvent) -> None:
    if os.path.exists(os.path.join(folder, planlog.FILE)):
        try:
            planlog.project(store, folder)
        except GzError as error:
            raise LogBehind(store, event, error.message) from None
        except OSError as error:
            raise LogBehind(store, event, f"{error.strerror}.") from None
