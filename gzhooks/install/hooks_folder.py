"""git's hooks folder, and our own files in it.

Each of our files first runs the hook that it replaced. That hook moves to a folder
beside git's, and keeps its name. So a path such as `../x` still works from it, and
links in that folder lead to the files that were beside it.

pre-commit and prek keep an earlier hook as `STAGE.legacy`, and run it. Where one of
them has the stage, our file goes there, since installing them again would move it there
anyway. lefthook moves a file to `STAGE.old` when it takes a stage over, and no longer
runs it.

A relative `core.hooksPath` names another folder in each worktree. If that is not
committed, as husky's is not, a new worktree lacks it, and git runs no hook there. We
then create it with our files, until the folder's owner writes its own over them.
"""

import os
import shlex
from contextlib import suppress
from functools import cached_property

from gzhooks import disk
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.hooks import with_checksum
from gzhooks.git.identity import git_settings
from gzhooks.git.run import path_text, records, try_git
from gzhooks.git.worktrees import find_location, list_worktrees
from gzhooks.hosts.git import (
    HOOKS,
    NEW_WORKTREE,
    OUR_SIGN,
    PROGRAM,
    STAGES,
    WAITING_SUFFIX,
    is_our_file,
)
from gzhooks.hosts.scripts import how_to_install, script_path
from gzhooks.install import is_within, remove_with_empty_folders
from gzhooks.project import folders_upward, is_checkout

# pre-commit and prek both call this command of theirs from git's hook.
RUNNER_SIGN = b"hook-impl"
LEFTHOOK_SIGN = b"call_lefthook"
# This is in the name of a user's hook that we could neither run nor put back.
_KEPT = ".kept-by-gzhooks-"
_LAST_LINE = b"# gzhooks keeps any lines after this one.\n"

KEEP_REFS = """\
# git lists the refs of a push once, so they are kept for each hook that needs them.
gzhooks_refs=$(cat)
list_refs() { [ -z "$gzhooks_refs" ] || printf '%s\\n' "$gzhooks_refs"; }
"""
_PASS_ON_REFS = """\
[ -z "$gzhooks_refs" ] || exec <<END
$gzhooks_refs
END
"""
# In a new worktree, git gives the previous HEAD as zeros.
_ON_NEW_WORKTREE = """\
case ${{1-}} in
  *[!0]*) ;;
  *) if command -v {program} >/dev/null; then {program} {stage} || true; fi ;;
esac
"""
_HEAD = """\
#!/bin/sh
# Written by `gz init`. `gz uninstall` removes it, and puts back any earlier hook.
ours={program}
[ -x "$ours" ] || ours={name}
"""
_FIND_EARLIER = """
# The hook that was here has moved. Links lead from there to what lies beside this file.
moved="${{0%/*}}"/../{moved}
for file in "${{0%/*}}"/* "${{0%/*}}"/.[!.]*; do
  name=${{file##*/}}
  case $name in *.sample|{stages}) continue ;; esac
  [ -e "$file" ] && [ ! -e "$moved/$name" ] && [ ! -L "$moved/$name" ] || continue
  if [ -L "$file" ]; then
    cp -P "$file" "$moved"
  else
    ln -s ../{hooks}/"$name" "$moved"
  fi
done
# The hook of another stage may be a link to the one that was here.
if [ -L "$0" ] && [ -x "$moved/${{0##*/}}" ]; then exec "$moved/${{0##*/}}" "$@"; fi
"""
# `gz doctor` sets the variable, as it tries our hook alone.
_RUN_EARLIER = """\
if [ -x "$moved/{stage}" ] && [ -z "${{GZHOOKS_TRIAL-}}" ]; then
  {feed}"$moved/{stage}" "$@" || exit
fi
"""
_STAND_IN_FOR_LFS = """
# Git LFS installs its hook at first use, unless a file such as this is in its way.
if [ -z "${GZHOOKS_TRIAL-}" ] && command -v git-lfs >/dev/null &&
  git config --local lfs.repositoryformatversion >/dev/null; then
  list_refs | git lfs pre-push "$@" || exit
fi
"""
_YIELD_TO_RUNNER = """
# Once pre-commit or prek is installed, it runs the checks that its config names.
entry='^[^#]*id *[:=] *.?(gzhooks|pipeline-gate)'
if grep -Eqs "$entry" .pre-commit-config.y*ml prek.toml; then
  case $0 in *.legacy) ours=true ;; esac
  if git hook list pre-commit 2>/dev/null | grep -q prek-managed; then ours=true; fi
fi
"""


