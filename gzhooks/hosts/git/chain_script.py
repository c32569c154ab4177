"""The text of our own file for one of git's stages."""

import os
import shlex

from gzhooks.git.hooks import with_checksum
from gzhooks.hosts.git import shell
from gzhooks.hosts.git.catalog import PROGRAM, STAGES
from gzhooks.hosts.scripts import script_path

SIGN = b"# Written by `gz init`."
END = b"# gzhooks keeps any lines after this one.\n"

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


def script_for(stage: str, hooks_folder: str, moved_folder: str | None) -> bytes:
    """`moved_folder` has the hook that was there before, if there was one."""
    text = _HEAD.format(program=shlex.quote(script_path(PROGRAM)), name=PROGRAM)
    if moved_folder:
        text += _FIND_EARLIER.format(
            moved=shlex.quote(os.path.basename(moved_folder)),
            hooks=shlex.quote(os.path.basename(hooks_folder)),
            stages="|".join(STAGES),
        )
    is_push = stage == "pre-push"
    if is_push:
        text += "\n" + shell.KEEP_REFS
    if moved_folder:
        text += _RUN_EARLIER.format(stage=stage, feed="list_refs | " if is_push else "")
    elif is_push:
        text += _STAND_IN_FOR_LFS
    if stage == "pre-commit":
        text += _YIELD_TO_RUNNER
    text += "\n" + shell.call_and_go_on(stage, program='"$ours"')
    script = os.fsencode(text) + END
    return script if moved_folder else with_checksum(script)
