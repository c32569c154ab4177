"""Records a clone's trunk and our ignore rules, so that they hold on every branch.

Both are kept in git's own folder, which no checkout changes.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from gzhooks import disk
from gzhooks.git.branches import NOTED_TRUNK, TRUNK_SETTING, possible_trunks
from gzhooks.git.identity import git_settings
from gzhooks.git.run import try_git
from gzhooks.git.worktrees import Location, find_location
from gzhooks.hints import NextCommand
from gzhooks.install import Finding
from gzhooks.install.own_files import (
    has_other_projects,
    ignore_rules,
    with_rules,
    without_rules,
)
from gzhooks.project.layout import Project
from gzhooks.text import listed, one_line

_EXCLUDE = "info/exclude"


def set_up(project: Project) -> list[str]:
    """Exclude our local files, and note the trunk if need be. Returns what to say."""
    _exclude_local_files(project)
    names = possible_trunks(project.root, git_settings(project.root))
    if len(names) == 1:
        noted = try_git(project.root, "config", "--local", NOTED_TRUNK, *names)
        if noted is not None:
            return [f"Trunk: {one_line(names[0])}"]
    return [f"WARNING: {each.message} Run: {each.fix}" for each in _no_trunk(names)]


def take_down(project: Project) -> None:
    """Undo `set_up`."""
    where = find_location(project.root)
    data = disk.read_file(where.common_folder, _EXCLUDE) or b""
    # A ledger that has since become a folder has left its rule behind too.
    in_gzkit = re.escape(_from_top(where, "/.gzkit/")) + ".*"
    rules = (re.escape(_from_top(where, rule)) for rule in ignore_rules(project))
    rest = without_rules(data, "|".join([in_gzkit, *rules]))
    if rest != data:
        disk.replace(os.path.join(where.common_folder, _EXCLUDE), rest)
    if not has_other_projects(os.path.realpath(where.top), project.root):
        try_git(project.root, "config", "--local", "--unset-all", NOTED_TRUNK)


def check_trunk(project: Project) -> Iterator[Finding]:
    return _no_trunk(possible_trunks(project.root, git_settings(project.root)))


def _no_trunk(candidates: list[str]) -> Iterator[Finding]:
    if not candidates:
        return
    message = (
        "No branch is known to be the trunk, "
        f"so an agent can push unfinished work to {listed(candidates, 5)}."
    )
    name = candidates[0] if len(candidates) == 1 else "BRANCH"
    fix = NextCommand("git", "config", TRUNK_SETTING, name)
    yield Finding("git", "warning", message, fix)


def _exclude_local_files(project: Project) -> None:
    """Repeat our ignore rules, for branches whose `.gitignore` is from before them."""
    where = find_location(project.root)
    data = disk.read_file(where.common_folder, _EXCLUDE) or b""
    rules = [_from_top(where, rule) for rule in ignore_rules(project)]
    extended = with_rules(data, rules, b"\n")
    if extended != data:
        # An agent's sandbox may keep it from writing in git's folder.
        with suppress(OSError):
            disk.replace(os.path.join(where.common_folder, _EXCLUDE), extended)


def _from_top(where: Location, rule: str) -> str:
    """The ignore rule from the top of the repository, for one from the project's."""
    folder = re.sub(r"[*?[\\]", r"\\\g<0>", where.folder).replace("\n", "?")
    return f"/{folder}{rule.removeprefix('/')}"
