"""The git settings and the variables that keep our git hooks from running."""

from collections.abc import Iterator

from gzhooks.gate import GIT_STAGES
from gzhooks.gate.shell.options import Arguments
from gzhooks.gate.shell.state import UNKNOWN

HOOK_IDS = {
    "gzhooks",
    "pipeline-gate",
    "ledger-guard",
    "pipeline-trailer",
    "state-repair",
    "pipeline-audit",
}

# Each stage has a section. With a recent git, prek installs itself as a section too.
_HOOK_SECTIONS = {
    *(f"hook.{stage}" for stage in GIT_STAGES),
    *(f"hook.prek-managed-{stage}" for stage in GIT_STAGES),
}
# With any value. The second says which pushes go to a trunk.
_DECISIVE_KEYS = {"core.hookspath": "core.hooksPath", "gzhooks.trunk": "gzhooks.trunk"}


def skipping(front: Arguments, environment: dict[str, str]) -> str | None:
    """What makes this one git command skip the hooks. `front` are git's own options."""
    for key, value in _given_settings(front, environment):
        name = _turns_hooks_off(key, value)
        if name:
            return name
    for name in ("SKIP", "PREK_SKIP", "LEFTHOOK_EXCLUDE"):
        selectors = environment.get(name, "").split(",")
        # To prek, `FOLDER:ID` is a hook of the project in that folder.
        ours = HOOK_IDS & {each.rpartition(":")[2].strip() for each in selectors}
        if ours:
            return f"{name}={','.join(sorted(ours))}"
    for name in ("HUSKY", "LEFTHOOK"):
        if environment.get(name) in ("0", "false"):
            return f"{name}={environment[name]}"
    return None


def unhooking(given: Arguments) -> str | None:
    """What `git config` with these arguments changes that can turn the hooks off."""
    if given.has("--get", "--get-all", "--get-regexp"):
        return None
    words = given.operands
    # Git takes each of these as an option, and newer versions also as a subcommand.
    for action in ("unset", "unset-all", "remove-section", "rename-section"):
        if given.has(f"--{action}"):
            words = [action, *given.operands]
    match words:
        case ["unset" | "unset-all", key, *_]:
            # Without its `enabled`, a hook is on.
            return _turns_hooks_off(key, "true")
        case ["remove-section" | "rename-section", section, *_]:
            return section if section in _HOOK_SECTIONS else None
        case ["set", key, value, *_] | [key, value, *_]:
            return _turns_hooks_off(key, value)
    return None


def _given_settings(
    front: Arguments, environment: dict[str, str]
) -> Iterator[tuple[str, str]]:
    for setting in front.values("-c"):
        yield _key_and_value(setting)
    for setting in front.values("--config-env"):
        key, _, variable = setting.rpartition("=")
        yield key, environment.get(variable, UNKNOWN)
    for name, key in environment.items():
        if name.startswith("GIT_CONFIG_KEY_"):
            yield key, environment.get(name.replace("KEY", "VALUE"), UNKNOWN)
    # This holds `'key=value'` or `'key'='value'`, with blanks between them.
    for setting in environment.get("GIT_CONFIG_PARAMETERS", "").split():
        yield _key_and_value(setting.replace("'", ""))


def _key_and_value(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    return key, value if equals else "true"


def _turns_hooks_off(key: str, value: str) -> str | None:
    """The key as git's manual spells it, if this value for it can turn a hook off."""
    key = key.lower()
    if key in _DECISIVE_KEYS:
        return _DECISIVE_KEYS[key]
    section, _, variable = key.rpartition(".")
    if section not in _HOOK_SECTIONS:
        return None
    is_on = value.lower() in ("true", "yes", "on", "1")
    if variable in ("command", "event") or (variable == "enabled" and not is_on):
        return key
    return None
