"""A plan's `lifecycle.json`, in Pocketto's format: its shape, hashes and checks.

`Store` loads and saves it. Every load checks the whole file, and refuses a damaged one
with the error code that Pocketto would give.
"""

import hashlib
import os
import re
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, inspect
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.artifacts import resolve_inside
from gzhooks.delivery import jsonfile
from gzhooks.delivery.adapters import PlanEventType, find_root
from gzhooks.delivery.attempts import PENDING, Delivery, Text, parse_time
from gzhooks.delivery.locks import guarded
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.project.layout import program_in
from gzhooks.text import one_line

_EVENT_LIMIT = 65_536
SHA256 = r"^[0-9a-f]{64}\Z"

_Hash = Annotated[str, Meta(pattern=SHA256)]

# A field that is named here has its own code, for whatever is wrong in or below it.
_FIELD_CODES = {
    "schema": "SCHEMA_UNSUPPORTED",
    "delivery": "BAD_DELIVERY",
    "artifact_refs": "BAD_ARTIFACT",
    "type": "UNKNOWN_TYPE",
    "revision": "BAD_REVISION",
    "event_id": "BAD_EVENT_ID",
    "occurred_at": "BAD_TIMESTAMP",
    "payload_hash": "BAD_PAYLOAD_HASH",
    "proof_ref": "BAD_PROOF",
    "proof_hash": "BAD_PROOF",
}


