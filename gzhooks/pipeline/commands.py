"""What can be asked of a run, and the facts that the answer depends on."""

import hashlib
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from gzhooks.hints import Program
from gzhooks.pipeline.events import Actor, Comment, Evidence, Flag, Started
from gzhooks.pipeline.state import Obpi, Run

# Why a pass is stale: it ran in another clone or on other content, or lacks a check.
Staleness = Literal["clone", "content", "checks"]
STALE: dict[Staleness, str] = {
    "content": "they ran on other content",
    "clone": "they ran in another clone",
    "checks": "there is now one that has not run",
}


class Situation(Struct, frozen=True):
    """All that a rule may know besides its command."""

    obpi: Obpi
    # The other unfinished OBPIs.
    others: tuple[Obpi, ...]
    actor: Actor
    ts: str
    head_commit: str | None
    # How this project spells our commands, for hints.
    program: Program
    # Whether the project has a folder at a path, which its name alone may not tell.
    is_folder: Callable[[str], bool]
    # Whether a verified run's edits are committed.
    is_committed: Callable[[Run], bool]


class Content(Struct, frozen=True):
    """The facts about the work tree that are compared with a verification."""

    # A hash of the files in scope.
    digest: str
    # Those of them that are not as they were verified.
    differs: tuple[str, ...] = ()
    # How many other uncommitted files there are.
    left_out: int = 0
    # The id of the tree of all files, and this clone's private id.
    content_id: str = ""
    clone_id: str = ""
    # The commands that must have passed.
    checks: tuple[str, ...] = ()
    # Whether the trunk still has the run's ADR in exception mode.
    may_self_close: bool = True

    def matches(self, evidence: Evidence) -> bool:
        """True if the files in scope are the verified ones."""
        return self.digest == evidence.digest and not self.differs

    def staleness(self, evidence: Evidence) -> Staleness | None:
        """Why the verification's pass is stale, or None if it is valid.

        A pass is valid only for the content that it ran on, in the clone where it ran.
        """
        if evidence.content != self.content_id:
            return "content"
        if evidence.clone != self.clone:
            return "clone"
        ran = {check.command for check in evidence.commands}
        return None if ran.issuperset(self.checks) else "checks"

    @property
    def clone(self) -> str:
        """The hash by which evidence names this clone, for this content only."""
        both = f"{self.clone_id} {self.content_id}"
        return hashlib.sha256(both.encode()).hexdigest()[:16]


class Start(Struct, frozen=True):
    """Start at `implement`, or take up the active run.

    `terms` is the draft of the first event, if there is a brief.
    """

    terms: Started | None
    renew: bool = False


class Reopen(Struct, frozen=True):
    """Take the run back to `implement` with the scope in `terms`, or start one."""

    terms: Started
    # If the run is another person's, it becomes the actor's too.
    take_up: bool = True
    # The patterns that this very command adds. The brief may have gained others.
    adds: tuple[str, ...] = ()


class BeginVerify(Struct, frozen=True):
    """Enter `verify`, unless the last pass is still valid."""

    terms: Started
    content: Content
    # The files are as they were verified, but they no longer make the same change.
    outdated: bool = False


class FinishVerify(Struct, frozen=True):
    """Record how the checks ended. `allowed_paths` is the scope that they ran for."""

    allowed_paths: tuple[str, ...]
    evidence: Evidence
    failure: str | None = None


class ShowEvidence(Struct, frozen=True):
    """Show the evidence. In exception mode, that closes the `ceremony` stage."""

    content: Content


class Attest(Struct, frozen=True):
    """Record a human's attestation of the verified change."""

    content: Content
    attestor: str
    text: str
    # The hash of the verification that the attestor was shown, if they were.
    verification: str | None = None
    via: str | None = None
    # The hash of the brief.
    brief: str | None = None
    # The warnings that the attestor was shown.
    warnings: tuple[Flag, ...] = ()
    # The attestation as it was signed beforehand, if the attestor signs.
    signed: Evidence | None = None
    # Why the attestor overrides the checks that failed, if any did.
    despite: str | None = None


class Reject(Struct, frozen=True):
    """Record that a human sends the work back, and take the run to `implement`."""

    reason: str
    comments: tuple[Comment, ...] = ()
    # What they reviewed: the hash of a `verification`, or else the edits.
    reviewed: Evidence = Evidence()
    via: str | None = None


class AttestSecond(Struct, frozen=True):
    """Add a human's attestation to a run that is completed."""

    evidence: Evidence


class Sync(Struct, frozen=True):
    """Complete the run.

    Without `uncommitted`, only check that it is ready to be committed.
    """

    content: Content
    # The files in scope that differ from `commit`.
    uncommitted: tuple[str, ...] | None = None
    commit: str | None = None


class Block(Struct, frozen=True):
    reason: str
    action: str | None = None


class Unblock(Struct, frozen=True):
    """Clear the run's blockers. With `take_up`, the run also becomes the actor's."""

    take_up: bool = False


class Abort(Struct, frozen=True):
    reason: str
    handoff: bool = False


class Resolve(Struct, frozen=True):
    """Settle a conflict. Keeps the side whose head starts with `keep`.

    Without `keep`, it keeps the one side that is completed.
    """

    keep: str | None = None


class Adopt(Struct, frozen=True):
    """Record a run that began before the ledger, from its marker."""

    terms: Started


RunCommand = (
    Start | Reopen | BeginVerify | FinishVerify | ShowEvidence | Attest | Sync
    | Reject | AttestSecond | Block | Unblock | Abort | Resolve | Adopt
)  # fmt: skip
