"""Runs git's hooks for a commit or a push that an agent's command is about to make.

This is for a host whose shell runs no git hook. The command has not run yet, so what it
would stage is staged in a copy of the index, and the hook's own program judges that. A
push is judged against the remote as it was last fetched. Where an earlier step could
change either in some other way, the agent must first run that step by itself.
"""

import os
import subprocess

from gzhooks.agents import Agent
from gzhooks.errors import GzError
from gzhooks.gate import ADVISE, DENY, Verdict
from gzhooks.gate.readonly import changes_no_file
from gzhooks.gate.shell import UNKNOWN, Invocation
from gzhooks.gate.shell.effects import CommitOrPush, MakeCommit, Push
from gzhooks.gate.shell.options import split
from gzhooks.git.branches import foresee_push
from gzhooks.git.identity import current_actor
from gzhooks.git.index import scratch_index
from gzhooks.git.objects import scratch_store
from gzhooks.git.pinned_config import Environment
from gzhooks.git.run import run_git
from gzhooks.git.worktrees import Location, find_location
from gzhooks.hosts.git import PROGRAM
from gzhooks.hosts.scripts import script_command
from gzhooks.project import checkout_top, find_root
from gzhooks.project.config import salvage_project
from gzhooks.text import one_line, output_text

_ADDING = (("git", "add"), ("git", "stage"))
# Neither these nor the plain readers change the files or the index.
_HARMLESS = {
    *(":", "[", "test", "set", "for", "exit", "printf"),
    *("git branch", "git commit", "git config", "git fetch", "git push", "git tag"),
}
# Of those, these can change what a push sends.
_MOVING_BRANCHES = {"git branch", "git commit", "git config", "git tag"}
_NO_HOOKS = "git's hooks do not run in this shell, so their checks are made beforehand."
_UNCLEAR_PUSH = (
    f"{_NO_HOOKS} That cannot be done for this push.\n"
    "Name each branch, with no other option: `git push origin HEAD:BRANCH`."
)
# With these, the arguments alone do not say what `git add` takes.
_INTERACTIVE = ("-e", "-i", "-p", "--edit", "--interactive", "--patch")


def run_hook_beforehand(act: CommitOrPush, agent: Agent) -> Verdict | None:
    """The answer that git's hook would give."""
    if not os.path.isdir(act.folder):
        return None
    try:
        where = find_location(act.folder)
    except GzError:
        # There is no repository yet, so there is no project to guard.
        return None
    env = _committer(where.top, agent)
    if isinstance(act, Push):
        return _check_push(act, where, env)
    assert isinstance(act, MakeCommit)
    obstacle = next(filter(_may_change_the_commit, act.earlier), None)
    if obstacle and _refuses_commits(act.folder):
        return Verdict(DENY, _run_it_first(obstacle, "`git add` and `git commit`"))
    with scratch_index(where.index_file) as index, scratch_store(where.store) as store:
        _stage(act, where.top, index | store)
        refusal = "The commit check refuses this commit"
        return _run_hook(where, ["pre-commit"], "", index | store | env, refusal)


def _check_push(push: Push, where: Location, env: Environment) -> Verdict | None:
    if not _refuses_commits(push.folder):
        return None
    obstacle = next(filter(_may_move_a_branch, push.earlier), None)
    if obstacle:
        return Verdict(DENY, _run_it_first(obstacle, "`git push`"))
    planned = None
    if not _is_unknown(push.operands):
        planned = foresee_push(push.folder, push.options, push.operands)
    if planned is None:
        return Verdict(DENY, _UNCLEAR_PUSH)
    remote, lines = planned
    refusal = "The audit refuses this push"
    return _run_hook(where, ["pre-push", remote, remote], "".join(lines), env, refusal)


