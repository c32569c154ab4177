"""Finds and reads briefs, their ADRs, and gzkit's receipts for their plans.

The Markdown, YAML and shell parsers load slowly, and a hook that has the brief in its
cache needs none. So each function here imports the one that it needs.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from gzhooks.artifacts import resolve_inside
from gzhooks.errors import GzError
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import ArtifactRef, Mode
from gzhooks.project.layout import PLANS, Project
from gzhooks.text import file_text, listed

if TYPE_CHECKING:
    from gzhooks.briefs.markdown import MarkdownDocument
    from gzhooks.briefs.verification import Verification


_Visit = Callable[[str], object]
_BRIEF_LIMIT = 2 * 1024 * 1024
_FINISHED = ("completed", "attested_completed", "validated", "abandoned", "withdrawn")
_RECEIPT_PREFIX = ".plan-audit-receipt"
_RECEIPT_STATES = {"PASS": "pass", "FAIL": "fail"}


class Brief(Struct, frozen=True):
    id: str
    title: str
    ref: ArtifactRef
    parent: str | None
    lane: str
    finished: bool
    allowed_paths: tuple[str, ...]


class Receipt(Struct, frozen=True):
    """A plan-audit receipt: gzkit's verdict on the plan for an OBPI."""

    obpi_id: str = ""
    verdict: str = ""


def find_brief(project: Project, obpi_id: str) -> Brief | None:
    """The OBPI's brief, or None. Raises AMBIGUOUS_ID if it has several."""
    paths = brief_paths(project, obpi_id)
    if len(paths) > 1:
        message = f"{obpi_id} has several briefs: {listed(paths)}."
        raise GzError("AMBIGUOUS_ID", message, "Rename all but one.")
    return read_brief(project, paths[0]) if paths else None


def read_brief(project: Project, path: str) -> Brief:
    with _opened(project, path) as (document, data):
        stem, _ = os.path.splitext(os.path.basename(path))
        return Brief(
            id=_brief_id(stem, document.field("id")),
            title=_title(document) or stem,
            ref=ArtifactRef("project", "brief", path, hashlib.sha256(data).hexdigest()),
            parent=document.field("parent") or _named_parent(path, document.body),
            lane=document.field("lane").lower() or "lite",
            finished=document.field("status").lower() in _FINISHED,
            allowed_paths=_allowed_paths(path, document, data),
        )


def brief_checks(project: Project, brief: Brief) -> "Verification":
    """The commands that the brief asks for."""
    from gzhooks.briefs.verification import read_verification

    with _opened(project, brief.ref.path) as (document, _):
        return read_verification(document)


def brief_title(path: str, data: bytes) -> str | None:
    """The title of a brief that comes from a commit, if it can be read."""
    with suppress(GzError), _parsed(path, data) as document:
        return _title(document) or None
    return None


def brief_scope(path: str, data: bytes) -> tuple[str, ...]:
    """The Allowed Paths of a brief that comes from a commit."""
    with _parsed(path, data) as document:
        return _allowed_paths(path, document, data)


def brief_paths(
    project: Project, obpi_id: str, visit: _Visit = lambda folder: None
) -> list[str]:
    """The briefs that the id could name. A short id can name several."""
    number = "-".join(ids.key(obpi_id))
    named = documents(project, f"OBPI-{number}".upper(), visit)
    if obpi_id in named:
        return named[obpi_id]
    return [path for stem in named if ids.same(stem, obpi_id) for path in named[stem]]


def documents(
    project: Project, prefix: str, visit: _Visit = lambda folder: None
) -> dict[str, list[str]]:
    """The paths of the Markdown files with a prefix such as `OBPI-`, by name.

    `visit` is called with each folder before it is read.
    """
    found: dict[str, list[str]] = {}
    visit(project.config.briefs)
    for folder, subfolders, names in os.walk(project.path(project.config.briefs)):
        relative = os.path.relpath(folder, project.root)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in subfolders:
            visit(f"{relative}/{name}")
        # There can be thousands, of which few begin with a whole number.
        for name in sorted(name for name in names if name.upper().startswith(prefix)):
            stem = document_name(name, prefix)
            if stem:
                path = f"{relative}/{name}".removeprefix("./")
                found.setdefault(stem, []).append(path)
    return found


def document_name(file_name: str, prefix: str) -> str | None:
    """The id of a brief or an ADR, if the file is named like one with this prefix."""
    stem, _, extension = file_name.rpartition(".")
    is_wanted = stem.upper().startswith(prefix) and extension.lower() == "md"
    return stem if is_wanted and ids.is_valid(stem) else None


def adr_terms(project: Project, brief: Brief) -> tuple[str, Mode]:
    """The lane and the execution mode, which the parent ADR decides if there is one."""
    path = pick_adr(documents(project, "ADR-"), brief.parent) if brief.parent else None
    if path is None:
        return brief.lane, "normal"
    with _opened(project, path) as (document, _):
        return document.field("lane").lower() or brief.lane, _mode(document)


