"""Our entries in an agent's JSON file of hooks, which keeps everything else there.

The file holds `hooks`, which maps each event to a list of groups. A group has a
`matcher` and its own `hooks`: the entries, each of which runs one command. Beside the
events there may be other keys, such as `enabled`.
"""

import shlex
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import msgspec

from gzhooks.errors import GzError
from gzhooks.hosts.scripts import hook_command, how_to_install, script_in
from gzhooks.install import PlannedFiles
from gzhooks.install.json_text import with_value
from gzhooks.text import file_bytes, file_text

# The user's settings or a part of them, whose shape is not ours to fix.
Settings = dict[str, Any]

GATE_SCRIPT = "pipeline-gate.py"
RESUME_SCRIPT = "pipeline-resume.py"
STOP_SCRIPT = "pipeline-stop.py"
WATCH_SCRIPT = "pipeline-watch.py"
# The config of the scratch project in which the doctor tries the watch. The watch
# answers only after a change, and the doctor makes none in the real project.
GUARDS_A_STRAY_FILE = b'guarded = ["stray"]\n'

_NOT_INSTALLED = "This project uses gzhooks, which is not on PATH."


class AgentHook(NamedTuple):
    """One hook to register with an agent, and how the doctor tries it."""

    script: str
    event: str
    matcher: str = ""
    # What the matcher must match for the pipeline to work, and what else it should.
    subjects: tuple[str, ...] = ()
    lesser_subjects: tuple[str, ...] = ()
    # The other keys that a new entry gets. The user may change them.
    defaults: Mapping[str, object] = {}
    # The fields of a payload that makes it answer.
    sample: Mapping[str, object] = {}
    # If the sample needs a scratch project, that one's config.
    sample_config: bytes | None = None
    # How its answer to the sample begins, if that is fixed, and its exit code.
    answer: bytes = b""
    exit_code: int = 0

    @property
    def title(self) -> str:
        """Its name in a finding. The watch may have an entry on each of two events."""
        if self.script == WATCH_SCRIPT:
            return f"{self.script} on {self.event}"
        return self.script


def common_hooks(
    gate: AgentHook, watch: AgentHook, shell: str
) -> tuple[AgentHook, ...]:
    """The three hooks that every agent gets. `shell` is the name of its shell tool."""
    sample = {"tool_name": shell}
    return (
        gate._replace(sample=sample),
        AgentHook(RESUME_SCRIPT, "SessionStart"),
        watch._replace(sample=sample, sample_config=GUARDS_A_STRAY_FILE),
    )


class RegisteredEntry(NamedTuple):
    """An entry of ours, and where it is. Changing it changes the settings."""

    script: str
    event: str
    group: Settings
    entry: Settings

    @property
    def matcher(self) -> str:
        return str(self.group.get("matcher", ""))

    @property
    def is_alone(self) -> bool:
        """True if our entry is the only one in its group, so the matcher is ours."""
        return self.group is self.entry or len(self.group["hooks"]) == 1


class _AnyGroup(msgspec.Struct):
    hooks: list[object] = []


class _BadEvent(Exception):
    """What the file has under this event cannot take an entry of ours."""


