"""The settings that our git commands run under, whatever the user's own say.

Those that define what `git add` stores are left alone: ignore rules, line endings,
filters and `core.fileMode`.

The watch loads this module after every command, so it imports only `os`.
"""

import os

Environment = dict[str, str]

_SETTINGS = (
    # With other values, git can take an edited file for an unchanged one.
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    # This only refuses a file. It changes nothing in what is stored.
    "core.safecrlf=false",
    # A submodule's own `git status` inherits this.
    "status.showUntrackedFiles=normal",
    # These change the output that we read.
    "color.ui=false",
    "diff.context=3",
    "diff.suppressBlankEmpty=false",
    f"diff.orderFile={os.devnull}",
    "i18n.logOutputEncoding=UTF-8",
    "log.diffMerges=separate",
    "log.follow=false",
    "log.showSignature=false",
    # These change the outcome of a merge.
    "diff.algorithm=histogram",
    "merge.default=text",
    "merge.directoryRenames=conflict",
    "merge.renameLimit=7000",
    "merge.renames=true",
    "merge.renormalize=false",
)
PINNED = [word for setting in _SETTINGS for word in ("-c", setting)]
_VARIABLES = {
    # Replacements and grafts rewrite history in one clone only.
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": "",
    # A command that only reads must not get in the way of the user's own git.
    "GIT_OPTIONAL_LOCKS": "0",
}
_IGNORED_VARIABLES = (
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_FLUSH",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
)


def pinned_environment(added: Environment | None = None) -> Environment:
    """The environment to start git in: ours, with the pinned and `added` variables."""
    environment = os.environ | _VARIABLES | (added or {})
    for name in _IGNORED_VARIABLES:
        environment.pop(name, None)
    return environment | with_real_hooks()


def with_real_hooks() -> Environment:
    """The variables that undo an empty `core.hooksPath` in the environment.

    An agent's shell may set that to stop hooks. git would then name the project's own
    folder as the place to install them.
    """
    undone = {}
    number = 0
    while f"GIT_CONFIG_KEY_{number}" in os.environ:
        key = os.environ[f"GIT_CONFIG_KEY_{number}"]
        value = os.environ.get(f"GIT_CONFIG_VALUE_{number}")
        if key.lower() == "core.hookspath" and value == "":
            # The settings are numbered, so this one cannot just be left out.
            undone[f"GIT_CONFIG_KEY_{number}"] = "gzhooks.unused"
        number += 1
    return undone


def spawn_git(folder: str, *arguments: str) -> bytes | None:
    """git's output, or None if it fails. Raises OSError if git cannot be started.

    This is `run.try_git` without `subprocess`, which takes longer to import than a
    small `git status` takes to run.
    """
    reading_end, writing_end = os.pipe()
    with open(reading_end, "rb") as pipe:
        try:
            child = os.posix_spawnp(
                "git",
                ["git", "-C", folder, *PINNED, *arguments],
                pinned_environment(),
                file_actions=[
                    (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                    (os.POSIX_SPAWN_DUP2, writing_end, 1),
                    (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
                ],
            )
        finally:
            os.close(writing_end)
        output = pipe.read()
    _, status = os.waitpid(child, 0)
    return None if status else output
