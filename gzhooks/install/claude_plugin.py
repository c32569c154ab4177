"""Declares the resident server to Claude Code, makes entries call it, and tries it.

The server is a plugin in a marketplace that is a folder of the project. Of the places
where a server can be declared without changing a tracked file or the user's own
settings, only this one also holds in a subfolder and in a linked worktree.
"""

import json
import os
import re
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from copy import deepcopy
from zlib import crc32

import msgspec
from msgspec import Struct

from gzhooks.agents import (
    CLAUDE_PLUGIN_FOLDER,
    CLAUDE_PLUGIN_IGNORE_RULES,
    CLAUDE_PLUGIN_MANIFEST,
)
from gzhooks.disk import read_file
from gzhooks.hosts import HostFields
from gzhooks.hosts.scripts import script_command
from gzhooks.install import Finding, PlannedFiles
from gzhooks.install.hooks_file import GATE_SCRIPT, Settings
from gzhooks.install.registration import PATIENCE_SECONDS, FoundEntry, sample_payload
from gzhooks.project.layout import Project

_SCRIPT = "pipeline-resident.py"
_SERVER = "plugin:gzhooks:gate"

# If the server is absent, the tool's name is all that Claude Code tells the model.
_GATE_TOOL = (
    "gate. If this keeps failing, ask the user to run `gzhooks doctor`. "
    "Its server is left out in a folder that is not trusted, and by "
    "--strict-mcp-config; `gzhooks init --no-resident` does without it"
)
_OUR_MARKETPLACE = r"(gzhooks@)?gzhooks-[0-9a-f]{8}"
# Claude Code fills these in from the hook's payload. An absent field arrives empty.
_FIELDS = ("hook_event_name", "tool_name", "cwd", "session_id")
_TOOL_FIELDS = ("file_path", "notebook_path")
# The server's first call loads what later ones find ready, so the doctor makes several.
_CALLS_TO_TIME = 9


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


def plan_files(files: PlannedFiles, *, wanted: bool) -> None:
    files.write(CLAUDE_PLUGIN_MANIFEST, _manifest(files.root) if wanted else None)
    files.write(CLAUDE_PLUGIN_IGNORE_RULES, b"*\n" if wanted else None)


def _manifest(root: str) -> bytes:
    program, *arguments = script_command(_SCRIPT)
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
    """A name of this project's own: Claude Code keeps one list for all projects."""
    return f"gzhooks-{crc32(os.fsencode(root)):08x}"


def _switches(root: str) -> dict[str, dict[str, object]]:
    """The settings that switch the project's plugin on."""
    name = _marketplace(root)
    source = {"source": "directory", "path": os.path.join(root, CLAUDE_PLUGIN_FOLDER)}
    return {
        "extraKnownMarketplaces": {name: {"source": source}},
        "enabledPlugins": {f"gzhooks@{name}": True},
    }


def set_switches(settings: Settings, root: str, *, wanted: bool) -> None:
    """Switch the plugin on or off, and drop switches from before a project's move."""
    for key, ours in _switches(root).items():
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
    return isinstance(entry, dict) and entry.get("server") == _SERVER


def make_call(entry: Settings, *, is_gate: bool, strict: bool) -> None:
    """Turn an entry into a call of the server, keeping what the user added to it."""
    was_strict = _is_strict(entry)
    fields = (*_FIELDS, "model" if is_gate else "duration_ms")
    tool_fields = ("command", *_TOOL_FIELDS) if is_gate else ("command",)
    payload: dict[str, object] = {name: f"${{{name}}}" for name in fields}
    payload["tool_input"] = {name: f"${{tool_input.{name}}}" for name in tool_fields}

    entry.pop("command", None)
    entry.update(type="mcp_tool", server=_SERVER, tool="watch", input=payload)
    if is_gate:
        # Otherwise every call would pass while the server is absent.
        entry.update(tool=_GATE_TOOL, onFailure="block")
        if strict or was_strict:
            # The server ignores this. It is kept for `make_command`.
            payload["strict"] = True


