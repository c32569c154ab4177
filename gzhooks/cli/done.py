"""`gz done`, `gz diff` and `gz obpi attest`: a human reviews a change and attests."""

import sys
import termios
from typing import TextIO

from gzhooks.cli.console import (
    Arguments,
    Replies,
    describe_error,
    note,
    say,
    say_json,
    takes_colour,
)
from gzhooks.cli.reject import ask_for_rejection, report_rejection
from gzhooks.cli.runs import ShowProgress, report
from gzhooks.cli.sharing import commit_hint
from gzhooks.cli.which_run import open_run
from gzhooks.done.attest import SecondAttestor, Signer, attest, find_signer
from gzhooks.done.draft import Draft, forget_draft
from gzhooks.done.job import DoneRequest
from gzhooks.done.steps import (
    Decision,
    KnownFailure,
    Proposal,
    Reword,
    SentBack,
    Step,
    Stopped,
    answer,
    describe_commit,
    describe_signing,
    open_for_done,
    propose,
    run_again,
)
from gzhooks.errors import GzError
from gzhooks.git.commit import edit_message, has_chosen_editor
from gzhooks.git.patches import PatchDisplay
from gzhooks.git.versions import status_of
from gzhooks.hints import Hint
from gzhooks.paragraphs import Paragraph, Toned
from gzhooks.pipeline.commands import Reject
from gzhooks.pipeline.decide import require_human
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.config import find_project
from gzhooks.review.facts import patches_of
from gzhooks.review.model import reviewed_files
from gzhooks.review.patch import (
    change_of,
    change_since_rejection,
    completed_run,
    for_reading,
)
from gzhooks.review.render import describe_files, describe_review
from gzhooks.runs.session import Session
from gzhooks.signing.own_key import Unsigned
from gzhooks.text import listed, one_line, output_text

_KEYS = {
    "y": "attest",
    "r": "send it back",
    "d": "see the diff",
    "s": "see what is new",
    "a": "take the other files in",
    "e": "edit the message",
}


def cmd_done(args: Arguments) -> int:
    if args.afresh and (args.id or not args.base):
        args.parser.error("--afresh needs --base, and takes no ID")
    # As in git, each -m is a paragraph.
    message = "\n\n".join(args.message) or None
    with open_for_done(find_project(), note, args.id) as (session, obpi_id):
        request = DoneRequest(
            obpi_id, message, args.all, args.base, args.afresh, args.despite
        )
        return _review(session, request, as_json=args.json)


def _review(session: Session, request: DoneRequest, *, as_json: bool) -> int:
    """Put proposals to the human until the run is committed, sent back or left."""
    # With `--json`, standard output is kept for the answer.
    show, stream = (note, sys.stderr) if as_json else (say, sys.stdout)
    progress, replies, last_review = ShowProgress(), Replies(), None
    step = propose(session, request, progress)
    while isinstance(step, Proposal | KnownFailure):
        if isinstance(step, KnownFailure):
            _offer_to_run_again(step, replies)
            step = run_again(step, progress)
            continue
        if sys.stdin.isatty():
            # What was typed before this review was shown is no answer to it.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        if step.moved or step.review != last_review:
            title = Toned(f"Review of {step.name}", "name")
            show("", title, *describe_review(step.review))
        last_review = step.review
        show("", *describe_commit(step))
        step = _answer(step, _ask(step, stream, replies), progress)
    if isinstance(step, Stopped):
        raise step.refusal
    if isinstance(step, SentBack):
        return report_rejection(session, step.recorded, as_json)
    return report(session, step.recorded, as_json)


def _answer(proposal: Proposal, decision: Decision, progress: ShowProgress) -> Step:
    """Act on the decision. A draft of comments is kept until they are recorded."""
    # A reason from a pipe does not come from the draft.
    if not (isinstance(decision, Reject) and sys.stdin.isatty()):
        return answer(proposal, decision, progress)
    try:
        step = answer(proposal, decision, progress)
    except GzError:
        path = one_line(Draft(proposal.work, proposal.review).path)
        note(Toned(f"Your words were not sent. They are kept in {path}", "warning"))
        raise
    if isinstance(step, SentBack):
        forget_draft(proposal.work.project, proposal.obpi_id)
    return step


