"""Who is acting: the git identity, and the agent if there is one."""

import os

from gzhooks.agents import running_agent
from gzhooks.git.run import git_line, list_settings, path_text, records, try_git
from gzhooks.pipeline.events import Actor


def git_settings(root: str) -> dict[str, str]:
    """git's config. Of a key that comes more than once, the last value counts."""
    return dict(list_settings(root))


def current_actor(root: str) -> Actor:
    return actor_with(git_settings(root))


def actor_with(settings: dict[str, str]) -> Actor:
    """Who is acting, for a caller that has git's settings already."""
    name = _author("name", settings)
    email = _author("email", settings) or os.environ.get("EMAIL") or None
    agent, session = running_agent()
    return Actor(name, email, agent, session)


def _author(field: str, settings: dict[str, str]) -> str | None:
    """The author's name or email, from the first source that git would take it from."""
    variable = os.environ.get(f"GIT_AUTHOR_{field.upper()}")
    if variable:
        return path_text(os.fsencode(variable))
    return settings.get(f"author.{field}") or settings.get(f"user.{field}") or None


def config_files(root: str) -> list[str]:
    """Every file that could change the git identity, present or not."""
    xdg = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    files = [
        os.path.expanduser("~/.gitconfig"),
        os.path.join(xdg, "git", "config"),
        "/etc/gitconfig",
    ]
    named = map(os.environ.get, ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"))
    files += filter(None, named)
    top = git_line(root, "rev-parse", "--show-toplevel") or root
    listing = try_git(root, "config", "--list", "--show-origin", "-z") or b""
    items = list(map(os.fsdecode, records(listing)))
    for origin, setting in zip(items[::2], items[1::2], strict=True):
        if not origin.startswith("file:"):
            continue
        key, _, value = setting.partition("\n")
        file = os.path.join(top, origin.removeprefix("file:"))
        files.append(file)
        if key.startswith("include") and key.endswith(".path"):
            included = os.path.expanduser(value)
            files.append(os.path.join(os.path.dirname(file), included))
        if key.startswith("includeif.onbranch:"):
            # A switch of branch changes the one file or, in a reftable, the other.
            for name in ("HEAD", "reftable/tables.list"):
                files.append(git_line(root, "rev-parse", "--git-path", name) or "")
    worktree_config = git_line(root, "rev-parse", "--git-path", "config.worktree")
    files.append(worktree_config or ".git/config")
    return list(dict.fromkeys(files))
