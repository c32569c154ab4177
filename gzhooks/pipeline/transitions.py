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


def diagram() -> str:
    """The table as a Mermaid state diagram."""
    labels: dict[tuple[str, str], list[str]] = {}
    for action, (sources, target) in TRANSITIONS.items():
        for source in sources:
            labels.setdefault((source, target), []).append(action)
    arrows = (
        f"    {source} --> {target}: {', '.join(names)}"
        for (source, target), names in labels.items()
    )
    return "\n".join(["stateDiagram-v2", "    [*] --> idle", *arrows])
