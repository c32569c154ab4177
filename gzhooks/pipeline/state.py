"""The state that events add up to, and the moves that a run may make.

`evolve` accepts any history. Refusing is the job of `decide`, which enforces
`TRANSITIONS`.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.pipeline.events import (
    STAGES,
    Aborted,
    Actor,
    AgentAtWork,
    ArtifactRef,
    Blocked,
    Blocker,
    ChangeBase,
    Completed,
    Event,
    Evidence,
    FromNewerVersion,
    Mode,
    Resumed,
    Stage,
    StageCompleted,
    StageEntered,
    Started,
)

Driver = Literal["gzhooks", "gzkit", "other"]
Ending = Literal["completed", "aborted"]
# The events that end a run, by name.
ENDINGS: dict[str, Ending] = {
    "pipeline-completed": "completed",
    "pipeline-aborted": "aborted",
}


# action: (the positions that allow it, the position it leads to)
TRANSITIONS: dict[str, tuple[tuple[str, ...], str]] = {
    "start": (("idle",), "implement"),
    "verify": (("idle", *STAGES), "verify"),
    "pass": (("verify",), "ceremony"),
    "override": (("verify",), "ceremony"),
    "attest": (("ceremony",), "sync"),
    "reject": (STAGES, "implement"),
    "sync": (("sync",), "completed"),
    "reopen": (("idle", *STAGES, "completed"), "implement"),
    "abort": (STAGES, "idle"),
}


class Run(Struct, frozen=True, kw_only=True):
    """One pass of an OBPI through the pipeline."""

    start: Started
    stage: Stage
    updated_at: str
    allowed_paths: tuple[str, ...]
    brief: ArtifactRef | None
    blockers: tuple[Blocker, ...]
    owners: tuple[str, ...]
    holder: Actor
    verification: StageCompleted | None = None
    attestation: StageCompleted | None = None
    ending: Ending | None = None
    driver: Driver = "gzhooks"
    nonce: str | None = None
    # It has an event from a newer version, so we vouch for nothing in it.
    needs_upgrade: bool = False
    change_base: ChangeBase | None = None
    # The patterns that a human added to its scope.
    allowed_by_hand: tuple[str, ...] = ()
    # How many of its verifications had a check that failed.
    failures: int = 0
    # Each time that a human sent it back, oldest first.
    rejections: tuple[StageCompleted, ...] = ()
    # The agents that recorded its events, each once for each of its models.
    agents: tuple[AgentAtWork, ...] = ()

    @property
    def followed(self) -> bool:
        """True if another tool drives the run.

        Its scope then comes from its brief, and it has no evidence that we can check.
        """
        return self.driver != "gzhooks"

    @property
    def driven_by_gzkit(self) -> bool:
        return self.driver == "gzkit"

    @property
    def mode(self) -> Mode:
        return self.start.execution_mode

    @property
    def closes_itself(self) -> bool:
        """True if the run needs no attestation. Once it is sent back, it does."""
        return self.mode == "exception" and not self.rejections

    @property
    def reviewable(self) -> Evidence | None:
        """The evidence of the verification that counts, if a human could attest it.

        One that failed has its edits on record only if a human asked to override it.
        """
        found = self.verification
        if found is None or self.needs_upgrade or not found.evidence.digest:
            return None
        if found.outcome == "failed" and found.evidence.change is None:
            return None
        return found.evidence

    @property
    def despite(self) -> str | None:
        """Why a human attested the run although checks failed, if one did."""
        return self.attestation.evidence.despite if self.attestation else None

    @property
    def verified(self) -> Evidence | None:
        """The `reviewable` evidence, unless it failed and no human overrode that."""
        has_failed = self.verification and self.verification.outcome == "failed"
        return None if has_failed and not self.despite else self.reviewable

    @property
    def attested(self) -> Evidence | None:
        """The verified evidence, if that is what was attested."""
        verified = self.verified
        if verified is None or self.attestation is None:
            return None
        attested = self.attestation.evidence
        if attested.digest != verified.digest:
            return None
        if attested.change is None:
            # The attestor saw no edits, so it counts as `change/release_0_1.py` says.
            return replace(verified, change=None, edits=(), edits_file=None)
        return verified if attested.change == verified.change else None

    @property
    def awaits_attestation(self) -> bool:
        """True if all that the run lacks is a human's attestation."""
        if self.ending or self.holds or not self.verified:
            return False
        return self.stage == "ceremony" and not self.closes_itself

    @property
    def is_sent_back(self) -> bool:
        """True if a human has sent the run back, and its files are still open."""
        is_at_work = self.stage in ("implement", "verify") and not self.ending
        return is_at_work and bool(self.rejections)

    @property
    def holds(self) -> tuple[Blocker, ...]:
        """The blockers that verifying again would not clear."""
        return tuple(each for each in self.blockers if each.cause != "verification")

    @property
    def widening(self) -> list[str]:
        """The patterns that were added since the start, and the exclusions lifted."""
        first, now = self.start.allowed_paths, self.allowed_paths
        if not first:
            return []  # The run began with every path.
        new = [each for each in now or ("**",) if each not in first]
        added = [each for each in new if each[:1] != "!"]
        lifted = [each[1:] for each in first if each[:1] == "!" and each not in now]
        return added + lifted

    def counts_for(self, person: str) -> bool:
        """True if the person owns the run. An empty owner stands for everyone."""
        return "" in self.owners or person in self.owners

    def is_at_work_for(self, actor: Actor) -> bool:
        """True if the actor owns the run and can work on it in this worktree.

        They cannot if it is paused, needs an upgrade, or is another worktree's.
        """
        if self.holds or self.needs_upgrade or not self.counts_for(actor.person):
            return False
        return self.holder.worktree == actor.worktree


