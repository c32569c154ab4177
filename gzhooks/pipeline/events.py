"""The seven pipeline events, and the hash that chains them.

The docstrings of the events and of their parts are also the descriptions in the schema
that `gz ledger schema` prints.
"""

import hashlib
from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

SCHEMA = "gzkit.ledger.v1"
# An id becomes a file name and a shell word, so it holds nothing that either would
# interpret.
ID_PATTERN = r"^\w[\w.+-]{0,179}$"
_UNHASHED = ("payload_hash", "ts", "timestamp", "actor")

Stage = Literal["implement", "verify", "ceremony", "sync"]
Mode = Literal["normal", "exception"]
StageOutcome = Literal["passed", "failed", "skipped"]
Level = Literal["warning", "note"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class Actor(Struct, frozen=True, omit_defaults=True):
    """A git identity, and the agent with its session and its model if there is one."""

    name: str | None = None
    email: str | None = None
    agent: str | None = None
    session: str | None = None
    # git's name for the linked worktree, if that is where they acted.
    worktree: str | None = None
    # As the agent's host named it to our hooks.
    model: str | None = None

    @property
    def person(self) -> str:
        """The email, or else the name, by which a run has an owner. May be empty."""
        return (self.email or self.name or "").lower()

    @property
    def agent_at_work(self) -> "AgentAtWork | None":
        return AgentAtWork(self.agent, self.model) if self.agent else None


class AgentAtWork(Struct, frozen=True):
    """An agent, and its model if that is known."""

    agent: str
    model: str | None

    def __str__(self) -> str:
        return f"{self.agent} ({self.model})" if self.model else self.agent


def agents_and_models(at_work: Sequence[AgentAtWork]) -> dict[str, list[str]]:
    """The same agents as JSON has them: two lists of names."""
    return {
        "agents": list(dict.fromkeys(each.agent for each in at_work)),
        "models": list(dict.fromkeys(each.model for each in at_work if each.model)),
    }


class ArtifactRef(Struct, frozen=True):
    """A file, by relative path and hash."""

    root: str
    kind: str
    path: str
    sha256: str
    revision: int = 1


class Counts(Struct, frozen=True):
    """How many tests a check ran, by its own summary."""

    # Those that passed or failed.
    ran: int
    # Those that were skipped, deselected, pending or expected to fail.
    skipped: int


class Check(Struct, frozen=True, omit_defaults=True):
    """One verification command and how it ended."""

    command: str
    exit_code: int
    milliseconds: int
    output_sha256: str
    tests: Counts | None = None
    # A hash of the clone and of the files that the result stands for. There is none if
    # they changed while it ran.
    inputs: str | None = None
    # The result is an earlier verification's, which had the same inputs.
    reused: bool = False


class Comment(Struct, frozen=True, omit_defaults=True):
    """What a reviewer said of a file, or of some of its lines.

    It quotes none of them, since a line may be rejected for holding a secret.
    """

    path: str
    text: str
    # None for the file as a whole.
    line: int | None = None
    last_line: int | None = None
    # The file's mode and blob id at the time. None if the change deletes it.
    version: str | None = None
    # If the change removes the lines, the version that has them.
    removed_from: str | None = None

    @property
    def place(self) -> str:
        """The path and the lines, for a person to read."""
        place = f"{self.path}:{self.line}" if self.line else self.path
        if self.last_line:
            place += f"-{self.last_line}"
        return f"{place} (removed)" if self.removed_from else place


class Flag(Struct, frozen=True, omit_defaults=True):
    """Something in a change that its reviewer should look at."""

    kind: str
    level: Level
    path: str | None
    # For what was removed, the line that it had.
    line: int | None
    message: str
    # A few lines of the diff. The ledger never has them.
    diff: tuple[str, ...] = ()

    @property
    def is_warning(self) -> bool:
        return self.level == "warning"

    @property
    def bare(self) -> "Flag":
        """The flag as the ledger has it."""
        return replace(self, diff=())


class FileHashes(Struct, frozen=True, array_like=True):
    """Two hashes of what a change does to a file of tests or check settings."""

    whole: str = ""
    # Of what it does to the tests and settings that were there before. Often empty.
    to_old: str = ""


class Tried(Struct, frozen=True):
    """Hashes by which a later verification can tell that only tests have changed."""

    # Of the change to all files but tests, check settings and docs.
    code: str
    # By the hash of the path that each file had before the change.
    tests: dict[str, FileHashes]


class Edit(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a change does to one path.

    `before` and `after` are each a mode and a blob id, or null for an absent path.
    """

    path: str
    before: str | None
    after: str | None
    # The hash of the patch from `before` to `after`, if the file is text.
    patch: str | None = None
    # The same from the merge base, where earlier attested edits lead to `before`.
    whole_patch: str | None = None
    # How many lines the patch adds and removes.
    added: int = 0
    removed: int = 0
    # With `whole_patch`, the hash of those earlier edits' own patch.
    earlier_patch: str | None = None

    @property
    def patches(self) -> tuple[str, ...]:
        """The hashes by which the edit is known on other content."""
        return tuple(filter(None, (self.patch, self.whole_patch)))


class ProjectIdentity(Struct, frozen=True):
    """What tells one project from another, in all of its clones and forks."""

    # The root of the repository's first-parent history, once there is a commit.
    first_commit: str | None
    # The project's folder from the top. It is empty, or ends in a slash.
    folder: str


class SignedBrief(Struct, frozen=True):
    path: str
    blob: str


class Signature(Struct, frozen=True):
    """An attestation's signature, and the facts in its statement that no event has."""

    project: ProjectIdentity
    # The name under which the signers file lists the key.
    principal: str
    signed_at: str
    brief: SignedBrief | None
    # The armoured signature, as ssh-keygen writes it.
    sshsig: str = ""


class Evidence(Struct, frozen=True, omit_defaults=True):
    """What a stage saw."""

    # A hash of the blob ids of all the files in scope.
    digest: str | None = None
    # Only 0.1.0 needed this. `change/release_0_1.py` reads it.
    changed: dict[str, str | None] = {}
    commands: tuple[Check, ...] = ()
    attestation: Literal["human", "self-close-exception"] | None = None
    attestor: str | None = None
    text: str | None = None
    # The hash of the edits.
    change: str | None = None
    edits: tuple[Edit, ...] = ()
    # Holds the edits instead, if they are many.
    edits_file: ArtifactRef | None = None
    # The id of the tree that the checks ran on: all files, less the pipeline's own.
    content: str | None = None
    # A hash by which the clone where they ran can tell, and nobody else.
    clone: str | None = None
    # Recorded if a check failed, in this verification or an earlier one of the run.
    tried: Tried | None = None
    # The flags that no diff could show, as they come from how the checks went.
    flags: tuple[Flag, ...] = ()
    # All the warnings that the attestor was shown.
    warnings: tuple[Flag, ...] = ()
    # How many other uncommitted files the attestation leaves out.
    left_out: int = 0
    # The hash of the brief as it was attested.
    brief: str | None = None
    # The host in whose conversation the person answered, if not in a terminal.
    via: str | None = None
    # For a signed or a second attestation, or a rejection, the hash of the
    # verification's event.
    verification: str | None = None
    signature: Signature | None = None
    # Why the attestor overrides the checks that failed.
    despite: str | None = None
    # A rejection's comments. Its reason is `text`.
    comments: tuple[Comment, ...] = ()

    @property
    def failed_commands(self) -> list[str]:
        failed = (check.command for check in self.commands if check.exit_code)
        return list(dict.fromkeys(failed))


class ChangeBase(Struct, frozen=True):
    """What `--base` named. `ref` is its full name, if it is a branch that can move."""

    commit: str
    ref: str | None = None
    # The change is all that differs from there, even if it is accounted for.
    afresh: bool = False


class Blocker(Struct, frozen=True):
    """What stops a run.

    Verifying again clears a `verification` one; only unblocking clears the rest.
    """

    reason: str
    action: str | None = None
    cause: Literal["operator", "verification"] = "operator"


class Event(Struct, frozen=True, kw_only=True, tag_field="event"):
    """The envelope. It is empty on a draft, until `seal` fills it."""

    schema: str = SCHEMA
    id: Annotated[str, msgspec.Meta(pattern=ID_PATTERN)] = ""
    ts: str = ""
    parent: str | None = None
    event_id: str = ""
    revision: Annotated[int, msgspec.Meta(ge=1, le=2**53)] = 0
    prev: str | None = None
    payload_hash: str = ""
    actor: Actor = Actor()
    obpi_id: str = ""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def begins_run(self) -> bool:
        return self.kind == "pipeline-started"


class Started(Event, frozen=True, tag="pipeline-started"):
    """A run begins.

    An adopted one began elsewhere: it keeps its stage and blockers, but has no
    evidence.
    """

    parent_adr: str | None = None
    lane: str = "lite"
    execution_mode: Mode = "normal"
    entry_point: Literal["full", "implement", "verify", "ceremony", "sync"] = "full"
    receipt_state: str = "missing"
    base_commit: str | None = None
    allowed_paths: tuple[str, ...] = ()
    brief: ArtifactRef | None = None
    adopted: bool = False
    blockers: tuple[Blocker, ...] = ()
    change_base: ChangeBase | None = None


class StageEntered(Event, frozen=True, tag="pipeline-stage-entered"):
    """The run moves to a stage. Re-entering `implement` records the scope afresh."""

    stage: Stage
    timestamp: str = ""
    allowed_paths: tuple[str, ...] | None = None
    brief: ArtifactRef | None = None
    change_base: ChangeBase | None = None
    # Those of the patterns that a human has just added.
    by_hand: tuple[str, ...] = ()


class StageCompleted(Event, frozen=True, tag="pipeline-stage-completed"):
    """Verification ran, or the ceremony was held. A failed ceremony is a rejection."""

    stage: Stage
    outcome: StageOutcome
    evidence: Evidence = msgspec.field(default_factory=Evidence)

    @property
    def is_rejection(self) -> bool:
        return (self.stage, self.outcome) == ("ceremony", "failed")


class Blocked(Event, frozen=True, tag="pipeline-blocked"):
    """Something stops the run from reaching the next stage."""

    stage: Stage
    blocker_reason: str
    required_action: str | None = None
    cause: Literal["operator", "verification"] = "operator"


class Resumed(Event, frozen=True, tag="pipeline-resumed"):
    """Someone takes the run up, clears its blockers or settles its conflict.

    With `evidence`, they add their attestation to a run that is completed.
    """

    resume_stage: Stage
    cause: Literal["session", "unblocked", "resolved"] = "session"
    previous_session: str | None = None
    discards: tuple[str, ...] = ()
    evidence: Evidence | None = None


class Aborted(Event, frozen=True, tag="pipeline-aborted"):
    """The run ends unfinished."""

    stage: Stage
    abort_reason: str
    handoff_created: bool = False


class Completed(Event, frozen=True, tag="pipeline-completed"):
    """A commit holds the attested content."""

    final_stage: Stage = "sync"
    sync_commit: str | None = None


class FromNewerVersion(Event, frozen=True):
    """An event whose hash is right, but whose name or values we do not know.

    We never write one. Only its envelope is read, and its scope if it gives one.
    """

    name: str
    allowed_paths: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return self.name


KIND_PREFIX = "pipeline-"
AnyEvent = (
    Started | StageEntered | StageCompleted | Blocked | Resumed | Aborted | Completed
)
KINDS = frozenset(str(kind.__struct_config__.tag) for kind in get_args(AnyEvent))
_E = TypeVar("_E", bound=Event)


class Entry(Struct, frozen=True):
    """An event, and its row as canonical JSON, with any fields that we do not know."""

    event: Event
    line: bytes


def canonical(row: object) -> bytes:
    """The row as compact JSON with sorted keys, which is the form that is hashed."""
    return msgspec.json.encode(row, order="sorted")


def payload_hash(row: dict[str, object]) -> str:
    """The hash that names an event. It leaves out the times and the actor."""
    hashed = {key: value for key, value in row.items() if key not in _UNHASHED}
    return hashlib.sha256(canonical(hashed)).hexdigest()


def event_id(obpi_id: str, kind: str, revision: int) -> str:
    return f"{obpi_id}:{kind}:r{revision}"


def seal(
    draft: _E,
    *,
    obpi_id: str,
    parent: str | None,
    revision: int,
    prev: str | None,
    actor: Actor,
    ts: str,
) -> _E:
    """Make a draft the next event of a chain: fill in its envelope, and hash it."""
    event = replace(
        draft,
        id=obpi_id,
        obpi_id=obpi_id,
        parent=parent,
        event_id=event_id(obpi_id, draft.kind, revision),
        revision=revision,
        prev=prev,
        actor=actor,
        ts=ts,
    )
    if isinstance(draft, StageEntered):
        event = replace(event, timestamp=ts)
    return replace(event, payload_hash=payload_hash(msgspec.to_builtins(event)))


def encode(event: Event) -> bytes:
    """The event's ledger line, with `schema` first as in gzkit's rows."""
    row = {"schema": event.schema, **msgspec.to_builtins(event)}
    return msgspec.json.encode(row) + b"\n"


def json_schema() -> dict[str, object]:
    """The JSON Schema of our rows, in which the whole envelope is required."""
    schema = msgspec.json.schema(AnyEvent)
    for definition in schema["$defs"].values():
        if "payload_hash" in definition.get("properties", ()):
            definition["required"] += Event.__struct_fields__
            for name in Event.__struct_fields__:
                definition["properties"][name].pop("default")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Pipeline event",
        **schema,
    }
