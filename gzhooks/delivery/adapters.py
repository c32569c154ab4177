"""A project's adapter: its registration, this user's trust in it, and one call to it.

The registration is committed, so it can come from anyone. Trust is therefore kept in
the user's config folder, as a digest of the registration that they accepted.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
import platformdirs

from gzhooks import disk
from gzhooks.delivery import jsonfile
from gzhooks.delivery.attempts import Reply, failed
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.pipeline.events import KINDS
from gzhooks.processes import end_with_children
from gzhooks.project import folders_upward, is_checkout
from gzhooks.project.layout import program_in
from gzhooks.text import listed, one_line

FILE = os.path.join(".pocket", "lifecycle-adapter.json")
DEFAULT_TIMEOUT_MS = 30_000
MAX_TIMEOUT_MS = 600_000

PlanEventType = Literal[
    "spec-approved", "phase-complete", "phase-closed", "plan-closed"
]
PLAN_EVENTS: tuple[str, ...] = get_args(PlanEventType)
PIPELINE_EVENTS = tuple(sorted(KINDS))
EVENTS = PLAN_EVENTS + PIPELINE_EVENTS

_ArgvWord = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+\Z")]

_REPLY_LIMIT = 2**20
_POLL_SECONDS = 0.001


class Registration(msgspec.Struct, frozen=True, kw_only=True):
    """The keys of the registration file that we read. Others belong to the adapter."""

    schema: Literal[1]
    adapter_contract: int
    argv: Annotated[tuple[_ArgvWord, ...], msgspec.Meta(min_length=1)]
    events: tuple[str, ...]
    timeout_ms: Annotated[int, msgspec.Meta(ge=1, le=MAX_TIMEOUT_MS)] = (
        DEFAULT_TIMEOUT_MS
    )


class Adapter(msgspec.Struct, frozen=True):
    root: str
    registration: Registration
    digest: str

    @property
    def command(self) -> str:
        return one_line(shlex.join(self.registration.argv))

    @property
    def timeout(self) -> float:
        return self.registration.timeout_ms / 1000

    def wants(self, event_type: str) -> bool:
        """True if the adapter asked for this type of event, and its contract has it."""
        if self.registration.adapter_contract == 1 and event_type == "phase-closed":
            return False
        return event_type in self.registration.events


def find_root(start: str) -> str:
    """The nearest folder upwards with a registration or `.git`, or else `start`."""
    start = os.path.abspath(start)
    for folder in folders_upward(start):
        if os.path.exists(os.path.join(folder, FILE)) or is_checkout(folder):
            return folder
    return start


def load(root: str) -> Adapter:
    """The registered adapter, whether it is trusted or not."""
    path = os.path.join(root, FILE)
    program = program_in(root)
    again = Hint("Mend the file, or replace it:", program.add_adapter("--replace"))
    try:
        data = jsonfile.read(path)
        registration = jsonfile.decode(data, Registration)
        # The digest covers the adapter's own keys too, but not line endings or spacing.
        canonical = msgspec.json.encode(jsonfile.decode(data, object), order="sorted")
    except FileNotFoundError:
        hint = Hint("To register one:", program.add_adapter())
        message = f"No adapter is registered in {root}."
        raise GzError("ADAPTER_NOT_REGISTERED", message, hint) from None
    except (OSError, jsonfile.Malformed) as error:
        fault = "INVALID" if isinstance(error, jsonfile.Misshapen) else "MALFORMED"
        code = f"ADAPTER_REGISTRATION_{fault}"
        raise GzError(code, f"{path}: {error}.", again) from None
    contract = registration.adapter_contract
    if contract not in (1, 2):
        message = f"{path} asks for adapter contract {contract}; gzhooks has 1 and 2."
        raise GzError("ADAPTER_CONTRACT_MISMATCH", message, again)
    # A misspelt type must not pass for a wish to skip the real one.
    unknown = [name for name in registration.events if name not in EVENTS]
    if unknown:
        known = ", ".join(EVENTS)
        message = f"{path} asks for {listed(unknown)}. The event types are {known}."
        raise GzError("ADAPTER_REGISTRATION_INVALID", message, again)
    return Adapter(root, registration, hashlib.sha256(canonical).hexdigest())


def usable(root: str, types: tuple[str, ...], *, trusted: bool) -> Adapter:
    """The adapter, if it may be run for events of these types. Starts no process."""
    adapter = load(root)
    if not any(map(adapter.wants, types)):
        message = f"The adapter asks for none of these events: {', '.join(types)}."
        hint = f'Add those it should get to "events" in {FILE}.'
        raise GzError("ADAPTER_NOT_SUBSCRIBED", message, hint)
    _require_program(root, adapter.registration.argv[0])
    if not (trusted or is_trusted(adapter)):
        command = adapter.command
        message = f"The registered adapter is new to you, or has changed: {command}"
        advice = "If that is safe to run (in CI, pass --trust instead):"
        trust_it = Hint(advice, program_in(root).trust_adapter())
        raise GzError("ADAPTER_UNTRUSTED", message, trust_it)
    return adapter


def _require_program(root: str, program: str) -> None:
    is_path = bool(os.path.dirname(program))
    if shutil.which(os.path.join(root, program) if is_path else program):
        return
    if program.startswith("@pocketto-"):
        message = (
            "The registration names its adapter by tokens "
            "that only Pocketto can expand."
        )
        hint = (
            "Drain with Pocketto, or put the real command in its argv: "
            "node, then the path of dispatch.js."
        )
    else:
        message = (
            f"The adapter {one_line(program)} is not an executable "
            f"on PATH or relative to {root}."
        )
        hint = "Install it, or make it executable, or name its interpreter first."
    raise GzError("ADAPTER_NOT_EXECUTABLE", message, hint)


def add(root: str, registration: Registration, *, replace: bool) -> Adapter:
    """Register an adapter and trust it.

    Registering the same again keeps the file, with any keys of the adapter's own.
    """
    _require_program(root, registration.argv[0])
    path = os.path.join(root, FILE)
    if replace or not os.path.exists(path):
        disk.replace(path, jsonfile.pretty(registration))
    adapter = load(root)
    if adapter.registration != registration:
        message = f"{path} already holds another registration, for: {adapter.command}"
        hint = "A project has one adapter. To change it, add --replace."
        raise GzError("ADAPTER_EXISTS", message, hint)
    trust(adapter)
    return adapter


def trust(adapter: Adapter) -> None:
    disk.replace(_trust_file(adapter.root), adapter.digest.encode() + b"\n")


def is_trusted(adapter: Adapter) -> bool:
    try:
        trusted = Path(_trust_file(adapter.root)).read_bytes()
    except FileNotFoundError:
        return False
    return trusted.strip() == adapter.digest.encode()


def _trust_file(root: str) -> str:
    """The file that holds the digest which this user trusts in this project.

    Each project has its own, so that two commands never rewrite the same one.
    """
    name = hashlib.sha256(os.fsencode(os.path.realpath(root))).hexdigest()
    folder = platformdirs.user_config_dir("gzhooks")
    return os.path.join(folder, "trusted-adapters", name)


def call(adapter: Adapter, event_id: str, event: bytes) -> Reply:
    """Run the adapter on one event. Whatever its process does, return a reply."""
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
    """The reply in an adapter's output, or a failure that says what is wrong."""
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
    started = time.monotonic()
    while (elapsed := time.monotonic() - started) < timeout:
        # The pauses grow, so that they add little to a quick adapter's time.
        time.sleep(min(elapsed / 20, _POLL_SECONDS))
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
