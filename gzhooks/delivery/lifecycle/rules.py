"""Which transitions are legal, and what each does to the document. No I/O."""

import re

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.delivery.lifecycle import document as shape
from gzhooks.delivery.lifecycle.document import (
    Base,
    PhaseBranch,
    Plan,
    PlanDocument,
    PlanEvent,
    Ref,
    Stack,
    refusal,
)
from gzhooks.delivery.outbox.attempts import PENDING
from gzhooks.delivery.outbox.registration import PlanEventType


class Transition(Struct, frozen=True):
    """What is asked for, with its files already checked.

    `base` makes the plan stacked.
    """

    type: PlanEventType
    refs: tuple[Ref, ...]
    at: str
    phase: int | None = None
    plan_dir: str | None = None
    branch: str | None = None
    base: Base | None = None


def commit(
    document: PlanDocument, transition: Transition
) -> tuple[PlanDocument, PlanEvent]:
    """The next document and its event.

    A repeat gives back the same document and the original event.
    """
    phase = _phase(transition)
    key = None if phase is None else f"phase-{phase}"
    event = _draft(document.plan, transition, key)
    repeats = [old for old in document.events if old.payload_hash == event.payload_hash]
    if repeats:
        original = repeats[0]
        if transition.phase is not None and key not in document.plan.state.phase_status:
            message = (
                "This evidence already completed another phase, "
                f"in {original.event_id}."
            )
            raise refusal("BAD_STATE", message, f"Give {key} an artifact of its own.")
        return document, original
    rivals = [old for old in document.events if old.revision >= event.revision]
    if rivals:
        rival = rivals[0]
        message = (
            f"The next id is {event.event_id}, "
            f"but {rival.event_id} exists with another payload."
        )
        hint = (
            "plan.revision is behind the events. "
            "Restore lifecycle.json from git, or mend that number."
        )
        raise refusal("INTEGRITY_CONFLICT", message, hint)
    if transition.base and not document.plan.phase_branches:
        stacked = replace(
            document.plan, phase_branches=Stack("stacked", transition.base)
        )
        document = replace(document, schema=2, plan=stacked)
    _require_legal(document, transition.type, key)
    if shape.is_too_large(event):
        message = "The event would be larger than the limit of 64 KiB."
        raise refusal(
            "EVENT_TOO_LARGE",
            message,
            "Name fewer artifacts, or one file that lists them.",
        )
    plan = replace(_evolve(document.plan, transition, phase), revision=event.revision)
    return replace(document, plan=plan, events=(*document.events, event)), event


def evidence_paths(refs: tuple[Ref, ...]) -> list[str]:
    return [
        ref.path for ref in refs if (ref.root, ref.kind) == ("plan", "phase-evidence")
    ]


def _phase(transition: Transition) -> int | None:
    if transition.type not in ("phase-complete", "phase-closed"):
        return None
    if transition.phase is not None:
        return transition.phase
    first_path = next(iter(evidence_paths(transition.refs)), "")
    named = re.search(r"phase[-_]([0-9]+)", first_path, re.IGNORECASE)
    if named:
        return int(named[1])
    hint = (
        "Add --phase N, or an artifact such as "
        "plan:phase-evidence:execution-plan/phase-1.md."
    )
    raise refusal(
        "PHASE_KEY_REQUIRED",
        f"Nothing says which phase this {transition.type} is for.",
        hint,
    )


def _draft(plan: Plan, transition: Transition, key: str | None) -> PlanEvent:
    revision = plan.revision + 1
    event = PlanEvent(
        event_id=shape.event_id(plan.plan_id, transition.type, revision),
        plan_id=plan.plan_id,
        type=transition.type,
        revision=revision,
        occurred_at=transition.at,
        artifact_refs=transition.refs,
        payload_hash="",
        proof_ref=None,
        proof_hash=None,
        delivery=PENDING,
    )
    return replace(event, payload_hash=shape.payload_hash(event, key))


def _require_legal(
    document: PlanDocument, event_type: PlanEventType, key: str | None
) -> None:
    plan = document.plan
    if plan.state.status == "DONE":
        raise refusal(
            "BAD_STATE", f"{plan.plan_id} is closed.", "Further work needs a new plan."
        )
    if event_type == "spec-approved" and plan.state.approval == "APPROVED":
        message = f"{plan.plan_id} is already approved, with other artifacts."
        raise refusal("BAD_STATE", message, "A changed spec needs a new plan.")
    if event_type != "phase-closed":
        return
    if document.schema < 2:
        message = f"phase-closed needs schema 2, and {plan.plan_id} has schema 1."
        raise refusal(
            "SCHEMA_UNSUPPORTED",
            message,
            "Add --stacked, which raises the schema for good.",
        )
    if plan.state.phase_status.get(key or "") != "COMPLETE":
        raise refusal(
            "BAD_STATE", f"{key} is not complete.", "Record its phase-complete first."
        )
    closings = (old for old in document.events if old.type == "phase-closed")
    for old in closings:
        if shape.payload_hash(old, key) == old.payload_hash:
            raise refusal(
                "BAD_STATE",
                f"{old.event_id} has closed {key}.",
                "A phase closes only once.",
            )


def _evolve(plan: Plan, transition: Transition, phase: int | None) -> Plan:
    state = plan.state
    match transition.type:
        case "spec-approved":
            state = replace(state, approval="APPROVED")
        case "phase-complete":
            state = replace(
                state, phase_status={**state.phase_status, f"phase-{phase}": "COMPLETE"}
            )
            plan = replace(plan, branch=transition.branch or plan.branch)
        case "plan-closed":
            state = replace(state, status="DONE")
    plan = replace(plan, state=state, plan_dir=transition.plan_dir or plan.plan_dir)
    return plan if phase is None else _with_branch(plan, phase)


def _with_branch(plan: Plan, phase: int) -> Plan:
    """In a stacked plan each phase has a branch, based on that of the phase before."""
    key, known, stack = f"phase-{phase}", plan.phases or {}, plan.phase_branches
    if key in known or not (stack and stack.root_base):
        return plan
    base = stack.root_base.branch
    if phase > 1:
        base = f"pocket/{plan.plan_id}/phase-{phase - 1}"
    return replace(
        plan, phases={**known, key: PhaseBranch(f"pocket/{plan.plan_id}/{key}", base)}
    )
