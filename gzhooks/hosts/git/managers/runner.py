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
from gzhooks.git.pinned import Environment
from gzhooks.git.run import literal, try_git
from gzhooks.hosts.git.catalog import MINIMUM_PRE_COMMIT
from gzhooks.hosts.git.folder import RUNNER_SIGN
from gzhooks.hosts.git.managers.manager import Manager
from gzhooks.hosts.git.managers.runner_config import CONFIG_FILE, RunnerConfig
from gzhooks.hosts.installation import Origin

# prek reads the first of these that exists.
_CONFIGS = ("prek.toml", CONFIG_FILE, ".pre-commit-config.yml")
# With none of those, it looks for a table in one of these, which a new file would hide.
_TABLES = {"pyproject.toml": b"[tool.prek", "Cargo.toml": b".metadata.prek"}


class Runner(Manager):
    @property
    def title(self) -> str:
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
            config = config.without_ours()
        self.write(self.name, config.with_entry(origin).data, asked=True)

    def plan_removal(self) -> None:
        self.write(self.name, self._config.without_ours().data)
        # Whoever has installed the runner could not commit without a config.
        is_tracked = try_git(self.hooks.top, "ls-files", literal(self.name))
        if is_tracked or self.is_installed("pre-commit"):
            self.never_delete(self.name)

    def without_other_hooks(self) -> Environment:
        others = ",".join(hook.id for hook in self._config.settings.others)
        return {"SKIP": others, "PREK_SKIP": others}

    def installs_us(self) -> bool:
        return bool(set(self._config.settings.ours.values()) - {"local"})

    def outdated_version(self) -> str | None:
        """The version of the pre-commit that would read our entry, if it is too old."""
        if self.title != "pre-commit":
            return None
        command = ["pre-commit"]
        python = re.search(rb"(?m)^INSTALL_PYTHON=(.+)", self._launcher("pre-commit"))
        if python and shutil.which(shlex.split(python[1].decode())[0]):
            command = [*shlex.split(python[1].decode()), "-m", "pre_commit"]
        with suppress(OSError):
            asked = [*command, "--version"]
            done = subprocess.run(
                asked, cwd=self.hooks.top, input=b"", capture_output=True
            )
            found = re.match(r"pre-commit (\d+\.\d+\.\d+)", done.stdout.decode())
            if found and _numbers(found[1]) < _numbers(MINIMUM_PRE_COMMIT):
                return found[1]
        return None

    def _launcher(self, stage: str) -> bytes:
        """What git runs to start it."""
        candidates = (self.hooks.program(stage), self.hooks.configured(stage))
        return next((text for text in candidates if RUNNER_SIGN in text), b"")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
