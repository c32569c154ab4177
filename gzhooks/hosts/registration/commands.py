"""The command of an entry that is committed, and so also runs for teammates."""

import shlex

import msgspec

from gzhooks.hosts.installation import how_to_install
from gzhooks.hosts.registration.entries import RESUME_SCRIPT, AgentHook
from gzhooks.hosts.scripts import hook_command

_NOT_INSTALLED = "This project uses gzhooks, which is not on PATH."


def shared_command(
    hook: AgentHook, *arguments: str, present: str, strict: bool = False
) -> str:
    """`present` is the entry's command so far.

    Whoever lacks gzhooks hears of it once in a conversation, and is not hindered unless
    the entry is `strict`.
    """
    notice = f"{_NOT_INSTALLED} {how_to_install()}"
    if_missing = "exit 0"
    if strict:
        # With exit 2, one host reads only stderr and another only stdout.
        reason = {"permissionDecision": "deny", "permissionDecisionReason": notice}
        refusal = shlex.quote(msgspec.json.encode(reason).decode())
        if_missing = f"echo {refusal}; echo {shlex.quote(notice)} >&2; exit 2"
    elif hook.script == RESUME_SCRIPT:
        answer = msgspec.json.encode({"systemMessage": notice}).decode()
        if_missing = f"echo {shlex.quote(answer)}; exit 0"
    wanted = hook_command(hook.script, *arguments, shared=True, if_missing=if_missing)
    # The advice on installing differs from one teammate's gzhooks to the next.
    has_advice = all(_NOT_INSTALLED in command for command in (present, wanted))
    runs_the_same = present.rpartition("; exec ")[2] == wanted.rpartition("; exec ")[2]
    return present if has_advice and runs_the_same else wanted
