"""The shell commands that run the programs in `hooks/`, as a host registers them."""

import os
import re
import shlex
import sys
import sysconfig

from gzhooks.errors import GzError

# This ends each of our commands, since gzkit has hooks with the same file names.
SIGNATURE = " # gzhooks"


def hook_command(
    script: str, *arguments: str, shared: bool, if_missing: str = "exit 0"
) -> str:
    """A `shared` command finds the script on PATH, so that it can be committed.

    `if_missing` is the shell that it runs for a teammate who lacks gzhooks. Any other
    command exits 1 once its script is gone. Python itself would exit 2, which hosts
    take for a refusal of every call.
    """
    if shared:
        look = f"command -v {script} >/dev/null || {{ {if_missing}; }}"
        return f"{look}; exec {shlex.join([script, *arguments])}{SIGNATURE}"
    run = shlex.join([*script_command(script), *arguments])
    return f"test -f {shlex.quote(script_path(script))} && exec {run}{SIGNATURE}"


def script_command(script: str) -> list[str]:
    # With -E, the project's PYTHONPATH cannot break the hook, and nor can
    # PYTHONDONTWRITEBYTECODE slow it.
    return [sys.executable, "-E", script_path(script)]


def script_in(command: str) -> str | None:
    """Which of our scripts a registered command runs, if any."""
    found = re.search(rf"([\w-]+\.py)'?(?: --host=\w+)?{SIGNATURE}$", command)
    return found[1] if found else None


def script_path(script: str) -> str:
    """Where this installation keeps the script."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    for scheme in schemes:
        path = os.path.join(sysconfig.get_path("scripts", scheme), script)
        if os.path.isfile(path):
            return path
    message = f"{script} is not installed beside {sys.executable}."
    raise GzError("NOT_INSTALLED", message, "Install gzhooks again.")
