"""The wait that a receiver has asked for.

A project has one adapter, so the wait holds for every stream, and not only for the
event that met it.
"""

from datetime import datetime

from gzhooks.delivery.outbox import attempts as rules
from gzhooks.delivery.outbox.attempts import Reply
from gzhooks.delivery.outbox.clock import stamp
from gzhooks.delivery.outbox.model import Stream


class Pause:
    def __init__(self) -> None:
        self._end: datetime | None = None

    def recall(self, streams: list[Stream]) -> None:
        """Take up what earlier drains were asked."""
        for stream in streams:
            for parcel in stream.parcels:
                end = rules.asked_wait_end(parcel.delivery)
                if end:
                    self._extend(end)

    def hear(self, reply: Reply, now: datetime) -> None:
        wait = rules.asked_wait(reply.error)
        if wait and reply.status == "retryable":
            self._extend(now + wait)

    def until(self, now: datetime) -> str | None:
        """When the wait ends, or None if calls may go ahead."""
        if self._end and self._end > now:
            return stamp(self._end)
        return None

    def _extend(self, end: datetime) -> None:
        # A drain sleeps until the time as it is reported, which is in milliseconds.
        end = end.replace(microsecond=end.microsecond // 1000 * 1000)
        self._end = max(end, self._end or end)
