"""Commits one lifecycle event, together with the state that it leads to.

`transition` reads the artifacts and git, and writes the files. `_apply` and the
functions after it hold the rules, and do no I/O. Nothing here calls an adapter.
"""

import os
import re
from datetime import UTC, datetime
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.delivery import adapters, task_log
from gzhooks.delivery.adapters import PLAN_EVENTS, PlanEventType
from gzhooks.delivery.attempts import PENDING, DeliveryStatus, stamp
from gzhooks.delivery.lifecycle import (
    SHA256,
    Base,
    PhaseBranch,
    Plan,
    PlanArtifact,
    PlanDocument,
    PlanEvent,
    Stack,
    Store,
    check_artifact,
    event_id_of,
    evidence_paths,
    is_too_large,
    new_document,
    payload_hash,
    refusal,
)
from gzhooks.errors import GzError
from gzhooks.git import run as git
from gzhooks.hints import Hint

ARTIFACT_FORM = "ROOT:KIND:PATH[:SHA256]"


class Dispatch(Struct):
    attempted: bool
    deferred: bool
    reason: str


class Committed(Struct):
    """What `gz lifecycle transition --json` answers."""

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


class _Request(Struct, frozen=True):
    """A transition that is asked for, with its files already checked."""

    type: PlanEventType
    refs: tuple[PlanArtifact, ...]
    at: str
    phase: int | None
    plan_dir: str | None
    branch: str | None
    base: Base | None  # Given only to make a plan stacked that is not yet.


def transition(
    store: Store,
    name: str,
    artifacts: list[str],
    *,
    plan_dir: str | None,
    phase: int | None,
    stacked: bool,
) -> Committed:
    """Commit an event of the type `name`, unless it is a repeat, and update the log."""
    if name not in PLAN_EVENTS:
        hint = f"Use {', '.join(PLAN_EVENTS)}."
        raise refusal("UNKNOWN_TYPE", f"{name!r} is not an event type.", hint)
    if not artifacts:
        hint = f"Add --artifact {ARTIFACT_FORM}."
        raise refusal("BAD_ARTIFACT", "An event needs an artifact.", hint)
    event_type = cast(PlanEventType, name)
    named = [_parse_artifact(text) for text in artifacts]
    branch = None
    if stacked or event_type == "phase-complete":
        branch = git.current_branch(store.folder)
    with store.guard():
        before = store.find() or new_document(
            store.plan_id, store.portable(store.folder)
        )
        folder = _plan_folder(store, before, plan_dir)
        begins_stack = stacked and not before.plan.phase_branches
        request = _Request(
            event_type,
            _checked_artifacts(named, event_type, store.folder, folder),
            at=stamp(datetime.now(UTC)),
            phase=phase,
            plan_dir=folder and store.portable(folder),
            branch=branch,
            base=_stack_base(store, branch) if begins_stack else None,
        )
        after, event = _apply(before, request)
        if after is not before:
            store.save(after)
    if after is not before and folder:
        _update_log_after(store, folder, event)
    registered = os.path.exists(os.path.join(store.root, adapters.FILE))
    reason = "adapter-registered" if registered else "no-adapter-registration"
    dispatch = Dispatch(attempted=False, deferred=True, reason=reason)
    return Committed(
        event.event_id,
        store.plan_id,
        name,
        event.revision,
        event.delivery.status,
        after.plan.plan_dir,
        dispatch,
    )


def _parse_artifact(text: str) -> PlanArtifact:
    """Read one `--artifact`. A hash that is left off is empty."""
    parts = text.split(":")
    if len(parts) < 3:
        message = f"--artifact {text!r} is not {ARTIFACT_FORM}."
        raise GzError("USAGE", message, "For example: spec:spec:design.md")
    root, kind, *rest = parts
    # Anything after a further colon is the hash, so a mistyped hash is never taken for
    # part of a path.
    digest = rest.pop() if len(rest) > 1 else ""
    path = ":".join(rest)
    if root not in ("spec", "plan"):
        message = f"{root!r} is not a root."
        raise refusal("BAD_ARTIFACT_ROOT", message, "The roots are spec and plan.")
    if not kind:
        message = f"--artifact {text!r} has no kind."
        raise refusal("BAD_ARTIFACT", message, f"Write it as {ARTIFACT_FORM}.")
    if digest and not re.match(SHA256, digest):
        hint = (
            "Leave it off to have it computed. "
            "After a path that has a colon, end with a colon."
        )
        message = f"{digest!r} is not 64 lowercase hex digits."
        raise refusal("BAD_ARTIFACT_HASH", message, hint)
    return PlanArtifact("spec" if root == "spec" else "plan", kind, path, digest, 1)


