"""Where each action takes a run.

`decide` enforces this table, and the docs' diagram is drawn from it.
"""

from gzhooks.pipeline.events import STAGES
from gzhooks.pipeline.state import Run

# action: (the positions that allow it, the position it leads to)
TRANSITIONS: dict[str, tuple[tuple[str, ...], str]] = {
    "start": (("idle",), "implement"),
    "verify": (("idle", *STAGES), "verify"),
    "pass": (("verify",), "ceremony"),
    "attest": (("ceremony",), "sync"),
    "sync": (("sync",), "completed"),
    "reopen": (("idle", *STAGES, "completed"), "implement"),
    "abort": (STAGES, "idle"),
}


def position(run: Run | None) -> str:
    if run is None or run.ending == "aborted":
        return "idle"
    return run.ending or run.stage


def allows(run: Run | None, action: str) -> bool:
    return position(run) in TRANSITIONS[action][0]
