"""One call to an adapter. Whatever the process does, the result is a `Reply`."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import suppress

import msgspec

from gzhooks.delivery.outbox import jsonfile
from gzhooks.delivery.outbox.attempts import Reply, failed
from gzhooks.delivery.outbox.registration import Adapter
from gzhooks.processes import end_with_children

_REPLY_LIMIT = 2**20
_POLL_SECONDS = 0.001


def call(adapter: Adapter, event_id: str, event: bytes) -> Reply:
    """Run the adapter on one event. Whatever the process does, the result is a reply."""
    descriptor, path = tempfile.mkstemp("-event.json", "gzhooks-")
    try:
        with open(descriptor, "wb") as file:
            file.write(event)
        return _call_with_file(adapter, event_id, path)
    finally:
        # The adapter may have moved the file, and its reply must still be recorded.
        with suppress(OSError):
            os.unlink(path)


def read_reply(event_id: str, output: bytes) -> Reply:
    """The reply in an adapter's output, or a failure that says what is wrong with it."""
    try:
        reply = jsonfile.decode(output, Reply)
    except jsonfile.Misshapen as error:
        return _invalid(event_id, f"The reply has the wrong shape: {error}.")
    except jsonfile.Malformed as error:
        message = f"The reply is not one JSON object: {error}."
        return failed(event_id, "ADAPTER_RESPONSE_MALFORMED", message)
    if reply.event_id != event_id:
        return _invalid(event_id, "The reply's event_id is another event's.")
    if reply.error and reply.status == "succeeded":
        return _invalid(event_id, "The reply reports both success and an error.")
    if reply.error and not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", reply.error.code):
        failure = msgspec.structs.replace(reply.error, code="ADAPTER_PROTOCOL_ERROR")
        return msgspec.structs.replace(reply, error=failure)
    return reply


def _invalid(event_id: str, message: str) -> Reply:
    return failed(event_id, "ADAPTER_RESPONSE_INVALID", message)


def _call_with_file(adapter: Adapter, event_id: str, event_file: str) -> Reply:
    argv = [*adapter.registration.argv, event_file, "--json", "--contract", "3"]
    try:
        exit_code, output = _run(argv, adapter.root, adapter.timeout)
    except OSError as error:
        message = f"The adapter did not start: {error.strerror}."
        return failed(event_id, "ADAPTER_EXECUTION_FAILED", message)
    if output is None:
        message = f"The adapter took more than {adapter.timeout:g} seconds."
        return failed(event_id, "ADAPTER_TIMEOUT", message)
    if len(output) > _REPLY_LIMIT:
        return _invalid(event_id, "The reply is larger than the limit of 1 MiB.")
    if exit_code:
        message = f"The adapter exited with {exit_code}."
        return failed(event_id, "ADAPTER_EXIT_NON_ZERO", message)
    return read_reply(event_id, output)


def _run(argv: list[str], folder: str, timeout: float) -> tuple[int, bytes | None]:
    """Run a program. Returns its exit code and its output, or None if time ran out."""
    # A file, because a child that is left behind could hold a pipe open for ever.
    with tempfile.TemporaryFile(buffering=0) as stdout:
        process = subprocess.Popen(
            argv,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            # An adapter's log may hold its credentials, and our messages are committed.
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        output = None
        try:
            output = _wait_for_output(process, stdout.fileno(), timeout)
        finally:
            # An adapter that has finished may mean its children to live on, as ssh does
            # with a shared connection.
            if output is None or len(output) > _REPLY_LIMIT:
                end_with_children(process)
            _refuse_more_writes(stdout.fileno())
    return process.wait(), output


def _wait_for_output(
    process: subprocess.Popen[bytes], stdout: int, timeout: float
) -> bytes | None:
    """The output once it is complete or over the limit, or None if time runs out."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        if process.poll() is None and os.fstat(stdout).st_size <= _REPLY_LIMIT:
            continue
        # The reply may still be on its way through a child: `exec > >(tee log)`.
        may_grow = process.returncode == 0 and _has_children(process)
        output = os.pread(stdout, _REPLY_LIMIT + 1, 0)
        if not may_grow or len(output) > _REPLY_LIMIT or _is_json(output):
            return output
    return None


def _has_children(process: subprocess.Popen[bytes]) -> bool:
    """True if anything is left in the group of a process that has exited."""
    try:
        os.killpg(process.pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _is_json(output: bytes) -> bool:
    try:
        jsonfile.decode(output, msgspec.Raw)
    except jsonfile.Malformed:
        return False
    return True


def _refuse_more_writes(stdout: int) -> None:
    """Make writes fail for a child that is left behind, lest it fill the disk.

    It shares our position in the file, so we seek to the last one that the file system
    allows. No call tells which that is, so it is found bit by bit.
    """
    position = 0
    for bit in reversed(range(63)):
        with suppress(OSError):
            position = os.lseek(stdout, position | 1 << bit, os.SEEK_SET)