def _run_hook(
    where: Location, arguments: list[str], stdin: str, env: Environment, refusal: str
) -> Verdict | None:
    done = subprocess.run(
        [*script_command(PROGRAM), *arguments],
        cwd=where.top,
        env=os.environ | env,
        input=os.fsencode(stdin),
        capture_output=True,
    )
    said = output_text(done.stderr).strip()
    if done.returncode:
        return Verdict(DENY, f"{refusal}, so none of the command was run.\n{said}")
    return Verdict(ADVISE, said) if said else None


def _may_move_a_branch(step: Invocation) -> bool:
    return _name(step) in _MOVING_BRANCHES or not _is_foreseeable(step)


def _may_change_the_commit(step: Invocation) -> bool:
    is_new_branch = step.argv[1:-1] in (("checkout", "-b"), ("switch", "-c"))
    return not (is_new_branch or _is_foreseeable(step))


def _is_foreseeable(step: Invocation) -> bool:
    """Whether it changes no file, and the index only in a way that we can copy."""
    name = _name(step)
    return step.argv[:2] in _ADDING or name in _HARMLESS or changes_no_file(name)


def _name(step: Invocation) -> str:
    return " ".join(step.argv[:2]).replace(UNKNOWN, "...")


def _refuses_commits(folder: str) -> bool:
    root = find_root(os.path.realpath(folder))
    return root is not None and salvage_project(root).config.gate not in ("off", "warn")


def _run_it_first(step: Invocation, afterwards: str) -> str:
    return (
        f"{_NO_HOOKS} "
        f"That cannot be done when `{one_line(_name(step))}` comes before it.\n"
        "None of the command was run. Run the earlier steps first, "
        f"and then {afterwards} in a command of its own."
    )


def _committer(top: str, agent: Agent) -> Environment:
    """The variables that git, in the agent's shell, would give its hook."""
    author = current_actor(top)
    given = {"GIT_AUTHOR_NAME": author.name, "GIT_AUTHOR_EMAIL": author.email}
    known = {name: value for name, value in given.items() if value}
    return known | {agent.variable: "1"}


def _stage(commit: MakeCommit, top: str, env: Environment) -> None:
    """Stage, in the index that `env` names, what the command would commit."""
    for step in commit.earlier:
        if step.argv[:2] in _ADDING and _is_in_checkout(step.folder, top):
            _add(step.folder, step.argv[2:], env)
    if commit.all_tracked or _is_unknown(commit.pathspecs):
        run_git(top, "add", "--update", env=env)
    elif commit.only_pathspecs:
        _stage_only(commit, env)
    elif commit.pathspecs:
        _add(commit.folder, ("--update", "--", *commit.pathspecs), env)


def _is_in_checkout(folder: str, top: str) -> bool:
    return os.path.isdir(folder) and checkout_top(os.path.realpath(folder)) == top


def _add(folder: str, arguments: tuple[str, ...], env: Environment) -> None:
    """Run `git add`. What only running the command could tell counts as everything."""
    given = split(list(arguments))
    if _is_unknown(arguments) or given.has(*_INTERACTIVE, "--pathspec-from-file"):
        run_git(folder, "add", "--all", env=env)
    elif run_git(folder, "add", *arguments, env=env).returncode:
        # One path that the command has yet to create makes git add none of them.
        options = [word for word in arguments if word not in (*given.operands, "--")]
        for pathspec in given.operands:
            run_git(folder, "add", *options, "--", pathspec, env=env)


def _stage_only(commit: MakeCommit, env: Environment) -> None:
    """Start again from HEAD, with those of the named files that git knows."""
    folder, named = commit.folder, b""
    if commit.pathspecs:
        listing = ("ls-files", "-z", "--with-tree=HEAD", "--", *commit.pathspecs)
        named = run_git(folder, *listing, env=env).stdout
    if run_git(folder, "read-tree", "HEAD", env=env).returncode == 0:
        update = ("update-index", "--add", "--remove", "-z", "--stdin")
        run_git(folder, *update, stdin=named, env=env)


def _is_unknown(words: tuple[str, ...]) -> bool:
    return any(UNKNOWN in word for word in words)
