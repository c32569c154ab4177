"""The git hooks' part of `gz init` and `gz uninstall`: the config to write, what to run, and what to say."""

import os
import shutil

from gzhooks.config.layout import Project
from gzhooks.config.load import read_file
from gzhooks.errors import GzError, then_run
from gzhooks.hosts.git import config, install, yamltext
from gzhooks.hosts.git.catalog import HOOKS, STAGES
from gzhooks.hosts.git.config import CONFIG_FILE
from gzhooks.hosts.git.origin import installed_origin, origin_at
from gzhooks.text import one_line

_UNCHECKED = "WARNING: commits are not checked yet"


def config_with_hooks(root: str, url: str | None) -> dict[str, bytes]:
    """The file to write, by its path from the project's root. With a `url`, our hooks move to it."""
    top, origin = (
        install.top_folder(root),
        origin_at(url) if url else installed_origin(),
    )
    if install.config_in_force(top) != CONFIG_FILE:
        return {}
    data = read_file(top, CONFIG_FILE)
    if data is None and not url and install.hooks_path(top):
        return {}  # Another tool owns git's hooks, so nothing would read the file.
    if url and origin and data and set(config.registered(data).values()) - {origin.url}:
        data = config.unregister(data)
    return {
        os.path.relpath(os.path.join(top, CONFIG_FILE), root): config.register(
            data, origin
        )
    }


def config_without_hooks(root: str) -> dict[str, bytes]:
    """The hooks serve every project in the repository, so they stay while there is another."""
    top = install.top_folder(root)
    data = read_file(top, CONFIG_FILE)
    if (
        not data
        or not config.registered(data)
        or set(install.project_roots(top)) - {root}
    ):
        return {}
    return {
        os.path.relpath(os.path.join(top, CONFIG_FILE), root): config.unregister(data)
    }


def switch_on(project: Project) -> list[str]:
    """Install git's hook files if we can. Returns where that leaves the user."""
    top = install.top_folder(project.root)
    name, runner = install.config_in_force(top), install.find_runner(top)
    if folder := install.hooks_path(top):
        return [
            _by_hand(folder) if install.missing_in(top) else f"Git hooks: in {folder}"
        ]
    if runner is None and install.missing_in(top):
        advice = f"{_UNCHECKED}: neither pre-commit nor prek is on PATH. Install one, then run:"
        return [then_run(advice, f"{project.program} init"), *_local_entry_notes(top)]
    try:
        if runner:
            install.install(top, runner)
    except GzError as error:
        return [
            then_run(
                f"{_UNCHECKED}: {error.message}\nFix that, then run:",
                f"{project.program} init",
            )
        ]
    missing = install.missing_in(top)
    if name != CONFIG_FILE and missing:
        entry = yamltext.block([config.entry(installed_origin())])
        return [
            f"{_UNCHECKED}: prek reads {name}. Add this to its `repos`, in that file's syntax:\n{entry}"
        ]
    present = ", ".join(hook.id for hook in HOOKS if hook.id not in missing)
    return [
        f"Git hooks: {present} (in {name}, run by {runner or 'pre-commit'})",
        *_local_entry_notes(top),
    ]


def switch_off(root: str) -> list[str]:
    """After the config has lost our hooks, remove git's hook files unless other hooks need them."""
    top = install.top_folder(root)
    if len(install.missing_in(top)) < len(HOOKS):
        if set(install.project_roots(top)) - {root}:
            return [
                "The git hooks stay, since another project in this repository uses them."
            ]
        place = install.hooks_path(top) or install.config_in_force(top)
        return [
            f"Our git hooks still run from {one_line(place)}. Remove them there by hand."
        ]
    data = read_file(top, CONFIG_FILE)
    in_use = (
        data is None
        or config.has_other_hooks(data)
        or install.config_in_force(top) != CONFIG_FILE
    )
    if (
        not in_use
        and not install.hooks_path(top)
        and (runner := install.find_runner(top))
    ):
        install.uninstall(top, runner)
    return []


def _by_hand(folder: str) -> str:
    calls = {
        stage: " && ".join(
            f'{hook.script} "$@"' for hook in HOOKS if stage in hook.stages
        )
        for stage in STAGES
    }
    advice = (
        f"{_UNCHECKED}: core.hooksPath is {one_line(folder)}, so another tool owns git's hooks.\n"
        "With gzhooks on PATH, add each line to that tool's hook of the same name:"
    )
    return "\n".join(
        [advice, *(f"  {stage + ':':<20}{call}" for stage, call in calls.items())]
    )


def _local_entry_notes(top: str) -> list[str]:
    if "local" not in config.registered(read_file(top, CONFIG_FILE)).values():
        return []
    notes = [
        "They run the gzhooks on PATH, so each teammate must install gzhooks, then run `gz init`.",
        "To have pre-commit install gzhooks for them, give its git URL with --repo.",
    ]
    if not shutil.which(HOOKS[0].script):
        notes.append(
            f"WARNING: {HOOKS[0].script} is not on your PATH. Commits will fail until it is."
        )
    return notes
