"""Switches the git hooks on and off: the config to write, and what to run and say."""

import os
import shutil

from gzhooks.config.layout import Project
from gzhooks.config.planned import PlannedFiles
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.hosts.git import config, install, yamltext
from gzhooks.hosts.git.catalog import HOOKS, STAGES
from gzhooks.hosts.git.config import CONFIG_FILE
from gzhooks.hosts.git.origin import installed_origin, origin_at
from gzhooks.text import one_line

_UNCHECKED = "WARNING: commits are not checked yet"


def plan_config_with_hooks(files: PlannedFiles, url: str | None) -> None:
    """With a `url`, hooks of ours that come from elsewhere move to it."""
    top = install.top_folder(files.root)
    origin = origin_at(url) if url else installed_origin()
    if install.config_in_force(top) != CONFIG_FILE:
        return
    data = read_file(top, CONFIG_FILE)
    if data is None and not url and install.hooks_path(top):
        return  # Another tool owns git's hooks, so nothing would read the file.
    if url and origin and data:
        sources = set(config.registered(data).values())
        if sources - {origin.url}:
            data = config.unregister(data)
    files.write(_config_path(files.root, top), config.register(data, origin))


def plan_config_without_hooks(files: PlannedFiles) -> None:
    top = install.top_folder(files.root)
    data = read_file(top, CONFIG_FILE)
    if data and config.registered(data) and not _has_other_projects(top, files.root):
        files.write(_config_path(files.root, top), config.unregister(data))


def _config_path(root: str, top: str) -> str:
    return os.path.relpath(os.path.join(top, CONFIG_FILE), root)


def _has_other_projects(top: str, root: str) -> bool:
    """The hooks serve every project in the repository, so they stay for the others."""
    return any(other != root for other in install.project_roots(top))


def switch_on(project: Project) -> list[str]:
    """Install git's hook files if we can. Returns where that leaves the user."""
    top = install.top_folder(project.root)
    folder = install.hooks_path(top)
    if folder and install.missing_in(top):
        return [_by_hand(folder)]
    if folder:
        return [f"Git hooks: in {folder}"]

    runner = install.find_runner(top)
    if runner:
        try:
            install.install(top, runner)
        except GzError as error:
            hint = Hint("Fix that, then run:", project.program.init())
            return [f"{_UNCHECKED}: {error.message}\n{hint}"]
    missing = install.missing_in(top)
    if missing and runner is None:
        hint = Hint("Install one, then run:", project.program.init())
        warning = f"{_UNCHECKED}: neither pre-commit nor prek is on PATH. {hint}"
        return [warning, *_local_entry_notes(project, top)]

    name = install.config_in_force(top)
    if missing and name != CONFIG_FILE:
        entry = yamltext.block([config.entry(installed_origin())])
        advice = f"Add this to its `repos`, in that file's syntax:\n{entry}"
        return [f"{_UNCHECKED}: prek reads {name}. {advice}"]
    present = ", ".join(hook.id for hook in HOOKS if hook.id not in missing)
    summary = f"Git hooks: {present} (in {name}, run by {runner or 'pre-commit'})"
    return [summary, *_local_entry_notes(project, top)]


def switch_off(root: str) -> list[str]:
    """Once the config has lost our hooks, remove any hook files that nothing needs."""
    top = install.top_folder(root)
    some_still_run = len(install.missing_in(top)) < len(HOOKS)
    if some_still_run and _has_other_projects(top, root):
        return [
            "The git hooks stay, since another project in this repository uses them."
        ]
    if some_still_run:
        place = one_line(install.hooks_path(top) or install.config_in_force(top))
        return [f"Our git hooks still run from {place}. Remove them there by hand."]

    data = read_file(top, CONFIG_FILE)
    if data is None or config.has_other_hooks(data):
        return []
    if install.config_in_force(top) != CONFIG_FILE or install.hooks_path(top):
        return []
    runner = install.find_runner(top)
    if runner:
        install.uninstall(top, runner)
    return []


def _by_hand(folder: str) -> str:
    owner = f"core.hooksPath is {one_line(folder)}, so another tool owns git's hooks"
    lines = [
        f"{_UNCHECKED}: {owner}.",
        "With gzhooks on PATH, add each line to that tool's hook of the same name:",
    ]
    for stage in STAGES:
        calls = [f'{hook.script} "$@"' for hook in HOOKS if stage in hook.stages]
        lines.append(f"  {stage + ':':<20}{' && '.join(calls)}")
    return "\n".join(lines)


def _local_entry_notes(project: Project, top: str) -> list[str]:
    if "local" not in config.registered(read_file(top, CONFIG_FILE)).values():
        return []
    notes = [
        "They run the gzhooks on PATH, "
        f"so each teammate must install gzhooks, then run `{project.program.init()}`.",
        "To have pre-commit install gzhooks for them, give its git URL with --repo.",
    ]
    script = HOOKS[0].script
    if not shutil.which(script):
        notes.append(
            f"WARNING: {script} is not on your PATH. Commits will fail until it is."
        )
    return notes
