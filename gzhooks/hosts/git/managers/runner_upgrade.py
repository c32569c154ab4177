"""Undoes what 0.1.0 did to pre-commit and prek.

It listed five hooks of ours, and had every clone install the runner at all their
stages. The hard part is to tell those stages from the ones that the user wanted anyway.
"""

import os
import re
import shlex
import tempfile
from contextlib import suppress

from gzhooks import disk
from gzhooks.errors import GzError
from gzhooks.git.run import literal, try_git
from gzhooks.hosts.git.catalog import STAGES_OF_0_1
from gzhooks.hosts.git.managers.runner import ALL_IDS, Runner
from gzhooks.hosts.git.managers.runner_config import RunnerConfig, RunnerSettings

_OTHER_STAGES_IDS = ("pipeline-trailer", "state-repair", "pipeline-audit")
_RENAMED_STAGES = {
    "commit": "pre-commit",
    "merge-commit": "pre-merge-commit",
    "push": "pre-push",
}


class UpgradableRunner(Runner):
    def is_from_0_1(self) -> bool:
        return not self._config.settings.ours.keys().isdisjoint(_OTHER_STAGES_IDS)

    def plan_upgrade(self) -> None:
        if not self.is_from_0_1():
            return
        config = self._without_old_stages()
        if "local" in config.settings.ours.values():
            config = config.without(ALL_IDS).with_entry(None)
        else:
            # The pinned version may be 0.1.0, which has only the two separate checks.
            config = config.without(_OTHER_STAGES_IDS)
        self.write(self.name, config.data)

    def plan_removal(self) -> None:
        self.write(self.name, self._without_old_stages().data)
        super().plan_removal()

    def leftover_stages(self) -> list[str]:
        """Where 0.1.0 installed it in this clone, and nothing needs it any more."""
        if not all(map(self.is_installed, STAGES_OF_0_1)) or self.is_from_0_1():
            return []
        # 0.1.0 gave that flag itself, and teammates followed the config that it wrote.
        has_the_flag = b"--skip-on-missing-config" in self._launcher("post-rewrite")
        search = ("log", "-1", "--format=%H", "-Sstate-repair", "--", self.name)
        if not (has_the_flag or try_git(self.hooks.top, *search)):
            return []
        settings = self._config.settings
        wanted = {*(settings.default_install_hook_types or ()), *self._users_stages()}
        if settings.ours or settings.others:
            wanted.add("pre-commit")
        return [stage for stage in STAGES_OF_0_1 if stage not in wanted]

    def uninstall(self, stages: list[str]) -> None:
        """The runner also puts back the hooks that it had moved aside."""
        command = [self.title, "uninstall", *(f"--hook-type={each}" for each in stages)]
        with suppress(OSError):
            if self._run(*command).returncode == 0:
                return
        message = f"{self.title} still runs at stages that only gzhooks 0.1 needed."
        raise GzError("RUNNER_FAILED", message, f"Run: {shlex.join(command)}")

    def _without_old_stages(self) -> RunnerConfig:
        """The config without the stages that 0.1.0 told teammates to install.

        Its `default_stages` stays, since the hooks that they did install still read it.
        """
        config = self._config
        listed = config.settings.default_install_hook_types
        if not (listed and self.is_from_0_1()):
            return config
        earlier = self._settings_before_us().default_install_hook_types
        needed = {*(earlier or ["pre-commit"]), *self._users_stages()}
        kept = [each for each in listed if each in needed or each not in STAGES_OF_0_1]
        if earlier is None and kept == ["pre-commit"]:
            return config.installing(None)
        # Our checks now need this one stage.
        return config.installing([*kept, "pre-commit"])

    def _users_stages(self) -> set[str]:
        """The stages that the user's own hooks are meant for.

        A manifest that lists a stage beside pre-commit, as a fixer's does, only allows
        it. One that lists it alone needs it.
        """
        settings = self._config.settings
        named = [stage for hook in settings.others for stage in hook.stages or ()]
        if settings.others:
            named += settings.default_stages or ()
        stages = {_RENAMED_STAGES.get(stage, stage) for stage in named}
        if not settings.has_other_manifests:
            return stages
        at_commit = self._other_ids_at("pre-commit")
        for stage in set(STAGES_OF_0_1) - stages - {"pre-commit"}:
            here = self._other_ids_at(stage)
            # If the runner cannot say, it is safer that a hook goes on running.
            if here is None or at_commit is None or here - at_commit:
                stages.add(stage)
        return stages

    def _other_ids_at(self, stage: str) -> set[str] | None:
        """The user's hooks at this stage, or None if the runner cannot say."""
        with tempfile.TemporaryDirectory() as folder, suppress(OSError):
            # The file on disk may not be the planned one, and ours need no fetching.
            copy = os.path.join(folder, self.name)
            disk.replace(copy, self._config.without(ALL_IDS).data, durable=False)
            question = ("--config", copy, "--hook-stage", stage)
            if self.title == "prek":
                command, id_pattern = ("prek", "list"), r"(?m):(\S+)$"
                done = self._run(*command, *question)
            else:
                # It has no command to list hooks, but names those that it skips.
                command, id_pattern = ("pre-commit", "run"), r"- hook id: ([^\s\x1b]+)"
                files = ("--files", copy, "--commit-msg-filename", copy)
                skip = self.without_other_hooks()
                done = self._run(*command, "--verbose", *question, *files, env=skip)
            if done.returncode == 0:
                return set(re.findall(id_pattern, done.stdout.decode(errors="replace")))
        return None

    def _settings_before_us(self) -> RunnerSettings:
        top = self.hooks.top
        commits = try_git(top, "rev-list", "HEAD", "--", literal(self.name)) or b""
        for commit in commits.decode().split():
            data = try_git(top, "cat-file", "blob", f"{commit}:{self.name}")
            with suppress(GzError):
                settings = RunnerConfig(self.name, data).settings
                if not settings.ours:
                    return settings
        return RunnerSettings()
