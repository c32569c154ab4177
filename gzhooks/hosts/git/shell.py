"""The lines of shell that call `gzhooks-hook`, and do no harm where it is missing."""

import shlex

from gzhooks.hosts.git.catalog import PROGRAM, WAITING_SUFFIX
from gzhooks.hosts.installation import how_to_install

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


def call_and_go_on(stage: str, *, program: str = PROGRAM) -> str:
    """Lines that the user's own may follow. A push needs `KEEP_REFS` before them."""
    if stage != "pre-push":
        return f"{call(stage, program=program)} || exit\n"
    return f"{call(stage, program=program, feed='list_refs')} || exit\n{_PASS_ON_REFS}"


def call(stage: str, *, program: str = PROGRAM, flags: str = "", feed: str = "") -> str:
    """One command, which passes on the script's arguments and fails if our hook does.

    `program` and `flags` are shell words, and `feed` is a command to pipe from.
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
    """Double quotes where they are safe, since the line may itself be put in single."""
    if set(text).isdisjoint('"$`\\!'):
        return f'"{text}"'
    return shlex.quote(text)
