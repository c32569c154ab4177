"""Delivers the events of an outbox to the project's adapter, and reports on each.

An outbox is a plan or the ledger. It holds streams of events, one for each plan or
OBPI. A drain sweeps over the streams: each in order, one call at a time, until an event
does not get through. With `--wait` it sleeps until one is due, and sweeps again.
Delivery is at least once, since a drain can die between a call and its record.

A terminal event holds up its stream until a person requeues or skips it.
"""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.delivery import adapters, attempts
from gzhooks.delivery.adapters import Adapter
from gzhooks.delivery.attempts import (
    Clock,
    Delivery,
    DeliveryStatus,
    Failure,
    Notice,
    Reply,
)
from gzhooks.delivery.locks import ClaimHeld, DrainClaim
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.processes import interrupted_by
from gzhooks.text import counted, listed, one_line

_Reason = Literal[
    "retry-backoff",
    "claim-held",
    "adapter-unavailable",
    "manual-resolution",
    "conflict",
]

# For `requeue`: every terminal event that is not named. No event has this id.
ALL = "all"


class QueuedEvent(Struct, frozen=True):
    """An event in an outbox, with its delivery record."""

    event_id: str
    payload_hash: str
    type: str
    revision: int
    # The revision that must go first: 0 for none, -1 if that one is lost.
    after: int
    delivery: Delivery

    @property
    def is_delivered(self) -> bool:
        """True if the event was delivered or skipped."""
        return self.delivery.status == "succeeded"


class Stream(Struct, frozen=True):
    """A plan's or an OBPI's events, by revision. With a `conflict`, they all wait."""

    events: list[QueuedEvent]
    conflict: GzError | None = None


class Outbox(Protocol):
    """Where events and their delivery records are kept."""

    name: str  # What the claim file calls this outbox.
    root: str  # The folder in which the adapter is registered.
    lock: str  # The path of the claim file.
    types: tuple[str, ...]  # The types of event that it can hold.
    terminal_advice: str  # What to say before the command that requeues an event.

    def streams(self) -> list[Stream]:
        """Every stream, with its delivery records as they are on disk now."""

    def save(self, queued: QueuedEvent, delivery: Delivery) -> None:
        """Store an event's delivery record. The caller holds the claim."""

    def render(self, queued: QueuedEvent, delivery: Delivery) -> bytes:
        """The file that the adapter is given."""

    def precheck(self, queued: QueuedEvent) -> Reply | None:
        """A failure to record instead of calling the adapter, if there is one."""

    def requeue_command(self, which: str) -> NextCommand:
        """The command that requeues `which`: an event's id, or `all`."""


class Report(Struct, frozen=True, omit_defaults=True):
    """What a drain did about one event. A `reason` or a gap says why it waits."""

    event_id: str
    revision: int
    status: DeliveryStatus
    deferred: bool
    attempts: int
    reason: _Reason | None = None
    blocked_by_gap: bool = False
    missing_predecessor: int | None = None
    error: Failure | None = None
    next_attempt_at: str | None = None
    proof_ref: str | None = None
    notices: tuple[Notice, ...] = ()
    next_step: str | None = None

    @property
    def needs_a_person(self) -> bool:
        stuck = self.reason in ("adapter-unavailable", "conflict")
        return stuck or self.blocked_by_gap or self.status == "terminal"


# Takes an event that is due, and whether a later one of its stream has already gone.
_Send = Callable[[QueuedEvent, bool], Report]


