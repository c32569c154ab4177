"""git's hook files: which of our hooks they run, and having a runner write them."""

import os
import shutil
import subprocess
from contextlib import suppress

from gzhooks.config.layout import Project
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.run import git, git_line, records
from gzhooks.hosts.git.catalog import HOOKS, STAGES, GitHook
from gzhooks.hosts.git.config import CONFIG_FILE, registered

# prek reads the first of these files that exists and holds the given text, if any.
_PREK_CONFIGS = {
    "prek.toml": b"",
    CONFIG_FILE: b"",
    ".pre-commit-config.yml": b"",
    "pyproject.toml": b"[tool.prek",
    "Cargo.toml": b".metadata.prek",
}


def top_folder(root: str) -> str:
    """The top of the work tree, where git runs hooks and pre-commit has its config."""
    return os.path.realpath(git_line(root, "rev-parse", "--show-toplevel") or root)


def project_roots(top: str) -> list[str]:
    """The projects whose `.gzkit/` git tracks."""
    files = records(git(top, "ls-files", "-z", "--", ":(glob)**/.gzkit/**"))
    folders = {os.fsdecode(b"/" + file).partition("/.gzkit/")[0] for file in files}
    return [os.path.normpath(top + folder) for folder in sorted(folders)]


def config_in_force(top: str) -> str:
    for name, sign in _PREK_CONFIGS.items():
        data = read_file(top, name)
        if data is not None and sign in data:
            return name
    return CONFIG_FILE


def missing_git_hooks(project: Project) -> list[str]:
    """The ids of our hooks that git would not run at each of their stages."""
    return missing_in(top_folder(project.root))


def missing_in(top: str) -> list[str]:
    files, configured = _hook_files(top), _configured(top)

    def runs(hook: GitHook, stage: str) -> bool:
        # The hook files of pre-commit and prek both call their `hook-impl` command.
        through_runner = hook.id in configured and b"hook-impl" in files[stage]
        return through_runner or hook.script.encode() in files[stage]

    return [
        hook.id for hook in HOOKS if not all(runs(hook, stage) for stage in hook.stages)
    ]


def hooks_path(top: str) -> str | None:
    """`core.hooksPath`.

    When it is set, the hook files belong to another tool, such as husky.
    """
    return git_line(top, "config", "core.hooksPath")


def find_runner(top: str) -> str | None:
    """pre-commit or prek, if it is on PATH. The one that is in use here comes first."""
    runners = ["pre-commit", "prek"]
    if b"prek" in _hook_files(top)["pre-commit"] or config_in_force(top) != CONFIG_FILE:
        runners.reverse()
    return next(filter(shutil.which, runners), None)


def install(top: str, runner: str) -> None:
    # Without the option, checking out a commit from before the set-up would fail in
    # post-checkout.
    _run(top, runner, "install", "--allow-missing-config")


def uninstall(top: str, runner: str) -> None:
    _run(top, runner, "uninstall")


def _run(top: str, runner: str, *arguments: str) -> None:
    command = [runner, *arguments, *(f"--hook-type={stage}" for stage in STAGES)]
    done = subprocess.run(
        command, cwd=top, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace").strip()
        raise GzError(
            "RUNNER_FAILED",
            f"{runner} {arguments[0]} failed: {said}",
            "Fix that, then try again.",
        )


def _configured(top: str) -> set[str]:
    name = config_in_force(top)
    data = read_file(top, name) or b""
    if name.endswith(".toml"):
        return {hook.id for hook in HOOKS if hook.id.encode() in data}
    with suppress(GzError):
        return set(registered(data))
    return set()


def _hook_files(top: str) -> dict[str, bytes]:
    """What git runs at each stage of ours."""
    hooks = git_line(top, "rev-parse", "--git-path", "hooks") or ".git/hooks"
    folder = os.path.join(top, hooks)
    folders = [folder]
    # husky points git at `.husky/_`, whose files run their namesakes one folder up.
    if os.path.basename(folder) == "_":
        folders.append(os.path.dirname(folder))
    files = dict.fromkeys(STAGES, b"")
    for stage in STAGES:
        if os.access(os.path.join(folder, stage), os.X_OK):
            files[stage] = b"".join(read_file(each, stage) or b"" for each in folders)
    return files
