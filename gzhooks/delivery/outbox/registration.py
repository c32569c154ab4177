"""Which adapter a project has registered, and whether this user trusts it."""

import hashlib
import os
import shlex
import shutil
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
import platformdirs

from gzhooks import disk
from gzhooks.delivery.outbox import jsonfile
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.pipeline.events import KINDS
from gzhooks.project.layout import program_in
from gzhooks.project.locate import climb, is_checkout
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

_Argument = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+\Z")]


class Registration(msgspec.Struct, frozen=True, kw_only=True):
    """Other keys belong to the adapter."""

    schema: Literal[1]
    adapter_contract: int
    argv: Annotated[tuple[_Argument, ...], msgspec.Meta(min_length=1)]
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
        predates = (
            self.registration.adapter_contract == 1 and event_type == "phase-closed"
        )
        return event_type in self.registration.events and not predates


def find_root(start: str) -> str:
    """The nearest folder upwards with a registration or `.git`, or else `start`."""
    start = os.path.abspath(start)
    for folder in climb(start):
        if os.path.exists(os.path.join(folder, FILE)) or is_checkout(folder):
            return folder
    return start


def load(root: str) -> Adapter:
    path = os.path.join(root, FILE)
    again = Hint(
        "Mend the file, or replace it:",
        program_in(root).add_adapter("--replace"),
    )
    try:
        data = jsonfile.read(path)
        registration = jsonfile.decode(data, Registration)
        # The digest covers the adapter's own keys too, but not line endings or spacing.
        canonical = msgspec.json.encode(jsonfile.decode(data, object), order="sorted")
    except FileNotFoundError:
        hint = Hint("To register one:", program_in(root).add_adapter())
        raise GzError(
            "ADAPTER_NOT_REGISTERED", f"No adapter is registered in {root}.", hint
        ) from None
    except (OSError, jsonfile.Malformed) as error:
        fault = "INVALID" if isinstance(error, jsonfile.Misshapen) else "MALFORMED"
        raise GzError(
            f"ADAPTER_REGISTRATION_{fault}", f"{path}: {error}.", again
        ) from None
    if registration.adapter_contract not in (1, 2):
        message = (
            f"{path} asks for adapter contract {registration.adapter_contract}; "
            "gzhooks has 1 and 2."
        )
        raise GzError("ADAPTER_CONTRACT_MISMATCH", message, again)
    # A misspelt type must not pass for a wish to skip the real one.
    unknown = [name for name in registration.events if name not in EVENTS]
    if unknown:
        message = (
            f"{path} asks for {listed(unknown)}. "
            f"The event types are {', '.join(EVENTS)}."
        )
        raise GzError("ADAPTER_REGISTRATION_INVALID", message, again)
    return Adapter(root, registration, hashlib.sha256(canonical).hexdigest())


def usable(root: str, types: tuple[str, ...], *, trusted: bool) -> Adapter:
    """The adapter, if it may be run for events of these types. Starts no process."""
    adapter = load(root)
    if not any(map(adapter.wants, types)):
        message = f"The adapter asks for none of these events: {', '.join(types)}."
        raise GzError(
            "ADAPTER_NOT_SUBSCRIBED",
            message,
            f'Add those it should get to "events" in {FILE}.',
        )
    require_program(root, adapter.registration.argv[0])
    if not (trusted or is_trusted(adapter)):
        message = (
            f"The registered adapter is new to you, or has changed: {adapter.command}"
        )
        hint = Hint(
            "If that is safe to run (in CI, pass --trust instead):",
            program_in(root).trust_adapter(),
        )
        raise GzError("ADAPTER_UNTRUSTED", message, hint)
    return adapter


def require_program(root: str, program: str) -> None:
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
    """Register and trust.

    Registering the same again keeps the file, with any keys of the adapter's own.
    """
    require_program(root, registration.argv[0])
    path = os.path.join(root, FILE)
    data = jsonfile.pretty(registration)
    if replace or not os.path.exists(path):
        disk.replace(path, data)
    adapter = load(root)
    if adapter.registration != registration:
        message = f"{path} already holds another registration, for: {adapter.command}"
        raise GzError(
            "ADAPTER_EXISTS",
            message,
            "A project has one adapter. To change it, add --replace.",
        )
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
    """One file a project, so that two commands never rewrite the same one."""
    name = hashlib.sha256(os.fsencode(os.path.realpath(root))).hexdigest()
    return os.path.join(
        platformdirs.user_config_dir("gzhooks"), "trusted-adapters", name
    )