def adr_mode(path: str, data: bytes) -> Mode:
    """The execution mode of an ADR that comes from a commit."""
    with _parsed(path, data) as document:
        return _mode(document)


def pick_adr(named: dict[str, list[str]], adr_id: str) -> str | None:
    """The path of the ADR with this id, or else of the only one that adds a slug."""
    wanted = adr_id.lower()
    stems = [stem for stem in named if stem.lower() == wanted]
    if not stems:
        stems = [stem for stem in named if stem.lower().startswith(wanted + "-")]
    return named[stems[0]][0] if len(stems) == 1 else None


def _title(document: "MarkdownDocument") -> str:
    from gzhooks.briefs.markdown import from_markdown

    heading = from_markdown(next(document.headings(), ""))
    return re.sub(r"^OBPI-\S+[\s:\u2013\u2014-]*", "", heading)


def _allowed_paths(
    path: str, document: "MarkdownDocument", data: bytes
) -> tuple[str, ...]:
    from gzhooks.briefs.allowed_paths import allowed_paths

    # No Allowed Paths means every path, which nobody meant by an empty file.
    if not file_text(data).strip():
        hint = "Restore it, or write what the work is and list its Allowed Paths."
        raise GzError("BAD_BRIEF", f"{path} is empty.", hint)
    return allowed_paths(document)


def _brief_id(stem: str, declared: str) -> str:
    """The brief's id: its file's name, to which the front matter can add a slug."""
    is_longer = ids.is_valid(declared) and len(declared) > len(stem)
    return declared if is_longer and ids.same(stem, declared) else stem


def _mode(adr: "MarkdownDocument") -> Mode:
    for heading in adr.headings():
        if re.match(r"\W*execution mode\W+exception\b", heading, re.IGNORECASE):
            return "exception"
    return "normal"


def _named_parent(path: str, body: str) -> str | None:
    """The ADR whose folder holds the brief, or else the one that its text names."""
    for folder in reversed(path.split("/")[:-1]):
        if folder.startswith("ADR-"):
            return folder
    pattern = r"(?:Source|Parent) ADR\b.{0,200}?\b(ADR-\d[\w.-]*?)(?:\.md|[/`\s]|$)"
    mention = re.search(pattern, body)
    return mention[1] if mention else None


@contextmanager
def _opened(project: Project, path: str) -> Iterator[tuple["MarkdownDocument", bytes]]:
    with open(resolve_inside(project.root, path), "rb") as file:
        data = file.read(_BRIEF_LIMIT + 1)
    if len(data) > _BRIEF_LIMIT:
        message = f"{path} is over the limit of 2 MiB."
        raise GzError("BRIEF_TOO_LARGE", message, "Move pasted output elsewhere.")
    with _parsed(path, data) as document:
        yield document, data


@contextmanager
def _parsed(path: str, data: bytes) -> Iterator["MarkdownDocument"]:
    """The document. A ValueError, here or in the block, becomes BAD_BRIEF."""
    from gzhooks.briefs.markdown import MarkdownDocument

    try:
        if b"\0" in data:
            raise ValueError("it holds NUL bytes, as UTF-16 does")
        yield MarkdownDocument(file_text(data))
    except ValueError as error:
        message = f"Cannot read {path}: {error}."
        raise GzError("BAD_BRIEF", message, "Fix it, and save it as UTF-8.") from None


def receipt_paths(project: Project) -> list[str]:
    """The paths of the project's receipts, newest first."""
    found = []
    with (
        suppress(FileNotFoundError, NotADirectoryError),
        os.scandir(project.path(PLANS)) as entries,
    ):
        for entry in entries:
            if entry.name.startswith(_RECEIPT_PREFIX) and entry.name.endswith(".json"):
                with suppress(FileNotFoundError):  # It was removed meanwhile.
                    found.append((entry.stat().st_mtime_ns, f"{PLANS}/{entry.name}"))
    return [path for _, path in sorted(found, reverse=True)]


def read_receipt(project: Project, path: str) -> Receipt | None:
    """The receipt, or None if it cannot be read."""
    try:
        with open(project.path(path), "rb") as file:
            return msgspec.json.decode(file_text(file.read()), type=Receipt)
    except (OSError, ValueError, RecursionError):
        return None


def receipt_state(project: Project, obpi_id: str) -> str:
    """The verdict on the OBPI's plan, as gzkit names it.

    That is `pass`, `fail`, `unknown`, `invalid`, `other_obpi` or `missing`.
    """
    state = "missing"
    for path in receipt_paths(project):
        receipt = read_receipt(project, path)
        if receipt and ids.same(receipt.obpi_id, obpi_id):
            return _RECEIPT_STATES.get(receipt.verdict.upper(), "unknown")
        # The file's name may hold an OBPI's id after the prefix.
        stem = os.path.basename(path).removesuffix(".json")
        named = stem.removeprefix(_RECEIPT_PREFIX).lstrip("-")
        if not named or ids.same(named, obpi_id):
            state = "other_obpi" if receipt else "invalid"
    return state
