"""Posts one event as a CloudEvent, signed as Standard Webhooks specifies.

Only `gzhooks-webhook` imports this module, because httpx is slow to load.
"""

import base64
import hmac
import math
import re
import signal
import ssl
import time
from contextlib import closing
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Annotated, NoReturn
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
import msgspec

from gzhooks import __version__
from gzhooks.delivery import jsonfile
from gzhooks.delivery.attempts import (
    LONGEST_WAIT_SECONDS,
    Reply,
    asking_to_wait,
    failed,
)
from gzhooks.processes import handled_by

SECRET_VARIABLE = "GZHOOKS_WEBHOOK_SECRET"
# The last three are what httpx raises for a host or a proxy that it cannot use.
_NO_ANSWER = (OSError, httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError)


class _EventHeader(msgspec.Struct):
    event_id: str
    type: str
    occurred_at: str
    payload_hash: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]


def send(
    event_file: bytes, url: str, secret: str, *, source: str, timeout: float
) -> Reply:
    """Post the event, and return the outcome as an adapter's reply.

    No message repeats the URL, the secret or the receiver's words, since any of them
    may be confidential.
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
        response = _post(url, body, _headers(key, message_id, body), timeout)
    except _NO_ANSWER as error:
        cause = _system_error(error) or error
        timed_out = isinstance(cause, TimeoutError)
        code = "WEBHOOK_TIMEOUT" if timed_out else "WEBHOOK_UNREACHABLE"
        message = f"The receiver gave no answer ({type(cause).__name__})."
        return failed(event.event_id, code, message)
    status = response.status_code
    if 200 <= status < 300:
        return Reply(event.event_id, "succeeded", proof_ref=f"webhook:{message_id}")
    message = f"The receiver answered {status}."
    if 300 <= status < 400:
        message += " Redirects are not followed: register the new URL."
    retryable = status in (408, 429) or 500 <= status < 600
    wait = _retry_after(response.headers)
    if retryable and wait:
        message = asking_to_wait(wait, message)
    code = f"WEBHOOK_HTTP_{status}"
    return failed(event.event_id, code, message, retryable=retryable)


def _key(secret: str) -> bytes:
    """The signing key in a `whsec_` secret, or no bytes if it is not base64."""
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
    is_http = parts.scheme in ("http", "https")
    return plain and located and is_http and parts.username is None


def _body(
    event_file: bytes, event: _EventHeader, message_id: str, source: str
) -> bytes:
    data = jsonfile.decode(event_file, dict[str, msgspec.Raw])
    data.pop("delivery", None)  # It changes with each attempt, and the body must not.
    cloud_event = {
        "specversion": "1.0",
        "id": message_id,
        "source": quote(source, safe="%/:?#@&=+", errors="replace"),
        "type": f"gzhooks.{event.type}",
        "subject": event.event_id,
        "time": event.occurred_at,
        "datacontenttype": "application/json",
        "data": data,
    }
    return msgspec.json.format(msgspec.json.encode(cloud_event), indent=-1)


def _headers(key: bytes, message_id: str, body: bytes) -> dict[str, str]:
    timestamp = str(int(time.time()))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "Content-Type": "application/cloudevents+json; charset=utf-8",
        "User-Agent": f"gzhooks/{__version__}",
        "Webhook-Id": message_id,
        "Webhook-Timestamp": timestamp,
        "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _post(
    url: str, body: bytes, headers: dict[str, str], timeout: float
) -> httpx.Response:
    """Send one request, and return the final answer with its body unread."""

    def start_deadline(traced: str, _details: object) -> None:
        # httpx times each read alone, so endless interim answers would never time out.
        if traced == "http11.receive_response_headers.started":
            signal.setitimer(signal.ITIMER_REAL, timeout)

    def time_out(*_: object) -> NoReturn:
        raise TimeoutError

    limits = {"timeout": httpx.Timeout(timeout).as_dict(), "trace": start_deadline}
    request = httpx.Request(
        "POST", url, headers=headers, content=body, extensions=limits
    )
    # The system's certificates, where httpx would take certifi's.
    tls = ssl.create_default_context()
    # Unlike a client, a transport does nothing about redirects or credentials.
    transport = httpx.HTTPTransport(verify=tls, proxy=_proxy(url, tls))
    with closing(transport), handled_by(time_out, signal.SIGALRM):
        try:
            return transport.handle_request(request)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


def _proxy(url: str, tls: ssl.SSLContext) -> httpx.Proxy | None:
    """The proxy for this URL by urllib's rules, which leave out `ALL_PROXY`."""
    target = urlsplit(url)
    proxy = getproxies().get(target.scheme)
    if not proxy or proxy_bypass(target.netloc):
        return None
    scheme, _, address = proxy.rpartition("://")
    # A tunnel is always asked for in plain HTTP.
    if target.scheme == "https" or scheme in ("", "http"):
        return httpx.Proxy(f"http://{address}")
    return httpx.Proxy(proxy, ssl_context=tls)


def _system_error(error: BaseException | None) -> OSError | None:
    """The error beneath httpx's, whose name tells DNS from TLS from a closed port."""
    while error is not None and not isinstance(error, OSError):
        error = error.__context__
    return error


def _retry_after(headers: httpx.Headers) -> int:
    """The seconds that Retry-After asks for: 0 if it is absent, invalid or past."""
    value = _first_value(headers, "retry-after")
    if re.fullmatch(r"[0-9]+", value):
        # Unlike `int`, this takes any number of digits.
        seconds = float(value)
    elif moment := _date(value):
        # Counting from the receiver's own clock keeps the wait right if ours differs.
        now = _date(_first_value(headers, "date")) or datetime.now(UTC)
        seconds = max(0, (moment - now).total_seconds())
    else:
        return 0
    return math.ceil(min(seconds, LONGEST_WAIT_SECONDS))


def _first_value(headers: httpx.Headers, name: str) -> str:
    values = headers.get_list(name)
    return values[0] if values else ""


def _date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    # One of HTTP's three forms names no zone, and means GMT.
    return moment.replace(tzinfo=moment.tzinfo or UTC)
