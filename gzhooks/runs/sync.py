"""Completes a run once a commit holds the attested content. It never pushes.

There are two ways. The work is committed, and the event that completes the run then
names that commit, and goes in a second one. Or that event goes in the work's own
commit. It is then appended to the ledger only after git has made the commit, so a
commit that fails completes nothing, and the ledger never has to take a line back.
"""

import os

from gzhooks.change.lines import intact_events, lines_holding
from gzhooks.git.commit import restage
from gzhooks.git.run import git
from gzhooks.pipeline.commands import Sync
from gzhooks.pipeline.events import Completed, Event
from gzhooks.runs import messages
from gzhooks.runs.committing import commit_ledger, commit_work
from gzhooks.runs.contents import name_in_git, work_contents
from gzhooks.runs.evidence import working_content
from gzhooks.runs.session import Recorded
from gzhooks.runs.workspace import Workspace


def sync(workspace: Workspace, obpi_id: str, *, commit: bool) -> Recorded:
    """With `commit`, also commit the work, and then the line that completes it."""
    session = workspace.session
    caught_up = catch_up(workspace, obpi_id)
    run = session.current(obpi_id).active
    earlier: list[Event] = caught_up.events if caught_up else []
    if commit and run:
        ready = session.record(obpi_id, Sync(working_content(workspace, run)))
        earlier, run = ready.events, ready.obpi.active
    if commit and run:
        contents = work_contents(workspace, obpi_id, run)
        commit_work(workspace, obpi_id, run, contents, may_undo=False)

    command = Sync(working_content(workspace, run))
    if run:
        work = workspace.work_tree(run)
        command = Sync(command.content, tuple(work.uncommitted), work.head)
    completed = session.record(obpi_id, command)
    if commit and completed.obpi.run:
        commit_ledger(workspace, obpi_id, completed.obpi.run)
    return completed.with_earlier(earlier)


def sync_in_one_commit(workspace: Workspace, obpi_id: str) -> Recorded:
    """Falls back on two where git cannot be handed the ledger's next state."""
    session, project = workspace.session, workspace.project
    run, ledger = session.current(obpi_id).active, project.ledger_for(obpi_id)
    if run is None or run.stage != "sync" or os.path.islink(project.path(ledger)):
        return sync(workspace, obpi_id, commit=True)
    contents = work_contents(workspace, obpi_id, run)
    name = name_in_git(workspace, ledger)
    if name not in contents.from_disk:
        return sync(workspace, obpi_id, commit=True)  # git ignores the ledger.

    completing = Sync(working_content(workspace, run), uncommitted=())
    text = session.rehearse(obpi_id, completing)
    store = ("hash-object", "-w", "--stdin", f"--path={os.fsdecode(name)}")
    blob = git(workspace.where.top, *store, stdin=text).decode().strip()
    is_executable = os.stat(project.path(ledger)).st_mode & 0o100
    version = f"{'100755' if is_executable else '100644'} {blob}"
    with_completion = contents._replace(unwritten=(name, version))
    commit_work(workspace, obpi_id, run, with_completion, may_undo=True)
    # A hook may have forced the ledger back to what is on disk.
    return catch_up(workspace, obpi_id) or sync(workspace, obpi_id, commit=True)


def catch_up(workspace: Workspace, obpi_id: str) -> Recorded | None:
    """Record the run's completion, if HEAD has it and the ledger does not yet."""
    session, objects = workspace.session, workspace.objects
    obpi = session.current(obpi_id)
    if not (obpi.active and obpi.active.stage == "sync" and obpi.head):
        return None
    ledger = workspace.project.ledger_for(obpi_id)
    blob = objects.lookup(workspace.tree_at(objects.resolve("HEAD")), ledger)
    for line in lines_holding(objects.blob(blob) if blob else b"", obpi.head.encode()):
        for entry in intact_events([line]):
            if isinstance(entry.event, Completed) and entry.event.prev == obpi.head:
                messages.forget_message(workspace.project, obpi_id)
                recorded = session.record_committed(entry.event, line)
                restage(workspace.where, name_in_git(workspace, ledger))
                return recorded
    return None
