"""A project's settings, and where its files are.

Paths are relative to the project root, with forward slashes.
"""

import os
from typing import Literal

from msgspec import Struct

from gzhooks.hints import Program
from gzhooks.text import listed

CONFIG = ".gzkit/hooks.toml"
SIGNERS = ".gzkit/signers"
CACHE = ".gzkit/cache"
# A repair rewrites this file, so that the watch does not take it for tampering.
REPAIRED = f"{CACHE}/mended"
# Comments that a reviewer has typed, and not yet sent.
DRAFTS = f"{CACHE}/comments/"
EVIDENCE = ".gzkit/evidence/"
# Not `.gzkit/handoffs/`, whose files gzkit checks against a schema of its own.
HANDOFFS = ".gzkit/pipeline-handoffs/"
OUTBOX = ".gzkit/outbox/"
OWN_LEDGER = ".gzkit/ledger.jsonl"
LEDGER_BESIDE_GZKIT = ".gzkit/pipeline-ledger.jsonl"
GZKIT_MANIFEST = ".gzkit/manifest.json"
GZKIT_CONFIG = ".gzkit.json"

# gzkit keeps markers and receipts here, so we do too, whichever agent is at work.
PLANS = ".claude/plans"
# Every marker's path starts with this.
MARKERS = f"{PLANS}/.pipeline-active"
LATEST_MARKER = f"{MARKERS}.json"
# These change as a run goes on, so its digest leaves them out. That is part of the
# ledger's format: the list cannot grow with the hosts.
OUTSIDE_EVIDENCE = (".gzkit/", ".claude/")

# The files that instruct agents.
INSTRUCTIONS = (
    "**/{AGENTS,AGENTS.override,CLAUDE,CLAUDE.local,GEMINI,SKILL}.md",
    ".github/{agents,copilot-instructions.md,instructions,prompts}",
    "{.agents,.clinerules,.cursor,.windsurf}/",
)
DEFAULT_GUARDED = (
    "**",
    "!*.{md,markdown}",
    # A folder with such a name is no Markdown.
    "**/*.{md,markdown}/?*",
    *INSTRUCTIONS,
    *(f"!{folder}" for folder in OUTSIDE_EVIDENCE),
)


class PathsCheck(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of `verify` that runs only for a change to some paths."""

    run: str
    paths: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.run} (for {', '.join(self.paths)})"


class Config(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The keys of `.gzkit/hooks.toml`, with a standalone project's defaults."""

    gate: Literal["always", "planned", "warn", "off"] = "always"
    guarded: tuple[str, ...] = DEFAULT_GUARDED
    briefs: str = "docs/design/adr"
    prepare: tuple[str, ...] = ()
    verify: tuple[str | PathsCheck, ...] = ()
    verify_timeout: float = 1800
    exempt_authors: tuple[str, ...] = ()
    ledger: str = OWN_LEDGER
    single_commit: bool = False
    waive_humans: bool = False
    verify_on_stop: bool = False

    @property
    def paths_checks(self) -> list[PathsCheck]:
        return [entry for entry in self.verify if isinstance(entry, PathsCheck)]

    def describe_guarded(self) -> str:
        """What is guarded, for a person or a model to read."""
        if self.guarded == DEFAULT_GUARDED:
            return f"everything but Markdown, {' and '.join(OUTSIDE_EVIDENCE)}"
        return listed(self.guarded) or "nothing"


class Project(Struct, frozen=True, array_like=True):
    root: str
    config: Config
    # Every file or folder that is read as part of the ledger, whether or not it exists.
    ledgers: tuple[str, ...]
    # gzkit's own ledger, which we never append to. Set only in a gzkit project.
    gzkit_ledger: str | None = None

    def path(self, relative: str) -> str:
        return os.path.join(self.root, relative)

    @property
    def program(self) -> Program:
        return _program(beside_gzkit=bool(self.gzkit_ledger))

    @property
    def closed_ledgers(self) -> tuple[str, ...]:
        """The ledger files that are gzkit's, whose validator rejects our events."""
        return (self.gzkit_ledger, OWN_LEDGER) if self.gzkit_ledger else ()

    @property
    def lock(self) -> str:
        return self.path(self.config.ledger + ".lock")

    @property
    def team(self) -> bool:
        """True if the ledger is a folder with one file for each OBPI."""
        _, extension = os.path.splitext(self.config.ledger)
        return not extension

    @property
    def briefs_folder(self) -> str:
        """What the path of every brief begins with. Empty if that is the root."""
        return f"{self.config.briefs}/".removeprefix("./")

    def brief_id(self, path: str) -> str | None:
        """The id in a brief's file name, or None if the path is not a brief's."""
        stem, extension = os.path.splitext(os.path.basename(path))
        is_named_so = stem.upper().startswith("OBPI-") and extension.lower() == ".md"
        return stem if is_named_so and path.startswith(self.briefs_folder) else None

    def ledger_for(self, obpi_id: str) -> str:
        """The file to which the OBPI's events are appended."""
        if self.team:
            return f"{self.config.ledger}/{obpi_id}.jsonl"
        return self.config.ledger

    def ledgers_of(self, obpi_id: str) -> set[str]:
        """The ledger files that may hold the OBPI's rows."""
        return {*self.ledgers} - {self.config.ledger} | {self.ledger_for(obpi_id)}

    def is_ledger(self, relative: str) -> bool:
        """True if the path is the ledger's, or an evidence file that events cite."""
        if relative in self.ledgers or is_evidence_file(relative):
            return True
        return relative.startswith(self.config.ledger + "/") and self.team


def evidence_path(sha256: str) -> str:
    return f"{EVIDENCE}{sha256}.jsonl"


def is_evidence_file(relative: str) -> bool:
    """True if the path is one of our evidence files. gzkit has others beside them."""
    if not relative.startswith(EVIDENCE):
        return False
    sha256 = relative.removeprefix(EVIDENCE)[:64]
    return relative == evidence_path(sha256) and not sha256.strip("0123456789abcdef")


def is_cache(relative: str) -> bool:
    """True if the path is a marker or lies in the cache."""
    return f"{relative}/".startswith((CACHE + "/", MARKERS))


def control_files() -> tuple[str, ...]:
    """The files that can switch the gate off, or that say who may approve.

    The index keeps this list for the gate.
    """
    from gzhooks.agents import AGENTS

    files = [CONFIG, SIGNERS]
    for agent in AGENTS:
        files += agent.control_files
    return tuple(files)


def program_in(root: str | None) -> Program:
    """How the project at `root` spells our commands, without loading its config."""
    found = root is not None and os.path.exists(os.path.join(root, GZKIT_MANIFEST))
    return _program(beside_gzkit=found)


def _program(*, beside_gzkit: bool) -> Program:
    """`gz`, or `gzhooks` in a gzkit project, where the name `gz` is gzkit's."""
    return Program("gzhooks" if beside_gzkit else "gz")
