"""The skill that gives a person the command `/gz-done`.

The hook does all the work. The skill only has to exist, and to be closed to the model.
It is never committed, so that a teammate without gzhooks is offered no dead command.
"""

import os

from gzhooks import disk
from gzhooks.agents import CLAUDE_SKILL, CLAUDE_SKILL_IGNORE_RULES, CLAUDE_SKILL_NAME
from gzhooks.errors import GzError
from gzhooks.git.worktrees import main_worktree
from gzhooks.project import folders_upward
from gzhooks.text import file_text

NAME = CLAUDE_SKILL_NAME
# Every version of our skill has this word.
_OURS = b"gzhooks"
_USER_ONLY = "disable-model-invocation"
_TEXT = f"""\
---
name: {NAME}
description: Review the work, and then commit it or send it back (gzhooks)
argument-hint: nothing at first, then the code; or reject REASON, diff or all
{_USER_ONLY}: true
---

# Review

The user typed `/{NAME}`. A gzhooks hook has handled that.

- If this turn has a note from gzhooks that the user sent the work back, go to
  work on what they ask for now, as that note says.
- If it has a note that a run is complete, tell the user so in one sentence,
  and stop.
- Otherwise the hook is missing, failed or timed out. Tell the user that
  **nothing was approved** or sent back, that `gzhooks doctor` finds the cause,
  and that they can run `gzhooks done` in their own terminal. Then stop, and
  use no tool.

Never attest, commit or repair anything yourself.
""".encode()
FILES = {CLAUDE_SKILL: _TEXT, CLAUDE_SKILL_IGNORE_RULES: b"*\n"}


def is_users_own(content: bytes | None) -> bool:
    """Whether this is a skill of the user's that has the same name."""
    return _OURS not in (content or _TEXT)


def is_outdated(content: bytes | None) -> bool:
    """Whether this is our skill, but with other instructions than it has now."""
    if content is None or is_users_own(content):
        return False
    return file_text(content, any_bytes=True) != file_text(_TEXT)


def bring_into_worktree(root: str) -> bool:
    """Copy the skill to a linked worktree that needs it. True if it was copied.

    The host lends a worktree the main checkout's skills only if it has none of its own.
    """
    skills = os.path.dirname(os.path.dirname(os.path.join(root, CLAUDE_SKILL)))
    try:
        present = disk.read_file(root, CLAUDE_SKILL)
        if not os.path.isdir(skills) or not (present is None or is_outdated(present)):
            return False
        main = main_worktree(root)
        if main is None or _OURS not in (disk.read_file(main, CLAUDE_SKILL) or b""):
            return False
        for name, content in FILES.items():
            disk.replace(os.path.join(root, name), content)
    except (GzError, OSError):
        # The briefing matters more, and `gz doctor` checks the skill.
        return False
    return True


def flaw(*folders: str) -> str | None:
    """What is wrong with the skill, for a conversation in any of these folders.

    The host looks from there up to the top, and then in the main checkout.
    """
    climbs = [folders_upward(folder) for folder in folders]
    tops = {climbed[-1] for climbed in climbs}
    searched = {each for climbed in climbs for each in climbed}
    searched.update(filter(None, map(main_worktree, tops)))
    copies = [disk.read_file(each, CLAUDE_SKILL) for each in searched]
    present = [copy for copy in copies if copy is not None]
    if not present:
        return f"{CLAUDE_SKILL} is missing"
    if not all(map(_is_user_only, present)):
        return f"{CLAUDE_SKILL} lacks `{_USER_ONLY}: true`, so the model could call it"
    return None


def _is_user_only(data: bytes) -> bool:
    # Each conversation's start loads this module, and has no use for the parsers.
    from gzhooks.briefs.markdown import MarkdownDocument

    try:
        document = MarkdownDocument(file_text(data))
    except ValueError:
        return False
    return document.field(_USER_ONLY) == "true"
