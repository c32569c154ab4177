"""A git hook's process: imports that hook alone, and turns errors into exit codes."""

import gc
import os
import sys
from importlib import import_module

from gzhooks.errors import GzError
from gzhooks.shortcuts import exit_at_once, import_msgspec
from gzhooks.streams import prepare_streams
from gzhooks.text import inert

# `gz doctor` sets this to a file, in which each hook then notes that git reached it.
TRIAL_VARIABLE = "GZHOOKS_TRIAL"

# What `gzhooks-hook` runs for each of git's stages: a module here, and its function.
_STAGES = {
    "pre-commit": ("checks", "before_commit"),
    "pre-merge-commit": ("checks", "guard_only"),
    "prepare-commit-msg": ("trailer", "before_editor"),
    "commit-msg": ("trailer", "after_editor"),
    "pre-push": ("push", "main"),
}
# The same for the scripts in `hooks/`, each of which is one hook id.
_SCRIPTS = {
    "gate": ("checks", "gate_only"),
    "guard": ("checks", "guard_only"),
    "trailer": ("trailer", "at_once"),
    "repair": ("repair", "main"),
    "push": ("push", "main"),
}


def main(script: str) -> None:
    """One of the scripts in `hooks/`."""
    _start()
    _answer_trial(script, runs_on=script in ("gate", "guard"))
    exit_at_once(run(script, sys.argv[1:]))


def run(script: str, arguments: list[str]) -> int:
    return _run(*_SCRIPTS[script], arguments)


def run_stage() -> None:
    """The program `gzhooks-hook`."""
    _start()
    stage, *arguments = sys.argv[1:] or [""]
    if stage not in _STAGES:
        tell(f"usage: gzhooks-hook {{{','.join(_STAGES)}}} [GIT'S ARGUMENTS]")
        exit_at_once(2)
    _answer_trial(stage, runs_on=stage == "pre-commit")
    exit_at_once(_run(*_STAGES[stage], arguments))


def _answer_trial(name: str, *, runs_on: bool) -> None:
    """Under `gz doctor`, note that git reached us, and then fail unless `runs_on`.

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


def tell(what: object) -> None:
    print(inert(str(what)), file=sys.stderr)
