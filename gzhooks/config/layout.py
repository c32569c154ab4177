"""A project's settings, and where its files are. Paths are relative to the root, with forward slashes."""

import os
from typing import Literal

from msgspec import Struct

CONFIG = ".gzkit/hooks.toml"
CACHE = ".gzkit/cache"
PLANS = ".claude/plans"
MARKER_PREFIX = ".pipeline-active"
LOCAL_SETTINGS = ".claude/settings.local.json"
SHARED_SETTINGS = ".claude/settings.json"
# The files that can switch the gate off.
CONTROLS = (CONFIG, LOCAL_SETTINGS, SHARED_SETTINGS)
OWN_LEDGER = ".gzkit/ledger.jsonl"
LEDGER_BESIDE_GZKIT = ".gzkit/pipeline-ledger.jsonl"
GZKIT_MANIFEST = ".gzkit/manifest.json"
GZKIT_CONFIG = ".gzkit.json"


class Config(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    gate: Literal["always", "planned", "warn", "off"] = "always"
    guarded: tuple[str, ...] = ("src/**", "tests/**")
    briefs: str = "docs/design/adr"
    prepare: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    verify_timeout: float = 1800
    exempt_authors: tuple[str, ...] = ()
    ledger: str = OWN_LEDGER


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
    def program(self) -> str:
        """Our command's name here: in a gzkit project, `gz` is gzkit's."""
        return "gzhooks" if self.gzkit_ledger else "gz"

    @property
    def closed_ledgers(self) -> tuple[str, ...]:
        """The files that are gzkit's, whose validator rejects our events."""
        return (self.gzkit_ledger, OWN_LEDGER) if self.gzkit_ledger else ()

    @property
    def lock(self) -> str:
        return self.path(self.config.ledger + ".lock")

    @property
    def team(self) -> bool:
        """Whether the ledger is a folder with one file for each OBPI."""
        return not os.path.splitext(self.config.ledger)[1]

    def ledger_for(self, obpi_id: str) -> str:
        return (
            f"{self.config.ledger}/{obpi_id}.jsonl" if self.team else self.config.ledger
        )

    def is_ledger(self, relative: str) -> bool:
        return relative in self.ledgers or (
            self.team and relative.startswith(self.config.ledger + "/")
        )


def is_cache(relative: str) -> bool:
    """Whether the path is a marker or lies in the cache."""
    return f"{relative}/".startswith((CACHE + "/", f"{PLANS}/{MARKER_PREFIX}"))


def program_in(root: str | None) -> str:
    """`Project.program`, where no project is loaded."""
    return (
        "gzhooks"
        if root and os.path.exists(os.path.join(root, GZKIT_MANIFEST))
        else "gz"
    )
