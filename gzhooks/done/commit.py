"""Commits an attested run, and completes it. It never pushes.

With two commits, the first holds the work, and the second the event that completes the
run, which names the first. With `single_commit`, that event goes in the work's commit.
It is then appended to the ledger only after git has made the commit, so a commit that
fails completes nothing, and the ledger never has to take a line back.

git's hooks are asked before the commit is made, so that nobody attests what cannot be
committed, and no hook changes what they attested.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import NamedTuple

from gzhooks import disk
from gzhooks.change.commits import Projects, intact_events, lines_holding
from gzhooks.done.draft import forget_draft
from gzhooks.done.ledger_files import exclusion_advice, kept_intact
from gzhooks.errors import GzError
from gzhooks.git.commit import (
    Accepted,
    CommitContents,
    HookRefusal,
    MadeCommit,
    NewCommit,
)
from gzhooks.git.hooks import CHECKING_HOOKS, MESSAGE_HOOKS, installed_hooks, own_hooks
from gzhooks.git.index import update_index
from gzhooks.git.run import git
from gzhooks.git.trailers import with_trailers
from gzhooks.git.versions import Version
from gzhooks.hints import Hint
from gzhooks.ledger.evidence import files_cited_by
from gzhooks.markers.cache import cache_folder
from gzhooks.pipeline.commands import Content, Sync
from gzhooks.pipeline.events import Completed
from gzhooks.pipeline.scope import compile_patterns, compile_scope
from gzhooks.pipeline.state import position
from gzhooks.project.layout import CACHE, Project, is_evidence_file
from gzhooks.review.facts import briefs_with_events_here, other_obpis_briefs
from gzhooks.runs.reject import forget_review
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.start import can_be_taken_in
from gzhooks.runs.work import Work, read_work
from gzhooks.text import listed, one_line, output_text

_OUR_TRAILER = "OBPI: {}"
# These lines say something of one commit that would be false of another.
_OF_ONE_COMMIT = r"(?im)^(?:OBPI[\w-]*:|Change-Id:|This reverts commit ).*\n?"


# What goes in the commits


def _work_contents(work: Work) -> CommitContents:
    """What the work's commit holds: the files in scope, the brief and the ledger."""
    tree, project = work.tree, work.project
    _require_room_for_new_files(work)
    # A brief and its events go together, whichever of the two is committed here.
    records = briefs_with_events_here(work)
    for path, obpi_id in other_obpis_briefs(work).items():
        if path in work.uncommitted:
            records.append(project.ledger_for(obpi_id))
    seen = list(work.uncommitted)
    brief = work.brief.ref.path if work.has_brief else None
    if brief in tree.dirty:
        # One that was moved after the run began is not stored yet.
        (seen if work.own_files.covers(brief) else records).append(brief)
    versions = {tree.dirty[path].name: tree.on_disk[path] for path in seen}
    return CommitContents(versions, _records(work, records))


def _require_room_for_new_files(work: Work) -> None:
    """Refuse a new file that replaces a file or folder outside the scope.

    The commit would have to delete that too, which nobody attests.
    """
    deleted = [path for path, status in work.other_files.items() if status == "deleted"]
    if not deleted:
        return
    new = {path for path, delta in work.uncommitted.items() if delta.after}
    folders = {str(each) for path in new for each in PurePosixPath(path).parents}
    in_the_way = [
        path
        for path in deleted
        if path in folders or not new.isdisjoint(map(str, PurePosixPath(path).parents))
    ]
    if in_the_way:
        message = (
            f"The change replaces {listed(in_the_way)}, which is outside the scope."
        )
        allow = work.project.program.allow(in_the_way, work.obpi_id)
        raise GzError("COMMIT_FAILED", message, Hint("To take it in, run:", allow))


def _records(work: Work, more: Iterable[str] = ()) -> tuple[bytes, ...]:
    """The run's evidence files, and its ledger and `more` unless git ignores them."""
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


# The message


def keep_message(project: Project, obpi_id: str, message: str) -> None:
    """Save what a human typed until a commit has it, whatever fails meanwhile."""
    cache_folder(project.root)  # So that git ignores it.
    disk.replace(project.path(_kept_at(obpi_id)), message.encode())


def _forget_typed(project: Project, obpi_id: str) -> None:
    """Remove what was saved during the review, once the work is committed."""
    forget_review(project, obpi_id)
    forget_draft(project, obpi_id)
    path = project.path(_kept_at(obpi_id))
    if os.path.exists(path):
        os.unlink(path)


def work_message(work: Work) -> str:
    """The message for the work's commit: what a human typed, or the brief's title."""
    title = work.brief.title if work.has_brief else work.obpi_id
    return _typed(work) or one_line(title)


