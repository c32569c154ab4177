"""Commits an attested run, and completes it. It never pushes.

There are two ways. The work is committed, and the event that completes the run then
names that commit, and goes in a second one. Or that event goes in the work's own
commit. It is then appended to the ledger only after git has made the commit, so a
commit that fails completes nothing, and the ledger never has to take a line back.
"""

import os
from collections.abc import Callable, Iterable
from functools import partial

from gzhooks.change.lines import intact_events, lines_holding
from gzhooks.config.layout import is_evidence_file
from gzhooks.done import messages
from gzhooks.done.hooks import CommitHooks
from gzhooks.errors import GzError
from gzhooks.git.commit import (
    Cleared,
    CommitContents,
    NewCommit,
    Objection,
    stage_from_disk,
)
from gzhooks.git.run import git
from gzhooks.git.versions import Changes
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import files_cited_by
from gzhooks.pipeline.commands import Content, Sync
from gzhooks.pipeline.events import Completed
from gzhooks.pipeline.scope import compile_scope
from gzhooks.pipeline.transitions import position
from gzhooks.review.observe import briefs_with_events_here, other_obpis_briefs
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.widen import can_be_taken_in
from gzhooks.runs.work import Work, look
from gzhooks.text import listed, one_line

# What goes in the commits


def work_commit(work: Work) -> NewCommit:
    """The commit of the files in scope, the brief and the ledger."""
    return _new_commit(work, _work_contents(work))


def _work_contents(work: Work) -> CommitContents:
    uncommitted = work.uncommitted.items()
    versions = {work.tree.dirty[path].name: delta.after for path, delta in uncommitted}
    # A brief and its events go together, whichever of the two is committed here.
    briefs = briefs_with_events_here(work)
    others = other_obpis_briefs(work)
    ledgers = [
        work.project.ledger_for(others[path])
        for path in others
        if path in work.uncommitted
    ]
    if work.has_brief:
        briefs.append(work.brief.ref.path)
    return CommitContents(versions, _records(work, [*briefs, *ledgers]))


def _records(work: Work, more: Iterable[str] = ()) -> tuple[bytes, ...]:
    """The run's ledger and `more`, unless git ignores them, and the evidence files."""
    project, repository, dirty = work.project, work.repository, work.tree.dirty
    # Other OBPIs' files in a ledger folder are other work, as is gzkit's ledger.
    ledgers = project.ledgers_of(work.obpi_id) - {project.gzkit_ledger}
    in_head = repository.tree_at(work.tree.head)
    paths = {
        path
        for path in (*ledgers, *more)
        if path in dirty or repository.objects.lookup(in_head, path)
    }
    # A rule that ignores the evidence folder must not part an event from its file.
    cited = files_cited_by(work.session.history(work.obpi_id).entries)
    for path in (*cited, *filter(is_evidence_file, dirty)):
        if os.path.exists(project.path(path)):
            paths.add(path)
    return tuple(map(repository.where.name_of, sorted(paths)))


def _new_commit(work: Work, contents: CommitContents) -> NewCommit:
    return NewCommit(work.repository, work.tree, contents, work.session.actor)


# Completing a run


def commit_run(work: Work, cleared: Cleared | None = None) -> Recorded:
    """Commit and complete the run, in as many commits as the config says.

    `cleared` is what the hooks have passed for this very work, if they were asked.
    """
    ledger = work.project.ledger_for(work.obpi_id)
    contents = _work_contents(work)
    # git cannot be handed the next state of a ledger that is a link, or ignored.
    is_plain_file = not os.path.islink(work.project.path(ledger))
    is_committed = work.tree.where.name_of(ledger) in contents.from_disk
    can_be_one = position(work.run) == "sync" and is_plain_file and is_committed
    if work.project.config.single_commit and can_be_one:
        return _in_one_commit(work, contents, cleared)
    return _in_two_commits(work, cleared)


