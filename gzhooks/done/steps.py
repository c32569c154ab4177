"""The two calls that finish a run. Neither prints a question or reads an answer.

    step = propose(session, request, watcher)
    while isinstance(step, Proposal):
        step = answer(step, ask_the_human(step), watcher)

`propose` verifies if need be, and returns a proposal. `answer` acts on it only if it is
still valid. If it is stale, or the answer changes what would be committed, the result
is a new proposal. One `gz done` may also go on to another run: see `job.py`.

If the checks have just failed on the same content, `propose` runs nothing and returns
that failure. `run_again` goes on from there.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.done.attest import Signer, attest_command, find_signer, signed
from gzhooks.done.commit import (
    CommitHooks,
    ContentTrial,
    added_paths,
    catch_up,
    commit_run,
    hooks_for,
    keep_message,
    refused_commit_hint,
    without_trailer,
    work_message,
)
from gzhooks.done.job import (
    DoneRequest,
    Job,
    first_job,
    next_job,
    require_no_conflict,
    require_no_merge,
)
from gzhooks.errors import GzError, Tell
from gzhooks.git.commit import Accepted, HookRefusal
from gzhooks.hints import Hint
from gzhooks.paragraphs import Paragraph, Toned
from gzhooks.pipeline.commands import Reject
from gzhooks.pipeline.decide import require_unblocked
from gzhooks.pipeline.scope import patterns_for
from gzhooks.processes import interrupted_by
from gzhooks.project.layout import Project
from gzhooks.review.facts import WorkReview, review, staged_versions_replaced
from gzhooks.review.render import warning
from gzhooks.runs.attempt import VerifyOptions
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.reject import note_review, reject
from gzhooks.runs.select import session_at_run
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.start import MOST_PATTERNS, allow
from gzhooks.runs.verify import (
    known_failure,
    read_latest_work,
    record_objection,
    verify,
    void_verification,
)
from gzhooks.runs.work import Work
from gzhooks.signing.own_key import Unsigned
from gzhooks.text import listed, one_line

# A hook runner may stop at the first hook that changes a file.
_MOST_ROUNDS = 4


class Seen(Struct, frozen=True):
    """The state that a proposal was made from. If any of it changes, that is stale."""

    branch: str | None
    head: str | None
    # The hash of the brief, if it can be read.
    brief: str | None
    # One id for every file but the pipeline's own, in scope or not.
    files: str
    # The staged versions that the commit would replace.
    staged: dict[str, str]


class Proposal(Struct, frozen=True, kw_only=True):
    """The review and the commit that a human is asked to approve."""

    attestor: str
    signer: Signer | Unsigned
    review: WorkReview
    message: str
    # Why a hook would refuse the commit. While one does, it cannot be approved.
    objection: HookRefusal | None
    # Unguarded files that the pre-commit hook will put in the commit, unattested.
    added_by_hook: list[str]
    # If this replaces a proposal that went stale, what had moved.
    moved: list[str] = []

    seen: Seen
    # The same from before the checks and the hooks ran, which may write files. A host
    # that asks in two steps compares it with what the first step left.
    seen_at_first: Seen
    # The hash of the run's last event.
    last_event: str | None
    job: Job
    work: Work
    trial: ContentTrial
    # None while a hook objects.
    accepted: Accepted | None

    @property
    def name(self) -> str:
        """The run's short name, for messages."""
        return self.work.session.name_of(self.obpi_id)

    @property
    def obpi_id(self) -> str:
        return self.job.obpi_id


class _Moved(NamedTuple):
    """Why a proposal is stale."""

    what: list[str]
    # Those of them that are untracked files outside the scope, as a log may be.
    untracked: list[str]


class Reword(Struct, frozen=True):
    message: str


Decision = Literal["approve", "take in", "stop"] | Reword | Reject


class Finished(Struct, frozen=True):
    """The last run is completed and committed."""

    recorded: Recorded


