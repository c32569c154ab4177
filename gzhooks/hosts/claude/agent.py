"""How Claude Code is recognised, and which of its files control the gate."""

from gzhooks.agents import Agent, ApprovalCommand

LOCAL_SETTINGS = ".claude/settings.local.json"
SHARED_SETTINGS = ".claude/settings.json"
# A folder that Claude Code takes for a marketplace, whose one plugin is our server.
PLUGIN_FOLDER = ".claude/gzhooks"
PLUGIN_MANIFEST = f"{PLUGIN_FOLDER}/.claude-plugin/marketplace.json"
PLUGIN_IGNORE_RULES = f"{PLUGIN_FOLDER}/.gitignore"
SKILL_NAME = "gz-done"
SKILL = f".claude/skills/{SKILL_NAME}/SKILL.md"
SKILL_IGNORE_RULES = f".claude/skills/{SKILL_NAME}/.gitignore"
APPROVAL = ApprovalCommand(f"/{SKILL_NAME}", SKILL)

_HOOK_KEYS = (
    "hooks",
    "disableAllHooks",
    "env",
    "enabledPlugins",
    "extraKnownMarketplaces",
)

AGENT = Agent(
    name="claude-code",
    variable="CLAUDECODE",
    session_variable="CLAUDE_CODE_SESSION_ID",
    control_files=(LOCAL_SETTINGS, SHARED_SETTINGS, PLUGIN_MANIFEST, SKILL),
    local_files=(LOCAL_SETTINGS,),
    self_ignored_files=(
        PLUGIN_MANIFEST,
        PLUGIN_IGNORE_RULES,
        SKILL,
        SKILL_IGNORE_RULES,
    ),
    control_keys={LOCAL_SETTINGS: _HOOK_KEYS, SHARED_SETTINGS: _HOOK_KEYS},
    ide_sets_variable=True,
    other_variables=("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT"),
    approval=APPROVAL,
)
