"""Finds the OBPI and the brief that a typed id means, and the file of a typed path.

The shell gate loads this module, so it opens no session.
"""

import os
from collections import defaultdict
from collections.abc import Iterable

from gzhooks.briefs.reader import Brief, brief_paths, documents, find_brief
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.ledger.files import list_ledger
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.ledger.recent import recent_histories
from gzhooks.pipeline import ids
from gzhooks.pipeline.history import History
from gzhooks.project.layout import Project
from gzhooks.text import one_line


def full_id(project: Project, state: LedgerState, typed: str) -> str:
    """The id of the run or the brief that `typed` stands for."""
    recorded = state.ids
    briefs = documents(project, "OBPI-")
    stems = [stem for stem in briefs if ids.abbreviates(typed, stem)]
    # Comparing every brief with every run would take quadratic time.
    by_number = defaultdict(list)
    for obpi_id in recorded:
        by_number[ids.key(obpi_id)].append(obpi_id)
    not_started = [
        stem
        for stem in stems
        if not any(ids.same(stem, obpi_id) for obpi_id in by_number[ids.key(stem)])
    ]
    found = ids.pick(typed, [*recorded, *not_started])
    if found is None:
        # A run may have been recorded without the slug that was typed.
        found = next((key for key in recorded if ids.same(typed, key)), None)
    if found is None:
        # Titles repeat, so an unfinished run comes before others with its slug.
        found = by_slug(typed, state.unfinished) or by_slug(typed, {*recorded, *briefs})
    if found in recorded:
        return found
    brief = find_brief(project, found or typed)
    if brief:
        return brief.id
    former_id = ids.pick(typed, state.renamed)
    if former_id and state.renamed[former_id] in recorded:
        return state.renamed[former_id]
    folder = project.config.briefs
    raise GzError(
        "UNKNOWN_OBPI",
        f"No run and no brief under {folder}/ has the id {one_line(typed)}.",
        Hint(
            "To write a brief and start it:",
            project.program.start("GLOB", title="TITLE"),
        ),
    )


def by_slug(typed: str, known: Iterable[str]) -> str | None:
    """The id whose slug is `typed`. Raises if there are several."""
    found = sorted(obpi_id for obpi_id in known if ids.has_slug(obpi_id, typed))
    return ids.only(typed, found)


def last_completed(project: Project, person: str, *, to_amend: bool) -> str | None:
    """The id of the OBPI whose run this person completed last.

    With `to_amend`, any other is preferred to one that began at `verify`, as a fix by
    hand does.
    """

    def is_theirs(history: History) -> bool:
        run = history.obpi.run
        return bool(run and run.ending == "completed" and run.counts_for(person))

    def is_to_amend(history: History) -> bool:
        run = history.obpi.run
        return bool(run and run.start.entry_point != "verify") and is_theirs(history)

    files = list_ledger(project)
    state = fold(project, files=lambda: files).state
    for is_wanted in [is_to_amend, is_theirs] if to_amend else [is_theirs]:
        histories = recent_histories(project, files, state, 1, is_wanted)
        found = [each.obpi for each in histories]
        if found:
            return max((obpi.runs[0].updated_at, obpi.id) for obpi in found)[1]
    return None


def path_from_root(root: str, typed: str, folder: str) -> str:
    """Turn a path that was typed from `folder` into one from the root. Others stay.

    A shell completes names from its own folder, which may be a subfolder.
    """
    is_upwards = typed.startswith("../")
    is_at_root = os.path.lexists(os.path.join(root, typed))
    is_only_here = os.path.lexists(os.path.join(folder, typed)) and not is_at_root
    if is_upwards or is_only_here:
        return os.path.relpath(os.path.join(folder, typed), root)
    return typed


def typed_path(typed: str) -> str:
    """The real path of what was typed. A link at its end stays a link, as in git."""
    folder, name = os.path.split(os.path.abspath(typed))
    return os.path.join(os.path.realpath(folder), name)


def require_brief(project: Project, obpi_id: str) -> Brief:
    brief = find_brief(project, obpi_id)
    if brief:
        return brief
    hint = Hint("Restore it, or write a new one:", project.program.new_brief(obpi_id))
    same_number = brief_paths(project, ids.number(obpi_id))
    if len(same_number) == 1:
        renamed = os.path.relpath(project.path(same_number[0]))
        original = os.path.join(os.path.dirname(renamed), obpi_id + ".md")
        advice = "A brief's name is its id. If it was renamed, undo that:"
        hint = Hint(advice, NextCommand("mv", renamed, original))
    message = f"{obpi_id} has no brief under {project.config.briefs}/."
    raise GzError("NO_BRIEF", message, hint)
