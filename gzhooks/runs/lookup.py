"""From an id as someone typed it to the OBPI, its brief, and the terms on which a run would start."""

import os

from gzhooks.briefs.reader import Brief, adr_terms, brief_paths, documents, find_brief
from gzhooks.briefs.receipts import receipt_state
from gzhooks.config.layout import Project
from gzhooks.errors import GzError, then_run
from gzhooks.git.run import try_git
from gzhooks.ledger.fold import fold
from gzhooks.pipeline import ids
from gzhooks.pipeline.events import Started
from gzhooks.pipeline.history import History, trace
from gzhooks.pipeline.state import Obpi, Run
from gzhooks.state.scopes import Briefs
from gzhooks.text import one_line, quoted


def full_id(project: Project, typed: str) -> str:
    state = fold(project).state
    recorded = state.ids
    stems = [
        stem
        for stem in documents(project, "OBPI-")
        if not any(ids.same(stem, key) for key in recorded)
    ]
    found = ids.pick(typed, [*recorded, *stems]) or next(
        (key for key in recorded if ids.same(typed, key)), None
    )
    if found in recorded:
        return found
    if brief := find_brief(project, found or typed):
        return brief.id
    if (old := ids.pick(typed, state.renamed)) and state.renamed[old] in recorded:
        return state.renamed[old]
    message = f"No run and no brief under {project.config.briefs}/ has the id {one_line(typed)}."
    hint = then_run(
        "To write a brief and start it:", f"{project.program} start TITLE --allow GLOB"
    )
    raise GzError("UNKNOWN_OBPI", message, hint)


def history_of(project: Project, obpi_id: str) -> History:
    return fold(project, {obpi_id}).histories.get(obpi_id) or trace(obpi_id, [])


def current(project: Project, obpi_id: str) -> Obpi:
    return Briefs(project).scoped(history_of(project, obpi_id).obpi)


def require_brief(project: Project, obpi_id: str) -> Brief:
    if brief := find_brief(project, obpi_id):
        return brief
    message = f"{obpi_id} has no brief under {project.config.briefs}/."
    if len(renamed := brief_paths(project, ids.number(obpi_id))) == 1:
        found = os.path.relpath(project.path(renamed[0]))
        move = f"mv {quoted(found)} {quoted(os.path.join(os.path.dirname(found), obpi_id + '.md'))}"
        raise GzError(
            "NO_BRIEF",
            message,
            then_run("A brief's name is its id. If it was renamed, undo that:", move),
        )
    new = f"{project.program} obpi new TITLE --id {obpi_id} --allow GLOB"
    raise GzError("NO_BRIEF", message, then_run("Restore it, or write a new one:", new))


def terms_of(project: Project, brief: Brief, latest: Run | None = None) -> Started:
    lane, mode = adr_terms(project, brief)
    # What an aborted run committed was never attested, so the next ceremony must show it.
    base = latest.start.base_commit if latest and latest.ending == "aborted" else None
    inherits = (
        base
        and try_git(project.root, "merge-base", "--is-ancestor", "--", base, "HEAD")
        is not None
    )
    return Started(
        parent_adr=brief.parent,
        lane=lane,
        execution_mode=mode,
        receipt_state=receipt_state(project, brief.id),
        base_commit=base if inherits else None,
        allowed_paths=brief.allowed_paths,
        brief=brief.ref,
    )
