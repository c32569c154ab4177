"""After a plan is approved, gives the command that starts each OBPI that the plan names."""

import re

from gzhooks.briefs.reader import brief_paths, read_brief
from gzhooks.config.layout import Project
from gzhooks.config.load import load_project
from gzhooks.errors import then_run
from gzhooks.hosts.claude.context import Payload, inform
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.pipeline import guidance, ids

_MENTION = r"\bOBPI-\d{1,9}\.\d{1,9}\.\d{1,9}-\d{1,9}(?:-[a-z0-9]{1,40}){0,20}"
_MOST_MENTIONS = 10


def main() -> int:
    return inform("pipeline-router", _routes)


def _routes(root: str, payload: Payload) -> str:
    response = payload.tool_response
    plan = response.get("plan") if isinstance(response, dict) else None
    mentions = (
        re.findall(_MENTION, plan, re.IGNORECASE | re.ASCII)
        if isinstance(plan, str)
        else []
    )
    if not mentions:
        return ""
    project = load_project(root)
    state = fold(project).state
    routes = (
        _route(project, state, mention)
        for mention in list(dict.fromkeys(mentions))[:_MOST_MENTIONS]
    )
    return "\n".join(dict.fromkeys(filter(None, routes)))


def _route(project: Project, state: LedgerState, mention: str) -> str | None:
    """None for finished work, which a plan names only as background."""
    gz = project.program
    for obpi in state.unfinished.values():
        if ids.same(mention, obpi.id):
            advice = f"The plan names {obpi.id}, whose run has started. Its next step:"
            return then_run(advice, guidance.next_command(obpi, gz))
    if any(ids.same(mention, obpi_id) for obpi_id in state.finished):
        return None
    if not (paths := brief_paths(project, mention)):
        advice = (
            f"The plan names {mention}, which has no brief. To write one and start it:"
        )
        return then_run(advice, f"{gz} start TITLE --id {mention} --allow GLOB...")
    brief = read_brief(project, paths[0])
    advice = (
        f"The plan names {brief.id}. Before you change any file for it, start its run:"
    )
    return (
        None if brief.finished else then_run(advice, f"{gz} obpi pipeline {brief.id}")
    )
