"""The gate's process, for any host, from its first byte of input to its exit.

A host takes part through the `protocol` module in its folder, which has:

    TITLE                its name for people
    read_call(payload)   the `Call`, or None for one that changes nothing;
                         raises ValueError for what is no payload of this host's
    say(verdict)         prints the verdict in the host's form; returns the exit code

Every import here is paid for on every edit, so most wait until they are needed.
"""

import gc
import sys

from gzhooks import shortcuts
from gzhooks.gate import DENY, Verdict
from gzhooks.gate.screen import certainly_not_ours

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
    for argument in sys.argv[1:]:
        if argument.startswith("--host="):
            host = argument.removeprefix("--host=")
    # `importlib` is not loaded yet, and `__import__` does the same.
    protocol = __import__(f"gzhooks.hosts.{host}.protocol", fromlist=["say"])
    shortcuts.exit_at_once(answer(protocol, read_input()))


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
        call = protocol.read_call(shortcuts.parse_json(data))
    except ValueError as error:
        return reject_input("pipeline-gate", protocol.TITLE, error)
    if call is None or certainly_not_ours(call):
        return 0

    shortcuts.import_msgspec()
    from gzhooks.gate.judge import judge

    try:
        verdict = judge(call)
    except Exception as error:
        from gzhooks import crash

        print(crash.report(error), file=sys.stderr)
        return 3
    # To pass is to say nothing, since an "allow" would skip the user's own prompts.
    return int(protocol.say(verdict)) if verdict else 0


def run_advisory_hook(
    hook: str, host_title: str, output_for: "Callable[[object], bytes]"
) -> None:
    """The same for a hook that refuses nothing, but that runs nearly as often.

    `output_for` is given the payload, and raises ValueError for what is none.
    """
    gc.disable()
    status = 0
    try:
        data = read_input()
        sys.stdout.buffer.write(output_for(shortcuts.parse_json(data)))
    except ValueError as error:
        status = reject_input(hook, host_title, error)
    except Exception as error:
        from gzhooks import crash

        print(crash.report(error), file=sys.stderr)
        status = 3
    shortcuts.exit_at_once(status)


def reject_input(hook: str, host_title: str, error: ValueError) -> int:
    from gzhooks.text import inert

    message = f"{hook}: the input is not a {host_title} hook payload in JSON ({error})."
    print(inert(message), file=sys.stderr)
    return 1
