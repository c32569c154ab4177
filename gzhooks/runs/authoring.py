"""Writes a new brief."""

import os
import posixpath
import re
import unicodedata

import msgspec
import yaml

from gzhooks import disk
from gzhooks.briefs.allowed_paths import allowed_paths
from gzhooks.briefs.markdown import MarkdownDocument
from gzhooks.briefs.reader import (
    Brief,
    brief_commands,
    documents,
    find_brief,
    read_brief,
)
from gzhooks.config.layout import Project
from gzhooks.errors import GzError, then_run
from gzhooks.ledger.fold import fold
from gzhooks.pipeline import ids
from gzhooks.text import one_line


class Request(msgspec.Struct, frozen=True):
    title: str
    allow: list[str]
    verify: list[str]
    id: str | None
    parent: str | None


def write_brief(project: Project, request: Request) -> tuple[Brief, bool]:
    """The brief, and whether it is new: asking twice for the same unfinished work gives the same one."""
    patterns = tuple(dict.fromkeys(_pattern(project, typed) for typed in request.allow))
    if all(pattern.startswith("!") for pattern in patterns):
        raise GzError(
            "BAD_PATTERN",
            "Exclusions alone cover nothing.",
            "First allow what they are part of.",
        )
    with disk.locked(project.lock):
        state, stems = fold(project).state, list(documents(project, "OBPI-"))
        slug = _slug(request.title)
        obpi_id = (
            _given_id(request.id, slug)
            if request.id
            else _next_id(project, [*stems, *state.ids], slug)
        )
        for stem in stems:
            completed = stem in state.ended and state.ended[stem].ending == "completed"
            candidate = (
                ids.same(stem, obpi_id)
                if request.id
                else stem.endswith(slug) and not completed
            )
            if (
                candidate
                and (brief := find_brief(project, stem))
                and _asks_the_same(project, brief, request, patterns)
            ):
                return brief, False
        if taken := [stem for stem in stems if ids.same(stem, ids.number(obpi_id))]:
            start = f"{project.program} obpi pipeline {taken[0]}"
            hint = then_run(
                "Leave out --id to take the next number, or start that one:", start
            )
            raise GzError("BRIEF_EXISTS", f"{taken[0]} already has that number.", hint)
        path = posixpath.normpath(f"{project.config.briefs}/obpis/{obpi_id}.md")
        disk.replace(project.path(path), _render(obpi_id, request, patterns).encode())
    return read_brief(project, path), True


def _asks_the_same(
    project: Project, brief: Brief, request: Request, patterns: tuple[str, ...]
) -> bool:
    same_scope = (brief.title, brief.allowed_paths) == (
        _heading(request.title),
        patterns,
    )
    return same_scope and brief_commands(project, brief) == tuple(
        command.strip() for command in request.verify
    )


def _pattern(project: Project, typed: str) -> str:
    pattern = typed.strip()
    if os.path.isabs(pattern) and f"{os.path.realpath(pattern)}/".startswith(
        f"{project.root}/"
    ):
        pattern = os.path.relpath(os.path.realpath(pattern), project.root)
    survives = allowed_paths(MarkdownDocument(f"## Allowed Paths\n- `{pattern}`"))[
        -1:
    ] == (pattern,)
    # In a subfolder, `.` would be taken for that folder, and open the whole project.
    survives &= typed.strip() not in (".", "./") or os.path.samefile(".", project.root)
    if (
        not survives
        or pattern != one_line(pattern)
        or pattern.startswith(("/", "~"))
        or ".." in pattern.split("/")
    ):
        message = f"{typed!r} is not one path or glob inside the project."
        raise GzError(
            "BAD_PATTERN",
            message,
            "Give each from the project root, as in: --allow 'src/auth/**' README.md",
        )
    return pattern


def _slug(title: str) -> str:
    plain = (
        unicodedata.normalize("NFKD", title.casefold())
        .encode("ascii", "ignore")
        .decode()
    )
    words = "-".join(re.findall(r"[a-z0-9]+", plain))
    return (words if len(words) <= 48 else words[:49].rpartition("-")[0]) or "work"


def _given_id(typed: str, slug: str) -> str:
    found = re.fullmatch(
        r"(?:OBPI-)?(\d+\.\d+\.\d+-\d+)(?:-(.+))?", typed, re.IGNORECASE
    )
    if not found or not ids.is_valid(obpi_id := f"OBPI-{found[1]}-{found[2] or slug}"):
        raise GzError(
            "BAD_ID",
            f"{typed!r} is not an OBPI id.",
            "Give one like OBPI-0.1.0-01 or OBPI-0.1.0-01-login.",
        )
    return obpi_id


def _next_id(project: Project, taken: list[str], slug: str) -> str:
    # The series must not look like an item of an ADR that it does not belong to.
    series = (
        "0.0.0"
        if any(re.match(r"ADR-0\.1\.0\b", stem) for stem in documents(project, "ADR-"))
        else "0.1.0"
    )
    numbers = (
        re.match(rf"OBPI-{re.escape(series)}-(\d+)", obpi_id, re.IGNORECASE)
        for obpi_id in taken
    )
    return f"OBPI-{series}-{max((int(found[1]) for found in numbers if found), default=0) + 1:02}-{slug}"


def _heading(title: str) -> str:
    return one_line(" ".join(title.split())).strip("#-: ")


def _render(obpi_id: str, request: Request, patterns: tuple[str, ...]) -> str:
    fields = {
        "id": obpi_id,
        "parent": request.parent,
        "lane": "Lite",
        "verification": request.verify,
    }
    front = yaml.safe_dump(
        {k: v for k, v in fields.items() if v},
        sort_keys=False,
        allow_unicode=True,
        width=1000,
    )
    bullets = "".join(f"- `{pattern}`\n" for pattern in patterns)
    return f"---\n{front}---\n\n# {obpi_id}: {_heading(request.title)}\n\n## Allowed Paths\n\n{bullets}"
