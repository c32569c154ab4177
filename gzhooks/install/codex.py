"""How our hooks are registered with Codex, and whether it will run them.

It runs a project's hooks only in a folder that the user trusts, and each of them only
once the user has reviewed it. Both are recorded in the user's own config. Otherwise
`codex exec` skips them in silence.
"""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from gzhooks.agents import CODEX_CONFIG, CODEX_HOOKS
from gzhooks.disk import read_file
from gzhooks.git.run import git_folder
from gzhooks.git.worktrees import main_worktree
from gzhooks.hosts.codex import TITLE
from gzhooks.install import Finding
from gzhooks.install.hooks_file import (
    GATE_SCRIPT,
    WATCH_SCRIPT,
    AgentHook,
    HooksFormat,
    RegisteredEntry,
    Settings,
    common_hooks,
)
from gzhooks.install.registration import AgentRegistration, SettingsFiles, reading
from gzhooks.ledger.spare_copies import copies_folder
from gzhooks.project import checkout_top
from gzhooks.project.layout import Project
from gzhooks.text import file_text, listed

_TOOLS = ("Bash", "apply_patch")
# A review covers these too, whether or not the entry spells them out.
_ENTRY_DEFAULTS = {"async": False, "timeout": 600}


class _FolderTrust(Struct):
    trust_level: str = ""


class _HookState(Struct):
    trusted_hash: str = ""
    enabled: bool = True


class _HooksTable(Struct):
    state: dict[str, _HookState] = {}


class _CodexConfig(Struct):
    projects: dict[str, _FolderTrust] = {}
    hooks: _HooksTable = field(default_factory=_HooksTable)
    features: dict[str, object] = {}


def _check_trust(project: Project, files: SettingsFiles) -> Iterator[Finding]:
    (settings,) = files.values()
    home = os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
    users_file = os.path.join(home, "config.toml")
    user = _read_config(users_file)
    own = _read_config(project.path(CODEX_CONFIG))
    # The project's config outranks the user's.
    for name, config in ((CODEX_CONFIG, own), (users_file, user)):
        if config.features.get("hooks") is False:
            fix = f"Remove `hooks = false` from [features] in {name}."
            yield Finding("codex", "fault", "Codex's hooks are switched off.", fix)
        if "hooks" in config.features:
            break

    # A linked worktree has the trust and the reviews of the main checkout.
    home_root = main_worktree(project.root) or project.root
    is_trusted = _is_trusted(user, project.root, home_root)
    if not is_trusted:
        message = "Codex does not trust this folder, so it runs none of our hooks."
        fix = "If you use Codex, start it here and trust the folder."
        yield Finding("codex", "warning", message, fix)

    file = os.path.join(home_root, CODEX_HOOKS)
    entries = REGISTRATION.format.registered(settings)
    skipped = [ours.script for ours in entries if not _runs(user, file, settings, ours)]
    if skipped:
        message = f"Codex skips {listed(skipped)}: not reviewed, changed since, or off."
        fix = "Start `codex` here, and review the hooks. /hooks lists them."
        # Somebody who has never trusted the folder may not use Codex at all.
        yield Finding("codex", "fault" if is_trusted else "warning", message, fix)
    elif is_trusted:
        message = "The folder is trusted, and each hook is reviewed."
        yield Finding("codex", "ok", message)


def _read_config(path: str) -> _CodexConfig:
    with reading(path):
        text = file_text(read_file("", path) or b"")
        return msgspec.convert(tomllib.loads(text), _CodexConfig)


def _is_trusted(user: _CodexConfig, *roots: str) -> bool:
    """Whether Codex trusts the project. The nearest folder that it knows decides."""
    for root in roots:
        for folder in (root, checkout_top(root)):
            if folder in user.projects:
                return user.projects[folder].trust_level == "trusted"
    return False


def _runs(
    user: _CodexConfig, file: str, settings: Settings, ours: RegisteredEntry
) -> bool:
    """Whether the user has reviewed the entry as it is now, and left it on."""
    event = re.sub(r"(?<!^)(?=[A-Z])", "_", ours.event).lower()
    group_index = settings["hooks"][ours.event].index(ours.group)
    entry_index = ours.group["hooks"].index(ours.entry)
    state = user.hooks.state.get(f"{file}:{event}:{group_index}:{entry_index}")
    if state is None or not state.enabled:
        return False
    reviewed: Settings = {"event_name": event, "hooks": [_ENTRY_DEFAULTS | ours.entry]}
    if "matcher" in ours.group:
        reviewed["matcher"] = ours.matcher
    digest = hashlib.sha256(msgspec.json.encode(reviewed, order="sorted"))
    return state.trusted_hash == f"sha256:{digest.hexdigest()}"


def _prepare(project: Project) -> None:
    """Make the spare copies' folder, so that the sandbox can be opened to it."""
    if os.path.exists(project.path(CODEX_HOOKS)):
        os.makedirs(copies_folder(str(git_folder(project.root))), exist_ok=True)


def _check_unregistered(project: Project) -> Iterator[Finding]:
    if os.path.isdir(project.path(os.path.dirname(CODEX_HOOKS))):
        message = "The project has settings for Codex, whose edits meet no gate."
        yield Finding("codex", "warning", message, REGISTRATION.opt_in(project))


REGISTRATION: AgentRegistration = AgentRegistration(
    name="codex",
    file=CODEX_HOOKS,
    format=HooksFormat(TITLE),
    hooks=common_hooks(
        AgentHook(GATE_SCRIPT, "PreToolUse", "|".join(_TOOLS), _TOOLS),
        AgentHook(WATCH_SCRIPT, "PostToolUse", "^(Bash|mcp__.*)$", ("Bash",)),
        shell="Bash",
    ),
    trust_step="Start `codex` here, trust the folder, and review each hook.",
    check_trust=_check_trust,
    prepare=_prepare,
    check_unregistered=_check_unregistered,
)
