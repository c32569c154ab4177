"""Events, state and the rules between them. Pure: time and identity are passed in."""

from typing import Literal

# What must happen next to a run. `guidance.next_step` decides it and markers store it.
# It is defined here so that the gate can read a marker without loading the rules.
NextStep = Literal[
    "upgrade",
    "resolve",
    "start",
    "reopen",
    "gzkit",
    "resume",
    "verify",
    "attest",
    "self-close",
    "sync",
]
