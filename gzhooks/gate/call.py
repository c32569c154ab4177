"""The gate's answer, where it has one. To pass is to have none."""

from typing import Literal

from msgspec import Struct


class Verdict(Struct, frozen=True):
    """`advise` lets the call through and tells the model; `ask` leaves it to the human."""

    action: Literal["deny", "ask", "advise"]
    reason: str
