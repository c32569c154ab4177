"""Widens a run's scope: in its brief, and then in the ledger."""

from collections.abc import Iterable

from gzhooks import disk
from gzhooks.briefs.reader import Brief
from gzhooks.briefs.widening import with_patterns
from gzhooks.config.layout import OUTSIDE_EVIDENCE, Project
from gzhooks.errors import GzError
from gzhooks.hints import Hint
from gzhooks.pipeline.scope import compile_scope
from gzhooks.runs.authoring import read_patterns
from gzhooks.runs.lookup import require_brief
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.start import reopen
from gzhooks.text import listed

# Past this many files, a scope names their folders.
MOST_PATTERNS = 200


def allow(
    session: Session, obpi_id: str, typed: list[str], *, take_up: bool = True
) -> Recorded:
    """This reopens the run if need be. A refusal leaves the brief as it was."""
    project = session.project
    brief = require_brief(project, obpi_id)
    patterns = read_patterns(project, typed)
    if any(pattern.startswith("!") for pattern in patterns):
        hint = Hint("To narrow it, edit the brief, then run:", project.program.reopen())
        raise GzError("BAD_PATTERN", "An exclusion cannot widen a scope.", hint)
    original = disk.read_file(project.root, brief.ref.path) or b""
    new = _not_yet_allowed(brief, patterns)
    if new:
        _write_widened(project, brief, original, new)
    try:
        return _record(session, obpi_id, take_up=take_up)
    except GzError:
        if new:
            disk.replace(project.path(brief.ref.path), original)
        raise


def can_be_taken_in(paths: Iterable[str]) -> list[str]:
    """No change holds a nested repository, or a file from outside the project."""
    never = ("../", *OUTSIDE_EVIDENCE)
    return [path for path in paths if not (path.startswith(never) or path[-1] == "/")]


def _not_yet_allowed(brief: Brief, patterns: tuple[str, ...]) -> tuple[str, ...]:
    present = brief.allowed_paths
    if not present:
        return ()  # The brief allows every path, and a first pattern would narrow it.
    scope = compile_scope(present)
    has_exclusions = any(pattern.startswith("!") for pattern in present)

    def is_allowed(pattern: str) -> bool:
        if pattern in present[-1:]:
            return True
        # What is covered as a whole can still have an excluded part.
        if has_exclusions:
            return False
        is_literal = not set(pattern) & set("*?[{")
        return pattern in present or (is_literal and scope.covers(pattern))

    return tuple(pattern for pattern in patterns if not is_allowed(pattern))


def _write_widened(
    project: Project, brief: Brief, original: bytes, new: tuple[str, ...]
) -> None:
    path = brief.ref.path
    widened = with_patterns(original.decode(), new)
    if widened is None:
        message = f"{path} has no place where {listed(new)} would be read as allowed."
        hint = Hint(
            "Edit its Allowed Paths, then run:", project.program.reopen(brief.id)
        )
        raise GzError("BAD_BRIEF", message, hint)
    disk.replace(project.path(path), widened.encode())


def _record(session: Session, obpi_id: str, *, take_up: bool) -> Recorded:
    obpi = session.current(obpi_id)
    run = obpi.active
    if run and run.followed and run.stage in ("implement", "verify"):
        # Its scope is whatever its brief says, and an event would take the run over.
        return Recorded(obpi, [], None)
    return reopen(session, obpi_id, take_up=take_up)