class Stopped(Struct, frozen=True):
    """The human said no, so nothing is attested."""

    # The error that a command should exit with, which says what to type next.
    refusal: GzError


class SentBack(Struct, frozen=True):
    """The human has rejected the work, and its run is open again."""

    recorded: Recorded


class KnownFailure(Struct, frozen=True):
    """The checks have just failed on this very content, so none was run."""

    refusal: GzError
    session: Session
    job: Job


Step = Proposal | Finished | Stopped | SentBack | KnownFailure


@contextmanager
def open_for_done(
    project: Project, tell: Tell, typed: str | None
) -> Iterator[tuple[Session, str | None]]:
    """The session to finish a run in, and the run's full id if one was typed.

    While it is open, `kill` and a closed terminal count as Ctrl-C.
    """
    with (
        interrupted_by(signal.SIGTERM, signal.SIGHUP),
        Session(project, tell) as session,
    ):
        if typed:
            with session_at_run(session, typed) as found:
                yield found
        else:
            yield session, None


def propose(session: Session, request: DoneRequest, watcher: CheckWatcher) -> Step:
    """Take the run that the request means as far as its proposal.

    One that is attested already needs none, and is committed.
    """
    return _begin(session, first_job(session, request), watcher)


def run_again(failure: KnownFailure, watcher: CheckWatcher) -> Step:
    """Go on as `propose` would have, had the checks not failed before."""
    job = replace(failure.job, request=replace(failure.job.request, again=True))
    return _begin(failure.session, job, watcher)


def answer(proposal: Proposal, reply: Decision, watcher: CheckWatcher) -> Step:
    """Act on the human's reply, if the proposal is still valid."""
    session, job = proposal.work.session, proposal.job
    if isinstance(reply, Reword):
        keep_message(session.project, job.obpi_id, reply.message)
    if reply == "stop" or (reply == "approve" and proposal.objection):
        return Stopped(_stop(proposal, was_shown=True))

    work = _confirm(proposal)
    if isinstance(work, _Moved):
        if isinstance(reply, Reject):
            session.tell("Nothing is sent back yet.")
        return _ask_again(proposal, work, watcher)
    if reply == "approve":
        return _approve(proposal, work, watcher)
    if isinstance(reply, Reject):
        recorded = reject(work, replace(reply, via=job.request.via))
        return SentBack(recorded.with_earlier(job.events))
    if reply == "take in":
        job = _take_in(session, job, proposal.review.can_take_in)
        return _advance(session, job, watcher)
    options = _verify_options(session, job, watcher)
    return _with_message(job, work, options, proposal.trial, proposal.seen_at_first)


def _approve(proposal: Proposal, work: Work, watcher: CheckWatcher) -> Step:
    """Attest the work, signed if there is a key, and commit it."""
    job, text = proposal.job, "Reviewed the evidence."
    attestation = replace(
        attest_command(work, proposal.attestor, text, proposal.review.warnings),
        via=job.request.via,
        despite=proposal.review.despite,
    )
    if isinstance(proposal.signer, Signer):
        attestation = signed(work, attestation, proposal.signer)
        # The key may have waited for its owner.
        afterwards = _confirm(proposal)
        if isinstance(afterwards, _Moved):
            return _ask_again(proposal, afterwards, watcher)
    attested = work.session.record(job.obpi_id, attestation)
    work = work.with_run(attested.obpi.runs[0])
    return _commit(job.with_events(attested.events), work, proposal.accepted, watcher)


def _begin(session: Session, job: Job, watcher: CheckWatcher) -> Step:
    """Apply the request's `-m` and `--all` to the job's run, and go on with it."""
    caught_up = catch_up(session, job.obpi_id)
    job = job.with_events(caught_up.events if caught_up else [])
    run = session.current(job.obpi_id).run
    is_completed = run is not None and run.ending == "completed"
    if job.request.message and not is_completed:
        keep_message(session.project, job.obpi_id, job.request.message)
    if not job.request.take_all or is_completed:
        return _advance(session, job, watcher)

    # The checks may need the other files, so those are taken in before they run.
    work = read_latest_work(session, job.obpi_id, None)
    if work:
        require_no_conflict(work.tree)
        job = _take_in(session, job, review(work).can_take_in)
    step = _advance(session, job, watcher)
    # The checks themselves may have changed other files, such as a lock file.
    if isinstance(step, Proposal) and step.review.can_take_in:
        return answer(step, "take in", watcher)
    return step