class Side(Struct, frozen=True):
    """One branch of a conflict. `discards` is what a resolution lists to keep it."""

    head: str
    revision: int
    run: Run | None
    discards: tuple[str, ...]
    lineage: tuple[str, ...]


class Obpi(Struct, frozen=True):
    """An OBPI's latest run and the end of its chain.

    In a conflict, these are the first side's.
    """

    id: str
    run: Run | None = None
    head: str | None = None
    revision: int = 0
    sides: tuple[Side, ...] = ()
    missing: tuple[str, ...] = ()

    @property
    def active(self) -> Run | None:
        return self.run if self.run and not self.run.ending else None

    @property
    def unfinished(self) -> bool:
        return bool(self.active or self.sides)

    @property
    def runs(self) -> list[Run]:
        """The latest run or, in a conflict, that of each side."""
        runs = [side.run for side in self.sides] or [self.run]
        return [run for run in runs if run]

    @property
    def needs_upgrade(self) -> bool:
        return any(run.needs_upgrade for run in self.runs)


def evolve(run: Run | None, event: Event) -> Run | None:
    """The run after one more event."""
    if isinstance(event, Started):
        return _with_agent(_begun(event), event.actor)
    if isinstance(event, FromNewerVersion):
        if run is None or event.begins_run:
            run = _begun(_assumed_start(event))
        return _with_unknown_event(run, event)
    if run and run.needs_upgrade and event.kind in ENDINGS:
        # The event that we could not read may have revived a run that had ended.
        return _with_unknown_event(run, event)
    if run is None or run.ending:
        return run
    if isinstance(event, Resumed) and event.cause == "resolved":
        return run
    return replace(_with_agent(_apply(run, event), event.actor), updated_at=event.ts)


def replay(events: Iterable[Event]) -> Run | None:
    """The latest run that the events add up to, if any."""
    run = None
    for event in events:
        run = evolve(run, event)
    return run


def extend(obpi: Obpi, event: Event) -> Obpi:
    """The state after an event that follows the head."""
    run = evolve(obpi.run, event)
    return replace(obpi, run=run, head=event.payload_hash, revision=event.revision)


def position(run: Run | None) -> str:
    """The run's stage, or `completed`, or `idle` if there is none or it was aborted."""
    if run is None or run.ending == "aborted":
        return "idle"
    return run.ending or run.stage


def shared_with(run: Run, actor: Actor) -> Run:
    """The run, with the actor as one of its owners."""
    return replace(run, owners=tuple(sorted({*run.owners, actor.person})))


def _begun(event: Started) -> Run:
    return Run(
        start=event,
        stage="implement" if event.entry_point == "full" else event.entry_point,
        updated_at=event.ts,
        allowed_paths=event.allowed_paths,
        brief=event.brief,
        blockers=event.blockers,
        owners=(event.actor.person,),
        holder=event.actor,
        change_base=event.change_base,
    )


def _with_agent(run: Run, actor: Actor) -> Run:
    """The run, with the actor's agent among its `agents`."""
    new = actor.agent_at_work
    if new is None or new in run.agents:
        return run
    return replace(run, agents=(*run.agents, new))


def _with_unknown_event(run: Run, event: Event) -> Run:
    """The run once it holds an event that we cannot read.

    An event's name still says whether the run ends. The ledger's scan goes by the last
    name alone, and must reach the same state.
    """
    ending = ENDINGS.get(event.kind) or run.ending
    return replace(run, needs_upgrade=True, ending=ending, updated_at=event.ts)


def _assumed_start(event: FromNewerVersion) -> Started:
    """A stand-in for the start of a run that begins with an event we cannot read."""
    return Started(
        id=event.id,
        ts=event.ts,
        # The saved fold is decoded again, and a draft's revision would not pass.
        revision=event.revision,
        actor=event.actor,
        allowed_paths=event.allowed_paths,
    )


def _apply(run: Run, event: Event) -> Run:
    """An active run after an event that we can read, with its time unchanged."""
    match event:
        case StageEntered(stage="implement" | "verify"):
            run = replace(run, verification=None, attestation=None, blockers=run.holds)
            if event.allowed_paths is not None:
                run = replace(run, allowed_paths=event.allowed_paths, brief=event.brief)
            if event.by_hand:
                by_hand = (*run.allowed_by_hand, *event.by_hand)
                run = replace(run, allowed_by_hand=by_hand)
            if event.change_base:
                run = replace(run, change_base=event.change_base)
            return replace(run, stage=event.stage)
        case StageEntered():
            return replace(run, stage=event.stage)
        case StageCompleted(stage="verify"):
            if any(
                each.exit_code and not each.reused for each in event.evidence.commands
            ):
                run = replace(run, failures=run.failures + 1)
            return replace(
                run, verification=event, attestation=None, blockers=run.holds
            )
        case StageCompleted(stage="ceremony", outcome="passed"):
            # An override clears the blocker that the failed checks added.
            return replace(run, attestation=event, blockers=run.holds)
        # Another tool's failed ceremony names no attestor, and is no rejection.
        case StageCompleted(is_rejection=True) if event.evidence.attestor:
            return replace(run, rejections=(*run.rejections, event))
        case Blocked():
            blocker = Blocker(event.blocker_reason, event.required_action, event.cause)
            return replace(run, blockers=(*run.blockers, blocker))
        case Resumed(cause="unblocked"):
            return replace(run, blockers=())
        case Resumed():
            return replace(shared_with(run, event.actor), holder=event.actor)
        case Aborted():
            return replace(run, ending="aborted")
        case Completed():
            return replace(run, ending="completed")
    return run
