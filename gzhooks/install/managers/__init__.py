"""The hook managers: tools that run a team's git hooks from committed files."""

import os
from abc import ABC, abstractmethod

from gzhooks.git.index import attributes_of
from gzhooks.git.pinned_config import Environment
from gzhooks.install import PlannedFiles
from gzhooks.install.hooks_folder import HookFolder
from gzhooks.install.own_files import with_rules, without_rules

_ATTRIBUTES = ".gitattributes"
_BARE_NEWLINES = "text eol=lf"


class Manager(ABC):
    """What set-up and the doctor ask of a hook manager.

    Its files lie at the top of the repository, wherever the project is.
    """

    def __init__(self, hooks: HookFolder, files: PlannedFiles) -> None:
        self.hooks, self._files = hooks, files

    @property
    @abstractmethod
    def title(self) -> str: ...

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

    def without_other_hooks(self) -> Environment:
        """The variables that make it skip every hook but ours."""
        return {}

    def read(self, name: str) -> bytes | None:
        return self._files.read(self._from_root(name))

    def write(
        self, name: str, data: bytes | None, *, asked: bool = False, mode: int = 0
    ) -> None:
        self._files.write(self._from_root(name), data, asked=asked, mode=mode)

    def never_delete(self, name: str) -> None:
        self._files.needed.add(self._from_root(name))

    def keep_bare_newlines(self, folder: str, names: list[str]) -> None:
        """Have git check these scripts out with LF, since with CRLF they cannot run."""
        paths = (os.path.join(folder, name) for name in names)
        if all(attributes_of(self.hooks.top, p).get("eol") == "lf" for p in paths):
            return
        rules = [f"/{name} {_BARE_NEWLINES}" for name in (_ATTRIBUTES, *names)]
        path = os.path.join(folder, _ATTRIBUTES)
        self.write(path, with_rules(self.read(path) or b"", rules, b"\n"))

    def drop_newline_rules(self, folder: str) -> None:
        path = os.path.join(folder, _ATTRIBUTES)
        data = self.read(path)
        if data:
            self.write(path, without_rules(data, f"/.* {_BARE_NEWLINES}") or None)

    def _from_root(self, name: str) -> str:
        return os.path.relpath(os.path.join(self.hooks.top, name), self._files.root)
