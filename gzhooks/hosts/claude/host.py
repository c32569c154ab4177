"""Claude Code's part of `gz init`, `uninstall`, `doctor` and `demo`."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from functools import partial

import msgspec

from gzhooks.config.planned import PlannedFiles
from gzhooks.hosts.claude import settings, skill
from gzhooks.hosts.claude.agent import APPROVAL, LOCAL_SETTINGS, SHARED_SETTINGS
from gzhooks.hosts.claude.diagnosis import check_settings
from gzhooks.hosts.claude.resident import plugin
from gzhooks.hosts.claude.resident.choice import is_resident_in, wants_resident
from gzhooks.hosts.claude.settings import FORMAT
from gzhooks.hosts.host import DoctorCheck, Host, SetupReport, TrialWrite
from gzhooks.hosts.scripts import hook_command


class ClaudeCode(Host):
    name = "claude"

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
        parser.add_argument(
            "--resident",
            action=BooleanOptionalAction,
            help="run the gate in a server that Claude Code keeps, with no start-up",
        )

    def plan_install(self, files: PlannedFiles, options: Namespace) -> SetupReport:
        """The hooks go in one file only, or each would run twice."""
        committed = FORMAT.parse(SHARED_SETTINGS, files.read(SHARED_SETTINGS))
        shared = options.shared or bool(FORMAT.registered(committed))
        resident = wants_resident(files.root, options.resident, shared=shared)
        was_resident = is_resident_in(files.root)
        if shared:
            chosen, other = SHARED_SETTINGS, LOCAL_SETTINGS
        else:
            chosen, other = LOCAL_SETTINGS, SHARED_SETTINGS

        register = partial(
            settings.register,
            root=files.root,
            shared=shared,
            strict=options.strict,
            resident=resident,
        )
        asked = options.shared or options.strict or resident != was_resident
        FORMAT.plan_change(files, chosen, register, asked=asked)
        FORMAT.plan_change(files, other, partial(settings.unregister, root=files.root))
        plugin.plan_files(files, wanted=resident)

        lines = [f"Claude Code hooks: {chosen}"]
        if not skill.plan_files(files, wanted=True):
            lines.append(f"{APPROVAL.file} is your own, so it is left as it is.")
        elif chosen not in files.withheld:
            lines.append(f"To approve work there, type {APPROVAL.typed}")
        if resident:
            lines.append("The gate is resident. Claude Code must trust this folder.")
        if resident != was_resident:
            lines.append(
                "Restart Claude Code, so that it runs the gate in the new way."
            )
        return SetupReport(lines, {"settings": chosen, "resident": resident})

    def plan_removal(self, files: PlannedFiles) -> None:
        unregister = partial(settings.unregister, root=files.root)
        for name in (LOCAL_SETTINGS, SHARED_SETTINGS):
            FORMAT.plan_change(files, name, unregister)
        plugin.plan_files(files, wanted=False)
        skill.plan_files(files, wanted=False)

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
