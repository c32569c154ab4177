"""The plugin that gives Claude Code the resident server, and the hooks that call it.

The plugin is in a marketplace that is a folder of the project. Of the places where a
server can be declared without changing a tracked file or the user's own settings, only
this one also holds in a subfolder and in a linked worktree. Its hooks load and go with
the server, and no other agent reads them.
"""

import json
import os
import re
import statistics
import subprocess
import threading
import time
from zlib import crc32

import msgspec
import platformdirs
from msgspec import Struct

from gzhooks.agents import (
    CLAUDE_PLUGIN_FOLDER,
    CLAUDE_PLUGIN_IGNORE_RULES,
    CLAUDE_PLUGIN_MANIFEST,
)
from gzhooks.disk import read_file
from gzhooks.hints import Program
from gzhooks.hosts import HostFields
from gzhooks.hosts.claude.receipts import stand_down
from gzhooks.hosts.scripts import script_command
from gzhooks.install import Finding, PlannedFiles
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    STOP_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    Settings,
)
from gzhooks.install.registration import (
    PATIENCE_SECONDS,
    FoundEntry,
    must_speak,
    sample_payload,
)
from gzhooks.project.layout import Project

_SCRIPT = "pipeline-resident.py"
_SERVER = "plugin:gzhooks:gate"
_OUR_MARKETPLACE = r"(gzhooks@)?gzhooks-[0-9a-f]{8}"

# The fields of a payload that each hook needs, and those of its tool's input. Claude
# Code fills them in as text. An absent field arrives empty.
_COMMON_FIELDS = ("hook_event_name", "cwd", "session_id")
_FIELDS = {
    GATE_SCRIPT: ("tool_name", "tool_use_id", "model"),
    WATCH_SCRIPT: ("tool_name", "tool_use_id", "duration_ms"),
    STOP_SCRIPT: ("prompt_id", "permission_mode", "background_tasks"),
}
_TOOL_FIELDS = {
    GATE_SCRIPT: ("command", "file_path", "notebook_path"),
    WATCH_SCRIPT: ("command",),
}
# The server's first call loads what later ones find ready, so the doctor makes several.
_CALLS_TO_TIME = 9


class _Server(Struct):
    command: str
    args: list[str] = []


class _Plugin(Struct, rename="camel"):
    mcp_servers: dict[str, _Server]
    hooks: Settings = {}


class _Manifest(Struct):
    plugins: tuple[_Plugin]


class _TextBlock(Struct):
    text: str


class _ToolResult(Struct):
    content: list[_TextBlock] = []


class _ServerReply(Struct):
    result: _ToolResult


def plan_files(files: PlannedFiles, hooks: tuple[AgentHook, ...]) -> None:
    """Plan the plugin for these hooks, or with none its removal."""
    files.write(CLAUDE_PLUGIN_MANIFEST, _manifest(files.root, hooks) if hooks else None)
    files.write(CLAUDE_PLUGIN_IGNORE_RULES, b"*\n" if hooks else None)


def pipes_folder() -> str:
    """The folder of the pipes through which hook commands find a running server.

    In a work tree, a pipe would stop programs that read every file. In git's folder,
    Claude Code's sandbox takes it for an attack, and renames it.
    """
    return os.path.join(platformdirs.user_cache_dir("gzhooks"), "resident")


def calls(hooks: tuple[AgentHook, ...]) -> Settings:
    """The plugin's own `hooks`: for each event, one call of the server."""
    events = {}
    for hook in hooks:
        names = (*_COMMON_FIELDS, *_FIELDS[hook.script])
        payload: HostFields = {name: f"${{{name}}}" for name in names}
        if tool_names := _TOOL_FIELDS.get(hook.script):
            payload["tool_input"] = {
                name: f"${{tool_input.{name}}}" for name in tool_names
            }
        entry = {
            "type": "mcp_tool",
            "server": _SERVER,
            "tool": "hook",
            "input": payload,
        }
        matcher = {"matcher": hook.matcher} if hook.matcher else {}
        events[hook.event] = [{**matcher, "hooks": [entry]}]
    return events


def _manifest(root: str, hooks: tuple[AgentHook, ...]) -> bytes:
    program, *arguments = *script_command(_SCRIPT), pipes_folder()
    plugin = {
        "name": "gzhooks",
        "source": "./",
        # The plugin has no manifest of its own.
        "strict": False,
        "mcpServers": {"gate": {"command": program, "args": arguments}},
        "hooks": calls(hooks),
    }
    marketplace = {
        "name": _marketplace(root),
        "owner": {"name": "gzhooks"},
        "plugins": [plugin],
    }
    return json.dumps(marketplace, indent=2).encode() + b"\n"