def _offer_to_run_again(known: KnownFailure, replies: Replies) -> None:
    """Show the failure, and raise it unless the checks are to run again."""
    failure = known.refusal
    if not sys.stdin.isatty():
        # What a script pipes in is its answer to the review, so it wants one.
        note("The checks have just failed. Any answer but `n` runs them again.")
        if replies.peek().lower() in ("", "n", "no"):
            raise failure
        return
    note(describe_error(failure), "")
    if replies.ask("Run the checks again? [y/N]").lower() not in ("y", "yes"):
        reject = known.session.project.program.reject(known.job.obpi_id)
        message = f"The checks were not run again.\nTo send the work back: {reject}"
        raise GzError(failure.code, message, failure.hint)


def _ask(proposal: Proposal, stream: TextIO, replies: Replies) -> Decision:
    """Read keys until one decides. The diff, if asked for, goes to `stream`."""
    session, review, objection = (
        proposal.work.session,
        proposal.review,
        proposal.objection,
    )
    while True:
        key = _read_key(proposal, replies)
        if key in ("d", "s"):
            for heading, display in patches_of(session, review, only_new=key == "s"):
                stream.writelines(f"{line}\n" for line in heading)
                _show_patch(display, stream)
        elif key == "r":
            rejection = ask_for_rejection(proposal, replies)
            if rejection:
                return rejection
        elif key == "a" and not review.can_take_in:
            note("There is no other file that a change could hold.")
        elif key == "a":
            return "take in"
        elif key == "e" or (key == "y" and objection and objection.is_to_message):
            message = _edit(session, proposal.message, replies)
            if message:
                return Reword(message)
        else:
            return "approve" if key == "y" else "stop"


def _read_key(proposal: Proposal, replies: Replies) -> str:
    keys, review = dict(_KEYS), proposal.review
    despite = ", despite the failure" if review.despite else ""
    question = f"Attest {proposal.name} as {proposal.attestor}{despite}, and commit it?"
    if proposal.objection:
        del keys["y"]
        question = "It cannot be committed as it is. What now?"
    if not review.can_take_in:
        del keys["a"]
    if review.changes_since is not None:
        keys["d"] = "see the whole diff"
    if not review.changes_since:
        del keys["s"]
    if Draft(proposal.work, review).read().words:
        note(
            "",
            Toned(
                "You have comments that are not sent. r opens them, and y drops them.",
                "warning",
            ),
        )
    legend: list[str | Toned] = []
    for key, meaning in keys.items():
        legend += [Toned(key, "command"), f" {meaning}, "]
    note("", [*legend, Toned("n", "command"), " stop"])
    reply = replies.ask(f"{one_line(question)} [{'/'.join(keys)}/N]").lower()
    return "y" if reply == "yes" else reply


def _edit(session: Session, message: str, replies: Replies) -> str:
    """Let the human edit the message. Empty if they change their mind."""
    if sys.stdin.isatty() and has_chosen_editor(session.repository.settings):
        try:
            return edit_message(session.project.root, message)
        except GzError as error:
            note(error.message)
            return ""
    subject = replies.ask("New subject:")
    _, newline, body = message.partition("\n")
    return subject and subject + newline + body


