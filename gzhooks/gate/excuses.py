"""The changes to closed files that are not work, and so pass after all.

Only git can tell these, so it is asked about nothing that would pass anyway.
"""

import os

from gzhooks.errors import GzError
from gzhooks.gate.judge import Gate
from gzhooks.gate.shell.effect import FileEffect, RemoveTracked, Restore
from gzhooks.gate.shell.git import tree_of
from gzhooks.git.run import as_records, records, run_git
from gzhooks.project.layout import is_cache

# Each change, with its path from the project root.
EffectPaths = dict[FileEffect, str]


def excused(changes: EffectPaths, gate: Gate) -> set[FileEffect]:
    root = gate.project.root
    ordinary = {
        effect: path
        for effect, path in changes.items()
        if not isinstance(effect, Restore) and not _is_protected(path, gate)
    }
    try:
        found = _back_to_head(changes, root)
        found |= _never_committed(ordinary, root)
        found |= _ignored(ordinary, root)
    except (GzError, OSError):
        return set()  # Without git's word, the refusals stand.
    return found


def _is_protected(path: str, gate: Gate) -> bool:
    """Git ignores some of our own files, but they are no build output."""
    return gate.project.is_ledger(path) or is_cache(path) or path in gate.controls


def _back_to_head(changes: EffectPaths, root: str) -> set[FileEffect]:
    """The source may be HEAD by another name, such as that of the current branch."""
    restored = [effect for effect in changes if isinstance(effect, Restore)]
    if not restored:
        return set()
    sources = {"HEAD", *(effect.source for effect in restored)}
    trees = {source: tree_of(source, root) for source in sources}
    if trees["HEAD"] is None:
        return set()
    return {effect for effect in restored if trees[effect.source] == trees["HEAD"]}


def _never_committed(changes: EffectPaths, root: str) -> set[FileEffect]:
    """`git rm` is how a stray new file is undone once it is staged."""
    removed = [effect for effect in changes if isinstance(effect, RemoveTracked)]
    if not removed:
        return set()
    options = ("--cached", "--ita-visible-in-index", "--no-renames", "--diff-filter=A")
    answer = run_git(root, "diff", *options, "--relative", "--name-only", "-z").stdout
    added = set(map(os.fsdecode, records(answer)))
    return {effect for effect in removed if changes[effect] in added}


def _ignored(changes: EffectPaths, root: str) -> set[FileEffect]:
    """Logs and build output. Git never takes a tracked file for an ignored one."""
    if not changes:
        return set()
    # Without `./`, git would read a leading colon as pathspec magic.
    names = as_records([os.fsencode(f"./{path}") for path in changes.values()])
    answer = run_git(root, "check-ignore", "-z", "--stdin", stdin=names).stdout
    ignored = {os.fsdecode(name).removeprefix("./") for name in records(answer)}
    return {effect for effect, path in changes.items() if path in ignored}