def _checked_artifacts(
    named: list[PlanArtifact], event_type: PlanEventType, spec: str, plan: str | None
) -> tuple[PlanArtifact, ...]:
    """The artifacts with their hashes, each checked in its root's folder."""
    if event_type == "spec-approved":
        if any(ref.root != "spec" for ref in named):
            message = "spec-approved takes artifacts from the spec root only."
            raise refusal("BAD_ARTIFACT_ROOT", message, "Write each as spec:KIND:PATH.")
        return tuple(check_artifact(ref, spec) for ref in named)
    if plan is None:
        message = f"{event_type} needs the plan directory, and none is recorded."
        hint = "Add --plan-dir DIR. It is remembered."
        raise refusal("PLAN_DIR_REQUIRED", message, hint)
    if not os.path.isdir(plan):
        message = f"The recorded plan directory, {plan!r}, is not there."
        hint = "If it has moved, add --plan-dir DIR."
        raise refusal("ARTIFACT_MISSING", message, hint)
    folders = {"spec": spec, "plan": plan}
    return tuple(check_artifact(ref, folders[ref.root]) for ref in named)


def _plan_folder(store: Store, document: PlanDocument, given: str | None) -> str | None:
    if given is None:
        return store.plan_folder(document)
    if not os.path.isdir(given):
        message = f"--plan-dir {given!r} is not a directory."
        raise refusal("ARTIFACT_MISSING", message, "Check the path.")
    return os.path.abspath(given)


def _stack_base(store: Store, branch: str | None) -> Base:
    """The current branch and commit, on which a stacked plan's phase 1 builds."""
    sha = git.head_commit(store.folder)
    if branch and sha:
        return Base(branch, sha)
    message = (
        "--stacked records the current git branch and commit as the base of phase 1, "
        "and found none."
    )
    hint = "Switch to the branch that the phases build on."
    raise refusal("BRANCH_REQUIRED", message, hint)


def _update_log_after(store: Store, folder: str, event: PlanEvent) -> None:
    if os.path.exists(os.path.join(folder, task_log.LOG_FILE)):
        try:
            task_log.update_log(store, folder)
        except GzError as error:
            raise LogBehind(store, event, error.message) from None
        except OSError as error:
            raise LogBehind(store, event, f"{error.strerror}.") from None


def _apply(document: PlanDocument, request: _Request) -> tuple[PlanDocument, PlanEvent]:
    """The next document and its event.

    A repeat gives back the same document and the original event.
    """
    phase = _phase_number(request)
    key = None if phase is None else f"phase-{phase}"
    event = _new_event(document.plan, request, key)
    repeats = [old for old in document.events if old.payload_hash == event.payload_hash]
    if repeats:
        if request.phase is not None and key not in document.plan.state.phase_status:
            earlier = repeats[0].event_id
            message = f"This evidence already completed another phase, in {earlier}."
            raise refusal("BAD_STATE", message, f"Give {key} an artifact of its own.")
        return document, repeats[0]
    rivals = [old for old in document.events if old.revision >= event.revision]
    if rivals:
        message = (
            f"The next id is {event.event_id}, "
            f"but {rivals[0].event_id} exists with another payload."
        )
        hint = (
            "plan.revision is behind the events. "
            "Restore lifecycle.json from git, or mend that number."
        )
        raise refusal("INTEGRITY_CONFLICT", message, hint)
    if request.base:
        stacked = replace(document.plan, phase_branches=Stack("stacked", request.base))
        document = replace(document, schema=2, plan=stacked)
    _require_legal(document, request.type, key)
    if is_too_large(event):
        message = "The event would be larger than the limit of 64 KiB."
        hint = "Name fewer artifacts, or one file that lists them."
        raise refusal("EVENT_TOO_LARGE", message, hint)
    plan = replace(_evolve(document.plan, request, phase), revision=event.revision)
    return replace(document, plan=plan, events=(*document.events, event)), event