class HookFolder:
    """What git runs at a stage: a file in this folder, and commands in its config."""

    def __init__(self, root: str, path: str | None = None) -> None:
        self.where = find_location(root)
        # git runs hooks at the top of the work tree, where managers keep their configs.
        self.top = os.path.realpath(self.where.top)
        self.path = os.path.realpath(path or self.where.hooks)
        self._earlier_folder = f"{self.path}-before-gzhooks"

    @property
    def is_private(self) -> bool:
        """Whether it is this repository's alone, and never committed."""
        return is_within(self.path, self.where.common_folder)

    def default(self) -> "HookFolder":
        """The folder that git would use without `core.hooksPath`."""
        return HookFolder(self.top, os.path.join(self.where.common_folder, "hooks"))

    @property
    def is_in_the_work_tree(self) -> bool:
        return not self.is_private and is_within(self.path, self.top)

    @property
    def is_vacant(self) -> bool:
        """Whether it is in the work tree, and is absent or was created by us."""
        if not self.is_in_the_work_tree:
            return False
        if os.path.lexists(self.path):
            return is_our_file(self.path, ".gitignore")
        # In a linked worktree, `.git` is a file.
        above = folders_upward(self.path)
        return os.path.isdir(next(filter(os.path.lexists, above)))

    def in_other_worktrees(self) -> list["HookFolder"]:
        """The other worktrees' folders, where those are not this one."""
        tops = (each.top for each in list_worktrees(self.top) if each.top != self.top)
        folders = []
        for top in filter(is_checkout, tops):
            # git may refuse a worktree, as one that was moved by hand.
            with suppress(GzError):
                folders.append(HookFolder(top))
        return [folder for folder in folders if folder.path != self.path]

    def fill_if_vacant(self) -> None:
        """If the folder is vacant, fill it with our files, which git is to ignore."""
        if not self.is_vacant:
            return
        names = (".gitignore", *STAGES, NEW_WORKTREE)
        rules = "".join(f"\n/{name}" for name in names).encode()
        disk.replace(os.path.join(self.path, ".gitignore"), OUR_SIGN + rules + b"\n")
        for stage in (*STAGES, NEW_WORKTREE):
            is_free = not os.path.lexists(os.path.join(self.path, stage))
            if is_free or is_our_file(self.path, stage):
                self.install(stage)

    def vacate(self) -> None:
        """Remove what `fill_if_vacant` wrote besides the files for our stages."""
        for name in (NEW_WORKTREE, ".gitignore"):
            if is_our_file(self.path, name):
                remove_with_empty_folders(os.path.join(self.path, name))

    def program(self, name: str) -> bytes:
        """The file's content, if git would run it."""
        if not os.access(os.path.join(self.path, name), os.X_OK):
            return b""
        return read_file(self.path, name) or b""

    def configured(self, stage: str) -> bytes:
        """The commands in git's config, which it runs from version 2.54 on."""
        if not any(key.startswith("hook.") for key in self._settings):
            return b""
        names = records(try_git(self.top, "hook", "list", "-z", stage) or b"")
        keys = (f"hook.{path_text(name)}.command" for name in names)
        return "\n".join(self._settings.get(key, "") for key in keys).encode()

    @cached_property
    def _settings(self) -> dict[str, str]:
        return git_settings(self.top)

    def install(self, stage: str) -> None:
        """Write or update our file for this stage. A hook that was there is moved."""
        name = self._live_name(stage)
        path = os.path.join(self.path, name)
        for other in self._our_names(stage):
            if other != name:
                self._give_back(stage, other)
        if os.path.lexists(path) and not is_our_file(self.path, name):
            self._keep_orphan(stage)
            os.makedirs(self._earlier_folder, exist_ok=True)
            os.rename(path, self._earlier(stage))
        moved = self._earlier_folder if os.path.lexists(self._earlier(stage)) else None
        added = self._added_lines(name)
        disk.replace(path, _script_for(stage, self.path, moved) + added)
        os.chmod(path, 0o755)

    def remove(self, stage: str) -> bool:
        """Remove our file, and put back the earlier hook. False if we had none."""
        names = self._our_names(stage)
        for name in names:
            self._give_back(stage, name)
        self._keep_orphan(stage)
        self._remove_folder_once_unused()
        return bool(names)

    def kept_files(self) -> set[str]:
        """The user's hooks that we could neither run nor put back."""
        names = os.listdir(self.path) if os.path.isdir(self.path) else []
        return {os.path.join(self.path, name) for name in names if _KEPT in name}

    def runs_ours(self, stage: str) -> bool:
        """Whether git runs our own file at this stage."""
        name = self._live_name(stage)
        return is_our_file(self.path, name) and bool(self.program(name))

    def can_install(self, stage: str) -> bool:
        """Whether our file may go here. lefthook's next sync would write over it."""
        return self.is_private and LEFTHOOK_SIGN not in self.program(stage)

    def other_program(self, stage: str) -> bytes:
        """The hook that would run at this stage if our file were not there."""
        if self.runs_ours(stage):
            return read_file(self._earlier_folder, stage) or b""
        program = self.program(self._live_name(stage))
        return b"" if OUR_SIGN in program else program

    def _live_name(self, stage: str) -> str:
        """The name that our file needs, to be run at this stage."""
        program = self.program(stage)
        if RUNNER_SIGN in program and OUR_SIGN not in program:
            return f"{stage}.legacy"
        return stage

    def _our_names(self, stage: str) -> list[str]:
        names = (stage, f"{stage}.legacy", f"{stage}.old")
        return [name for name in names if is_our_file(self.path, name)]

    def _added_lines(self, name: str) -> bytes:
        """What someone has appended to our file."""
        return (read_file(self.path, name) or b"").partition(_LAST_LINE)[2]

    def _earlier(self, stage: str) -> str:
        return os.path.join(self._earlier_folder, stage)

    def _kept_name(self, stage: str) -> str:
        return os.path.join(self.path, stage + _KEPT + os.urandom(3).hex())

    def _keep_orphan(self, stage: str) -> None:
        """Set aside an earlier hook that nothing runs, as our file was overwritten."""
        if os.path.lexists(self._earlier(stage)):
            os.rename(self._earlier(stage), self._kept_name(stage))

    def _give_back(self, stage: str, name: str) -> None:
        """Replace our file with the earlier hook, and keep any lines added to it."""
        path, added = os.path.join(self.path, name), self._added_lines(name)
        has_earlier = os.path.lexists(self._earlier(stage))
        if added.strip():
            target = self._kept_name(stage) if has_earlier else path
            disk.replace(target, b"#!/bin/sh\n" + added)
        if has_earlier:
            os.replace(self._earlier(stage), path)
        elif not added.strip():
            os.unlink(path)

    def _remove_folder_once_unused(self) -> None:
        folder = self._earlier_folder
        if not os.path.isdir(folder) or STAGES.keys() & os.listdir(folder):
            return
        for entry in os.scandir(folder):
            if entry.is_symlink():
                os.unlink(entry.path)
        # A moved hook may have written files beside itself, and those stay.
        with suppress(OSError):
            os.rmdir(folder)


