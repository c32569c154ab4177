"""Answers one message of the Model Context Protocol, as far as a hook needs it.

A hook's call is a `tools/call` whose arguments are shaped as the hook's payload. The
host reads the text of the result as it reads a command hook's output. No tool is
listed, so the model sees none.
"""

import msgspec
from msgspec import Raw, Struct

from gzhooks import __version__
from gzhooks.gate import DENY, Verdict
from gzhooks.gate.judge import judge
from gzhooks.hosts import json_line
from gzhooks.hosts.claude import protocol
from gzhooks.hosts.claude.protocol import AFTER_TOOL, read_call, verdict_output
from gzhooks.hosts.watching import watch_output

# These three are JSON-RPC's codes.
_UNREADABLE = -32700
_NO_SUCH_METHOD = -32601
_BAD_PARAMETERS = -32602


class _Request(Struct, gc=False):
    method: str
    # A notification has none, and gets no reply.
    id: int | str | None = None
    # These are decoded later, so that bad ones can be answered under the request's id.
    params: Raw = Raw(b"{}")


class _Greeting(Struct, rename="camel"):
    protocol_version: str


class _ToolCall(Struct, gc=False):
    arguments: dict[str, object]


_REQUEST = msgspec.json.Decoder(_Request)
_TOOL_CALL = msgspec.json.Decoder(_ToolCall)


def reply_to(line: bytes) -> bytes:
    """One line, or nothing for a message that wants no reply."""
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


def _result(request: _Request) -> dict[str, object] | None:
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
                "serverInfo": {"name": "gzhooks", "version": __version__},
            }
        case "tools/list":
            return {"tools": []}
        case "ping":
            return {}
    return None


def _hook_output(payload: dict[str, object]) -> bytes:
    """What the hook's own process would print. Raises ValueError for bad input."""
    if payload.get("hook_event_name") in AFTER_TOOL:
        return _watch_output(payload)
    call = read_call(payload)
    if call is None:
        return b""
    try:
        verdict = judge(call)
    except Exception as error:
        # The host would show the model none of an error's text, so this is a refusal.
        verdict = Verdict(DENY, _crash_report(error))
    return verdict_output(verdict) if verdict else b""


def _watch_output(payload: dict[str, object]) -> bytes:
    try:
        return watch_output(protocol, payload)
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
