"""`gz reject`, and `r` in `gz done`: a human says what should change."""

import os
import sys

from gzhooks.cli.console import Arguments, Replies, note
from gzhooks.cli.runs import report
from gzhooks.cli.sharing import commit_hint
from gzhooks.cli.which_run import open_run
from gzhooks.done.draft import Draft, Typed
from gzhooks.done.steps import Proposal
from gzhooks.errors import GzError
from gzhooks.git.commit import has_chosen_editor, run_editor
from gzhooks.paragraphs import Paragraph
from gzhooks.pipeline.commands import Reject
from gzhooks.review.rejections import (
    WILL_BE_COMMITTED,
    describe_rejections,
    describe_words,
    rejections_of,
    reviewed_comment,
)
from gzhooks.runs.reject import reject_as_typed
from gzhooks.runs.session import Recorded, Session


def cmd_reject(args: Arguments) -> int:
    if not (args.message or args.at):
        args.parser.error("say what should change, with -m REASON")
    # As in git, each -m is a paragraph.
    reason = "\n\n".join(args.message)
    try:
        with open_run(args, to_review=True) as (session, obpi_id):
            here = os.path.realpath(".")
            recorded = reject_as_typed(session, obpi_id, reason, args.at, folder=here)
            note(WILL_BE_COMMITTED)
            return report_rejection(session, recorded, args.json)
    except GzError as error:
        if error.code != "UNKNOWN_OBPI":
            raise
        hint = "If that word belongs to your text, put the whole text in quotes."
        raise GzError(error.code, error.message, hint) from None


def report_rejection(session: Session, recorded: Recorded, as_json: bool) -> int:
    """Say what was sent back, and how it reaches the agent."""
    project, obpi_id, run = session.project, recorded.obpi.id, recorded.obpi.runs[0]
    rejections = rejections_of(run, session.repository.objects)
    lines: list[Paragraph] = [*describe_rejections(rejections[-1:]), ""]
    if run.counts_for(session.actor.person):
        state = project.program.state()
        lines.append(
            f"A new conversation starts with this. Tell a running agent: see `{state}`."
        )
    else:
        advice = "For this to reach the run's owner, commit the ledger, and then push:"
        ledger = [project.ledger_for(obpi_id)]
        lines.append(commit_hint(project, ledger, f"Send {obpi_id} back", advice))
    return report(session, recorded, as_json, [*lines, ""], rejections=rejections)


def ask_for_rejection(proposal: Proposal, replies: Replies) -> Reject | None:
    """Ask what should change. None if the human sends nothing after all."""
    note(WILL_BE_COMMITTED)
    if not sys.stdin.isatty():
        reason = replies.ask("What should change?")
        return Reject(reason) if reason else None

    draft = Draft(proposal.work, proposal.review)
    has_editor = has_chosen_editor(proposal.work.repository.settings)
    if not (has_editor or draft.read().words):
        reason = replies.ask(
            "What should change? (Enter alone opens the diff in an editor)"
        )
        if reason:
            draft.write(reason)
            return Reject(reason)
    draft.write()
    return _from_editor(proposal, draft, replies)


def _from_editor(proposal: Proposal, draft: Draft, replies: Replies) -> Reject | None:
    """Open the draft until the human sends its words, or leaves them for later."""
    while True:
        before = draft.read()
        try:
            run_editor(proposal.work.project.root, draft.path)
        except GzError as error:
            note(error.message)
            return None
        typed = draft.read()
        if not typed.words:
            note("You typed no comment, so nothing is sent back.")
            return None
        rejection = draft.as_rejection(typed)
        # To quit the editor without a change is not to send what was there already.
        if not typed.is_doubtful and typed.words != before.words:
            return rejection
        key = _confirm(proposal, rejection, typed, replies)
        if key != "e":
            return rejection if key in ("y", "yes") else None


def _confirm(
    proposal: Proposal, rejection: Reject, typed: Typed, replies: Replies
) -> str:
    objects = proposal.work.repository.objects
    comments = [reviewed_comment(each, objects) for each in rejection.comments]
    why = (
        "Lines of the diff itself were changed or copied. " if typed.is_doubtful else ""
    )
    note(
        "",
        f"{why}This would be sent back:",
        *describe_words(rejection.reason, comments),
    )
    return replies.ask("Send it, or edit it again? [y/e/N]").lower()
