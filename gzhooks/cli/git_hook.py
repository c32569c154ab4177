"""The entry points of git's hooks: `gzhooks-hook`, and the scripts in `hooks/`.

Each imports its hook alone, and turns errors into exit codes.
"""

import gc
import os
import sys
from importlib import import_module

from gzhooks.errors import GzError
from gzhooks.hosts.git import NEW_WORKTREE, STAGES, TRIAL_VARIABLE, is_our_file, tell
from gzhooks.shortcuts import exit_at_once
from gzhooks.streams import prepare_streams
from gzhooks.text import listed

# A module of `hosts/git` and its function: for each stage of `gzhooks-hook`, and then
# for each script in `hooks/`, which is one hook id.
_HOOKS = {
    "pre-commit": ("commit", "before_commit"),
    "pre-merge-commit": ("commit", "guard_only"),
    "prepare-commit-msg": ("commit", "before_editor"),
    "commit-msg": ("commit", "after_editor"),
    "pre-push": ("push", "main"),
    "gate": ("commit", "gate_only"),
    "guard": ("commit", "guard_only"),
    "trailer": ("commit", "trailer_only"),
    "repair": ("repair", "main"),
    "push": ("push", "main"),
}


def main(script: str) -> None:
    """Run one of the scripts in `hooks/`, and exit."""
    _start()
    _answer_trial(script)
    exit_at_once(run(script, sys.argv[1:]))


def run_stage() -> None:
    """Run the program `gzhooks-hook`, and exit."""
    _start()
    stage, *arguments = sys.argv[1:] or [""]
    if stage not in (*STAGES, NEW_WORKTREE):
        tell(f"usage: gzhooks-hook {{{','.join(STAGES)}}} [GIT'S ARGUMENTS]")
        exit_at_once(2)
    _answer_trial(stage)
    exit_at_once(run(stage, arguments))


def run(name: str, arguments: list[str]) -> int:
    """Run the hook for a stage or a script, and return its exit code."""
    try:
        if name == NEW_WORKTREE:
            return _set_up_new_worktree()
        module, function = _HOOKS[name]
        if name == "pre-commit" and "--beside-lefthook" in arguments:
            _warn_of_replaced_hooks()
        hook = getattr(import_module(f"gzhooks.hosts.git.{module}"), function)
        return int(hook(arguments))
    except (GzError, OSError) as error:
        tell(error)
        return 1
    except Exception as error:
        from gzhooks import crash

        tell(crash.report(error))
        return 3


def _set_up_new_worktree() -> int:
    """Give this new worktree our hooks, if it lacks the folder where git looks."""
    from gzhooks.install.hooks_folder import HookFolder

    HookFolder(os.getcwd()).fill_if_vacant()
    return 0


def _warn_of_replaced_hooks() -> None:
    """Name each stage that is off because lefthook renamed our file."""
    from gzhooks.git.worktrees import find_location

    hooks = find_location(".").hooks
    put_aside = [stage for stage in STAGES if is_our_file(hooks, f"{stage}.old")]
    if not put_aside:
        return
    # This loads the installer and its parsers, which a commit seldom needs.
    from gzhooks.install.git_hooks import missing_stages

    off = [stage for stage in missing_stages(".") if stage in put_aside]
    if off:
        tell(
            f"WARNING: lefthook has replaced our {listed(off)} hook, so it is off. "
            "To wire it through lefthook, run: gzhooks init --upgrade"
        )


def _answer_trial(name: str) -> None:
    """In `gz doctor`'s trial commit, note that git reached us."""
    trial = os.environ.get(TRIAL_VARIABLE)
    if not trial:
        return
    with open(trial, "a") as file:
        print(name, file=file)
    # Only the commit checks really run. Failing stops the hooks that come after.
    if name not in ("pre-commit", "gate", "guard"):
        exit_at_once(1)


def _start() -> None:
    # The process is short, and collecting its garbage would only slow it.
    gc.disable()
    prepare_streams()
