"""The gate and the watch as a server that Claude Code starts, calls and ends.

It speaks as much of the Model Context Protocol as a hook needs. A hook's call is a
`tools/call` whose arguments are shaped as the hook's payload. The host reads the text
of the result as it reads a command hook's output. No tool is listed, so the model sees
none.
"""

import gc
import os
import select
import signal
import sys

import msgspec
from msgspec import Raw, Struct

import gzhooks
from gzhooks.gate import DENY, Verdict
from gzhooks.gate.judge import judge
from gzhooks.hosts import claude, json_line
from gzhooks.hosts.gate_process import watch_output
from gzhooks.markers.stamps import stamp, unchanged

_INPUT = 0
_CHUNK_BYTES = 64 * 1024
# These three are JSON-RPC's codes.
_UNREADABLE = -32700
_NO_SUCH_METHOD = -32601
_BAD_PARAMETERS = -32602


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
    """Answer each line of the input, until the host is gone."""
    # The host ends a server with SIGINT. There is nothing to save or to tidy up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Installing any version writes this file anew.
    installed = {gzhooks.__file__: stamp(gzhooks.__file__)}
    # What the imports made is here to stay, so collections need not go through it.
    gc.freeze()

    unfinished_line = bytearray()
    while True:
        select.select([_INPUT], [], [])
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
        for line in lines:
            _send(_reply_to(bytes(line)))


def _send(reply: bytes) -> None:
    try:
        sys.stdout.buffer.write(reply)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The host is gone. An orderly exit would only try to flush again.
        os._exit(0)


def _reply_to(line: bytes) -> bytes:
    """The line that answers a message. Empty for one that wants no reply."""
    if not line.strip():
        return b""
    try:
        request = _REQUEST.decode(line)
    except (ValueError, RecursionError) as error:
        return _failure(None, _UNREADABLE, f"This is no JSON-RPC request: {error}")
    if request.id is None:
        return b""
    try:
        result = _result(request)
    except (ValueError, RecursionError) as error:
        return _failure(request.id, _BAD_PARAMETERS, f"Bad parameters: {error}")
    if result is None:
        return _failure(request.id, _NO_SUCH_METHOD, "Method not found")
    return json_line({"jsonrpc": "2.0", "id": request.id, "result": result})


def _result(request: _RpcRequest) -> dict[str, object] | None:
    """The result of a request. None if its method is unknown."""
    match request.method:
        case "tools/call":
            output = _hook_output(_TOOL_CALL.decode(request.params).arguments)
            content = [{"type": "text", "text": output.decode()}] if output else []
            return {"content": content}
        case "initialize":
            greeting = msgspec.json.decode(request.params, type=_Greeting)
            return {
                # The little that we use is the same in every version.
                "protocolVersion": greeting.protocol_version,
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "gzhooks", "version": gzhooks.__version__},
            }
        case "tools/list":
            return {"tools": []}
        case "ping":
            return {}
    return None


def _hook_output(payload: dict[str, object]) -> bytes:
    """What the hook's own process would print. Raises ValueError for bad input."""
    if payload.get("hook_event_name") in claude.AFTER_TOOL:
        return _watch_output(payload)
    call = claude.read_call(payload)
    if call is None:
        return b""
    try:
        verdict = judge(call)
    except Exception as error:
        # The host would show the model none of an error's text, so this is a refusal.
        verdict = Verdict(DENY, _crash_report(error))
    return claude.verdict_output(verdict) if verdict else b""


def _watch_output(payload: dict[str, object]) -> bytes:
    try:
        return watch_output(claude, payload)
    except ValueError:
        raise
    except Exception as error:
        return json_line({"systemMessage": _crash_report(error)})


def _crash_report(error: Exception) -> str:
    from gzhooks import crash

    return crash.report(error)


def _failure(request_id: int | str | None, code: int, message: str) -> bytes:
    error = {"code": code, "message": message}
    return json_line({"jsonrpc": "2.0", "id": request_id, "error": error})