def cmd_diff(args: Arguments) -> int:
    with open_run(args, or_last=True, to_review=True) as (session, obpi_id):
        options = ["--stat"] if args.stat else []
        if args.since_review:
            changes = change_since_rejection(session, obpi_id)
        else:
            changes = change_of(session, obpi_id, args.change)
        if args.json:
            display = session.repository.display(changes)
            patch = output_text(display.text(*options))
            changed = {path: status_of(changes[path]) for path in sorted(changes)}
            say_json({"obpi_id": obpi_id, "changed": changed, "patch": patch})
            return 0
        name = session.name_of(obpi_id)
        if not session.current(obpi_id).active:
            note(f"{name} has ended.")
        if not changes:
            since = " since its last review" if args.since_review else ""
            note(f"{name} changes no file{since}.")
        # A pipe gets the files' own bytes, so that the patch can be applied.
        is_read = sys.stdout.isatty()
        display = (
            for_reading(session, changes)
            if is_read
            else session.repository.display(changes)
        )
        _show_patch(display, sys.stdout, *options)
        return 0


def _show_patch(display: PatchDisplay, stream: TextIO, *options: str) -> None:
    """Show a change as a patch: in git's pager on a terminal, and plainly elsewhere."""
    stream.flush()
    if not stream.isatty():
        stream.buffer.write(display.text(*options))
        stream.flush()
    elif takes_colour(stream):
        display.page(stream, *options)
    else:
        display.page(stream, *options, "--no-color")


def cmd_attest(args: Arguments) -> int:
    if args.change and not args.second:
        args.parser.error("--change goes with --second")
    with open_run(args) as (session, obpi_id):
        if args.second:
            return _attest_second(session, obpi_id, args)
        return _attest_first(session, obpi_id, args)


def _attest_first(session: Session, obpi_id: str, args: Arguments) -> int:
    program = session.project.program
    require_human(session.actor, obpi_id, program)
    signer = find_signer(session)
    recorded = attest(session, obpi_id, args.attestor, args.text, signer)
    lines = _warn_if_unsigned(signer)
    if not recorded.events:
        name = session.name_of(obpi_id)
        advice = (
            f"Nothing was recorded, as {name} has had its ceremony. "
            "To add your attestation to the completed run:"
        )
        lines = [Hint(advice, program.attest_second(obpi_id)), ""]
    return report(session, recorded, args.json, lines)


def _attest_second(session: Session, obpi_id: str, args: Arguments) -> int:
    """Add an attestation to a completed run, and name the others that lack one."""
    attestor = SecondAttestor(session, obpi_id, args.attestor)
    recorded, edits = attestor.attest(args.change, args.text)
    project, program = session.project, session.project.program
    warning = _warn_if_unsigned(attestor.signer)
    lines = ["Nothing was recorded, as you have attested this change.", *warning]
    if recorded.events:
        ledger = project.ledger_for(obpi_id)
        guarded = compile_patterns(project.config.guarded)
        files = reviewed_files(edits, session.repository.trials, guarded.covers)
        advice = "To share it, commit the ledger, and then push:"
        lines = [
            f"{one_line(args.attestor)} attests this change too:",
            *describe_files(files),
            *_override_of(session, obpi_id, args.change),
            *warning,
            commit_hint(project, [ledger], f"Attest {obpi_id}", advice),
        ]
    for change in attestor.changes_left():
        advice = (
            "You have not attested another of its runs on this branch. "
            f"Read `{program.diff(obpi_id, change)}`, then run:"
        )
        lines.append(Hint(advice, program.attest_second(obpi_id, change)))
    return report(session, recorded, args.json, [*lines, ""])


def _override_of(session: Session, obpi_id: str, change: str | None) -> list[Paragraph]:
    """Say that a completed run's checks failed, if its first attestor overrode them."""
    _, run = completed_run(session, obpi_id, change)
    if not (run.despite and run.verified):
        return []
    failed = listed(run.verified.failed_commands)
    text = f"FAILED, and overridden ({one_line(run.despite)}): {failed}"
    return [Toned(text, "warning")]


def _warn_if_unsigned(signer: Signer | Unsigned) -> list[Paragraph]:
    """Return why an attestation is unsigned, or nothing if it is signed."""
    return describe_signing(signer) if isinstance(signer, Unsigned) else []