def without_trailer(message: str, obpi_id: str) -> str:
    trailer = _OUR_TRAILER.format(obpi_id)
    return "\n".join(line for line in message.split("\n") if line != trailer).strip()


def _kept_at(obpi_id: str) -> str:
    return f"{CACHE}/messages/{obpi_id}"


def _typed(work: Work) -> str:
    """The message that `keep_message` saved, with its line endings as typed."""
    saved = disk.read_file(work.project.root, _kept_at(work.obpi_id))
    return output_text(saved or b"")


def _fallbacks(work: Work) -> Iterator[str]:
    """Other messages to try: a conventional one, and then the last commit's.

    That one has whatever this repository demands, such as a ticket's number.
    """
    yield f"chore: complete {work.obpi_id}"
    objects = work.repository.objects
    head = objects.resolve("HEAD")
    if head is None:
        return
    last = objects.commit(head)
    while len(last.parents) > 1:
        last = objects.commit(last.parents[0])
    message = re.sub(_OF_ONE_COMMIT, "", last.message).strip()
    subject = message.partition("\n")[0]
    if subject:
        yield from dict.fromkeys([f"{subject} (complete)", subject, message])


# Asking git's hooks


class ContentTrial(NamedTuple):
    """The result of running the pre-commit hook on a commit's files."""

    objection: HookRefusal | None
    # The other files that it staged.
    added: dict[bytes, Version]


class CommitHooks:
    """Asks git's hooks about one commit of this work."""

    def __init__(self, work: Work, commit: NewCommit) -> None:
        self._work, self._commit = work, commit

    @cached_property
    def to_ask(self) -> set[str]:
        """The hooks that must be started.

        Our own need not, if their checks pass in this process, which is much quicker.
        Otherwise they run like any other, and say what is wrong. An agent's commit
        always meets them, since they also vet who is committing.
        """
        repository, actor = self._work.repository, self._work.session.actor
        hooks = installed_hooks(repository).intersection(CHECKING_HOOKS)
        ours = hooks & own_hooks(repository)
        if ours and not actor.agent and self._passes_our_checks():
            return hooks - ours
        return hooks

    def ask_about_content(self) -> ContentTrial:
        """Run the pre-commit hook. If it stages a guarded file, that is a refusal."""
        if "pre-commit" not in self.to_ask:
            return ContentTrial(None, {})
        work = self._work
        work.session.tell("Asking git's pre-commit hook")
        with kept_intact(work.project, self._commit.paths_from_disk) as rewritten:
            objection, added = self._commit.try_content()
        if rewritten:
            text = f"The hook rewrote {listed(rewritten)}, and that is undone."
            if objection:
                output = f"{objection.output}\n{text}".strip()
                objection = objection._replace(output=output)
            else:
                work.session.tell(text)
        guarded = compile_patterns(work.project.config.guarded)
        unseen = listed(list(filter(guarded.covers, added_paths(work, added))))
        if unseen and objection is None:
            text = f"It stages guarded files that the change does not hold: {unseen}"
            objection = HookRefusal("pre-commit", text)
        return ContentTrial(objection, added)

    def find_message(
        self, suggested: str | None = None
    ) -> tuple[str, str | HookRefusal]:
        """Find a message that the hooks accept, from `suggested` or the work's own.

        Returns it, and the message as they left it, with our trailer. If they accept
        none, it returns the first message and their refusal of that.
        """
        work = self._work
        first = suggested or work_message(work)
        # If the commit has no file of the change, and nobody typed one, any will do.
        any_will_do = suggested or not (work.uncommitted or _typed(work))
        first_answer = self._ask_about_message(first)
        if any_will_do and isinstance(first_answer, HookRefusal):
            for message in _fallbacks(work):
                subject = one_line(message.partition("\n")[0])
                work.session.tell(f"Trying another message for that commit: {subject}")
                answer = self._ask_about_message(message)
                if isinstance(answer, str):
                    return message, answer
        return first, first_answer

    def _ask_about_message(self, message: str) -> str | HookRefusal:
        trailer = _OUR_TRAILER.format(self._work.obpi_id)
        settings = self._work.repository.settings
        whole = with_trailers(message, [trailer], settings).removesuffix("\n")
        hooks = self.to_ask.intersection(MESSAGE_HOOKS)
        return self._commit.try_message(whole, hooks) if hooks else whole

    def _passes_our_checks(self) -> bool:
        """Whether our own hooks would accept the commit."""
        # A project with no hooks of ours need not load these.
        from gzhooks.audit.ledger_guard import check_staged_ledger
        from gzhooks.audit.staged import check_staged

        repository = self._work.repository
        try:
            commit, changes = self._commit.pretend()
            projects = Projects(repository.objects, repository.trials, commit.parents)
            return not any(
                any(check_staged(part, in_hook=False)) or any(check_staged_ledger(part))
                for part in projects.split(commit, changes)
            )
        except GzError:
            return False