class _Shape(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of the file's objects, whose fields are in Pocketto's order.

    An unknown field is refused, because it would be lost on saving.
    """


class PlanArtifact(_Shape, frozen=True):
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
    artifact_refs: Annotated[tuple[PlanArtifact, ...], Meta(min_length=1)]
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


class Store:
    """A plan's spec directory, which holds its `lifecycle.json` and its locks."""

    def __init__(self, spec_dir: str) -> None:
        if not os.path.isdir(spec_dir):
            message = f"{one_line(spec_dir)} is not a directory."
            hint = "Name the folder that holds the plan's spec."
            raise refusal("BAD_SPEC_DIR", message, hint)
        self.folder = os.path.abspath(spec_dir)
        self.plan_id = os.path.basename(self.folder)
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", self.plan_id):
            message = (
                "A plan takes its id from its folder, "
                f"and {self.plan_id!r} is not a valid id."
            )
            hint = "Rename it with lowercase letters, digits and hyphens."
            raise refusal("BAD_PLAN_ID", message, hint)
        self.root = find_root(self.folder)
        self.path = os.path.join(self.folder, "lifecycle.json")
        self.lock = os.path.join(self.folder, ".lifecycle.lock")

    def command(self, action: str, *words: str) -> NextCommand:
        """A `gz lifecycle` command for this plan, as typed in the current folder."""
        spec_dir = os.path.relpath(self.folder)
        return program_in(self.root).lifecycle(action, spec_dir, *words)

    def guard(self) -> AbstractContextManager[None]:
        return guarded(self.lock)

    def find(self) -> PlanDocument | None:
        """The checked document, or None if there is no file yet."""
        try:
            document = parse_document(jsonfile.read(self.path), self.path)
        except FileNotFoundError:
            return None
        except jsonfile.Malformed as error:
            raise _damaged(self.path, "CORRUPT", error) from None
        if document.plan.plan_id != self.plan_id:
            message = (
                f"{self.path} is for the plan {one_line(document.plan.plan_id)}, "
                f"not {self.plan_id}."
            )
            hint = "Give the folder its old name back."
            raise refusal("PLAN_MISMATCH", message, hint)
        return document

    def load(self) -> PlanDocument:
        document = self.find()
        if document:
            return document
        command = self.command(
            "transition", "spec-approved", "--artifact", "spec:spec:FILE"
        )
        hint = Hint("To start one:", command)
        raise refusal("NOT_FOUND", f"{self.path} does not exist.", hint)

    def save(self, document: PlanDocument) -> None:
        data = jsonfile.pretty(document)
        if len(data) > jsonfile.LIMIT:
            message = f"{self.path} would be larger than the limit of 16 MiB."
            raise refusal("PERSISTENCE", message, "Carry on in a new plan.")
        disk.replace(self.path, data)

    def plan_folder(self, document: PlanDocument) -> str | None:
        """The absolute path of the plan directory, if one is recorded."""
        stored = document.plan.plan_dir
        return os.path.normpath(os.path.join(self.root, stored)) if stored else None

    def portable(self, folder: str) -> str:
        """A folder's path for storing: if it can be, relative to the project root."""
        real, root = Path(folder).resolve(), Path(self.root).resolve()
        in_project = self.root != self.folder and real.is_relative_to(root)
        if in_project:
            return real.relative_to(root).as_posix()
        return os.path.abspath(folder)


def refusal(code: str, message: str, hint: Hint | str) -> GzError:
    """An error whose code has Pocketto's prefix."""
    return GzError(f"LIFECYCLE_{code}", message, hint)


def new_document(
    plan_id: str, spec_dir: str, plan_dir: str | None = None
) -> PlanDocument:
    state = PlanState(approval="PENDING", phase_status={}, status="IN_PROGRESS")
    plan = Plan(plan_id, spec_dir, plan_dir, branch=None, state=state, revision=0)
    return PlanDocument(schema=1, plan=plan, events=())


def event_id_of(plan_id: str, event_type: str, revision: int) -> str:
    return f"{plan_id}:{event_type}:r{revision}"


def evidence_paths(refs: tuple[PlanArtifact, ...]) -> list[str]:
    return [
        ref.path for ref in refs if (ref.root, ref.kind) == ("plan", "phase-evidence")
    ]


def check_artifact(ref: PlanArtifact, folder: str) -> PlanArtifact:
    """The reference with its hash, if the file is in `folder` and is unchanged."""
    name = one_line(f"{ref.root}:{ref.path}")
    try:
        with open(resolve_inside(folder, ref.path), "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except GzError as error:
        raise refusal(error.code, one_line(error.message), error.hint) from None
    except OSError as error:
        message = f"{name} cannot be read: {error.strerror}."
        raise refusal("ARTIFACT_IO", message, "Mend that.") from None
    if ref.sha256 not in ("", digest):
        message = f"{name} has changed: its SHA-256 is {digest}, not {ref.sha256}."
        hint = "Restore the file, or give the hash of what you mean."
        raise refusal("ARTIFACT_STALE", message, hint)
    return replace(ref, sha256=digest)


def canonical_payload(event: PlanEvent, phase_key: str | None) -> bytes:
    """The bytes that an event's `payload_hash` covers."""

    def lf(text: str) -> str:
        return re.sub(r"\r\n?", "\n", text)

    refs = [replace(ref, kind=lf(ref.kind)) for ref in event.artifact_refs]
    payload = {
        "plan_id": lf(event.plan_id),
        "type": event.type,
        "artifact_refs": refs,
        "proof_ref": event.proof_ref and lf(event.proof_ref),
        "proof_hash": event.proof_hash and lf(event.proof_hash),
    }
    if event.type == "phase-closed":
        payload["phase_key"] = phase_key
    return msgspec.json.encode(payload, order="sorted")


def payload_hash(event: PlanEvent, phase_key: str | None) -> str:
    return hashlib.sha256(canonical_payload(event, phase_key)).hexdigest()


def is_too_large(event: PlanEvent) -> bool:
    """True if the event is over the size limit.

    Its delivery record is left out, so that no adapter's reply can make it unreadable.
    """
    return len(msgspec.json.encode(replace(event, delivery=PENDING))) > _EVENT_LIMIT


def parse_document(data: bytes, path: str) -> PlanDocument:
    """Decode a `lifecycle.json`, and check each of its events."""
    document = _decode(data, path)
    revisions = set()
    for event in document.events:
        fault = _fault(event, document.plan)
        if fault:
            code, what = fault
            raise _damaged(path, code, f"event {event.event_id[:200]} {what}")
        if event.revision in revisions:
            what = f"two events have revision {event.revision}"
            raise _damaged(path, "INTEGRITY_CONFLICT", what)
        revisions.add(event.revision)
    return document


def _decode(data: bytes, path: str) -> PlanDocument:
    try:
        return jsonfile.decode(data, PlanDocument)
    except jsonfile.Misshapen as error:
        code = None
        # The JSON can also break off further on, past where msgspec stopped.
        with suppress(jsonfile.Malformed):
            code = _shape_code(jsonfile.decode(data, object), PlanDocument)
        raise _damaged(path, code or "CORRUPT", error) from None
    except jsonfile.Malformed as error:
        if b"\n<<<<<<< " in b"\n" + data:
            raise _damaged(path, "CORRUPT", "it has git's conflict markers") from None
        raise _damaged(path, "CORRUPT", error) from None


def _fault(event: PlanEvent, plan: Plan) -> tuple[str, str] | None:
    """The code and the message for what is wrong with an event, if anything is."""
    if is_too_large(event):
        return "EVENT_TOO_LARGE", "is larger than the limit of 64 KiB"
    if event.plan_id != plan.plan_id:
        return "PLAN_MISMATCH", "belongs to another plan"
    if event.event_id != event_id_of(event.plan_id, event.type, event.revision):
        return "BAD_EVENT_ID", "is not named <plan_id>:<type>:r<revision>"
    try:
        parse_time(event.occurred_at)
    except ValueError:
        return "BAD_TIMESTAMP", "has an occurred_at that is not a time"
    # Only its hash records which phase a `phase-closed` event closed.
    keys = plan.state.phase_status if event.type == "phase-closed" else [None]
    if not any(payload_hash(event, key) == event.payload_hash for key in keys):
        return "BAD_PAYLOAD_HASH", "does not match its payload_hash"
    return None


def _damaged(path: str, code: str, fault: object) -> GzError:
    hint = (
        "Undo the edit, or restore the file from git. "
        "If a newer tool wrote it, upgrade gzhooks."
    )
    return refusal(code, f"{path} cannot be used: {one_line(str(fault))}.", hint)


def _shape_code(value: object, shape: type[Struct]) -> str | None:
    """Pocketto's error code for a value that does not fit a struct, or None if it fits.

    msgspec says what is wrong only in prose. So once it has refused a document, this
    walks the JSON beside the structs to find the first value at fault.
    """
    if not isinstance(value, dict):
        return "NOT_OBJECT"
    fields = {field.name: field for field in msgspec.structs.fields(shape)}
    for name, item in value.items():
        if name not in fields:
            return "UNKNOWN_FIELD"
        if not _fits(item, fields[name].type):
            return _FIELD_CODES.get(name) or _code_below(item, fields[name].type)
    if any(field.required and field.name not in value for field in fields.values()):
        return "MISSING_FIELD"
    return None


def _fits(value: object, annotation: Any) -> bool:
    try:
        msgspec.convert(value, annotation)
    except (ValueError, RecursionError):
        return False
    return True


def _code_below(value: object, annotation: Any) -> str:
    """The error code for a bad struct, or for a list or a map that holds one."""
    items: list[object] = [value]
    expected = inspect.type_info(annotation)
    if isinstance(expected, inspect.VarTupleType) and isinstance(value, list):
        items, expected = value, expected.item_type
    elif isinstance(expected, inspect.DictType):
        if not isinstance(value, dict):
            return "NOT_OBJECT"
        items, expected = list(value.values()), expected.value_type
    if isinstance(expected, inspect.StructType):
        for item in items:
            code = _shape_code(item, expected.cls)
            if code:
                return code
    return "CORRUPT"
