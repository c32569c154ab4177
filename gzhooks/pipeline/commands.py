"""What can be asked of a run, and the facts that the answer depends on."""

from collections.abc import Callable

from msgspec import Struct

from gzhooks.hints import Program
from gzhooks.pipeline.events import Actor, Evidence, Started
from gzhooks.pipeline.state import Obpi


class Situation(Struct, frozen=True):
    obpi: Obpi
    # The other unfinished OBPIs.
    others: tuple[Obpi, ...]
    actor: Actor
    ts: str
    head_commit: str | None = None
    # How this project spells our commands, for hints.
    program: Program = Program("gz")
    # Whether the project has a folder at a path, which its name alone may not tell.
    is_folder: Callable[[str], bool] = lambda path: False


class Content(Struct, frozen=True):
    """A digest of the scope, and the files that differ from what was verified."""

    digest: str
    differs: tuple[str, ...] = ()
    # How many other uncommitted files there are.
    left_out: int = 0

    def matches(self, evidence: Evidence) -> bool:
        return self.digest == evidence.digest and not self.differs


class Shown(Struct, frozen=True):
    """What a human was shown: its digest and change, and the files listed beside it."""

    digest: str | None
    change: str | None
    left_out: int


class Start(Struct, frozen=True):
    """Start at `implement`, or take up the active run.

    `terms` drafts the start, if there is a brief.
    """

    terms: Started | None
    renew: bool = False


class Reopen(Struct, frozen=True):
    terms: Started


class BeginVerify(Struct, frozen=True):
    terms: Started
    content: Content
    commands: tuple[str, ...]
    # The files are as they were verified, but the change or its surroundings are not.
    outdated: bool = False


class FinishVerify(Struct, frozen=True):
    allowed_paths: tuple[str, ...]
    evidence: Evidence
    failure: str | None = None


class ShowEvidence(Struct, frozen=True):
    """Look at the evidence. In exception mode, that closes the ceremony."""

    content: Content


class Attest(Struct, frozen=True):
    content: Content
    attestor: str
    text: str
    shown: Shown | None = None
    via: str | None = None
    # The attestation as it was signed beforehand, if the attestor signs.
    signed: Evidence | None = None


class AttestSecond(Struct, frozen=True):
    """Add a human's word to a run that is completed."""

    word: Evidence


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
    """With `take_up`, the run also becomes the actor's."""

    take_up: bool = False


class Abort(Struct, frozen=True):
    reason: str
    handoff: bool = False


class Resolve(Struct, frozen=True):
    keep: str | None = None


class Adopt(Struct, frozen=True):
    terms: Started


Command = (
    Start | Reopen | BeginVerify | FinishVerify | ShowEvidence | Attest | Sync
    | AttestSecond | Block | Unblock | Abort | Resolve | Adopt
)  # fmt: skip
