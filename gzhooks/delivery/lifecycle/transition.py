"""Commits one lifecycle event together with the state it leads to.

Never calls an adapter.
"""

import os
from datetime import UTC, datetime
from typing import cast

from msgspec import Struct

from gzhooks.delivery.lifecycle import document as shape
from gzhooks.delivery.lifecycle import planlog, refs, rules
from gzhooks.delivery.lifecycle.document import (
    Base,
    PlanDocument,
    PlanEvent,
    Ref,
    refusal,
)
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
    branch = None
    if stacked or event_type == "phase-complete":
        branch = git.branch(store.folder)
    with store.guard():
        before = store.find() or shape.new(store.plan_id, store.portable(store.folder))
        folder = _plan_folder(store, before, plan_dir)
        begins_stack = stacked and not before.plan.phase_branches
        asked = rules.Transition(
            event_type,
            _checked(named, event_type, store.folder, folder),
            at=clock.stamp(datetime.now(UTC)),
            phase=phase,
            plan_dir=folder and store.portable(folder),
            branch=branch,
            base=_base(store, branch) if begins_stack else None,
        )
        after, event = rules.commit(before, asked)
        if after is not before:
            store.save(after)
    if after is not before and folder:
        _update_log(store, folder, event)
    registered = os.path.exists(os.path.join(store.root, registration.FILE))
    reason = "adapter-registered" if registered else "no-adapter-registration"
    dispatch = Dispatch(attempted=False, deferred=True, reason=reason)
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


def _plan_folder(store: Store, document: PlanDocument, given: str | None) -> str | None:
    if given is None:
        return store.plan_folder(document)
    if not os.path.isdir(given):
        message = f"--plan-dir {given!r} is not a directory."
        raise refusal("ARTIFACT_MISSING", message, "Check the path.")
    return os.path.abspath(given)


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
    folders = {"spec": spec, "plan": plan}
    return tuple(refs.checked(ref, folders[ref.root]) for ref in named)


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
            planlog.bring_into_step(store, folder)
        except GzError as error:
            raise LogBehind(store, event, error.message) from None
        except OSError as error:
            raise LogBehind(store, event, f"{error.strerror}.") from None