def calls_us(script: bytes) -> bool:
    """Whether a line that is no comment names one of our programs."""
    lines = (line for line in script.splitlines() if not line.lstrip().startswith(b"#"))
    return any(hook.program.encode() in line for line in lines for hook in HOOKS)


def _script_for(stage: str, hooks_folder: str, moved_folder: str | None) -> bytes:
    """The text of our file. `moved_folder` has the earlier hook, if there was one."""
    text = _HEAD.format(program=shlex.quote(script_path(PROGRAM)), name=PROGRAM)
    if moved_folder:
        text += _FIND_EARLIER.format(
            moved=shlex.quote(os.path.basename(moved_folder)),
            hooks=shlex.quote(os.path.basename(hooks_folder)),
            stages="|".join(STAGES),
        )
    is_push = stage == "pre-push"
    if is_push:
        text += "\n" + KEEP_REFS
    if moved_folder:
        text += _RUN_EARLIER.format(stage=stage, feed="list_refs | " if is_push else "")
    elif is_push:
        text += _STAND_IN_FOR_LFS
    if stage == "pre-commit":
        text += _YIELD_TO_RUNNER
    text += "\n" + call_and_go_on(stage, program='"$ours"')
    script = os.fsencode(text) + _LAST_LINE
    return script if moved_folder else with_checksum(script)


def call_and_go_on(stage: str, *, program: str = PROGRAM) -> str:
    """Shell code that calls our hook, and exits only if that fails.

    A push needs `KEEP_REFS` before it.
    """
    if stage == NEW_WORKTREE:
        return _ON_NEW_WORKTREE.format(program=program, stage=stage)
    if stage != "pre-push":
        return f"{call(stage, program=program)} || exit\n"
    return f"{call(stage, program=program, feed='list_refs')} || exit\n{_PASS_ON_REFS}"


def call(stage: str, *, program: str = PROGRAM, flags: str = "", feed: str = "") -> str:
    """A shell command that calls `gzhooks-hook`, and does no harm if that is missing.

    It passes on the script's arguments, and fails if our hook does. `program` and
    `flags` are shell words, and `feed` is a command to pipe from.
    """
    is_needed = f"command -v {program} >/dev/null"
    if stage == "commit-msg":
        # Most commits have no trailer waiting, and need not start Python again.
        has_work = f'[ -e "$1{WAITING_SUFFIX}" ] || [ -n "${{GZHOOKS_TRIAL-}}" ]'
        is_needed = f"{{ {has_work}; }} && {is_needed}"
    arguments = flags if stage == "pre-commit" else '"$@"'
    run = " ".join(filter(None, [feed and f"{feed} |", program, stage, arguments]))
    # Only one stage speaks up, so that whoever lacks gzhooks gets one line.
    if stage != "pre-commit":
        return f"if {is_needed}; then {run}; fi"
    notice = f"Not checked, as gzhooks is not on PATH. {how_to_install()}"
    return f"if {is_needed}; then {run}; else echo {_quoted(notice)}; fi"


def _quoted(text: str) -> str:
    """One shell word, in double quotes if safe: the line may itself go in single."""
    if set(text).isdisjoint('"$`\\!'):
        return f'"{text}"'
    return shlex.quote(text)
