"""The gate's process, for any host, from its first byte of input to its exit.

A host takes part through the `protocol` module in its folder, which has:

    TITLE                      its name for people
    read_call(payload)         the `Call`, or None for one that changes nothing
    say(verdict)               prints the verdict in its form; returns the exit code
    read_occasion(payload)     the `Occasion`, for a hook that only informs
    context_output(event, text)    the answer that passes text to the model

The two readers raise ValueError for what is no payload of this host's. If other hosts
run its entries too, it also has `other_sender(payload)`, which names their folder.
`prepare(root)` is optional too: it runs when a conversation starts, and gives more
fields for that answer.

Every import here is paid for on every edit, so most wait until they are needed.
"""

import gc
import sys

from gzhooks import shortcuts
from gzhooks.gate import ADVISE, DENY, Verdict
from gzhooks.gate.screen import certainly_not_ours
from gzhooks.hosts import HostFields, as_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

PAYLOAD_LIMIT = 64 * 1024 * 1024
_TOO_LARGE = (
    "The call is over gzhooks' limit of 64 MiB. Write the file in smaller parts."
)


def main(host: str) -> None:
    """`host` is a folder's name. The argument `--host=NAME` chooses another."""
    # The process is too short for its garbage to matter.
    gc.disable()
    shortcuts.exit_at_once(answer(_registered_protocol(host), read_input()))


def _registered_protocol(host: str) -> "ModuleType":
    for argument in sys.argv[1:]:
        if argument.startswith("--host="):
            host = argument.removeprefix("--host=")
    try:
        return _protocol_of(host)
    except ModuleNotFoundError:
        # A committed registration may be a newer version's. Some hosts would take any
        # other exit code for a refusal of every call.
        print(f"This gzhooks does not know {host!r}. Upgrade it.", file=sys.stderr)
        shortcuts.exit_at_once(0)


def _protocol_of(host: str) -> "ModuleType":
    # `importlib` is not loaded yet, and `__import__` does the same.
    return __import__(f"gzhooks.hosts.{host}.protocol", fromlist=["say"])


def _senders_protocol(registered: "ModuleType", payload: HostFields) -> "ModuleType":
    if not hasattr(registered, "other_sender"):
        return registered
    sender = registered.other_sender(payload)
    return _protocol_of(sender) if sender else registered


def read_input() -> bytes:
    """The payload, cut off one byte past the limit."""
    if None in (sys.stdin, sys.stdout, sys.stderr):
        from gzhooks.streams import prepare_streams

        prepare_streams()
    return sys.stdin.buffer.read(PAYLOAD_LIMIT + 1)


def answer(protocol: "ModuleType", data: bytes) -> int:
    """Print the host's answer to one payload, and return the exit code."""
    if len(data) > PAYLOAD_LIMIT:
        return int(protocol.say(Verdict(DENY, _TOO_LARGE)))
    try:
        payload = as_object(shortcuts.parse_json(data), "it")
        protocol = _senders_protocol(protocol, payload)
        call = protocol.read_call(payload)
    except ValueError as error:
        return reject_input("pipeline-gate", protocol.TITLE, error)
    if call is None or certainly_not_ours(call):
        return 0

    shortcuts.import_msgspec()
    from gzhooks.gate.judge import judge

    try:
        verdict = judge(call)
    except Exception as error:
        return _crashed(error)
    if verdict is None:
        # To pass is to say nothing, since an "allow" would skip the user's own prompts.
        return 0
    if verdict.action == ADVISE and _was_just_given(verdict, protocol, payload):
        return 0
    return int(protocol.say(verdict))


def _was_just_given(
    advice: Verdict, protocol: "ModuleType", payload: HostFields
) -> bool:
    from gzhooks.hosts.echoes import is_an_echo

    try:
        return is_an_echo(protocol.read_occasion(payload), payload, advice.reason)
    except ValueError:
        # The gate does without a folder or a session, but an echo cannot be told then.
        return False


def run_advisory_hook(
    hook: str, host: str, output_for: "Callable[[ModuleType, HostFields], bytes]"
) -> None:
    """The same for a hook that refuses nothing.

    `output_for` is given the sender's protocol and the payload, and raises ValueError
    for what is none.
    """
    gc.disable()
    protocol = _registered_protocol(host)
    status = 0
    try:
        payload = as_object(shortcuts.parse_json(read_input()), "it")
        protocol = _senders_protocol(protocol, payload)
        sys.stdout.buffer.write(output_for(protocol, payload))
    except ValueError as error:
        status = reject_input(hook, protocol.TITLE, error)
    except Exception as error:
        status = _crashed(error)
    shortcuts.exit_at_once(status)


def _crashed(error: Exception) -> int:
    from gzhooks import crash

    print(crash.report(error), file=sys.stderr)
    return 3


def reject_input(hook: str, host_title: str, error: ValueError) -> int:
    from gzhooks.text import inert

    message = f"{hook}: the input is not a {host_title} hook payload in JSON ({error})."
    print(inert(message), file=sys.stderr)
    return 1
