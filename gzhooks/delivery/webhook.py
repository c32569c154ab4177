"""Posts one event as a CloudEvent, signed as Standard Webhooks specifies."""

import base64
import hmac
import time
from http.client import HTTPException
from typing import Annotated
from urllib.parse import quote, urlsplit

import msgspec

from gzhooks import __version__
from gzhooks.delivery.outbox import jsonfile
from gzhooks.delivery.outbox.attempts import Reply, asking_to_wait, failed
from gzhooks.delivery.post import post
from gzhooks.delivery.retry_after import seconds_to_wait

SECRET_VARIABLE = "GZHOOKS_WEBHOOK_SECRET"


class _EventHeader(msgspec.Struct):
    event_id: str
    type: str
    occurred_at: str
    payload_hash: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]


class _CloudEvent(msgspec.Struct):
    specversion: str
    id: str
    source: str
    type: str
    subject: str
    time: str
    datacontenttype: str
    data: dict[str, msgspec.Raw]


def send(
    event_file: bytes, url: str, secret: str, *, source: str, timeout: float
) -> Reply:
    """No message repeats the URL, the secret or the receiver's words.

    Any of them may be confidential.
    """
    event = jsonfile.decode(event_file, _EventHeader)
    key = _key(secret)
    if not key:
        message = (
            f"Set {SECRET_VARIABLE} to the receiver's signing secret: "
            "whsec_ and then base64."
        )
        return failed(event.event_id, "WEBHOOK_SECRET_INVALID", message)
    if not _is_usable(url):
        message = (
            "The URL must be http or https, in ASCII, with a host and no spaces, "
            "user or password."
        )
        return failed(event.event_id, "WEBHOOK_URL_INVALID", message)
    # The hash covers the event's identity, and unlike an OBPI id it has no ".", which
    # signing forbids.
    message_id = f"msg_{event.payload_hash}"
    body = _body(event_file, event, message_id, source)
    try:
        status, headers = post(url, body, _headers(key, message_id, body), timeout)
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        cause = cause if isinstance(cause, Exception) else error
        timed_out = isinstance(cause, TimeoutError)
        code = "WEBHOOK_TIMEOUT" if timed_out else "WEBHOOK_UNREACHABLE"
        return failed(
            event.event_id,
            code,
            f"The receiver gave no answer ({type(cause).__name__}).",
        )
    if 200 <= status < 300:
        return Reply(event.event_id, "succeeded", proof_ref=f"webhook:{message_id}")
    message = f"The receiver answered {status}."
    if 300 <= status < 400:
        message += " Redirects are not followed: register the new URL."
    retryable = status in (408, 429) or 500 <= status < 600
    wait = seconds_to_wait(headers)
    if retryable and wait:
        message = asking_to_wait(wait, message)
    return failed(
        event.event_id, f"WEBHOOK_HTTP_{status}", message, retryable=retryable
    )


def _key(secret: str) -> bytes:
    encoded = secret.strip().removeprefix("whsec_").rstrip("=")
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        return b""


def _is_usable(url: str) -> bool:
    try:
        parts = urlsplit(url)
        located = bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        return False
    plain = url.isascii() and url.isprintable() and " " not in url
    return (
        plain
        and located
        and parts.scheme in ("http", "https")
        and parts.username is None
    )


def _body(
    event_file: bytes, event: _EventHeader, message_id: str, source: str
) -> bytes:
    data = jsonfile.decode(event_file, dict[str, msgspec.Raw])
    data.pop("delivery", None)  # It changes with each attempt, and the body must not.
    cloud_event = _CloudEvent(
        specversion="1.0",
        id=message_id,
        source=quote(source, safe="%/:?#@&=+", errors="replace"),
        type=f"gzhooks.{event.type}",
        subject=event.event_id,
        time=event.occurred_at,
        datacontenttype="application/json",
        data=data,
    )
    return msgspec.json.format(msgspec.json.encode(cloud_event), indent=-1)


def _headers(key: bytes, message_id: str, body: bytes) -> dict[str, str]:
    timestamp = str(int(time.time()))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/cloudevents+json; charset=utf-8",
        "user-agent": f"gzhooks/{__version__}",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
