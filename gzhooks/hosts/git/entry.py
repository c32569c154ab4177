"""A git hook's process: imports that hook alone, and turns errors into exit codes."""

import gc
import os
import sys
from importlib import import_module

from gzhooks.errors import GzError
from gzhooks.hosts.git import TRIAL_VARIABLE, tell
from gzhooks.shortcuts import exit_at_once, import_msgspec
from gzhooks.streams import prepare_streams

# What `gzhooks-hook` runs for each of git's stages: a module here, and its function.
_STAGES = {
    "pre-commit": ("commit", "before_commit"),
    "pre-merge-commit": ("commit", "guard_only"),
    "prepare-commit-msg": ("commit", "before_editor"),
    "commit-msg": ("commit", "after_editor"),
    "pre-push": ("push", "main"),
}
# The same for the scripts in `hooks/`, each of which is one hook id.
_SCRIPTS = {
    "gate": ("commit", "gate_only"),
    "guard": ("commit", "guard_only"),
    "trailer": ("commit", "trailer_only"),
    "repair": ("repair", "main"),
    "push": ("push", "main"),
}


def main(script: str) -> None:
    """Run one of the scripts in `hooks/`, and exit."""
    _start()
    _answer_trial(script, runs_on=script in ("gate", "guard"))
    exit_at_once(run(script, sys.argv[1:]))


def run(script: str, arguments: list[str]) -> int:
    """Run what a script in `hooks/` does, and return its exit code."""
    return _run(*_SCRIPTS[script], arguments)


def run_stage() -> None:
    """Run the program `gzhooks-hook`, and exit."""
    _start()
    stage, *arguments = sys.argv[1:] or [""]
    if stage not in _STAGES:
        tell(f"usage: gzhooks-hook {{{','.join(_STAGES)}}} [GIT'S ARGUMENTS]")
        exit_at_once(2)
    _answer_trial(stage, runs_on=stage == "pre-commit")
    exit_at_once(_run(*_STAGES[stage], arguments))


def _answer_trial(name: str, *, runs_on: bool) -> None:
    """In `gz doctor`'s trial commit, note that git reached us. Fail unless `runs_on`.

    Only the commit checks really run. Failing stops the hooks that come after.
    """
    trial = os.environ.get(TRIAL_VARIABLE)
    if not trial:
        return
    with open(trial, "a") as file:
        print(name, file=file)
    if not runs_on:
        exit_at_once(1)


def _start() -> None:
    # The process is short, and collecting its garbage would only slow it.
    gc.disable()
    prepare_streams()
    import_msgspec()


def _run(module: str, function: str, arguments: list[str]) -> int:
    try:
        hook = getattr(import_module(f"gzhooks.hosts.git.{module}"), function)
        return int(hook(arguments))
    except (GzError, OSError) as error:
        tell(error)
        return 1
    except Exception as error:
        from gzhooks import crash

        tell(crash.report(error))
        return 3