class _Pause:
    """The wait that a receiver has asked for.

    A project has one adapter, so the wait holds for every stream, and not only for the
    event that met it.
    """

    def __init__(self) -> None:
        self._end: datetime | None = None

    def restore(self, streams: list[Stream]) -> None:
        """Take on the waits that earlier drains recorded."""
        for stream in streams:
            for event in stream.events:
                end = attempts.asked_wait_end(event.delivery)
                if end:
                    self._extend(end)

    def add(self, reply: Reply, now: datetime) -> None:
        wait = attempts.asked_wait(reply.error)
        if wait and reply.status == "retryable":
            self._extend(now + wait)

    def until(self, now: datetime) -> str | None:
        """When the wait ends, or None if calls may go ahead."""
        if self._end and self._end > now:
            return attempts.stamp(self._end)
        return None

    def _extend(self, end: datetime) -> None:
        # A drain sleeps until the time as it is reported, which is in milliseconds.
        end = end.replace(microsecond=end.microsecond // 1000 * 1000)
        self._end = max(end, self._end or end)


def drain(
    outbox: Outbox, *, trust: bool, wait: bool, progress: Callable[[Report], None]
) -> list[Report]:
    """Deliver what can be delivered, and return the last report on each event.

    A report carries the notices of all the event's attempts in this drain.
    """
    clock = Clock()
    pause = _Pause()
    latest: dict[str, Report] = {}
    while True:
        reports = []
        # A job that is cancelled must still end its adapter and give up its claim.
        with interrupted_by(signal.SIGTERM), ExitStack() as claims:
            for report in _sweep(outbox, clock, pause, claims, trust):
                reports.append(report)
                earlier = latest.get(report.event_id)
                if not (earlier and _repeats(report, earlier)):
                    progress(report)
                    notices = (earlier.notices if earlier else ()) + report.notices
                    latest[report.event_id] = replace(report, notices=notices)
        wake_times = [due for each in reports if (due := _wake_time(each, clock))]
        if not (wait and wake_times):
            # What waited earlier and is not in the last sweep was delivered by another
            # drain.
            waiting = {report.event_id for report in reports}
            return [
                report
                for report in latest.values()
                if not report.deferred or report.event_id in waiting
            ]
        clock.sleep_until(min(wake_times))


def _sweep(
    outbox: Outbox, clock: Clock, pause: _Pause, claims: ExitStack, trust: bool
) -> Iterator[Report]:
    """Go over every stream once, taking the claim if there is anything to send."""
    streams = outbox.streams()
    events = (event for stream in streams for event in stream.events)
    first = next((event for event in events if not event.is_delivered), None)
    if first is None:
        return
    send: _Send
    try:
        adapter = adapters.usable(outbox.root, outbox.types, trusted=trust)
    except GzError as error:
        send = partial(_deferred, "adapter-unavailable", error)
    else:
        claim = DrainClaim(outbox.lock, outbox.name, first.event_id, clock)
        try:
            claims.enter_context(claim)
        except ClaimHeld as error:
            send = partial(_deferred, "claim-held", error)
        else:
            send = partial(_send, outbox, adapter, claim, clock, pause)
            # Another drain may have run between the first read and the claim.
            streams = outbox.streams()
            pause.restore(streams)
    for stream in streams:
        yield from _drain_stream(outbox, stream, clock, send)


def _drain_stream(
    outbox: Outbox, stream: Stream, clock: Clock, send: _Send
) -> Iterator[Report]:
    """Send a stream's events in order, until one does not get through."""
    if stream.conflict:
        send = partial(_deferred, "conflict", stream.conflict)
    sent = [event.revision for event in stream.events if event.is_delivered]
    highest = max(sent, default=0)
    # The revision up to which every event has been delivered.
    delivered = 0
    for event in stream.events:
        due = event.delivery.next_attempt_at
        if event.is_delivered:
            if event.after == delivered:
                delivered = event.revision
        elif event.delivery.status == "terminal":
            yield replace(_terminal_report(outbox, event), reason="manual-resolution")
        elif event.after != delivered:
            yield _gap_report(stream, event, delivered)
            return
        elif due and attempts.parse_time(due) > clock.now():
            yield replace(_report(event), reason="retry-backoff")
            return
        else:
            report = send(event, event.revision < highest)
            yield report
            if report.deferred:
                return
            delivered = event.revision


def _send(
    outbox: Outbox,
    adapter: Adapter,
    claim: DrainClaim,
    clock: Clock,
    pause: _Pause,
    event: QueuedEvent,
    overtaken: bool,
) -> Report:
    """Skip the event, put it off or make one attempt, and record the outcome."""
    claim.renew()
    delivery = event.delivery
    if overtaken or not adapter.wants(event.type):
        why = "overtaken" if overtaken else "not-subscribed"
        return _save(outbox, event, attempts.skipped(delivery, why))
    if delivery.attempts >= attempts.MAX_ATTEMPTS:
        delivery = attempts.exhausted(delivery, "The last one was cut short.")
        return _save(outbox, event, delivery)
    paused_until = pause.until(clock.now())
    if paused_until:
        return replace(
            _report(event), reason="retry-backoff", next_attempt_at=paused_until
        )
    delivery = attempts.begun(delivery)
    reply = outbox.precheck(event)
    if reply is None:
        # Counted first, so that an event that takes the drain down with it still runs
        # out of attempts.
        outbox.save(event, delivery)
        claim.renew(adapter.timeout)
        reply = adapters.call(adapter, event.event_id, outbox.render(event, delivery))
    claim.renew()
    now = clock.now()
    pause.add(reply, now)
    report = _save(outbox, event, attempts.settled(delivery, reply, now))
    return replace(report, notices=reply.notices)


def _save(outbox: Outbox, event: QueuedEvent, delivery: Delivery) -> Report:
    outbox.save(event, delivery)
    event = replace(event, delivery=delivery)
    if delivery.status == "terminal":
        return _terminal_report(outbox, event)
    return _report(event)


def _terminal_report(outbox: Outbox, event: QueuedEvent) -> Report:
    hint = Hint(outbox.terminal_advice, outbox.requeue_command(event.event_id))
    return replace(_report(event), next_step=str(hint))


def _report(event: QueuedEvent) -> Report:
    delivery = event.delivery
    return Report(
        event.event_id,
        event.revision,
        delivery.status,
        deferred=not event.is_delivered,
        attempts=delivery.attempts,
        error=delivery.error or None,
        next_attempt_at=delivery.next_attempt_at or None,
        proof_ref=delivery.proof_ref or None,
    )


def _deferred(
    reason: _Reason, error: GzError, event: QueuedEvent, _overtaken: bool
) -> Report:
    """A report that the event waits because of `error`, and spends no attempt."""
    failure = Failure(error.code, True, error.message)
    return replace(
        _report(event),
        reason=reason,
        error=failure,
        next_attempt_at=None,
        next_step=str(error.hint),
    )


def _gap_report(stream: Stream, event: QueuedEvent, delivered: int) -> Report:
    """A report that the event waits for an earlier one, which is stuck or lost."""
    earlier = (each for each in stream.events if each.revision < event.revision)
    stuck = next((each for each in earlier if each.after == delivered), None)
    if stuck:
        missing = stuck.revision
        advice = f"Retry or skip {stuck.event_id}."
    else:
        missing = delivered + 1
        advice = f"Restore revision {missing} from git."
    return replace(
        _report(event),
        blocked_by_gap=True,
        missing_predecessor=missing,
        next_step=advice,
    )


def _wake_time(report: Report, clock: Clock) -> datetime | None:
    """When the event is next due, or None if waiting will not help it."""
    if report.needs_a_person or not report.deferred:
        return None
    if report.reason == "claim-held":
        return clock.after(1)
    if report.next_attempt_at:
        return attempts.parse_time(report.next_attempt_at)
    # A reconciling event is always due, but asking again at once would only use up its
    # attempts.
    return clock.now() + attempts.backoff(report.attempts)


def _repeats(report: Report, earlier: Report) -> bool:
    """True if a later sweep has only found the event as it was left."""
    same_state = (report.status, report.attempts) == (earlier.status, earlier.attempts)
    no_news = (earlier.reason, "retry-backoff", "manual-resolution")
    return same_state and report.reason in no_news


def requeue(
    outbox: Outbox, *, retry: Sequence[str] = (), skip: Sequence[str] = ()
) -> list[Report]:
    """Give stuck events new attempts, or skip them so that later ones can pass.

    Each list holds event ids or `ALL`, and nothing may be in both. Nothing is saved
    unless every id is right.
    """
    named = [*retry, *skip]
    clock = Clock()
    with DrainClaim(outbox.lock, outbox.name, one_line(named[0]), clock) as claim:
        events = [event for stream in outbox.streams() for event in stream.events]
        _require_stuck(named, events)
        reports = []
        for event in events:
            if event.event_id in named and _is_stuck(event):
                name = event.event_id
            elif ALL in named and event.delivery.status == "terminal":
                name = ALL
            else:
                continue
            if name in skip:
                delivery = attempts.skipped(event.delivery, "by-request")
            else:
                delivery = attempts.requeued(event.delivery)
            claim.renew()
            reports.append(_save(outbox, event, delivery))
        return reports


def _is_stuck(event: QueuedEvent) -> bool:
    """True if the event is terminal, or its receiver asked for a wait.

    A wait counts because a mistaken one stops every stream for a day.
    """
    asked_to_wait = attempts.asked_wait_end(event.delivery) is not None
    return asked_to_wait or event.delivery.status == "terminal"


def _require_stuck(named: list[str], events: list[QueuedEvent]) -> None:
    stuck = {event.event_id for event in events if _is_stuck(event)}
    wrong = [name for name in dict.fromkeys(named) if name != ALL and name not in stuck]
    if not wrong:
        return
    if len(wrong) == 1:
        message = f"{listed(wrong)} is not a terminal event."
    else:
        message = f"{listed(wrong)} are not terminal events."
    if len(named) > 1:
        message += " Nothing was changed."
    terminal = [each.event_id for each in events if each.delivery.status == "terminal"]
    hint = "No event is, so just drain."
    if terminal:
        hint = f"These are: {listed(terminal)}."
    raise GzError("NOT_TERMINAL", message, hint)


def describe(report: Report) -> str:
    """A report as lines for people, in which no adapter's text can pose as ours."""
    lines = [f"{one_line(report.event_id)}: {_headline(report)}"]
    if report.error:
        lines.append(one_line(f"{report.error.code}: {report.error.message}"))
    for notice in report.notices:
        lines.append(f"notice {notice.code}: {one_line(notice.message)}")
    lines += report.next_step.split("\n") if report.next_step else ()
    return "\n  ".join(lines)


def summary(outbox: Outbox, reports: list[Report]) -> str:
    """The lines that end a drain: its counts, and how to requeue several events."""
    if not reports:
        return "Nothing to deliver."
    done = [report for report in reports if not report.deferred]
    skipped = sum(map(_was_skipped, done))
    parts = [f"Delivered {counted(len(done) - skipped, 'event')}."]
    if skipped:
        parts.append(f"Skipped {skipped:,}.")
    if len(done) < len(reports):
        parts.append("The rest are kept for the next drain.")
    lines = [" ".join(parts)]
    terminal = sum(report.status == "terminal" for report in reports)
    if terminal > 1:
        advice = f"{terminal:,} events are terminal. Mend the cause, then requeue them:"
        lines.append(str(Hint(advice, outbox.requeue_command(ALL))))
    return "\n".join(lines)


def _headline(report: Report) -> str:
    if _was_skipped(report):
        return one_line(report.proof_ref or "").replace(":", ", ", 1)
    if report.blocked_by_gap:
        return f"{report.status}, behind revision {report.missing_predecessor}"
    due = report.next_attempt_at
    if due and report.status != "retryable":
        return f"{report.status}; the receiver asked for no calls until {due}"
    if due:
        return f"attempt {report.attempts} failed; the next is due at {due}"
    return report.status


def _was_skipped(report: Report) -> bool:
    return not report.deferred and (report.proof_ref or "").startswith("skipped:")