def sync(session: Session, obpi_id: str, *, commit: bool) -> Recorded:
    """Complete the run if `HEAD` holds its content. With `commit`, make two commits."""
    caught_up = catch_up(session, obpi_id)
    earlier = caught_up.events if caught_up else []
    run = session.current(obpi_id).run
    if run is None or (run.ending and not commit):
        return session.record(obpi_id, Sync(Content(""))).with_earlier(earlier)
    work = look(session, obpi_id, run)
    recorded = _in_two_commits(work, None) if commit else _complete(work)
    return recorded.with_earlier(earlier)


def catch_up(session: Session, obpi_id: str) -> Recorded | None:
    """Record the run's completion, if `HEAD` has it and the ledger does not yet."""
    obpi, repository = session.current(obpi_id), session.repository
    if not (obpi.active and obpi.active.stage == "sync" and obpi.head):
        return None
    ledger = session.project.ledger_for(obpi_id)
    committed = repository.read_at(repository.objects.resolve("HEAD"), ledger)
    for line in lines_holding(committed or b"", obpi.head.encode()):
        for entry in intact_events([line]):
            if isinstance(entry.event, Completed) and entry.event.prev == obpi.head:
                messages.forget_message(session.project, obpi_id)
                recorded = session.record_committed(entry.event, line)
                stage_from_disk(repository, repository.where.name_of(ledger))
                return recorded
    return None


def _in_one_commit(
    work: Work, contents: CommitContents, cleared: Cleared | None
) -> Recorded:
    session, obpi_id = work.session, work.obpi_id
    ledger = work.project.ledger_for(obpi_id)
    name = work.tree.where.name_of(ledger)
    cleared = cleared or _clear(work, work_commit(work), messages.try_work_message)
    completing = CommitContents(
        versions=contents.versions | {name: _completed_ledger(work, ledger)},
        from_disk=tuple(each for each in contents.from_disk if each != name),
    )
    commit = _new_commit(work, completing)
    try:
        work = _commit_work(work, commit, cleared, may_undo=True)
    except BaseException:
        # A signal may have ended the processes that read git's objects.
        work.repository.objects.close()
        # It may also have come after git made the commit. If not, the index must not
        # keep an event that never happened.
        if not catch_up(session, obpi_id):
            stage_from_disk(work.repository, name)
        raise
    # A post-commit hook may have amended the completion away.
    return catch_up(session, obpi_id) or _complete_and_commit(work)


def _completed_ledger(work: Work, ledger: str) -> str:
    """Store the ledger as it will be once the run is complete. Gives its version."""
    text = work.session.rehearse(work.obpi_id, Sync(work.content(), uncommitted=()))
    store = ("hash-object", "-w", "--stdin", f"--path={ledger}")
    blob = git(work.project.root, *store, stdin=text).decode().strip()
    is_executable = os.stat(work.project.path(ledger)).st_mode & 0o100
    return f"{'100755' if is_executable else '100644'} {blob}"


def _in_two_commits(work: Work, cleared: Cleared | None) -> Recorded:
    ready = work.session.record(work.obpi_id, Sync(work.content_to_attest()))
    if ready.obpi.active:
        work = work.with_run(ready.obpi.active)
        work = _commit_work(work, work_commit(work), cleared, may_undo=False)
    return _complete_and_commit(work).with_earlier(ready.events)


def _complete(work: Work) -> Recorded:
    command = Sync(work.content_to_attest(), tuple(work.uncommitted), work.tree.head)
    return work.session.record(work.obpi_id, command)


def _complete_and_commit(work: Work) -> Recorded:
    """Record the completion, and commit the ledger that holds it."""
    completed = _complete(work)
    commit = _new_commit(work, CommitContents({}, _records(work)))

    clear = partial(_clear, work, commit, messages.try_completion_message)
    again = work.project.program.sync(work.obpi_id)
    if commit.make(clear, Hint("Fix that, then run:", again)):
        _announce(work)
    return completed


