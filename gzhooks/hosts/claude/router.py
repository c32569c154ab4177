"""After a plan is approved, gives the command that starts each OBPI that it names."""

import os
import re
from typing import TYPE_CHECKING

from gzhooks.briefs.reader import brief_paths, read_brief
from gzhooks.hints import Hint
from gzhooks.hosts import HostFields
from gzhooks.hosts.gate_process import is_duplicate, run_advisory_hook
from gzhooks.hosts.starting import text_or_error
from gzhooks.ledger.fold import LedgerState, fold
from gzhooks.pipeline import guidance, ids
from gzhooks.project import find_root
from gzhooks.project.config import load_project
from gzhooks.project.layout import Project

if TYPE_CHECKING:
    from gzhooks.hosts import Host

_MENTION = r"\bOBPI-\d{1,9}\.\d{1,9}\.\d{1,9}-\d{1,9}(?:-[a-z0-9]{1,40}){0,20}"
_MOST_MENTIONS = 10


def main() -> None:
    run_advisory_hook("pipeline-router", "claude", _router_output)


def _router_output(host: "Host", payload: HostFields) -> bytes:
    event = host.read_event(payload)
    root = find_root(os.path.realpath(event.folder))
    mentions = _mentions(payload.get("tool_response"))
    if root is None or not mentions:
        return b""
    text = text_or_error(lambda: _routes(root, mentions))
    if not text or is_duplicate(event, payload, text):
        return b""
    return host.context_output(event.name, text)


def _routes(root: str, mentions: list[str]) -> str:
    project = load_project(root)
    state = fold(project).state
    hints = [_route(project, state, mention) for mention in mentions]
    # A plan can name one OBPI in several ways.
    return "\n".join(dict.fromkeys(str(hint) for hint in hints if hint))


def _mentions(response: object) -> list[str]:
    """The ids of the OBPIs that an approved plan names."""
    plan = response.get("plan") if isinstance(response, dict) else None
    if not isinstance(plan, str):
        return []
    found = re.findall(_MENTION, plan, re.IGNORECASE | re.ASCII)
    return list(dict.fromkeys(found))[:_MOST_MENTIONS]


def _route(project: Project, state: LedgerState, mention: str) -> Hint | None:
    """The next command for an OBPI. None if it is finished, and so only background."""
    program = project.program
    for obpi in state.unfinished.values():
        if ids.same(mention, obpi.id):
            advice = f"The plan names {obpi.id}, whose run has started. Its next step:"
            return Hint(advice, guidance.next_command(obpi, program))
    if any(ids.same(mention, obpi_id) for obpi_id in state.finished):
        return None
    paths = brief_paths(project, mention)
    if not paths:
        advice = (
            f"The plan names {mention}, which has no brief. To write one and start it:"
        )
        return Hint(advice, program.start("GLOB...", title="TITLE", obpi_id=mention))
    brief = read_brief(project, paths[0])
    if brief.finished:
        return None
    advice = (
        f"The plan names {brief.id}. Before you change any file for it, start its run:"
    )
    return Hint(advice, program.enter(brief.id))