def _marketplace(root: str) -> str:
    """The marketplace's name, which differs by project: Claude Code has one list."""
    return f"gzhooks-{crc32(os.fsencode(root)):08x}"


def _switches(root: str) -> dict[str, dict[str, object]]:
    """The settings that switch the project's plugin on."""
    name = _marketplace(root)
    source = {"source": "directory", "path": os.path.join(root, CLAUDE_PLUGIN_FOLDER)}
    return {
        "extraKnownMarketplaces": {name: {"source": source}},
        "enabledPlugins": {f"gzhooks@{name}": True},
    }


def choice_in(settings: Settings) -> bool | None:
    """Whether the settings switch the plugin on or off. None if they do neither.

    `--no-resident` switches it off as Claude Code's own `/plugin` does.
    """
    for name, is_on in settings.get("enabledPlugins", {}).items():
        if re.fullmatch(_OUR_MARKETPLACE, name):
            return is_on is not False
    return None


def set_switches(settings: Settings, root: str, *, wanted: bool | None) -> None:
    """Switch the plugin on or off, or with None take its switches out.

    Those from before a project's move go too.
    """
    ours = _switches(root)
    if wanted is False and choice_in(settings) is False:
        # Off is off under any name, so that switch stays as it is.
        ours = {"extraKnownMarketplaces": {}}
    elif wanted is False:
        switched_off: dict[str, object] = dict.fromkeys(ours["enabledPlugins"], False)
        ours = {"extraKnownMarketplaces": {}, "enabledPlugins": switched_off}
    elif wanted is None:
        ours = {key: {} for key in ours}
    for key, switches in ours.items():
        present = settings.get(key, {})
        others = {
            name: value
            for name, value in present.items()
            if not re.fullmatch(_OUR_MARKETPLACE, name)
        }
        if updated := others | switches:
            settings[key] = updated
        elif present:
            del settings[key]


def is_call(entry: Settings) -> bool:
    """Whether an entry calls our server. 0.2.0 put such entries in the settings."""
    return entry.get("server") == _SERVER


def make_command(entry: Settings) -> None:
    """Turn 0.2.0's call of our server into a command, with the user's own keys."""
    payload = entry.get("input")
    is_strict = isinstance(payload, dict) and payload.get("strict") is True
    if not is_strict:
        entry.pop("onFailure", None)
    for key in ("server", "tool", "input"):
        entry.pop(key, None)
    entry["type"] = "command"


def check_server(
    gate: FoundEntry, settings: Settings, hooks: tuple[AgentHook, ...]
) -> Finding:
    """Check the plugin that the gate's settings switch on, and time its server.

    Without the server the commands still judge, so its absence is only a warning.
    """
    project, init = gate.project, gate.project.program.init()
    # The settings may be the main checkout's.
    root = os.path.dirname(os.path.dirname(project.path(gate.file)))
    if root != project.root:
        init = Program(project.program.name, os.path.relpath(root)).init()

    def unused(reason: str) -> Finding:
        message = f"Each call waits for Python to start, since {reason}."
        return Finding("hooks", "warning", message, init)

    for key, wanted in _switches(root).items():
        if not wanted.items() <= settings.get(key, {}).items():
            return unused(f"{key} in {gate.file} does not name this folder's plugin")
    try:
        data = read_file(root, CLAUDE_PLUGIN_MANIFEST) or b""
        (plugin,) = msgspec.json.decode(data, type=_Manifest).plugins
        server = plugin.mcp_servers["gate"]
    except (ValueError, KeyError):
        return unused(f"{CLAUDE_PLUGIN_MANIFEST} is missing or damaged")
    ask_server = stand_down("".join(server.args[-1:]))
    if not gate.ours.entry["command"].startswith(ask_server):
        return unused("the gate's command does not ask the resident server")
    if plugin.hooks != calls(hooks):
        # A call that lacks a field may be passed, and the command then stands down.
        message = f"{CLAUDE_PLUGIN_MANIFEST} does not call the server as it should."
        return Finding("hooks", "fault", message, init)

    with sample_payload(project, gate.hook) as payload:
        try:
            replies, seconds = _converse(project, server, payload)
        except (OSError, ValueError):
            return unused(f"{_SCRIPT} does not answer")
    if must_speak(project, gate.hook) and not replies[0].result.content:
        message = "The resident gate passes what it must refuse."
        fix = f"Install gzhooks again, then run `{init}`."
        return Finding("hooks", "fault", message, fix)
    milliseconds = statistics.median(seconds) * 1000
    return Finding(
        "hooks", "ok", f"The resident gate answers in {milliseconds:.2f} ms."
    )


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
