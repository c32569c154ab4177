"""The shape of Pocketto's `lifecycle.json`, its payload hash, and what makes one sound.

No I/O.
"""

import hashlib
import re
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from gzhooks.delivery.lifecycle.misfit import misfit_code
from gzhooks.delivery.outbox import clock, jsonfile
from gzhooks.delivery.outbox.attempts import PENDING, Delivery, Text
from gzhooks.delivery.outbox.registration import PlanEventType
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.text import one_line

EVENT_LIMIT = 65_536
SHA256 = r"^[0-9a-f]{64}\Z"

_Hash = Annotated[str, Meta(pattern=SHA256)]


class _Shape(Struct, frozen=True, forbid_unknown_fields=True):
    """Fields are in the order that Pocketto writes them.

    An unknown one would be lost on saving.
    """


class Ref(_Shape, frozen=True):
    root: Literal["spec", "plan"]
    kind: Text
    path: Text
    sha256: _Hash
    revision: Annotated[int, Meta(ge=0)]


class PlanEvent(_Shape, frozen=True):
    event_id: str
    plan_id: str
    type: PlanEventType
    revision: Annotated[int, Meta(ge=1)]
    occurred_at: str
    artifact_refs: Annotated[tuple[Ref, ...], Meta(min_length=1)]
    payload_hash: _Hash
    proof_ref: str | None
    proof_hash: str | None
    delivery: Delivery


class PlanState(_Shape, frozen=True):
    approval: Literal["PENDING", "APPROVED"]
    phase_status: dict[str, str]
    status: Literal["IN_PROGRESS", "DONE"]


class Base(_Shape, frozen=True):
    branch: str
    sha: str


class Stack(_Shape, frozen=True):
    mode: str
    root_base: Base | UnsetType = UNSET


class PhaseBranch(_Shape, frozen=True):
    branch: str
    base_branch: str


class Plan(_Shape, frozen=True):
    plan_id: str
    spec_dir: str
    plan_dir: Annotated[str, Meta(pattern=r"^[^\x00]+\Z")] | None
    branch: str | None
    state: PlanState
    revision: Annotated[int, Meta(ge=0)]
    phase_branches: Stack | UnsetType = UNSET
    phases: dict[str, PhaseBranch] | UnsetType = UNSET


class PlanDocument(_Shape, frozen=True):
    schema: Literal[1, 2]
    plan: Plan
    events: tuple[PlanEvent, ...]


def refusal(code: str, message: str, hint: Hint | str) -> GzError:
    return GzError(f"LIFECYCLE_{code}", message, hint)


def new(plan_id: str, spec_dir: str, plan_dir: str | None = None) -> PlanDocument:
    state = PlanState(approval="PENDING", phase_status={}, status="IN_PROGRESS")
    plan = Plan(plan_id, spec_dir, plan_dir, branch=None, state=state, revision=0)
    return PlanDocument(schema=1, plan=plan, events=())


def event_id(plan_id: str, event_type: str, revision: int) -> str:
    return f"{plan_id}:{event_type}:r{revision}"


def canonical_payload(event: PlanEvent, phase_key: str | None) -> bytes:
    def lf(text: str) -> str:
        return re.sub(r"\r\n?", "\n", text)

    payload = {
        "plan_id": lf(event.plan_id),
        "type": event.type,
        "artifact_refs": [
            replace(ref, kind=lf(ref.kind)) for ref in event.artifact_refs
        ],
        "proof_ref": event.proof_ref and lf(event.proof_ref),
        "proof_hash": event.proof_hash and lf(event.proof_hash),
    }
    if event.type == "phase-closed":
        payload["phase_key"] = phase_key
    return msgspec.json.encode(payload, order="sorted")


def payload_hash(event: PlanEvent, phase_key: str | None = None) -> str:
    return hashlib.sha256(canonical_payload(event, phase_key)).hexdigest()


def closed_phase(event: PlanEvent, plan: Plan) -> str | None:
    """Which phase a `phase-closed` event closed. Only its hash records that."""
    keys = plan.state.phase_status
    return next(
        (key for key in keys if payload_hash(event, key) == event.payload_hash), None
    )


def is_too_large(event: PlanEvent) -> bool:
    """Measured as committed, so that no adapter's answer can make it unreadable."""
    return len(msgspec.json.encode(replace(event, delivery=PENDING))) > EVENT_LIMIT


def damaged(path: str, code: str, fault: object) -> GzError:
    hint = (
        "Undo the edit, or restore the file from git. "
        "If a newer tool wrote it, upgrade gzhooks."
    )
    return refusal(code, f"{path} cannot be used: {one_line(str(fault))}.", hint)


def parse(data: bytes, path: str) -> PlanDocument:
    document = _decode(data, path)
    revisions = set()
    for event in document.events:
        fault = _fault(event, document.plan)
        if fault:
            code, what = fault
            raise damaged(path, code, f"event {event.event_id[:200]} {what}")
        if event.revision in revisions:
            what = f"two events have revision {event.revision}"
            raise damaged(path, "INTEGRITY_CONFLICT", what)
        revisions.add(event.revision)
    return document


def _decode(data: bytes, path: str) -> PlanDocument:
    try:
        return jsonfile.decode(data, PlanDocument)
    except jsonfile.Misshapen as error:
        code = None
        # The JSON can also break off further on, past where msgspec stopped.
        with suppress(jsonfile.Malformed):
            code = misfit_code(jsonfile.decode(data, object), PlanDocument)
        raise damaged(path, code or "CORRUPT", error) from None
    except jsonfile.Malformed as error:
        if b"\n<<<<<<< " in b"\n" + data:
            raise damaged(path, "CORRUPT", "it has git's conflict markers") from None
        raise damaged(path, "CORRUPT", error) from None


def _fault(event: PlanEvent, plan: Plan) -> tuple[str, str] | None:
    if is_too_large(event):
        return "EVENT_TOO_LARGE", "is larger than the limit of 64 KiB"
    if event.plan_id != plan.plan_id:
        return "PLAN_MISMATCH", "belongs to another plan"
    if event.event_id != event_id(event.plan_id, event.type, event.revision):
        return "BAD_EVENT_ID", "is not named <plan_id>:<type>:r<revision>"
    try:
        clock.parse(event.occurred_at)
    except ValueError:
        return "BAD_TIMESTAMP", "has an occurred_at that is not a time"
    if event.type == "phase-closed":
        intact = closed_phase(event, plan) is not None
    else:
        intact = payload_hash(event) == event.payload_hash
    return None if intact else ("BAD_PAYLOAD_HASH", "does not match its payload_hash")
