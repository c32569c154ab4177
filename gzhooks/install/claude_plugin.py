"""MERGED: write this module's docstring."""

import json
import os
import re
import statistics
import subprocess
import threading
import time
from typing import IO, Any
from zlib import crc32

import msgspec
from msgspec import Struct

from gzhooks.disk import read_file
from gzhooks.hosts.claude.agent import (
    PLUGIN_FOLDER,
    PLUGIN_IGNORE_RULES,
    PLUGIN_MANIFEST,
)
from gzhooks.hosts.scripts import script_command
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.install.setup import Finding
from gzhooks.project.layout import Project

# MERGED hosts.claude.resident.plugin:
# Declares the server to Claude Code, and makes a hook's entry call it.
#
# The server is a plugin in a marketplace that is a folder of the project. Of the places
# where a server can be declared without changing a tracked file or the user's own
# settings, only this one also holds in a subfolder and in a linked worktree.


SCRIPT = "pipeline-resident.py"
SERVER = "plugin:gzhooks:gate"

# If the server is absent, the tool's name is all that the host tells the model.
_GATE_TOOL = (
    "gate. If this keeps failing, ask the user to run `gzhooks doctor`. "
    "Its server is left out in a folder that is not trusted, and by "
    "--strict-mcp-config; `gzhooks init --no-resident` does without it"
)
_OUR_MARKETPLACE = r"(gzhooks@)?gzhooks-[0-9a-f]{8}"
# The host fills these in from the hook's payload. An absent field arrives empty.
_FIELDS = ("hook_event_name", "tool_name", "cwd")
_WATCH_FIELDS = ("session_id", "duration_ms")
_TOOL_FIELDS = ("file_path", "notebook_path")


def plan_files(files: PlannedFiles, *, wanted: bool) -> None:
    manifest = _manifest(files.root) if wanted else None
    files.write(PLUGIN_MANIFEST, manifest)
    files.write(PLUGIN_IGNORE_RULES, b"*\n" if wanted else None)


def _manifest(root: str) -> bytes:
    program, *arguments = script_command(SCRIPT)
    plugin = {
        "name": "gzhooks",
        "source": "./",
        # The plugin has no manifest of its own.
        "strict": False,
        "mcpServers": {"gate": {"command": program, "args": arguments}},
    }
    marketplace = {
        "name": _marketplace(root),
        "owner": {"name": "gzhooks"},
        "plugins": [plugin],
    }
    return json.dumps(marketplace, indent=2).encode() + b"\n"


def _marketplace(root: str) -> str:
    """The host remembers marketplaces by name, across all of a user's projects."""
    return f"gzhooks-{crc32(os.fsencode(root)):08x}"


def switches(root: str) -> dict[str, dict[str, object]]:
    """The settings that switch the project's plugin on."""
    name = _marketplace(root)
    source = {"source": "directory", "path": os.path.join(root, PLUGIN_FOLDER)}
    return {
        "extraKnownMarketplaces": {name: {"source": source}},
        "enabledPlugins": {f"gzhooks@{name}": True},
    }


def set_switches(settings: dict[str, Any], root: str, *, wanted: bool) -> None:
    """Also removes those that were made for the project before it was moved."""
    for key, ours in switches(root).items():
        present = settings.get(key, {})
        updated = {
            name: value
            for name, value in present.items()
            if not re.fullmatch(_OUR_MARKETPLACE, name)
        }
        if wanted:
            updated |= ours
        if updated:
            settings[key] = updated
        elif present:
            del settings[key]


def is_call(entry: object) -> bool:
    """Whether a hook's entry calls our server."""
    return isinstance(entry, dict) and entry.get("server") == SERVER


