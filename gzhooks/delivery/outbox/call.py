"""One call to an adapter. Whatever the process does, the result is a `Reply`."""

import os
import re
import tempfile
from contextlib import suppress

from msgspec.structs import replace

from gzhooks.delivery.outbox import jsonfile
from gzhooks.delivery.outbox.attempts import Reply, failed
from gzhooks.delivery.outbox.capture import REPLY_LIMIT, capture
from gzhooks.delivery.outbox.registration import Adapter


def call(adapter: Adapter, event_id: str, event: bytes) -> Reply:
    descriptor, path = tempfile.mkstemp("-event.json", "gzhooks-")
    try:
        with open(descriptor, "wb") as file:
            file.write(event)
        return _run(adapter, event_id, path)
    finally:
        with suppress(OSError):
            os.unlink(path)


def _run(adapter: Adapter, event_id: str, event_file: str) -> Reply:
    argv = [*adapter.registration.argv, event_file, "--json", "--contract", "3"]
    try:
        captured = capture(argv, adapter.root, adapter.timeout)
    except OSError as error:
        return failed(
            event_id,
            "ADAPTER_EXECUTION_FAILED",
            f"The adapter did not start: {error.strerror}.",
        )
    output = captured.output
    if output is None:
        return failed(
            event_id,
            "ADAPTER_TIMEOUT",
            f"The adapter took more than {adapter.timeout:g} seconds.",
        )
    if len(output) > REPLY_LIMIT:
        return failed(
            event_id,
            "ADAPTER_RESPONSE_INVALID",
            "The reply is larger than the limit of 1 MiB.",
        )
    if captured.exit_code:
        return failed(
            event_id,
            "ADAPTER_EXIT_NON_ZERO",
            f"The adapter exited with {captured.exit_code}.",
        )
    return read_reply(event_id, output)


def read_reply(event_id: str, output: bytes) -> Reply:
    try:
        reply = jsonfile.decode(output, Reply)
    except jsonfile.Misshapen as error:
        return failed(
            event_id,
            "ADAPTER_RESPONSE_INVALID",
            f"The reply has the wrong shape: {error}.",
        )
    except jsonfile.Malformed as error:
        return failed(
            event_id,
            "ADAPTER_RESPONSE_MALFORMED",
            f"The reply is not one JSON object: {error}.",
        )
    if reply.event_id != event_id:
        return failed(
            event_id,
            "ADAPTER_RESPONSE_INVALID",
            "The reply's event_id is another event's.",
        )
    if reply.error and reply.status == "succeeded":
        return failed(
            event_id,
            "ADAPTER_RESPONSE_INVALID",
            "The reply reports both success and an error.",
        )
    if reply.error and not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", reply.error.code):
        return replace(reply, error=replace(reply.error, code="ADAPTER_PROTOCOL_ERROR"))
    return reply