def hooks_for(work: Work) -> CommitHooks:
    """The hooks for the commit of the files in scope, the brief and the ledger."""
    return CommitHooks(work, _new_commit(work, _work_contents(work)))


def added_paths(work: Work, added: dict[bytes, Version]) -> list[str]:
    """The paths of the files that a hook staged, apart from the pipeline's own."""
    paths = map(work.tree.where.path_of, added)
    return sorted(path for path in paths if not work.own_files.covers(path))


def _ask_hooks(work: Work, commit: NewCommit, suggested: str | None = None) -> Accepted:
    """Run the hooks for a commit that no human is asked about. Raises a refusal."""
    hooks = CommitHooks(work, commit)
    objection, added = hooks.ask_about_content()
    answer = objection or hooks.find_message(suggested)[1]
    after = work.read_again() if hooks.to_ask else work
    if after.uncommitted != work.uncommitted or after.tree.head != work.tree.head:
        message = "The work changed while git's hooks ran, so nothing is committed."
        if isinstance(answer, HookRefusal):
            message += f"\n{_refusal(answer)}"
        hint = _rewritten_hint(after) or refused_commit_hint(work)
        raise GzError("STALE_ARTIFACT", message, hint)
    if isinstance(answer, HookRefusal):
        hint = refused_commit_hint(work, refusal=answer)
        raise GzError("COMMIT_FAILED", _refusal(answer), hint)
    return Accepted(answer, added)


# Completing a run


def commit_run(work: Work, accepted: Accepted | None) -> Recorded:
    """Commit and complete the run, in as many commits as the config says.

    `accepted` is what the hooks have passed for this very work, if they were asked.
    """
    ledger = work.project.ledger_for(work.obpi_id)
    contents = _work_contents(work)
    # git cannot be handed the next state of a ledger that is a link, or ignored.
    is_plain_file = not os.path.islink(work.project.path(ledger))
    is_committed = work.tree.where.name_of(ledger) in contents.from_disk
    can_be_one = position(work.run) == "sync" and is_plain_file and is_committed
    if work.project.config.single_commit and can_be_one:
        return _in_one_commit(work, contents, accepted)
    return _in_two_commits(work, accepted)


def sync(session: Session, obpi_id: str, *, commit: bool) -> Recorded:
    """Complete the run if `HEAD` holds its content. With `commit`, make two commits."""
    caught_up = catch_up(session, obpi_id)
    earlier = caught_up.events if caught_up else []
    run = session.current(obpi_id).run
    if run is None or (run.ending and not commit):
        return session.record(obpi_id, Sync(Content(""))).with_earlier(earlier)
    work = read_work(session, obpi_id, run)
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
                _forget_typed(session.project, obpi_id)
                recorded = session.record_committed(entry.event, line)
                name = repository.where.name_of(ledger)
                update_index(repository.where, {}, [name], None)
                return recorded
    return None


def _in_one_commit(
    work: Work, contents: CommitContents, accepted: Accepted | None
) -> Recorded:
    """Commit the work with the event that completes it, and then append that."""
    session, obpi_id = work.session, work.obpi_id
    ledger = work.project.ledger_for(obpi_id)
    name = work.tree.where.name_of(ledger)
    before_completion = _new_commit(work, contents)
    accepted = accepted or _ask_hooks(work, before_completion)
    mode, blob = before_completion.mode_on_disk(name), _completed_ledger(work, ledger)
    others = tuple(each for each in contents.from_disk if each != name)
    completing = contents._replace(from_disk=others, unwritten=(name, f"{mode} {blob}"))
    commit = _new_commit(work, completing)
    try:
        made = _make(work, commit, accepted)
    except KeyboardInterrupt:
        # A signal may have come after the commit was made. It may also have ended the
        # processes that read git's objects, which start again once they are closed.
        work.repository.objects.close()
        catch_up(session, obpi_id)
        raise
    # The post-commit hook must find the ledger as HEAD has it.
    completed = catch_up(session, obpi_id)
    if made:
        _after_commit(work, commit, made)
    # With no completion in HEAD, someone has moved it since.
    return completed or _complete(work.read_again())


def _completed_ledger(work: Work, ledger: str) -> str:
    """Store the ledger as it will be once the run is complete. Returns its blob."""
    text = work.session.ledger_after(work.obpi_id, Sync(work.content(), uncommitted=()))
    store = ("hash-object", "-w", "--stdin", f"--path={ledger}")
    return git(work.project.root, *store, stdin=text).decode().strip()