def _advance(session: Session, job: Job, watcher: CheckWatcher) -> Step:
    """Read the job's work, verify it if need be, and propose or commit it."""
    # A run that was opened for a gap has been given its base.
    base = None if job.obpi_id in job.opened else job.base
    work = read_latest_work(session, job.obpi_id, base)
    if work:
        require_no_conflict(work.tree)
    if work and (work.run.ending or _is_still_attested(work)):
        return _commit(job, work, None, watcher)

    if work and work.run.attested and _is_brief_edited(work):
        voided = void_verification(work)
        job, work = job.with_events(voided.events), work.with_run(voided.obpi.runs[0])
    seen_at_first = _seen_in(work) if work else None
    options = _verify_options(session, job, watcher)
    if work and not (options.overrides or job.request.again):
        refusal = known_failure(work, options)
        if refusal:
            return KnownFailure(refusal, session, job)
    recorded, work = verify(session, job.obpi_id, work, options, base)
    job = job.with_events(recorded.events)
    if work.run.stage == "sync" or work.run.ending:
        return _commit(job, work, None, watcher)
    # Nobody should read a review only to hear that the run is blocked.
    require_unblocked(recorded.obpi, work.run, session.project.program)
    proposal = _make_proposal(job, work, options, seen_at_first or _seen_in(work))
    objection = proposal.objection
    # Only the files that are left out could still satisfy such a hook.
    if objection and not (objection.is_to_message or proposal.review.can_take_in):
        raise _stop(proposal, was_shown=False)
    return proposal


def _is_still_attested(work: Work) -> bool:
    """Whether a human has attested this very change, even if before a rebase."""
    attested, recorded = work.run.attested, work.session.current(work.obpi_id).runs[0]
    if attested is None or work.run.stage != "sync" or _is_brief_edited(work):
        return False
    if work.run.change_base != recorded.change_base:
        return False
    ran = {check.command for check in attested.commands}
    if work.has_brief and not ran.issuperset(work.checks.trusted):
        return False
    return work.content().matches(attested) and work.is_change_as_verified()


def _is_brief_edited(work: Work) -> bool:
    """Whether the brief is not the one that the attestation names, if it names one."""
    attestation = work.run.attestation
    attested = attestation.evidence.brief if attestation else None
    return work.has_brief and attested not in (None, work.brief_hash)


def _verify_options(session: Session, job: Job, watcher: CheckWatcher) -> VerifyOptions:
    program, despite = session.project.program, job.request.despite
    return VerifyOptions(
        watcher,
        again=program.done(job.obpi_id, despite=despite),
        runs_untrusted=False,
        overrides=despite is not None,
        # A host has its own spelling of the command.
        to_override=None
        if job.request.via
        else program.done(job.obpi_id, despite="REASON"),
    )


def _take_in(session: Session, job: Job, paths: list[str]) -> Job:
    """Widen the scope by these files. That does not make another person's run ours."""
    patterns = patterns_for(paths, MOST_PATTERNS)
    if not patterns:
        return job
    return job.with_events(allow(session, job.obpi_id, patterns, take_up=False).events)


