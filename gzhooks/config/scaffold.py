"""The files that set a project up: its config, and git's ignore and merge rules."""

import os

import tomlkit
from tomlkit.items import Array

from gzhooks.config.detect import propose_config
from gzhooks.config.git_rules import plan_rules
from gzhooks.config.joining import has_remote
from gzhooks.config.layout import CONFIG, GZKIT_MANIFEST, Config, Project
from gzhooks.config.load import load_project
from gzhooks.config.planned import PlannedFiles, saved_like, with_plain_newlines
from gzhooks.errors import GzError

_LONGEST_LINE = 88


def plan_project(
    planned: PlannedFiles, files: list[str], *, team: bool | None
) -> Project:
    """Plan whatever the project lacks. `files` are those that its repository has.

    If `team` is None, a new project gets a ledger folder where there is a remote.
    """
    if planned.read(CONFIG) is None:
        config = propose_config(planned.root, files)
        beside_gzkit = planned.read(GZKIT_MANIFEST) is not None
        planned.write(CONFIG, _render_config(config, beside_gzkit=beside_gzkit))
        if team is None:
            team = has_remote(planned.root)
    project = load_project(planned.root, planned.read)
    if team:
        with_folder = _with_ledger_folder(planned.read(CONFIG) or b"", project)
        planned.write(CONFIG, with_folder, asked=True)
        project = load_project(planned.root, planned.read)
    elif team is False and project.team:
        message = f"The ledger is a folder already: {project.config.ledger}/."
        raise GzError("BAD_CONFIG", message, "Leave out --no-team.")
    if not project.team and not os.path.exists(project.path(project.config.ledger)):
        planned.write(project.config.ledger, b"")
    plan_rules(planned, project, asked=bool(team))
    return project


def _render_config(config: Config, *, beside_gzkit: bool) -> bytes:
    document = tomlkit.document()
    if beside_gzkit:
        note = "`guarded` and `briefs` come from .gzkit.json, unless they are set here."
        document.add(tomlkit.comment(note))
    else:
        note = "What may change only within a run. The last pattern to match decides."
        _add_setting(document, "guarded", list(config.guarded), note)
    note = "Formatters, run before verification."
    _add_setting(document, "prepare", list(config.prepare), note)
    note = "Commands that must pass for every run."
    _add_setting(document, "verify", list(config.verify), note)
    if config.exempt_authors:
        note = "Bots whose commits need no run."
        _add_setting(document, "exempt_authors", list(config.exempt_authors), note)
    note = "Commit the work, its brief and its events as one."
    _add_setting(document, "single_commit", True, note)
    return tomlkit.dumps(document).encode()


def _with_ledger_folder(data: bytes, project: Project) -> bytes:
    """The config, with `ledger` changed from a file to the folder of the same name."""
    ledger = project.config.ledger
    if project.team:
        return data
    if not ledger.endswith(".jsonl"):
        message = f"{ledger} would no longer be read once the ledger is a folder."
        hint = f"Rename it to end in .jsonl, here and in {CONFIG}."
        raise GzError("BAD_CONFIG", message, hint)
    folder = ledger.removesuffix(".jsonl")
    saved = data.decode()
    document = tomlkit.parse(with_plain_newlines(saved))
    if "ledger" in document:
        document["ledger"] = folder
    else:
        note = "One file for each OBPI, so that branches merge anywhere."
        _add_setting(document, "ledger", folder, note)
    return saved_like(saved, tomlkit.dumps(document)).encode()


def _add_setting(
    document: tomlkit.TOMLDocument, key: str, value: bool | str | list[str], note: str
) -> None:
    text = tomlkit.dumps(document)
    if text and not text.endswith("\n"):
        document.add(tomlkit.nl())
    if text:
        document.add(tomlkit.nl())
    document.add(tomlkit.comment(note))
    item = tomlkit.item(value)
    if isinstance(item, Array) and len(f"{key} = {item.as_string()}") > _LONGEST_LINE:
        item.multiline(True)
    document.add(key, item)


def default_guarded_setting() -> str:
    """The default of `guarded`, as one line of the config."""
    return tomlkit.dumps({"guarded": list(Config().guarded)}).strip()
