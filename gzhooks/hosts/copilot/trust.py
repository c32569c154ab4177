"""Whether Copilot will run our hooks. Under `-p` it skips them in silence if not."""

import os
from collections.abc import Iterator

from msgspec import Struct

from gzhooks.config.layout import Project
from gzhooks.config.locate import checkout_top
from gzhooks.hosts.copilot.agent import SETTINGS_FILES
from gzhooks.hosts.host import Finding
from gzhooks.hosts.registration.users import is_within, read_users_file


class _CopilotSettings(Struct, rename="camel"):
    trusted_folders: list[str] = []
    disable_all_hooks: bool | None = None


def copilot_home() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")


def way_to_top(root: str) -> str:
    """Copilot reads a repository's files only at its top, wherever it is started."""
    return os.path.relpath(checkout_top(root) or root, root)


def check_trust(project: Project) -> Iterator[Finding]:
    config_file = os.path.join(copilot_home(), "config.json")
    # The weakest comes first, and the strongest file that has the switch decides.
    names = [config_file, os.path.join(copilot_home(), "settings.json")]
    names += [os.path.join(way_to_top(project.root), name) for name in SETTINGS_FILES]
    files = {
        name: read_users_file(project.path(name), _CopilotSettings) for name in names
    }
    setters = [name for name in names if files[name].disable_all_hooks is not None]
    if setters and files[setters[-1]].disable_all_hooks:
        fix = f"Remove it from {setters[-1]}."
        yield Finding("copilot", "fault", "disableAllHooks is true.", fix)

    trusted = files[config_file].trusted_folders
    if any(is_within(project.root, folder) for folder in trusted):
        yield Finding("copilot", "ok", "The folder is trusted.")
    else:
        message = "Copilot does not trust this folder, so `copilot -p` runs no hook."
        fix = "If you use Copilot, start it here and trust the folder for good."
        yield Finding("copilot", "warning", message, fix)
