"""The files that set a project up: its config, and git's ignore and merge rules."""

import json
import os

import tomlkit

from gzhooks.agents import local_files
from gzhooks.config.detect import propose_config
from gzhooks.config.layout import (
    CACHE,
    CONFIG,
    GZKIT_MANIFEST,
    MARKERS,
    Config,
    Project,
)
from gzhooks.config.load import load_project
from gzhooks.config.planned import PlannedFiles, saved_like, with_plain_newlines
from gzhooks.errors import GzError


def plan_project(planned: PlannedFiles, files: list[str], *, team: bool) -> Project:
    """Plan whatever the project lacks. `files` are those that its repository has."""
    if planned.read(CONFIG) is None:
        config = propose_config(planned.root, files)
        beside_gzkit = planned.read(GZKIT_MANIFEST) is not None
        planned.write(CONFIG, _render_config(config, beside_gzkit=beside_gzkit))
    project = load_project(planned.root, planned.read)
    if team:
        planned.write(CONFIG, _with_ledger_folder(planned.read(CONFIG) or b"", project))
        project = load_project(planned.root, planned.read)
    if not project.team and not os.path.exists(project.path(project.config.ledger)):
        planned.write(project.config.ledger, b"")
    for name, rules in (
        (".gitignore", _ignore_rules(project)),
        (".gitattributes", _merge_rules(project)),
    ):
        planned.write(name, _with_rules(planned.read(name) or b"", rules))
    return project


def _render_config(config: Config, *, beside_gzkit: bool) -> bytes:
    document = tomlkit.document()
    if beside_gzkit:
        note = "`guarded` and `briefs` come from .gzkit.json, unless they are set here."
        document.add(tomlkit.comment(note))
    else:
        note = "Files that an agent may change only within a run."
        _add_setting(document, "guarded", list(config.guarded), note)
    note = "Formatters, run before verification."
    _add_setting(document, "prepare", list(config.prepare), note)
    note = "Commands that must pass for every run."
    _add_setting(document, "verify", list(config.verify), note)
    note = "Commit the work, its brief and its events as one. Needs gzhooks 0.2."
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
    document.add(key, tomlkit.item(value))


def _ignore_rules(project: Project) -> list[str]:
    paths = [f"{CACHE}/", f"{MARKERS}*.json", *local_files()]
    paths.append(f"{project.config.ledger}.lock")
    if project.gzkit_ledger:
        paths.append(f"{project.gzkit_ledger}.lock")
    return [f"/{path}" for path in dict.fromkeys(paths)]


def _merge_rules(project: Project) -> list[str]:
    pattern = "/" + project.ledger_for("*")
    if " " in pattern:
        # git reads a pattern in double quotes as JSON reads a string.
        pattern = json.dumps(pattern, ensure_ascii=False)
    return [f"{pattern} merge=union"]


def _with_rules(data: bytes, rules: list[str]) -> bytes:
    """One of git's files, with the rules that it lacks, in its own line endings."""
    present = {line.strip().lstrip(b"/") for line in data.splitlines()}
    missing = [rule for rule in rules if rule.encode().lstrip(b"/") not in present]
    if not missing:
        return data
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    if data and not data.endswith(b"\n"):
        data += newline
    if data:
        data += newline
    return data + b"".join(line.encode() + newline for line in ["# gzhooks", *missing])
