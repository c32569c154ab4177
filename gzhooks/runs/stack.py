"""Runs that are verified and committed, so that other work can be stacked on them.

Such a run only waits for its review. It does not stop the next run, and gets no event
on that run's branch, which would be a conflict once it is finished on its own. Its
edits are links in the next run's chains (see change/chain.py), so that change starts
where they end. The audit takes no such link: there, each run must be attested.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from gzhooks.change.chain import ChainLink
from gzhooks.change.edits import last_valid_chain
from gzhooks.change.history import ProjectHistory
from gzhooks.change.runs import has_verification
from gzhooks.change.snapshots import Snapshot
from gzhooks.git.objects import commits_that_change
from gzhooks.ledger.evidence import edits_on_disk
from gzhooks.pipeline.events import Edit
from gzhooks.pipeline.state import Obpi, Run
from gzhooks.project.layout import Project

# How far back a file's history is searched for an edit that was undone.
_MOST_VERSIONS = 50


def committed_edits(
    project: Project, run: Run, head: Snapshot, commit: str
) -> list[Edit]:
    """The run's verified edits if they are all committed, and otherwise none.

    `head` is the project in that `commit`.
    """
    if run.verified is None:
        return []
    edits = list((edits_on_disk(project, run.verified) or {}).values())
    others = [edit for edit in edits if head.version(edit.path) != edit.after]
    # A later commit or a rebase may have changed those files again.
    if others and not has_verification(head, run):
        return []
    undone = [edit for edit in others if head.version(edit.path) == edit.before]
    return edits if all(_was_committed(edit, head, commit) for edit in undone) else []


def _was_committed(edit: Edit, head: Snapshot, commit: str) -> bool:
    """Whether one of the last commits to the file gave it the edit's content."""
    objects, path = head.objects, head.folder + edit.path
    changes = commits_that_change(objects, commit, [path], _MOST_VERSIONS)
    trees = map(objects.tree_of, changes)
    return any(objects.version(tree, path) == edit.after for tree in trees)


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


def runs_left_out(history: ProjectHistory) -> Iterator[str]:
    """The run of each stacked edit that a change would leave out."""
    for path in history.added_links:
        last = last_valid_chain(history, path)
        for chain in last.prefixes() if last else ():
            link = history.chains(path).links[chain.rank]
            if link.source == "verified" and not link.from_anywhere:
                yield link.name


def _links_of(
    project: Project, run: Run, history: ProjectHistory
) -> dict[str, ChainLink]:
    whole, changes = history.whole, history.timeline.changes
    edits = committed_edits(project, run, whole.after, str(whole.id)) if changes else []
    if not edits or history.begins_after_verifying(run):
        return {}
    link = partial(ChainLink, source="verified", name=run.start.id)
    links = {
        edit.path: link(
            position=changes[edit.path][-1].position,
            before=edit.before,
            after=edit.after,
            patches=edit.patches,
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
