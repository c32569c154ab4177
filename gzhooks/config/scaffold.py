"""The files that set a project up: its config, its ledger, and git's ignore and merge rules."""

import re

import msgspec

from gzhooks.config.layout import (
    CACHE,
    CONFIG,
    LOCAL_SETTINGS,
    MARKER_PREFIX,
    PLANS,
    Config,
    Project,
)
from gzhooks.errors import GzError


def render_config(config: Config, *, beside_gzkit: bool) -> bytes:
    guarded = f"# Files that an agent may change only within a run.\nguarded = {_toml(config.guarded)}\n\n"
    return (
        (
            "# `guarded` and `briefs` come from .gzkit.json, unless they are set here.\n\n"
            if beside_gzkit
            else guarded
        )
        + f"# Formatters, run before verification.\nprepare = {_toml(config.prepare)}\n\n"
        + f"# Commands that must pass for every run.\nverify = {_toml(config.verify)}\n"
    ).encode()


def with_ledger_folder(data: bytes, project: Project) -> bytes:
    """The config, with `ledger` changed from a file to the folder of the same name."""
    if project.team:
        return data
    if not project.config.ledger.endswith(".jsonl"):
        message = f"{project.config.ledger} would no longer be read once the ledger is a folder."
        raise GzError(
            "BAD_CONFIG", message, f"Rename it to end in .jsonl, here and in {CONFIG}."
        )
    line = f"ledger = {_toml(project.config.ledger.removesuffix('.jsonl'))}"
    key = rb"(?m)^(\xef\xbb\xbf)?[ \t]*[\"']?ledger[\"']?[ \t]*=[^\r\n]*"
    changed, count = re.subn(key, lambda found: (found[1] or b"") + line.encode(), data)
    return (
        changed
        if count
        else with_lines(
            data, [line], "One file for each OBPI, so that branches merge anywhere."
        )
    )


def ignore_rules(project: Project) -> list[str]:
    locks = dict.fromkeys(filter(None, (project.config.ledger, project.gzkit_ledger)))
    paths = [
        f"{CACHE}/",
        f"{PLANS}/{MARKER_PREFIX}*.json",
        LOCAL_SETTINGS,
        *(f"{name}.lock" for name in locks),
    ]
    return [f"/{path}" for path in paths]


def merge_rules(project: Project) -> list[str]:
    pattern = "/" + project.ledger_for("*")
    return [f"{_toml(pattern) if ' ' in pattern else pattern} merge=union"]


def with_lines(data: bytes, lines: list[str], comment: str = "gzhooks") -> bytes:
    """The file with whichever of the lines it lacks, in its own line endings."""
    present = {line.strip().lstrip(b"/") for line in data.splitlines()}
    if not (
        new := [line for line in lines if line.encode().lstrip(b"/") not in present]
    ):
        return data
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    gap = newline * (1 if data.endswith(b"\n") else 2) if data else b""
    return (
        data
        + gap
        + b"".join(line.encode() + newline for line in [f"# {comment}", *new])
    )


def _toml(value: str | tuple[str, ...]) -> str:
    """JSON's strings and lists are TOML's too."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