def _ask_again(stale: Proposal, moved: _Moved, watcher: CheckWatcher) -> Step:
    """Start over for the same run, as a new `gz done` would, even on another branch."""
    session, job = stale.work.session, stale.job
    changed = f"Changed while you were reading: {listed(moved.what)}."
    session.start_over()
    run = session.current(job.obpi_id).run
    if run is None or run.ending == "aborted":
        message = f"{changed} {job.obpi_id} has no active run here now."
        hint = Hint("To see where things stand:", session.project.program.state())
        raise GzError("STALE_ARTIFACT", message, hint)
    require_no_merge(session, job.request)
    session.tell(f"{changed} Your answer does not count.")
    if moved.untracked:
        names = listed(moved.untracked)
        session.tell(f"If a program keeps writing to {names}, have git ignore that.")
    step = _advance(session, job, watcher)
    return replace(step, moved=moved.what) if isinstance(step, Proposal) else step


def _commit(
    job: Job, work: Work, accepted: Accepted | None, watcher: CheckWatcher
) -> Step:
    """Commit the attested run, and go on to any other that repairs a gap."""
    recorded = commit_run(work, accepted)
    following = next_job(work.session, job.with_events(recorded.events))
    if following:
        return _begin(work.session, following, watcher)
    return Finished(recorded.with_earlier(job.events))


def _stop(proposal: Proposal, *, was_shown: bool) -> GzError:
    """The refusal that says why the run is not attested.

    A hook's objection to the content is also recorded, which opens the run's files.
    """
    obpi_id, objection = proposal.obpi_id, proposal.objection
    program = proposal.work.project.program
    if objection is None:
        advice = (
            f"To send it back with your comments, run `{program.reject(obpi_id)}`.\n"
            "To attest it when you are ready:"
        )
        hint = Hint(advice, program.done(obpi_id, despite=proposal.review.despite))
        # To a script whose one `y` came too late, this code says why.
        code = "STALE_ARTIFACT" if proposal.moved else "NOT_ATTESTED"
        return GzError(code, f"{obpi_id} stays at {proposal.work.run.stage}.", hint)
    message = f"{objection.summary}, so {obpi_id} is not attested."
    if objection.output and not was_shown:
        message += f"\n{objection.output}"
    if objection.is_to_message:
        done = program.done(obpi_id, message="MESSAGE", despite=proposal.review.despite)
        return GzError("COMMIT_FAILED", message, Hint("To give another message:", done))
    work = _confirm(proposal)
    if isinstance(work, Work):
        record_objection(work, objection.summary)
    hint = refused_commit_hint(proposal.work, proposal.review.despite, objection)
    return GzError("COMMIT_FAILED", message, hint)


# Making a proposal. The checks and git's hooks run first, so that nobody attests what
# cannot be committed.


def _make_proposal(
    job: Job, work: Work, options: VerifyOptions, seen_at_first: Seen
) -> Proposal:
    """Make the proposal for verified work, once the pre-commit hook leaves it as it is.

    A hook that formats files makes a new change, which is verified in turn.
    """
    for _ in range(_MOST_ROUNDS):
        hooks = hooks_for(work)
        trial = hooks.ask_about_content()
        if "pre-commit" not in hooks.to_ask:
            return _with_message(job, work, options, trial, seen_at_first, hooks)
        before = work
        job, work = _after_hooks(job, work, options)
        then, now = _seen_in(before), _seen_in(work)
        is_same_commit = work.uncommitted == before.uncommitted
        is_same_commit &= (then.head, then.brief) == (now.head, now.brief)
        # A runner refuses whenever a hook has changed a file, so it is asked again.
        if then == now or (is_same_commit and not trial.objection):
            break
    else:
        changed = listed(work.changed_since(before)) or "the brief"
        text = f"Each time that it runs, it changes {changed}."
        trial = ContentTrial(HookRefusal("pre-commit", text), {})
    return _with_message(job, work, options, trial, seen_at_first)


