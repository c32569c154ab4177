"""pre-commit and prek, which read the same config.

We never install either: that would begin to run the project's other hooks.
"""

import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from functools import cached_property

from gzhooks.errors import GzError
from gzhooks.git.run import Environment, literal, try_git
from gzhooks.hosts.git.catalog import HOOKS, MINIMUM_PRE_COMMIT, STAGES_OF_0_1
from gzhooks.hosts.git.folder import RUNNER_SIGN
from gzhooks.hosts.git.managers.manager import Manager
from gzhooks.hosts.git.managers.runner_config import (
    CONFIG_FILE,
    RunnerConfig,
    RunnerSettings,
)
from gzhooks.hosts.installation import Origin

# prek reads the first of these that exists.
_CONFIGS = ("prek.toml", CONFIG_FILE, ".pre-commit-config.yml")
# With none of those, it looks for a table in one of these, which a new file would hide.
_TABLES = {"pyproject.toml": b"[tool.prek", "Cargo.toml": b".metadata.prek"}
_ALL_IDS = [hook.id for hook in HOOKS]
_OTHER_STAGES_IDS = ("pipeline-trailer", "state-repair", "pipeline-audit")


class Runner(Manager):
    @property
    def title(self) -> str:  # type: ignore[override]
        is_prek = b"prek" in self._launcher("pre-commit") or self.name != CONFIG_FILE
        return "prek" if is_prek else "pre-commit"

    @cached_property
    def name(self) -> str:
        present = (name for name in _CONFIGS if self.read(name) is not None)
        return next(present, CONFIG_FILE)

    @property
    def _config(self) -> RunnerConfig:
        return RunnerConfig(self.name, self.read(self.name))

    def is_present(self) -> bool:
        return self.read(self.name) is not None

    def is_installed(self, stage: str) -> bool:
        launcher = self._launcher(stage)
        chosen = re.search(rb"--config=\"?([^\s\")]+)", launcher)
        return bool(launcher) and (not chosen or chosen[1] == self.name.encode())

    def our_stages(self) -> set[str]:
        return self._config.settings.our_stages

    def plan_adding(self) -> None:
        if not self.outdated_version():
            self.write(self.name, self._config.with_entry(None).data)

    def plan_pinning(self, origin: Origin, *, move_rev: bool) -> None:
        """Have the runner install us from there, in place of any other entry."""
        for name, sign in _TABLES.items():
            if not self.is_present() and sign in (self.read(name) or b""):
                message = f"prek reads {name}, which a new {CONFIG_FILE} would hide."
                hint = "Leave out --repo, or add the hook `gzhooks` there by hand."
                raise GzError("BAD_PRE_COMMIT_CONFIG", message, hint)
        config = self._config
        if move_rev or set(config.settings.ours.values()) - {origin.url}:
            config = config.without(_ALL_IDS)
        self.write(self.name, config.with_entry(origin).data, asked=True)

    def plan_removal(self) -> None:
        if self._config.settings.ours:
            self.write(self.name, self._without_old_stages().without(_ALL_IDS).data)

    def plan_upgrade(self) -> None:
        if not self.has_the_old_entry():
            return
        config = self._without_old_stages()
        if "local" in config.settings.ours.values():
            config = config.without(_ALL_IDS).with_entry(None)
        else:
            # The pinned version may be 0.1.0, which has only the two separate checks.
            config = config.without(_OTHER_STAGES_IDS)
        self.write(self.name, config.data)

    def without_other_hooks(self) -> Environment:
        others = ",".join(hook.id for hook in self._config.settings.others)
        return {"SKIP": others, "PREK_SKIP": others}

    def installs_us(self) -> bool:
        return bool(set(self._config.settings.ours.values()) - {"local"})

    def has_the_old_entry(self) -> bool:
        return not self._config.settings.ours.keys().isdisjoint(_OTHER_STAGES_IDS)

    def outdated_version(self) -> str | None:
        """The version of the pre-commit that would read our entry, if it is too old."""
        if self.title != "pre-commit":
            return None
        command = ["pre-commit"]
        python = re.search(rb"(?m)^INSTALL_PYTHON=(.+)", self._launcher("pre-commit"))
        if python and shutil.which(shlex.split(python[1].decode())[0]):
            command = [*shlex.split(python[1].decode()), "-m", "pre_commit"]
        with suppress(OSError):
            answer = self._run(*command, "--version").stdout.decode()
            found = re.match(r"pre-commit (\d+\.\d+\.\d+)", answer)
            if found and _numbers(found[1]) < _numbers(MINIMUM_PRE_COMMIT):
                return found[1]
        return None

    def leftover_stages(self) -> list[str]:
        """Where 0.1.0 installed it in this clone, and nothing needs it any more."""
        if not all(map(self.is_installed, STAGES_OF_0_1)) or self.has_the_old_entry():
            return []
        settings = self._config.settings
        wanted = set(settings.default_install_hook_types or ())
        wanted |= _named_stages(settings)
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
        if not (listed and self.has_the_old_entry()):
            return config
        earlier = self._settings_before_us().default_install_hook_types
        needed = {*(earlier or ["pre-commit"]), *_named_stages(config.settings)}
        kept = [each for each in listed if each in needed or each not in STAGES_OF_0_1]
        if earlier is None and kept == ["pre-commit"]:
            return config.installing(None)
        # Our checks now need this one stage.
        return config.installing([*kept, "pre-commit"])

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

    def _launcher(self, stage: str) -> bytes:
        """What git runs to start it."""
        candidates = (self.hooks.program(stage), self.hooks.configured(stage))
        return next((text for text in candidates if RUNNER_SIGN in text), b"")

    def _run(self, *command: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            command, cwd=self.hooks.top, stdin=subprocess.DEVNULL, capture_output=True
        )


def _named_stages(settings: RunnerSettings) -> set[str]:
    """The stages that the user's own hooks ask for, under their present names."""
    renamed = {
        "commit": "pre-commit",
        "merge-commit": "pre-merge-commit",
        "push": "pre-push",
    }
    stages = (stage for hook in settings.others for stage in hook.stages or ())
    return {renamed.get(stage, stage) for stage in stages}


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
