"""The two calls that finish a run. Neither prints a question or reads an answer.

    step = propose(session, request, watcher)
    while isinstance(step, Proposal):
        step = answer(step, ask_the_human(step), watcher)

`propose` verifies if need be, and returns a proposal. `answer` acts on it only if it is
still valid. If it is stale, or the answer changes what would be committed, the result
is a new proposal. One `gz done` may also go on to another run: see `job.py`.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.done import messages
from gzhooks.done.attest import Signer, attest_command, signed
from gzhooks.done.commit import catch_up, commit_run, refused_commit_hint
from gzhooks.done.job import (
    DoneRequest,
    Job,
    first_job,
    next_job,
    require_no_conflict,
    require_no_merge,
)
from gzhooks.done.proposal import (
    Moved,
    Proposal,
    confirm,
    make_proposal,
    seen_in,
    with_message,
)
from gzhooks.errors import GzError, Tell
from gzhooks.git.commit import Accepted
from gzhooks.hints import Hint
from gzhooks.pipeline.refusals import require_unblocked
from gzhooks.pipeline.scope import patterns_for
from gzhooks.processes import interrupted_by
from gzhooks.project.layout import Project
from gzhooks.review.facts import review
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.select import session_at_run
from gzhooks.runs.session import Recorded, Session
from gzhooks.runs.start import MOST_PATTERNS, allow
from gzhooks.runs.verify import (
    VerifyOptions,
    read_latest_work,
    record_objection,
    verify,
    void_verification,
)
from gzhooks.runs.work import Work
from gzhooks.text import listed


class Reword(Struct, frozen=True):
    message: str


Decision = Literal["approve", "take in", "stop"] | Reword


class Finished(Struct, frozen=True):
    """The last run is completed and committed."""

    recorded: Recorded


class Stopped(Struct, frozen=True):
    """The human said no, so nothing is attested."""

    # What a command should exit with, and the way on.
    refusal: GzError


Step = Proposal | Finished | Stopped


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


def answer(proposal: Proposal, reply: Decision, watcher: CheckWatcher) -> Step:
    """Act on the human's reply, if the proposal is still valid."""
    session, job = proposal.work.session, proposal.job
    if isinstance(reply, Reword):
        messages.keep_message(session.project, job.obpi_id, reply.message)
    if reply == "stop" or (reply == "approve" and proposal.objection):
        return Stopped(_stop(proposal, was_shown=True))

    work = confirm(proposal)
    if isinstance(work, Moved):
        return _ask_again(proposal, work, watcher)
    if reply == "approve":
        return _approve(proposal, work, watcher)
    if reply == "take in":
        job = _take_in(session, job, proposal.review.can_take_in)
        return _advance(session, job, watcher)
    options = _verify_options(session, job, watcher)
    return with_message(job, work, options, proposal.trial, proposal.seen_at_first)


def _approve(proposal: Proposal, work: Work, watcher: CheckWatcher) -> Step:
    """Attest the work, signed if there is a key, and commit it."""
    job, text = proposal.job, "Reviewed the evidence."
    attestation = attest_command(work, proposal.attestor, text, job.request.via)
    if isinstance(proposal.signer, Signer):
        attestation = signed(work, attestation, proposal.signer)
        # The key may have waited for its owner.
        afterwards = confirm(proposal)
        if isinstance(afterwards, Moved):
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
        messages.keep_message(session.project, job.obpi_id, job.request.message)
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
    seen_at_first = seen_in(work) if work else None
    options = _verify_options(session, job, watcher)
    recorded, work = verify(session, job.obpi_id, work, options, base)
    job = job.with_events(recorded.events)
    if work.run.stage != "ceremony":
        return _commit(job, work, None, watcher)
    # Nobody should read a review only to hear that the run is blocked.
    require_unblocked(recorded.obpi, work.run, session.project.program)
    proposal = make_proposal(job, work, options, seen_at_first or seen_in(work))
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
    passed = {check.command for check in attested.commands}
    if work.has_brief and not passed.issuperset(work.checks.trusted):
        return False
    return work.content().matches(attested) and work.is_change_as_verified()


def _is_brief_edited(work: Work) -> bool:
    """Whether the brief is not the one that the attestation names, if it names one."""
    attestation = work.run.attestation
    attested = attestation.evidence.brief if attestation else None
    return work.has_brief and attested not in (None, work.brief_hash)


def _verify_options(session: Session, job: Job, watcher: CheckWatcher) -> VerifyOptions:
    again = session.project.program.done(job.obpi_id)
    return VerifyOptions(watcher, again, runs_untrusted=False)


def _take_in(session: Session, job: Job, paths: list[str]) -> Job:
    """Widen the scope by these files. That does not make another person's run ours."""
    patterns = patterns_for(paths, MOST_PATTERNS)
    if not patterns:
        return job
    return job.with_events(allow(session, job.obpi_id, patterns, take_up=False).events)


def _ask_again(stale: Proposal, moved: Moved, watcher: CheckWatcher) -> Step:
    """Start over for the same run, as a new `gz done` would, even on another branch."""
    session, job = stale.work.session, stale.job
    session.start_over()
    run = session.current(job.obpi_id).run
    if run is None or run.ending == "aborted":
        message = f"{_changed(moved.what)} {job.obpi_id} has no active run here now."
        hint = Hint("To see where things stand:", session.project.program.state())
        raise GzError("STALE_ARTIFACT", message, hint)
    require_no_merge(session, job.request)
    session.tell(f"{_changed(moved.what)} Your answer does not count.")
    if moved.untracked:
        names = listed(moved.untracked)
        session.tell(f"If a program keeps writing to {names}, have git ignore that.")
    step = _advance(session, job, watcher)
    return replace(step, moved=moved.what) if isinstance(step, Proposal) else step


def _changed(what: list[str]) -> str:
    return f"Changed while you were reading: {listed(what)}."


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
        hint = Hint("When you are ready:", program.done(obpi_id))
        # To a script whose one `y` came too late, this code says why.
        code = "STALE_ARTIFACT" if proposal.moved else "NOT_ATTESTED"
        return GzError(code, f"{obpi_id} stays at ceremony.", hint)
    message = f"{objection.summary}, so {obpi_id} is not attested."
    if objection.output and not was_shown:
        message += f"\n{objection.output}"
    if objection.is_to_message:
        done = program.done(obpi_id, message="MESSAGE")
        return GzError("COMMIT_FAILED", message, Hint("To give another message:", done))
    work = confirm(proposal)
    if isinstance(work, Work):
        record_objection(work, objection.summary)
    return GzError("COMMIT_FAILED", message, refused_commit_hint(proposal.work))