def _with_message(
    job: Job,
    work: Work,
    options: VerifyOptions,
    trial: ContentTrial,
    seen_at_first: Seen,
    hooks: CommitHooks | None = None,
) -> Proposal:
    """Make the proposal for work that the pre-commit hook has seen, with its message.

    `hooks` are those for this very work, if the caller has them.
    """
    session = work.session
    message, objection, accepted = work_message(work), trial.objection, None
    if objection is None:
        hooks = hooks or hooks_for(work)
        message, outcome = hooks.find_message()
        if hooks.to_ask - {"pre-commit"}:
            job, work = _after_hooks(job, work, options)
        if isinstance(outcome, HookRefusal):
            objection = outcome
        else:
            accepted = Accepted(outcome, trial.added)
    note_review(work)
    return Proposal(
        attestor=str(session.actor.name),
        signer=find_signer(session),
        review=review(work, job.request.despite),
        message=message,
        objection=objection,
        added_by_hook=added_paths(work, trial.added),
        seen=_seen_in(work),
        seen_at_first=seen_at_first,
        last_event=session.current(job.obpi_id).head,
        job=job,
        work=work,
        trial=trial,
        accepted=accepted,
    )


def _after_hooks(job: Job, before: Work, options: VerifyOptions) -> tuple[Job, Work]:
    """Read the work as the hooks left it, and verify it again if they changed it."""
    work = before.read_again()
    if _seen_in(work) == _seen_in(before):
        return job, work
    changed = listed(work.changed_since(before))
    if changed:
        work.session.tell(f"A git hook changed {changed}, so the checks run again.")
    recorded, work = verify(work.session, job.obpi_id, work, options)
    return job.with_events(recorded.events), work


def _confirm(proposal: Proposal) -> Work | _Moved:
    """Read the work again. Returns it if the proposal is valid, or else what moved."""
    before, session = proposal.work, proposal.work.session
    work = before.read_again()
    session.reload(proposal.obpi_id)
    then, now = proposal.seen, _seen_in(work)
    differences = {
        "the branch": then.branch != now.branch,
        "HEAD": then.head != now.head,
        "the brief": then.brief != now.brief,
        "what is staged": then.staged != now.staged,
        "the run": proposal.last_event != session.current(proposal.obpi_id).head,
    }
    moved = [name for name, differs in differences.items() if differs]
    if then.files != now.files:
        moved += work.changed_since(before) or ["other files"]
    untracked = [path for path in moved if before.other_files.get(path) == "added"]
    return _Moved(moved, untracked) if moved else work


def _seen_in(work: Work) -> Seen:
    tree, staged = work.tree, staged_versions_replaced(work)
    return Seen(tree.branch, tree.head, work.brief_hash, work.content_id, staged)


# For a person to read


def describe_commit(proposal: Proposal) -> list[Paragraph]:
    """What approving would commit, and where, or why it cannot."""
    message = proposal.message
    if proposal.accepted:
        # The hooks may have rewritten it.
        message = without_trailer(proposal.accepted.message, proposal.obpi_id)
    subject, *body = message.split("\n")
    branch = one_line(proposal.seen.branch or "none, as HEAD is detached")
    lines: list[Paragraph] = [
        [Toned("Branch: ", "heading"), branch],
        [Toned("Commit message: ", "heading"), subject],
    ]
    lines += [f"  | {line}" for line in body]
    objection = proposal.objection
    if objection:
        what = "MESSAGE" if objection.is_to_message else "COMMIT"
        label = f"THE {objection.hook} HOOK REFUSES THE {what}:"
        lines.append(Toned(label, "bad"))
        output = objection.output or "See what it said above."
        lines += [f"  | {line}" for line in output.splitlines()]
    elif proposal.added_by_hook:
        added = listed(proposal.added_by_hook, 50)
        lines.append(warning("A GIT HOOK WILL ALSO COMMIT, NOT ATTESTED", added))
    return [*lines, *describe_signing(proposal.signer)]


def describe_signing(signer: Signer | Unsigned) -> list[Paragraph]:
    """Whose key will sign, or why none will."""
    if isinstance(signer, Signer):
        return [[Toned("You sign as: ", "heading"), str(signer)]]
    return [warning("NOT SIGNED", signer.reason)] if signer.reason else []
