"""Runs that are verified and committed, so that other work can be stacked on them.

Such a run only waits for its review. It does not stop the next run, and gets no event
on that run's branch, which would be a conflict once it is finished on its own. Its
edits are links in the next run's chains (see change/chain.py), so that change starts
where they end. The audit takes no such link: there, each run must be attested.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from gzhooks.change.chain import ChainLink
from gzhooks.change.history import ProjectHistory
from gzhooks.change.runs import has_verification
from gzhooks.change.snapshots import Snapshot
from gzhooks.ledger.evidence import edits_on_disk
from gzhooks.pipeline.events import Edit
from gzhooks.pipeline.state import Obpi, Run
from gzhooks.project.layout import Project


def committed_edits(project: Project, run: Run, head: Snapshot) -> list[Edit]:
    """The run's verified edits if they are all committed, and otherwise none."""
    if not (run.verification and run.verified):
        return []
    edits = list((edits_on_disk(project, run.verified) or {}).values())
    others = [edit for edit in edits if head.version(edit.path) != edit.after]
    if not others:
        return edits
    # A later commit or a rebase may have changed those files again.
    has_moved_on = all(head.version(edit.path) != edit.before for edit in others)
    return edits if has_moved_on and has_verification(head, run) else []


def stacked_links(
    project: Project, obpis: Iterable[Obpi], history: ProjectHistory
) -> dict[str, list[ChainLink]]:
    """By path, a link for each edit that one of these runs committed in the range."""
    links = defaultdict(list)
    runs = [obpi.active for obpi in obpis if obpi.active and not obpi.sides]
    for run in sorted(runs, key=lambda run: run.start.ts):
        for path, link in _links_of(project, run, history).items():
            links[path].append(link)
    return dict(links)


def _links_of(
    project: Project, run: Run, history: ProjectHistory
) -> dict[str, ChainLink]:
    whole, changes = history.whole, history.timeline.changes
    edits = committed_edits(project, run, whole.after)
    if not edits or any(has_verification(base, run) for base in whole.before):
        return {}
    link = partial(ChainLink, source="verified", name=run.start.id)
    links = {
        edit.path: link(
            position=changes[edit.path][-1].position,
            before=edit.before,
            after=edit.after,
            patches=tuple(filter(None, (edit.patch, edit.whole_patch))),
        )
        for edit in edits
        if edit.path in changes
    }
    if run.brief and run.brief.path in changes:
        last = changes[run.brief.path][-1]
        links[run.brief.path] = link(
            position=last.position, after=last.after, from_anywhere=True
        )
    return links
