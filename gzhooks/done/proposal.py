"""A proposal: all that is put to a human, as a value, and whether it is still valid.

The checks and git's hooks run first, so that nobody attests what cannot be committed.
"""

from typing import NamedTuple

from msgspec import Struct

from gzhooks.done import messages
from gzhooks.done.attest import Signer, find_signer
from gzhooks.done.commit import CommitHooks, ContentTrial, added_paths, hooks_for
from gzhooks.done.job import Job
from gzhooks.git.commit import Accepted, HookRefusal
from gzhooks.paragraphs import Paragraph, Toned
from gzhooks.review.facts import Review, review, staged_versions_replaced
from gzhooks.review.render import warning
from gzhooks.runs.verify import VerifyOptions, verify
from gzhooks.runs.work import Work
from gzhooks.signing.own_key import Unsigned
from gzhooks.text import listed, one_line

# A hook runner may stop at the first hook that changes a file.
_MOST_ROUNDS = 4


class Seen(Struct, frozen=True):
    """All that a proposal rests on. If any of it changes, the proposal is stale."""

    branch: str | None
    head: str | None
    # The hash of the brief, if it can be read.
    brief: str | None
    # One id for every file but the pipeline's own, in scope or not.
    files: str
    # The staged versions that the commit would replace.
    staged: dict[str, str]


class Proposal(Struct, frozen=True, kw_only=True):
    """What is put to the human."""

    attestor: str
    signer: Signer | Unsigned
    review: Review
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
    def obpi_id(self) -> str:
        return self.job.obpi_id


class Moved(NamedTuple):
    """Why a proposal is stale."""

    what: list[str]
    # Those of them that are untracked files outside the scope, as a log may be.
    untracked: list[str]


def make_proposal(
    job: Job, work: Work, options: VerifyOptions, seen_at_first: Seen
) -> Proposal:
    """Make the proposal for verified work, once the pre-commit hook leaves it as it is.

    A hook that formats files makes a new change, which is verified in turn.
    """
    for _ in range(_MOST_ROUNDS):
        hooks = hooks_for(work)
        trial = hooks.ask_about_content()
        if "pre-commit" not in hooks.to_ask:
            return with_message(job, work, options, trial, seen_at_first, hooks)
        before = work
        job, work = _after_hooks(job, work, options)
        then, now = seen_in(before), seen_in(work)
        is_same_commit = work.uncommitted == before.uncommitted
        is_same_commit &= (then.head, then.brief) == (now.head, now.brief)
        # A runner refuses whenever a hook has changed a file, so it is asked again.
        if then == now or (is_same_commit and not trial.objection):
            break
    else:
        changed = listed(work.changed_since(before)) or "the brief"
        text = f"Each time that it runs, it changes {changed}."
        trial = ContentTrial(HookRefusal("pre-commit", text), {})
    return with_message(job, work, options, trial, seen_at_first)


def with_message(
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
    message, objection, accepted = messages.work_message(work), trial.objection, None
    if objection is None:
        hooks = hooks or hooks_for(work)
        message, answer = messages.try_work_message(work, hooks.ask_about_message)
        if hooks.to_ask - {"pre-commit"}:
            job, work = _after_hooks(job, work, options)
        if isinstance(answer, HookRefusal):
            objection = answer
        else:
            accepted = Accepted(answer, trial.added)
    return Proposal(
        attestor=str(session.actor.name),
        signer=find_signer(session),
        review=review(work),
        message=message,
        objection=objection,
        added_by_hook=added_paths(work, trial.added),
        seen=seen_in(work),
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
    if seen_in(work) == seen_in(before):
        return job, work
    changed = listed(work.changed_since(before))
    if changed:
        work.session.tell(f"A git hook changed {changed}, so the checks run again.")
    recorded, work = verify(work.session, job.obpi_id, work, options)
    return job.with_events(recorded.events), work


def confirm(proposal: Proposal) -> Work | Moved:
    """Read the work again. Returns it if the proposal is valid, or else what moved.

    Nothing else decides this. `answer` asks it before it acts.
    """
    before, session = proposal.work, proposal.work.session
    work = before.read_again()
    session.reload(proposal.obpi_id)
    then, now = proposal.seen, seen_in(work)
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
    return Moved(moved, untracked) if moved else work


def seen_in(work: Work) -> Seen:
    tree, staged = work.tree, staged_versions_replaced(work)
    return Seen(tree.branch, tree.head, work.brief_hash, work.content_id, staged)


# For a person to read


def describe_commit(proposal: Proposal) -> list[Paragraph]:
    """What approving would commit, and where, or why it cannot."""
    subject, *body = _final_message(proposal).split("\n")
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


def _final_message(proposal: Proposal) -> str:
    """The message as git's hooks left it, without our trailer."""
    if proposal.accepted is None:
        return proposal.message
    return messages.without_trailer(proposal.accepted.message, proposal.obpi_id)


def describe_signing(signer: Signer | Unsigned) -> list[Paragraph]:
    """Whose key will sign, or why none will."""
    if isinstance(signer, Signer):
        return [[Toned("You sign as: ", "heading"), str(signer)]]
    return [warning("NOT SIGNED", signer.reason)] if signer.reason else []