def _phase_number(request: _Request) -> int | None:
    """The phase that a phase event is for, from `--phase` or its evidence's path."""
    if request.type not in ("phase-complete", "phase-closed"):
        return None
    if request.phase is not None:
        return request.phase
    first_path = next(iter(evidence_paths(request.refs)), "")
    named = re.search(r"phase[-_]([0-9]+)", first_path, re.IGNORECASE)
    if named:
        return int(named[1])
    hint = (
        "Add --phase N, or an artifact such as "
        "plan:phase-evidence:execution-plan/phase-1.md."
    )
    message = f"Nothing says which phase this {request.type} is for."
    raise refusal("PHASE_KEY_REQUIRED", message, hint)


def _new_event(plan: Plan, request: _Request, key: str | None) -> PlanEvent:
    revision = plan.revision + 1
    event = PlanEvent(
        event_id=event_id_of(plan.plan_id, request.type, revision),
        plan_id=plan.plan_id,
        type=request.type,
        revision=revision,
        occurred_at=request.at,
        artifact_refs=request.refs,
        payload_hash="",
        proof_ref=None,
        proof_hash=None,
        delivery=PENDING,
    )
    return replace(event, payload_hash=payload_hash(event, key))


def _require_legal(
    document: PlanDocument, event_type: PlanEventType, key: str | None
) -> None:
    plan = document.plan
    if plan.state.status == "DONE":
        message = f"{plan.plan_id} is closed."
        raise refusal("BAD_STATE", message, "Further work needs a new plan.")
    if event_type == "spec-approved" and plan.state.approval == "APPROVED":
        message = f"{plan.plan_id} is already approved, with other artifacts."
        raise refusal("BAD_STATE", message, "A changed spec needs a new plan.")
    if event_type != "phase-closed":
        return
    if document.schema < 2:
        message = f"phase-closed needs schema 2, and {plan.plan_id} has schema 1."
        hint = "Add --stacked, which raises the schema for good."
        raise refusal("SCHEMA_UNSUPPORTED", message, hint)
    if plan.state.phase_status.get(key or "") != "COMPLETE":
        message = f"{key} is not complete."
        raise refusal("BAD_STATE", message, "Record its phase-complete first.")
    for old in document.events:
        if old.type == "phase-closed" and payload_hash(old, key) == old.payload_hash:
            message = f"{old.event_id} has closed {key}."
            raise refusal("BAD_STATE", message, "A phase closes only once.")


def _evolve(plan: Plan, request: _Request, phase: int | None) -> Plan:
    """The plan after a legal transition."""
    state = plan.state
    match request.type:
        case "spec-approved":
            state = replace(state, approval="APPROVED")
        case "phase-complete":
            statuses = {**state.phase_status, f"phase-{phase}": "COMPLETE"}
            state = replace(state, phase_status=statuses)
            plan = replace(plan, branch=request.branch or plan.branch)
        case "plan-closed":
            state = replace(state, status="DONE")
    plan = replace(plan, state=state, plan_dir=request.plan_dir or plan.plan_dir)
    return plan if phase is None else _with_branch(plan, phase)


def _with_branch(plan: Plan, phase: int) -> Plan:
    """The plan with this phase's branch recorded, if the plan is stacked.

    Each phase's branch is based on that of the phase before.
    """
    key, known, stack = f"phase-{phase}", plan.phases or {}, plan.phase_branches
    if key in known or not (stack and stack.root_base):
        return plan
    base = stack.root_base.branch
    if phase > 1:
        base = f"pocket/{plan.plan_id}/phase-{phase - 1}"
    branch = PhaseBranch(f"pocket/{plan.plan_id}/{key}", base)
    return replace(plan, phases={**known, key: branch})
