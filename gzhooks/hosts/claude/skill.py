"""The skill that gives a person the command `/gz-done`.

The hook does all the work. The skill only has to exist, and to be closed to the model.
It is never committed, so that a teammate without gzhooks is offered no dead command.
"""

import os

from gzhooks.disk import read_file
from gzhooks.git.worktrees import main_checkout
from gzhooks.hosts.claude.agent import SKILL, SKILL_IGNORE_RULES, SKILL_NAME
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.project.locate import climb

# Every version of our skill has this word.
_OURS = b"gzhooks"
_USER_ONLY = "disable-model-invocation"
_TEXT = f"""\
---
name: {SKILL_NAME}
description: Review the work, attest it and commit it (gzhooks)
argument-hint: nothing at first, then the code; or diff, or all
{_USER_ONLY}: true
---

# Approval

The user typed `/{SKILL_NAME}`. A gzhooks hook handles that; you have no part in it.

- If this turn has a note from gzhooks that a run is complete, tell the user so
  in one sentence.
- Otherwise the hook is missing, failed or timed out. Tell the user that
  **nothing was approved**, that `gzhooks doctor` finds the cause, and that they
  can run `gzhooks done` in their own terminal.

Then stop. Use no tool, and do not attest, commit or repair anything yourself.
""".encode()


def plan_files(files: PlannedFiles, *, wanted: bool) -> bool:
    """False if the user has a skill of their own by that name, which then stays."""
    if _OURS not in (files.read(SKILL) or _TEXT):
        return False
    files.write(SKILL, _TEXT if wanted else None)
    files.write(SKILL_IGNORE_RULES, b"*\n" if wanted else None)
    return True


def bring_into_worktree(root: str) -> bool:
    """Whether the skill had to be copied here.

    The host lends a worktree the main checkout's skills only if it has none of its own.
    """
    skills = os.path.dirname(os.path.dirname(os.path.join(root, SKILL)))
    if not os.path.isdir(skills) or read_file(root, SKILL) is not None:
        return False
    main = main_checkout(root)
    if main is None or _OURS not in (read_file(main, SKILL) or b""):
        return False
    files = PlannedFiles(root)
    plan_files(files, wanted=True)
    files.apply()
    return True


def flaw(*folders: str) -> str | None:
    """What is wrong with the skill, for a conversation in any of these folders.

    The host looks from there up to the top, and then in the main checkout.
    """
    climbs = [climb(folder) for folder in folders]
    tops = {climbed[-1] for climbed in climbs}
    places = {place for climbed in climbs for place in climbed}
    places.update(filter(None, map(main_checkout, tops)))
    copies = [read_file(place, SKILL) for place in places]
    present = [copy for copy in copies if copy is not None]
    if not present:
        return f"{SKILL} is missing"
    if not all(map(_is_user_only, present)):
        return f"{SKILL} lacks `{_USER_ONLY}: true`, so the model could call it"
    return None


def _is_user_only(data: bytes) -> bool:
    # Each conversation's start loads this module, and has no use for the parsers.
    from gzhooks.briefs.markdown import MarkdownDocument

    try:
        document = MarkdownDocument(data.decode("utf-8-sig"))
    except ValueError:
        return False
    return document.field(_USER_ONLY) == "true"
