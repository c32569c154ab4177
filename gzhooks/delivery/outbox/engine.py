"""The one delivery loop: each stream in order, one call at a time, at least once."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from gzhooks.delivery.outbox import attempts as rules
from gzhooks.delivery.outbox import registration
from gzhooks.delivery.outbox.attempts import Delivery, Failure
from gzhooks.delivery.outbox.call import call
from gzhooks.delivery.outbox.claim import ClaimHeld, DrainClaim
from gzhooks.delivery.outbox.clock import Clock, parse
from gzhooks.delivery.outbox.model import (
    Outbox,
    Parcel,
    Reason,
    Report,
    Stream,
    report_on,
)
from gzhooks.delivery.outbox.pause import Pause
from gzhooks.delivery.outbox.registration import Adapter
from gzhooks.errors import GzError
from gzhooks.processes import interrupted_by

# Takes an event that is due, and whether a later one of its stream has already gone.
_Send = Callable[[Parcel, bool], Report]


def drain(
    outbox: Outbox, *, trust: bool, wait: bool, progress: Callable[[Report], None]
) -> list[Report]:
    """Deliver what can be delivered.

    Gives the last word on each event, with all of its notices.
    """
    clock = Clock()
    pause = Pause()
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
        wake_times = list(filter(None, (_wake_time(each, clock) for each in reports)))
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
    outbox: Outbox, clock: Clock, pause: Pause, claims: ExitStack, trust: bool
) -> Iterator[Report]:
    streams = outbox.streams()
    parcels = (parcel for stream in streams for parcel in stream.parcels)
    first = next((parcel for parcel in parcels if not parcel.is_delivered), None)
    if first is None:
        return
    send: _Send
    try:
        adapter = registration.usable(outbox.root, outbox.types, trusted=trust)
    except GzError as error:
        send = partial(_held, "adapter-unavailable", error)
    else:
        try:
            claim = claims.enter_context(
                DrainClaim(outbox.lock, outbox.name, first.event_id, clock)
            )
        except ClaimHeld as error:
            send = partial(_held, "claim-held", error)
        else:
            send = partial(_send, outbox, adapter, claim, clock, pause)
            # Another drain may have run between the first read and the claim.
            streams = outbox.streams()
            pause.recall(streams)
    for stream in streams:
        yield from _walk(outbox, stream, clock, send)


def _walk(
    outbox: Outbox, stream: Stream, clock: Clock, send: _Send
) -> Iterator[Report]:
    """Up to and including the first event that does not get through."""
    if stream.conflict:
        send = partial(_held, "conflict", stream.conflict)
    gone = [parcel.revision for parcel in stream.parcels if parcel.is_delivered]
    highest = max(gone, default=0)
    delivered = 0
    for parcel in stream.parcels:
        delivery = parcel.delivery
        if parcel.is_delivered:
            if parcel.after == delivered:
                delivered = parcel.revision
        elif delivery.status == "terminal":
            yield replace(
                report_on(parcel),
                reason="manual-resolution",
                next_step=str(outbox.remedy(parcel)),
            )
        elif parcel.after != delivered:
            yield _gap(stream, parcel, delivered)
            return
        elif delivery.next_attempt_at and parse(delivery.next_attempt_at) > clock.now():
            yield replace(report_on(parcel), reason="retry-backoff")
            return
        else:
            report = send(parcel, parcel.revision < highest)
            yield report
            if report.deferred:
                return
            delivered = parcel.revision


def _send(
    outbox: Outbox,
    adapter: Adapter,
    claim: DrainClaim,
    clock: Clock,
    pause: Pause,
    parcel: Parcel,
    overtaken: bool,
) -> Report:
    claim.cover(0)
    delivery = parcel.delivery
    if overtaken or not adapter.wants(parcel.type):
        why = "overtaken" if overtaken else "not-subscribed"
        return _saved(outbox, parcel, rules.skipped(delivery, why))
    if delivery.attempts >= rules.MAX_ATTEMPTS:
        return _saved(
            outbox, parcel, rules.exhausted(delivery, "The last one was cut short.")
        )
    paused_until = pause.until(clock.now())
    if paused_until:
        return replace(
            report_on(parcel), reason="retry-backoff", next_attempt_at=paused_until
        )
    delivery = rules.begun(delivery)
    reply = outbox.objection(parcel)
    if reply is None:
        # Counted first, so that an event that takes the drain down with it still runs
        # out of attempts.
        outbox.save(parcel, delivery)
        claim.cover(adapter.timeout)
        reply = call(adapter, parcel.event_id, outbox.render(parcel, delivery))
    claim.cover(0)
    now = clock.now()
    pause.hear(reply, now)
    report = _saved(outbox, parcel, rules.settled(delivery, reply, now))
    return replace(report, notices=reply.notices)


def _saved(outbox: Outbox, parcel: Parcel, delivery: Delivery) -> Report:
    outbox.save(parcel, delivery)
    report = report_on(replace(parcel, delivery=delivery))
    if delivery.status == "terminal":
        return replace(report, next_step=str(outbox.remedy(parcel)))
    return report


def _held(reason: Reason, error: GzError, parcel: Parcel, _overtaken: bool) -> Report:
    failure = Failure(error.code, True, error.message)
    return replace(
        report_on(parcel),
        reason=reason,
        error=failure,
        next_attempt_at=None,
        next_step=str(error.hint),
    )


def _gap(stream: Stream, parcel: Parcel, delivered: int) -> Report:
    earlier = (each for each in stream.parcels if each.revision < parcel.revision)
    stuck = next((each for each in earlier if each.after == delivered), None)
    if stuck:
        missing = stuck.revision
        step = f"Retry or skip {stuck.event_id}."
    else:
        missing = delivered + 1
        step = f"Restore revision {missing} from git."
    return replace(
        report_on(parcel),
        blocked_by_gap=True,
        missing_predecessor=missing,
        next_step=step,
    )


def _wake_time(report: Report, clock: Clock) -> datetime | None:
    """When time alone will let this event move, if it will."""
    if report.needs_a_person or not report.deferred:
        return None
    if report.reason == "claim-held":
        return clock.after(1)
    if report.next_attempt_at:
        return parse(report.next_attempt_at)
    # A reconciling event is always due, but asking again at once would only use up its
    # attempts.
    return clock.now() + rules.backoff(report.attempts)


def _repeats(report: Report, earlier: Report) -> bool:
    """Whether a later sweep has only found the event where it was left."""
    same_state = (report.status, report.attempts) == (earlier.status, earlier.attempts)
    no_news = (earlier.reason, "retry-backoff", "manual-resolution")
    return same_state and report.reason in no_news
