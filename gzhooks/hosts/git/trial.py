"""Tries the hooks as git runs them, on a commit that exists only in a scratch index.

The commit adds a file to the cache, which `ledger-guard` must refuse whatever the
config says. Every path is flagged as unchanged, so that no hook manager stashes or
formats the real files, and the managers are told to skip the user's own hooks.
"""

import os
import subprocess
from typing import NamedTuple

from gzhooks import disk
from gzhooks.config.layout import CACHE, CONFIG
from gzhooks.git.hooks import command_for_hook
from gzhooks.git.pinned import Environment, with_real_hooks
from gzhooks.git.run import git, head_commit, run_as_the_user
from gzhooks.git.scratch import scratch_index
from gzhooks.hosts.git.entry import TRIAL_VARIABLE
from gzhooks.hosts.git.wiring import Wiring
from gzhooks.text import without_colours

_PROBE = f"{CACHE}/trial-of-gz-doctor"


class Outcome(NamedTuple):
    # How many times the stage reached us, and we then stopped it.
    calls: int
    output: str


def try_stages(wiring: Wiring, stages: list[str]) -> dict[str, Outcome]:
    with scratch_index(None) as index:
        _stage_probe(wiring, index)
        scratch = os.path.dirname(index["GIT_INDEX_FILE"])
        env = index | {"GIT_EDITOR": ":", "SKIP": "", "PREK_SKIP": ""}
        env |= wiring.without_other_hooks() | with_real_hooks()
        return {stage: _try(wiring, stage, scratch, env) for stage in stages}


def _stage_probe(wiring: Wiring, index: Environment) -> None:
    top, folder = wiring.hooks.top, os.fsdecode(wiring.hooks.where.prefix)
    git(top, "read-tree", head_commit(top) or "--empty", env=index)
    # The set-up may not be committed yet.
    config = disk.read_file(top, folder + CONFIG) or b""
    blob = git(top, "hash-object", "-w", "--stdin", stdin=config).decode().strip()
    for name in (CONFIG, _PROBE):
        entry = ("--cacheinfo", "100644", blob, folder + name)
        git(top, "update-index", "--add", *entry, env=index)
    paths = git(top, "ls-files", "-z", env=index)
    # In a sparse checkout, git clears the first flag of every file that is present.
    for flag in ("--skip-worktree", "--assume-unchanged"):
        git(top, "update-index", flag, "-z", "--stdin", stdin=paths, env=index)


def _try(wiring: Wiring, stage: str, scratch: str, env: Environment) -> Outcome:
    message, trace = os.path.join(scratch, "message"), os.path.join(scratch, stage)
    disk.replace(message, b"chore: try the hooks\n", durable=False)
    arguments = {
        "prepare-commit-msg": [message, "message"],
        "commit-msg": [message],
        "pre-push": ["origin", scratch],
    }
    done = _run(wiring, stage, arguments.get(stage, []), env | {TRIAL_VARIABLE: trace})
    output = without_colours(done.stdout.decode(errors="replace"))
    # Two scripts that share a stage are one call of us.
    names = (disk.read_file(scratch, stage) or b"").split()
    calls = max(map(names.count, names), default=0)
    if stage == "pre-commit" and _PROBE not in output:
        calls = 0
    return Outcome(calls if done.returncode else 0, output)


def _run(
    wiring: Wiring, stage: str, arguments: list[str], env: Environment
) -> subprocess.CompletedProcess[bytes]:
    command = command_for_hook(wiring.hooks.where, stage, *arguments)
    return run_as_the_user(wiring.hooks.top, *command, env=env)