class HooksFormat:
    """The common form of the file. An agent whose file differs has a subclass."""

    command_key = "command"
    # What a file with no hooks holds.
    blank = "{}"
    syntax = "UTF-8 JSON, without comments or trailing commas"
    # The top-level keys into which we write.
    object_keys: tuple[str, ...] = ("hooks",)

    def __init__(self, title: str) -> None:
        self.title = title

    def parse(self, name: str, data: bytes | None) -> Settings:
        """The file's settings. Refuses a file that we could not write back whole."""
        try:
            settings = self.decode(file_text(data or b""))
        except (ValueError, RecursionError) as error:
            raise self._refusal(name, str(error), f"it must be {self.syntax}") from None
        for key in self.object_keys:
            if not isinstance(settings.get(key, {}), dict):
                raise self._refusal(name, f"`{key}` is no object", "make it one")
        return settings

    def decode(self, text: str) -> Settings:
        return msgspec.json.decode(text.strip() or "{}", type=Settings)

    def _refusal(self, name: str, problem: str, fix: str) -> GzError:
        message = f"Cannot read {name} as {self.title} settings: {problem}."
        hint = f"Fix it first: {fix}. Nothing was changed."
        return GzError("BAD_SETTINGS", message, hint)

    def plan_change(
        self,
        files: PlannedFiles,
        name: str,
        change: Callable[[Settings], None],
        *,
        asked: bool = False,
    ) -> None:
        """Plan the file after `change`. What that leaves alone stays as typed."""
        saved = files.read(name) or b""
        before = self.parse(name, saved)
        after = deepcopy(before)
        try:
            change(after)
        except _BadEvent as error:
            problem = f"`hooks.{error}` is not a list of groups of hooks"
            raise self._refusal(name, problem, "make it one") from None
        if after != before:
            text = with_value(file_text(saved), after)
            files.write(name, file_bytes(text, like=saved), asked=asked)

    def registered(self, settings: Settings) -> list[RegisteredEntry]:
        found = []
        for event, groups in settings.get("hooks", {}).items():
            for group in _objects_in(groups):
                for entry in self.entries_in(group):
                    script = self.script_of(entry, event)
                    if script:
                        found.append(RegisteredEntry(script, event, group, entry))
        return found

    def entries_in(self, group: Settings) -> list[Settings]:
        return _objects_in(group.get("hooks"))

    def script_of(self, entry: Settings, event: str) -> str | None:
        """Which of our scripts an entry runs, if any."""
        command = entry.get(self.command_key)
        return script_in(command) if isinstance(command, str) else None

    def timeout_of(self, entry: Settings) -> float:
        """The seconds after which the agent gives up on an entry, if we know them."""
        return float("inf")

    def entries_for(self, hook: AgentHook, settings: Settings) -> list[RegisteredEntry]:
        wanted = (hook.script, hook.event)
        found = self.registered(settings)
        return [ours for ours in found if (ours.script, ours.event) == wanted]

    def ensure(self, hook: AgentHook, settings: Settings) -> list[RegisteredEntry]:
        """The hook's entries, with one added if there is none. Each needs a command."""
        groups = settings.setdefault("hooks", {}).setdefault(hook.event, [])
        try:
            msgspec.convert(groups, list[_AnyGroup])
        except msgspec.ValidationError:
            raise _BadEvent(hook.event) from None
        entries = self.entries_for(hook, settings)
        if not entries:
            entry: Settings = {"type": "command", **hook.defaults}
            group = self.new_group(hook, entry)
            groups.append(group)
            entries = [RegisteredEntry(hook.script, hook.event, group, entry)]
        for ours in entries:
            if ours.is_alone and hook.matcher:
                ours.group["matcher"] = hook.matcher
        return entries

    def new_group(self, hook: AgentHook, entry: Settings) -> Settings:
        matcher = {"matcher": hook.matcher} if hook.matcher else {}
        return {**matcher, "hooks": [entry]}

    def unregister(self, settings: Settings) -> None:
        """Remove our entries, and whatever that leaves empty."""
        for ours in self.registered(settings):
            events = settings["hooks"]
            if ours.is_alone:
                events[ours.event].remove(ours.group)
            else:
                ours.group["hooks"].remove(ours.entry)
            if not events[ours.event]:
                del events[ours.event]
            if not events:
                del settings["hooks"]

    def set_shared_command(
        self, hook: AgentHook, entry: Settings, *arguments: str, strict: bool = False
    ) -> None:
        """Give an entry the command that is committed, and so runs for teammates."""
        if_missing = _if_missing(hook, strict=strict)
        new = hook_command(hook.script, *arguments, shared=True, if_missing=if_missing)
        old = str(entry.get(self.command_key, ""))
        # The advice on installing differs from one teammate's gzhooks to the next.
        has_advice = _NOT_INSTALLED in old and _NOT_INSTALLED in new
        runs_the_same = old.rpartition("; exec ")[2] == new.rpartition("; exec ")[2]
        entry[self.command_key] = old if has_advice and runs_the_same else new


def _objects_in(value: object) -> list[Settings]:
    items = value if isinstance(value, list) else []
    return [item for item in items if isinstance(item, dict)]


def _if_missing(hook: AgentHook, *, strict: bool) -> str:
    """The shell that a committed entry runs for whoever lacks gzhooks.

    They hear of it once in a conversation, and only a `strict` entry hinders them.
    """
    notice = f"{_NOT_INSTALLED} {how_to_install()}"
    if strict:
        # With exit 2, one agent reads only stderr and another only stdout.
        reason = {"permissionDecision": "deny", "permissionDecisionReason": notice}
        refusal = shlex.quote(msgspec.json.encode(reason).decode())
        return f"echo {refusal}; echo {shlex.quote(notice)} >&2; exit 2"
    if hook.script == RESUME_SCRIPT:
        answer = msgspec.json.encode({"systemMessage": notice}).decode()
        return f"echo {shlex.quote(answer)}; exit 0"
    return "exit 0"