def _commit_work(
    work: Work, commit: NewCommit, cleared: Cleared | None, *, may_undo: bool
) -> Work:
    """Make the commit, and give the work as it is afterwards.

    With `may_undo`, a commit that does not hold the work is taken back. A post-commit
    hook may have amended it.
    """

    def clear() -> Cleared:
        return cleared or _clear(work, commit, messages.try_work_message)

    was_made = commit.make(clear, refused_commit_hint(work))
    after = work
    if was_made and commit.is_made():
        after = work.committed()
    elif was_made:
        after = work.look_again()
        committed = work.repository.between(commit.parent, after.tree.head)
        in_scope = {path: committed[path] for path in filter(work.selects, committed)}
        if may_undo and in_scope != work.uncommitted:
            commit.undo()
            undone = "The commit did not hold what was attested, so it is undone."
            again = work.project.program.done(work.obpi_id)
            hint = Hint("Check the git hooks, then run:", again)
            raise _explained(after, GzError("COMMIT_FAILED", undone, hint))
        _stage_what_hooks_added(after, commit, committed)
    messages.forget_message(work.project, work.obpi_id)
    if was_made:
        _announce(work)
    _name_what_is_left(after)
    return after


def _clear(
    work: Work,
    commit: NewCommit,
    try_message: Callable[[Work, CommitHooks], messages.TriedMessage],
) -> Cleared:
    """Ask the hooks about a commit that needs no question. Raises if they object."""
    hooks = CommitHooks(work, commit)
    objection, added = hooks.ask_about_content()
    answer = objection or try_message(work, hooks).answer
    after = work.look_again() if hooks.to_ask else work
    hint = refused_commit_hint(work)
    if isinstance(answer, Objection):
        message = f"git's {answer.hook} hook refuses the commit.\n{answer.output}"
        raise _explained(after, GzError("COMMIT_FAILED", message.strip(), hint))
    if after.uncommitted != work.uncommitted or after.tree.head != commit.parent:
        message = "The work changed while git's hooks ran, so nothing is committed."
        raise _explained(after, GzError("STALE_ARTIFACT", message, hint))
    return Cleared(answer, added)


# What the user is told


def refused_commit_hint(work: Work) -> Hint:
    program = work.project.program
    again = program.done(work.obpi_id)
    if work.session.actor.agent or work.run.mode == "exception":
        again = program.sync(work.obpi_id)
    advice = "Fix that, then run:"
    left_out = can_be_taken_in(work.other_files)
    if left_out:
        allow = program.allow(["PATH"], work.obpi_id)
        advice = (
            "The hooks see only this run's files as staged, and not "
            f"{listed(left_out)}. If they need one of those, first run `{allow}`.\n"
            "Otherwise fix what they report. Then run:"
        )
    return Hint(advice, again)


def _explained(work: Work, error: GzError) -> GzError:
    """The error, with other advice if a hook has rewritten attested files."""
    rewritten = work.content().differs
    if not rewritten:
        return error
    advice = (
        f"A git hook changed attested files: {listed(rewritten)}. "
        "Listing it under `prepare` in the config prevents that.\n"
        "To verify and attest the new content, a human must run:"
    )
    hint = Hint(advice, work.project.program.done(work.obpi_id))
    return GzError(error.code, error.message, hint)


def _announce(work: Work) -> None:
    objects = work.repository.objects
    made = str(objects.resolve("HEAD"))
    subject = objects.commit(made).message.partition("\n")[0]
    work.session.tell(f"Committed {made[:10]} {one_line(subject)}")


def _stage_what_hooks_added(work: Work, commit: NewCommit, committed: Changes) -> None:
    """Name those files. The hook may have staged them in a scratch index only."""
    name_of = work.tree.where.name_of
    chosen = {*commit.contents.versions, *commit.contents.from_disk}
    added = {
        path: delta
        for path, delta in sorted(committed.items())
        if not (name_of(path) in chosen or work.own_files.covers(path))
    }
    if added:
        versions = {name_of(path): delta.after for path, delta in added.items()}
        _new_commit(work, CommitContents(versions)).stage()
        names = listed(list(added))
        work.session.tell(f"A git hook added files that nobody attested: {names}")


def _name_what_is_left(work: Work) -> None:
    scope = compile_scope(work.run.allowed_paths)
    inside = (path for path in work.other_files if not path.startswith("../"))
    left = listed(list(filter(scope.covers, inside)))
    if left:
        work.session.tell(f"Not committed, as evidence never covers them: {left}")