def make_command(entry: Settings) -> None:
    """Undo `make_call`, but for the command itself."""
    if not _is_strict(entry):
        entry.pop("onFailure", None)
    for key in ("server", "tool", "input"):
        entry.pop(key, None)
    entry["type"] = "command"


def _is_strict(entry: Settings) -> bool:
    """Whether the user chose that a failure of the gate's process blocks the call."""
    if not is_call(entry):
        return entry.get("onFailure") == "block"
    payload = entry.get("input")
    return isinstance(payload, dict) and payload.get("strict") is True


def check_switches(
    project: Project, file: str, settings: Settings
) -> Iterator[Finding]:
    for key, wanted in _switches(_root_of(project, file)).items():
        if not wanted.items() <= settings.get(key, {}).items():
            message = (
                f"{key} in {file} does not switch on this folder's resident gate, "
                "so Claude Code may refuse every call."
            )
            yield Finding("hooks", "fault", message, project.program.init())


def _root_of(project: Project, settings_file: str) -> str:
    """The folder that a settings file belongs to, which may be the main checkout."""
    return os.path.dirname(os.path.dirname(project.path(settings_file)))


def check_call(found: FoundEntry) -> Finding:
    """Check that an entry is as `gz init` writes it, and then time its server."""
    project, hook, entry = found.project, found.hook, found.ours.entry
    is_gate, init = hook.script == GATE_SCRIPT, project.program.init()
    wanted = deepcopy(entry)
    make_call(wanted, is_gate=is_gate, strict=False)
    if entry.get("onFailure") != wanted.get("onFailure"):
        flaw = "lacks `onFailure: block`, so calls pass while its server is absent"
        return Finding("hooks", "fault", f"{hook.title} {flaw}.", init)
    if entry.get("input") != wanted["input"]:
        flaw = "does not call its server as it should"
        return Finding("hooks", "fault", f"{hook.title} {flaw}.", init)

    name = "The resident gate" if is_gate else f"The resident watch on {hook.event}"
    try:
        data = read_file(_root_of(project, found.file), CLAUDE_PLUGIN_MANIFEST) or b""
        (plugin,) = msgspec.json.decode(data, type=_Manifest).plugins
        server = plugin.mcp_servers["gate"]
    except (ValueError, KeyError):
        flaw = f"has no server: {CLAUDE_PLUGIN_MANIFEST} is missing or damaged"
        return Finding("hooks", "fault", f"{name} {flaw}.", init)
    with sample_payload(found) as payload:
        try:
            replies, seconds = _converse(project, server, payload)
        except (OSError, ValueError):
            replies, seconds = [], []
    if not replies or (found.must_speak and not replies[0].result.content):
        message = f"{name} does not work: {_SCRIPT} does not answer as it should."
        fix = f"Install gzhooks again, then run `{init}`."
        return Finding("hooks", "fault", message, fix)
    milliseconds = statistics.median(seconds) * 1000
    return Finding("hooks", "ok", f"{name} answers in {milliseconds:.2f} ms.")


def _converse(
    project: Project, declared: _Server, payload: HostFields
) -> tuple[list[_ServerReply], list[float]]:
    """Start the server and call it. Returns the replies, and how long each took."""
    replies, seconds = [], []
    command, pipe = [declared.command, *declared.args], subprocess.PIPE
    with subprocess.Popen(
        command, cwd=project.root, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as server:
        deadline = threading.Timer(PATIENCE_SECONDS, server.kill)
        deadline.start()
        try:
            _ask(server, "initialize", {"protocolVersion": "2025-06-18"})
            call = {"name": "doctor", "arguments": payload}
            for _ in range(_CALLS_TO_TIME):
                started = time.perf_counter()
                replies.append(_ask(server, "tools/call", call))
                seconds.append(time.perf_counter() - started)
        finally:
            deadline.cancel()
            server.kill()
    return replies, seconds


def _ask(server: subprocess.Popen[bytes], method: str, params: object) -> _ServerReply:
    assert server.stdin and server.stdout
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    server.stdin.write(msgspec.json.encode(request) + b"\n")
    server.stdin.flush()
    return msgspec.json.decode(server.stdout.readline(), type=_ServerReply)
