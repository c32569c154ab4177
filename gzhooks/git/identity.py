"""Who is acting: the git identity, and the agent if there is one."""

import os

from gzhooks.git.run import git_line, path_text, records, try_git
from gzhooks.pipeline.events import Actor


def current_actor(root: str) -> Actor:
    settings = {key: path_text(value) for _, key, value in _git_config(root)}

    def first(field: str) -> str | None:
        variable = path_text(
            os.fsencode(os.environ.get(f"GIT_AUTHOR_{field.upper()}", ""))
        )
        return (
            variable
            or settings.get(f"author.{field}")
            or settings.get(f"user.{field}")
            or None
        )

    agent = (
        "claude-code"
        if os.environ.get("CLAUDECODE")
        else os.environ.get("AI_AGENT") or None
    )
    session = (os.environ.get("CLAUDE_CODE_SESSION_ID") or None) if agent else None
    return Actor(
        first("name"), first("email") or os.environ.get("EMAIL") or None, agent, session
    )


def config_files(root: str) -> list[str]:
    """Every file that could change the git identity, present or not."""
    xdg = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    files = [
        os.path.expanduser("~/.gitconfig"),
        os.path.join(xdg, "git", "config"),
        "/etc/gitconfig",
    ]
    files += filter(
        None, map(os.environ.get, ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"))
    )
    top = git_line(root, "rev-parse", "--show-toplevel") or root
    for origin, key, value in _git_config(root):
        if origin.startswith("file:"):
            files.append(os.path.join(top, origin.removeprefix("file:")))
            if key.startswith("include") and key.endswith(".path"):
                files.append(
                    os.path.join(
                        os.path.dirname(files[-1]),
                        os.path.expanduser(os.fsdecode(value)),
                    )
                )
            if key.startswith("includeif.onbranch:"):
                files.append(git_line(root, "rev-parse", "--git-path", "HEAD") or "")
    files.append(
        git_line(root, "rev-parse", "--git-path", "config.worktree") or ".git/config"
    )
    return list(dict.fromkeys(files))


def _git_config(root: str) -> list[tuple[str, str, bytes]]:
    """Each setting's origin, key and value."""
    items = records(try_git(root, "config", "--list", "--show-origin", "-z") or b"")
    settings = (item.partition(b"\n") for item in items[1::2])
    return [
        (os.fsdecode(origin), os.fsdecode(key), value)
        for origin, (key, _, value) in zip(items[::2], settings, strict=True)
    ]
