"""Gives stuck events fresh attempts, or lets the events behind them pass."""

from collections.abc import Sequence

from msgspec.structs import replace

from gzhooks.delivery.outbox import attempts as rules
from gzhooks.delivery.outbox.claim import DrainClaim
from gzhooks.delivery.outbox.clock import Clock
from gzhooks.delivery.outbox.model import Outbox, Parcel, Report, report_on
from gzhooks.errors import GzError
from gzhooks.text import listed, one_line

# This stands for every terminal event that is not named. An event's id has colons.
ALL = "all"


def requeue(
    outbox: Outbox, *, retry: Sequence[str] = (), skip: Sequence[str] = ()
) -> list[Report]:
    """Each list holds event ids or `ALL`, and no word may be in both.

    Nothing is saved unless every id is right.
    """
    named = [*retry, *skip]
    clock = Clock()
    with DrainClaim(outbox.lock, outbox.name, one_line(named[0]), clock) as claim:
        parcels = [parcel for stream in outbox.streams() for parcel in stream.parcels]
        _require_stuck(named, parcels)
        reports = []
        for parcel in parcels:
            if parcel.event_id in named and _is_stuck(parcel):
                word = parcel.event_id
            elif ALL in named and parcel.delivery.status == "terminal":
                word = ALL
            else:
                continue
            if word in skip:
                delivery = rules.skipped(parcel.delivery, "by-request")
            else:
                delivery = rules.requeued(parcel.delivery)
            claim.cover(0)
            outbox.save(parcel, delivery)
            reports.append(report_on(replace(parcel, delivery=delivery)))
        return reports


def _is_stuck(parcel: Parcel) -> bool:
    """A wait that was asked for counts, since a mistaken one stops all for a day."""
    asked_to_wait = rules.asked_wait_end(parcel.delivery) is not None
    return asked_to_wait or parcel.delivery.status == "terminal"


def _require_stuck(named: list[str], parcels: list[Parcel]) -> None:
    stuck = {parcel.event_id for parcel in parcels if _is_stuck(parcel)}
    wrong = [word for word in dict.fromkeys(named) if word != ALL and word not in stuck]
    if not wrong:
        return
    if len(wrong) == 1:
        message = f"{listed(wrong)} is not a terminal event."
    else:
        message = f"{listed(wrong)} are not terminal events."
    if len(named) > 1:
        message += " Nothing was changed."
    terminal = [each.event_id for each in parcels if each.delivery.status == "terminal"]
    hint = "No event is, so just drain."
    if terminal:
        hint = f"These are: {listed(terminal)}."
    raise GzError("NOT_TERMINAL", message, hint)
