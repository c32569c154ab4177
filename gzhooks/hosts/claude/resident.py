"""The gate, the watch and the hook on Stop, as a server that Claude Code keeps.

It speaks as much of the Model Context Protocol as a hook needs. A hook's call is a
`tools/call` whose arguments are shaped as the hook's payload. The host reads the text
of the result as it reads a command hook's output. No tool is listed, so the model sees
none.

Each hook's command runs beside its call, and does the work itself unless it gets a
receipt. `receipts` says how. The server's one argument is the folder for that.
"""

import gc
import os
import signal
import sys
from contextlib import closing, suppress

import msgspec
from msgspec import Raw, Struct

import gzhooks
from gzhooks.gate import ADVISE
from gzhooks.gate.judge import judge
from gzhooks.hosts import HostFields, claude, json_line, nested_verdict
from gzhooks.hosts.claude.receipts import Receipts
from gzhooks.hosts.claude.stop import stop_output
from gzhooks.hosts.gate_process import was_just_given, watch_output
from gzhooks.markers.stamps import stamp, unchanged

_INPUT = 0
_CHUNK_BYTES = 64 * 1024
# These four are JSON-RPC's codes.
_UNREADABLE = -32700
_NO_SUCH_METHOD = -32601
_BAD_PARAMETERS = -32602
_INTERNAL_ERROR = -32603


class _RpcRequest(Struct, gc=False):
    method: str
    # A notification has none, and gets no reply.
    id: int | str | None = None
    # These are decoded later, so that bad ones can be answered under the request's id.
    params: Raw = Raw(b"{}")


class _Greeting(Struct, rename="camel"):
    protocol_version: str


class _ToolCall(Struct, gc=False):
    arguments: dict[str, object]


_REQUEST = msgspec.json.Decoder(_RpcRequest)
_TOOL_CALL = msgspec.json.Decoder(_ToolCall)


def serve() -> None:
    """Answer each line of the input, until the host is gone or ends us."""
    # The host ends a server with SIGINT, even if that is ignored where it was started.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    # What the imports made is here to stay, so collections need not go through it.
    gc.freeze()
    receipts = Receipts(sys.argv[1] if sys.argv[1:] else None)
    with suppress(KeyboardInterrupt, SystemExit), closing(receipts):
        _answer_lines(receipts)
    # An orderly exit would try again to flush a reply that the host did not take.
    os._exit(0)


def _answer_lines(receipts: Receipts) -> None:
    # Installing any version writes this file anew.
    installed = {gzhooks.__file__: stamp(gzhooks.__file__)}
    unfinished_line = bytearray()
    while True:
        receipts.wait_for_input(_INPUT)
        if not unfinished_line and not unchanged(installed):
            # Later imports would mix new code with old. The waiting message is still
            # in the pipe, where the new program finds it.
            os.execv(sys.executable, sys.orig_argv)
        data = os.read(_INPUT, _CHUNK_BYTES)
        if not data:
            return
        unfinished_line += data
        if b"\n" not in data:
            continue
        *lines, unfinished_line = unfinished_line.split(b"\n")
        for line in filter(bytearray.strip, lines):
            _answer(line, receipts)


def _answer(line: bytearray, receipts: Receipts) -> None:
    """Reply to a message, unless it wants no reply."""
    try:
        request = _REQUEST.decode(line)
    except (ValueError, RecursionError) as error:
        receipts.leave_to_command()
        _fail(None, _UNREADABLE, f"This is no JSON-RPC request: {error}")
        return
    if request.id is None:
        return
    try:
        if request.method == "tools/call":
            _answer_hook(request, receipts)
        else:
            _answer_host(request)
    except Exception as error:
        # If the command fails too, its entry says whether that refuses the call.
        receipts.leave_to_command()
        _fail(request.id, *_code_and_message(error))


def _code_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, ValueError | RecursionError):
        return _BAD_PARAMETERS, f"Bad parameters: {error}"
    from gzhooks import crash

    return _INTERNAL_ERROR, crash.report(error)


def _answer_host(request: _RpcRequest) -> None:
    """Reply to a request that is about the server itself."""
    match request.method:
        case "initialize":
            greeting = msgspec.json.decode(request.params, type=_Greeting)
            _succeed(
                request.id,
                # The little that we use is the same in every version.
                protocolVersion=greeting.protocol_version,
                capabilities={"tools": {}},
                serverInfo={"name": "gzhooks", "version": gzhooks.__version__},
            )
        case "tools/list":
            _succeed(request.id, tools=[])
        case "ping":
            _succeed(request.id)
        case _:
            _fail(request.id, _NO_SUCH_METHOD, "Method not found")


def _answer_hook(request: _RpcRequest, receipts: Receipts) -> None:
    """Reply with what the hook's own process would print, and give the receipt."""
    payload = _TOOL_CALL.decode(request.params).arguments
    event = payload.get("hook_event_name")
    receipts.listen(payload.get("session_id"))
    if event == "Stop":
        has_command = receipts.await_command()
        output = _stop_output(payload, receipts, has_command=has_command)
    else:
        # The command takes longer to start than most of this work, so that comes first.
        is_watch = event in claude.AFTER_TOOL
        output = watch_output(claude, payload) if is_watch else _gate_output(payload)
        has_command = receipts.await_command()
    content = [{"type": "text", "text": output.decode()}] if output else []
    _succeed(request.id, content=content)
    if has_command:
        receipts.give()


def _stop_output(
    payload: HostFields, receipts: Receipts, *, has_command: bool
) -> bytes:
    """The Stop hook's output, or nothing if that is left to the command.

    That hook counts its reminders, so the command and we must not both run it.
    """
    if has_command or receipts.folder is None:
        return stop_output(claude, payload)
    receipts.leave_to_command()
    return b""


def _gate_output(payload: HostFields) -> bytes:
    call = claude.read_call(payload)
    verdict = judge(call) if call else None
    if verdict is None:
        return b""
    if verdict.action == ADVISE and was_just_given(verdict, claude, payload):
        return b""
    return nested_verdict(verdict)


def _succeed(request_id: int | str | None, **result: object) -> None:
    _send({"jsonrpc": "2.0", "id": request_id, "result": result})


def _fail(request_id: int | str | None, code: int, message: str) -> None:
    error = {"code": code, "message": message}
    _send({"jsonrpc": "2.0", "id": request_id, "error": error})


def _send(reply: dict[str, object]) -> None:
    try:
        sys.stdout.buffer.write(json_line(reply))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The host is gone.
        raise SystemExit from None
