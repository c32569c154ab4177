"""How each of git's stages reaches us: through a hook manager, or a file of our own.

A manager's files are committed, so they get as little as will do: whatever is there
also reaches teammates who lack gzhooks. Every stage that no manager brings to us in
this clone gets a file of our own in git's hooks folder.
"""

from gzhooks.config.planned import PlannedFiles
from gzhooks.git.pinned import Environment
from gzhooks.hosts.git import chain
from gzhooks.hosts.git.catalog import STAGES
from gzhooks.hosts.git.folder import HookFolder, calls_us
from gzhooks.hosts.git.managers.lefthook import Lefthook
from gzhooks.hosts.git.managers.manager import Manager
from gzhooks.hosts.git.managers.runner import Runner
from gzhooks.hosts.git.managers.scripts import Scripts

OWN_FILE = "our own git hooks"


class Wiring:
    def __init__(self, root: str, files: PlannedFiles | None = None) -> None:
        """With `files`, the managers read and write those, and not the disk."""
        self.hooks = HookFolder(root)
        files = files or PlannedFiles(root)
        self.runner = Runner(self.hooks, files)
        self._all = [
            self.runner,
            Lefthook(self.hooks, files),
            Scripts(self.hooks, files),
        ]

    @property
    def managers(self) -> list[Manager]:
        return [manager for manager in self._all if manager.is_present()]

    def manager_in_use(self) -> Manager | None:
        """The one that git calls here, or else the one that the team has chosen."""
        managers = self.managers
        installed = [each for each in managers if any(map(each.is_installed, STAGES))]
        wired = [each for each in managers if each.our_stages()]
        # Once husky or lefthook is installed, it is in pre-commit's way.
        candidates = [*installed, *wired, *reversed(managers)]
        return candidates[0] if candidates else None

    def route(self, stage: str) -> str | None:
        """What brings this stage to us, in words."""
        other = self.other_route(stage)
        if other is None and chain.runs(self.hooks, stage):
            return OWN_FILE
        return other

    def other_route(self, stage: str) -> str | None:
        """The same, leaving our own file aside."""
        for manager in self.managers:
            if manager.is_installed(stage) and stage in manager.our_stages():
                return manager.title
        theirs = (chain.other_program(self.hooks, stage), self.hooks.configured(stage))
        return "your own git hooks" if any(map(calls_us, theirs)) else None

    def missing_stages(self) -> list[str]:
        return [stage for stage in STAGES if not self.route(stage)]

    def without_other_hooks(self) -> Environment:
        skips = (manager.without_other_hooks() for manager in self.managers)
        return {name: value for each in skips for name, value in each.items()}
