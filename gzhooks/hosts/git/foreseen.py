"""The commit check, for a commit that an agent's command is about to make.

This is for a host whose shell runs no git hook. The command has not run yet, so what it
would stage is staged in a copy of the index, and the hook's own program judges that.
"""

import os
import subprocess

from gzhooks.agents import Agent
from gzhooks.config.locate import checkout_top
from gzhooks.errors import GzError
from gzhooks.gate import DENY, Verdict
from gzhooks.gate.shell.effect import MakeCommit
from gzhooks.gate.shell.options import split
from gzhooks.gate.shell.state import UNKNOWN
from gzhooks.git.pinned import Environment
from gzhooks.git.run import head_commit, run_git
from gzhooks.git.scratch import scratch_index
from gzhooks.git.whereabouts import find_whereabouts
from gzhooks.hosts.git.catalog import PROGRAM
from gzhooks.hosts.scripts import script_command

# With these, the arguments alone do not say what `git add` takes.
_UNFORESEEABLE = (
    *("-e", "-i", "-p"),
    *("--edit", "--interactive", "--patch", "--pathspec-from-file"),
)


def check_foreseen_commit(commit: MakeCommit, agent: Agent) -> Verdict | None:
    if not os.path.isdir(commit.folder):
        return None
    try:
        where = find_whereabouts(commit.folder)
    except GzError:
        # There is no repository yet, so there is no project to guard.
        return None
    with scratch_index(where.index_file) as index:
        _stage(commit, where.top, index)
        done = subprocess.run(
            [*script_command(PROGRAM), "pre-commit"],
            cwd=where.top,
            env=os.environ | index | {agent.variable: "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    if done.returncode == 0:
        return None
    problems = done.stderr.decode(errors="replace").strip()
    what = "The commit check refuses this commit, so none of the command was run."
    return Verdict(DENY, f"{what}\n{problems}")


def _stage(commit: MakeCommit, top: str, index: Environment) -> None:
    """A step that fails here will fail in the command too, so it stages nothing."""
    for folder, arguments in commit.additions:
        is_here = (
            os.path.isdir(folder) and checkout_top(os.path.realpath(folder)) == top
        )
        if is_here:
            _add(folder, arguments, index)
    if commit.all_tracked:
        run_git(top, "add", "--update", env=index)
    if commit.pathspecs:
        _add(commit.folder, ("--update", "--", *commit.pathspecs), index)
    if commit.only_pathspecs and head_commit(top) and not _is_unknown(commit.pathspecs):
        others = [f":(exclude){path}" for path in commit.pathspecs]
        run_git(commit.folder, "reset", "--quiet", "--", ":/", *others, env=index)


def _add(folder: str, arguments: tuple[str, ...], index: Environment) -> None:
    """What only running the command could tell is taken to be everything."""
    if _is_unknown(arguments) or split(list(arguments)).has(*_UNFORESEEABLE):
        arguments = ("--all",)
    run_git(folder, "add", *arguments, env=index)


def _is_unknown(words: tuple[str, ...]) -> bool:
    return any(UNKNOWN in word for word in words)