def _in_two_commits(work: Work, accepted: Accepted | None) -> Recorded:
    """Commit the work, and then the event that completes it."""
    session, is_ready = work.session, Sync(work.content_to_attest())
    # The rules may refuse. In exception mode, they also close the `ceremony` stage.
    closing = session.preview(work.obpi_id, is_ready)
    if closing:
        closed = session.record(work.obpi_id, is_ready)
        closing, work = closed.events, work.with_run(closed.obpi.runs[0])
    if not work.run.ending:
        contents = _work_contents(work)
        commit = _new_commit(work, contents)
        made = _make(work, commit, accepted)
        if made and _after_commit(work, commit, made):
            work = work.committed(made.commit, contents.versions)
        elif made:
            work = work.read_again()
    return _complete_and_commit(work).with_earlier(closing)


def _complete(work: Work) -> Recorded:
    """Record the completion. The rules refuse unless `HEAD` holds the work."""
    command = Sync(work.content_to_attest(), tuple(work.uncommitted), work.tree.head)
    return work.session.record(work.obpi_id, command)


def _complete_and_commit(work: Work) -> Recorded:
    """Record the completion, and commit the ledger that holds it."""
    completed = _complete(work)
    commit = _new_commit(work, CommitContents({}, _records(work)))
    ask_hooks = partial(_ask_hooks, work, commit, f"Complete {work.obpi_id}")
    again = work.project.program.sync(work.obpi_id)
    made = commit.make(ask_hooks, Hint("Fix that, then run:", again))
    if made:
        _after_commit(work, commit, made)
    return completed


def _make(
    work: Work, commit: NewCommit, accepted: Accepted | None
) -> MadeCommit | None:
    """Make the commit that holds the work, unless `HEAD` holds all of it already."""

    def ask_hooks() -> Accepted:
        return accepted or _ask_hooks(work, commit)

    made = commit.make(ask_hooks, refused_commit_hint(work))
    _forget_typed(work.project, work.obpi_id)
    _announce_left_out(work)
    return made


def _after_commit(work: Work, commit: NewCommit, made: MadeCommit) -> bool:
    """Announce the commit, and run the post-commit hook. False if that moved `HEAD`."""
    tell = work.session.tell
    subject = made.accepted.message.strip().partition("\n")[0]
    tell(f"Committed {made.commit[:10]} {one_line(subject)}")
    added = listed(added_paths(work, made.accepted.added))
    if added:
        tell(f"A git hook added files that nobody attested: {added}")
    commit.run_post_commit()
    if work.repository.objects.resolve("HEAD") == made.commit:
        return True
    tell("A git hook then moved HEAD. Nobody attested what that changed.")
    return False


# What the user is told


def refused_commit_hint(
    work: Work, despite: str | None = None, refusal: HookRefusal | None = None
) -> Hint:
    """What to do after git or a hook has refused the run's commit."""
    program = work.project.program
    again = program.done(work.obpi_id, despite=despite)
    if work.session.actor.agent or (work.run.closes_itself and not despite):
        again = program.sync(work.obpi_id)
    lines = []
    exclusion = refusal and exclusion_advice(work, refusal)
    if exclusion:
        lines.append(exclusion)
    left_out = can_be_taken_in(work.other_files)
    if left_out:
        allow = program.allow(["PATH"], work.obpi_id)
        lines.append(
            "The hooks see only this run's files as staged, and not "
            f"{listed(left_out)}. If they need one of those, first run `{allow}`."
        )
    if not lines:
        return Hint("Fix that, then run:", again)
    lines.append("Otherwise fix what they report. Then run:")
    return Hint("\n".join(lines), again)


def _refusal(objection: HookRefusal) -> str:
    return f"{objection.summary}.\n{objection.output}".strip()


def _rewritten_hint(work: Work) -> Hint | None:
    """What to do if a hook has rewritten attested files. None if it has not."""
    rewritten = work.content().differs
    if not rewritten:
        return None
    advice = (
        f"A git hook changed attested files: {listed(rewritten)}. "
        "Listing it under `prepare` in the config prevents that.\n"
        "To verify and attest the new content, a human must run:"
    )
    return Hint(advice, work.project.program.done(work.obpi_id))


def _announce_left_out(work: Work) -> None:
    """Name the files that the scope covers, but that no run commits."""
    scope = compile_scope(work.run.allowed_paths)
    inside = (path for path in work.other_files if not path.startswith("../"))
    left = listed(list(filter(scope.covers, inside)))
    if left:
        why = "as no run takes in a setting or a nested repository"
        work.session.tell(f"Not committed, {why}: {left}")