def make_call(entry: dict[str, Any], *, is_gate: bool, strict: bool) -> None:
    """Turn an entry into a call of the server, keeping what the user added to it."""
    was_strict = _is_strict(entry)
    fields = _FIELDS if is_gate else _FIELDS + _WATCH_FIELDS
    tool_fields = ("command", *_TOOL_FIELDS) if is_gate else ("command",)
    payload: dict[str, object] = {name: f"${{{name}}}" for name in fields}
    payload["tool_input"] = {name: f"${{tool_input.{name}}}" for name in tool_fields}

    entry.pop("command", None)
    entry.update(type="mcp_tool", server=SERVER, tool="watch", input=payload)
    if is_gate:
        # Otherwise every call would pass while the server is absent.
        entry.update(tool=_GATE_TOOL, onFailure="block")
        if strict or was_strict:
            # The server ignores this. It is kept for `make_command`.
            payload["strict"] = True


def make_command(entry: dict[str, Any]) -> None:
    """Undo `make_call`, but for the command itself."""
    if not _is_strict(entry):
        entry.pop("onFailure", None)
    for key in ("server", "tool", "input"):
        entry.pop(key, None)
    entry["type"] = "command"


def _is_strict(entry: dict[str, Any]) -> bool:
    """Whether the user chose that a failure of the gate's process blocks the call."""
    if not is_call(entry):
        return entry.get("onFailure") == "block"
    payload = entry.get("input")
    return isinstance(payload, dict) and payload.get("strict") is True


# MERGED hosts.claude.resident.diagnosis:
# Checks that the server is declared, then starts it, calls it and times it.


_PATIENCE_SECONDS = 30


class _Server(Struct):
    command: str
    args: list[str] = []


class _Plugin(Struct, rename="camel"):
    mcp_servers: dict[str, _Server]


class _Manifest(Struct):
    plugins: tuple[_Plugin]


class _TextBlock(Struct):
    text: str


class _ToolResult(Struct):
    content: list[_TextBlock] = []


class _ServerReply(Struct):
    result: _ToolResult


def probe_server(
    project: Project,
    home: str,
    part: str,
    payloads: list[dict[str, Any]],
    *,
    must_speak: bool,
) -> Finding:
    """Call the server that the folder `home` declares, once with each payload.

    `part` names what is tried. With `must_speak`, the first call must not pass.
    """
    name = f"The resident {part}"
    try:
        command = _declared_command(home)
    except (ValueError, KeyError):
        message = f"{name} has no server: {PLUGIN_MANIFEST} is missing or damaged."
        return Finding("hooks", "fault", message, project.program.init())
    try:
        replies, seconds = _converse(project, command, payloads)
    except (OSError, ValueError):
        replies, seconds = [], []
    if not replies or (must_speak and not replies[0].result.content):
        message = f"{name} does not work: {SCRIPT} does not answer as it should."
        fix = f"Install gzhooks again, then run `{project.program.init()}`."
        return Finding("hooks", "fault", message, fix)
    milliseconds = statistics.median(seconds) * 1000
    return Finding("hooks", "ok", f"{name} answers in {milliseconds:.2f} ms.")


def _declared_command(home: str) -> list[str]:
    data = read_file(home, PLUGIN_MANIFEST) or b""
    (plugin,) = msgspec.json.decode(data, type=_Manifest).plugins
    server = plugin.mcp_servers["gate"]
    return [server.command, *server.args]


def _converse(
    project: Project, command: list[str], payloads: list[dict[str, Any]]
) -> tuple[list[_ServerReply], list[float]]:
    """The replies to the calls, and how long each took."""
    replies, seconds = [], []
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=project.root, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as server:
        assert server.stdin and server.stdout
        deadline = threading.Timer(_PATIENCE_SECONDS, server.kill)
        deadline.start()
        try:
            greeting = {"protocolVersion": "2025-06-18"}
            _ask(server.stdin, server.stdout, "initialize", greeting)
            for payload in payloads:
                call = {"name": "doctor", "arguments": payload}
                started = time.perf_counter()
                replies.append(_ask(server.stdin, server.stdout, "tools/call", call))
                seconds.append(time.perf_counter() - started)
        finally:
            deadline.cancel()
            server.kill()
    return replies, seconds


def _ask(
    to_server: IO[bytes], from_server: IO[bytes], method: str, params: object
) -> _ServerReply:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    to_server.write(msgspec.json.encode(request) + b"\n")
    to_server.flush()
    return msgspec.json.decode(from_server.readline(), type=_ServerReply)
