"""Shows text of our own in the pager that git would use."""

import os
import subprocess
from contextlib import suppress

from gzhooks.git.identity import git_settings
from gzhooks.git.run import FALSE_VALUES, git_line

# What git gives a pager, unless the user has set these.
_DEFAULTS = {"LESS": "FRX", "LV": "-c"}


def run_pager(root: str, command: str, text: str) -> bool:
    """Show the text as git shows that command's output. False if it has no pager."""
    setting = git_settings(root).get(f"pager.{command}", "true")
    if setting.lower() in FALSE_VALUES:
        return False
    pager = git_line(root, "var", "GIT_PAGER")
    is_a_program = setting.lower() not in ("1", "true", "yes", "on")
    if is_a_program and "GIT_PAGER" not in os.environ:
        pager = setting
    if pager in (None, "cat"):
        return False
    environment = _DEFAULTS | os.environ
    process = subprocess.Popen(
        pager, shell=True, stdin=subprocess.PIPE, env=environment
    )
    unsent: bytes | None = text.encode()
    while process.returncode is None:
        # In a pager, Ctrl-C is the pager's to deal with.
        with suppress(KeyboardInterrupt):
            data, unsent = unsent, None
            process.communicate(data)
    # The shell says so if there is no such program.
    return process.returncode != 127
