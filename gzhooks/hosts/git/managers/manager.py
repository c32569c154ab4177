"""What set-up and diagnosis ask of a hook manager."""

import os
from abc import ABC, abstractmethod

from gzhooks.config.planned import PlannedFiles
from gzhooks.git.run import Environment
from gzhooks.hosts.git.folder import HookFolder


class Manager(ABC):
    """Its files lie at the top of the repository, wherever the project is."""

    title: str

    def __init__(self, hooks: HookFolder, files: PlannedFiles) -> None:
        self.hooks, self._files = hooks, files

    @abstractmethod
    def is_present(self) -> bool:
        """Whether the repository has its files."""

    @abstractmethod
    def is_installed(self, stage: str) -> bool:
        """Whether git calls it at this stage, in this clone."""

    @abstractmethod
    def our_stages(self) -> set[str]:
        """The stages at which its files call us."""

    @abstractmethod
    def plan_adding(self) -> None:
        """Plan the files that call us. What the user has there already stays."""

    @abstractmethod
    def plan_removal(self) -> None: ...

    def plan_upgrade(self) -> None:  # noqa: B027
        """Take out what 0.1.0 wrote that is no longer wanted."""

    def without_other_hooks(self) -> Environment:
        """The variables that make it skip every hook but ours."""
        return {}

    def read(self, name: str) -> bytes | None:
        return self._files.read(self._from_root(name))

    def write(
        self, name: str, data: bytes | None, *, asked: bool = False, mode: int = 0
    ) -> None:
        self._files.write(self._from_root(name), data, asked=asked, mode=mode)

    def _from_root(self, name: str) -> str:
        return os.path.relpath(os.path.join(self.hooks.top, name), self._files.root)
