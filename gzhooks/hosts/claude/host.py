"""Claude Code's part of `gz init`, `uninstall`, `doctor` and `demo`."""

from argparse import ArgumentParser, Namespace
from functools import partial

import msgspec

from gzhooks.config.planned import PlannedFiles
from gzhooks.hosts.claude import settings
from gzhooks.hosts.claude.agent import LOCAL_SETTINGS, SHARED_SETTINGS
from gzhooks.hosts.claude.diagnosis import check_settings
from gzhooks.hosts.host import DoctorCheck, Host, SetupReport, TrialWrite
from gzhooks.hosts.scripts import hook_command


class ClaudeCode(Host):
    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--shared",
            action="store_true",
            help=f"register the hooks in {SHARED_SETTINGS}",
        )
        parser.add_argument(
            "--strict",
            action="store_true",
            help="have Claude Code block a call if the gate fails",
        )

    def plan_install(self, files: PlannedFiles, options: Namespace) -> SetupReport:
        """The hooks go in one file only, or each would run twice."""
        committed = settings.parse_settings(
            SHARED_SETTINGS, files.read(SHARED_SETTINGS)
        )
        shared = options.shared or bool(settings.registered(committed))
        if shared:
            chosen, other = SHARED_SETTINGS, LOCAL_SETTINGS
        else:
            chosen, other = LOCAL_SETTINGS, SHARED_SETTINGS
        register = partial(settings.register, shared=shared, strict=options.strict)
        asked = options.shared or options.strict
        settings.plan_change(files, chosen, register, asked=asked)
        settings.plan_change(files, other, settings.unregister)
        return SetupReport([f"Claude Code hooks: {chosen}"], {"settings": chosen})

    def plan_removal(self, files: PlannedFiles) -> None:
        for name in (LOCAL_SETTINGS, SHARED_SETTINGS):
            settings.plan_change(files, name, settings.unregister)

    def checks(self) -> list[DoctorCheck]:
        return [("settings", check_settings)]

    def trial_write(self, path: str, text: str) -> TrialWrite:
        payload = {
            "hook_event_name": "PreToolUse",
            "tool_name": "Write",
            "tool_input": {"file_path": path, "content": text},
        }
        command = hook_command(settings.GATE.script, shared=False)
        return TrialWrite(command, msgspec.json.encode(payload), refused=2)


HOST = ClaudeCode()
