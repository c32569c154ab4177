"""`gz done` in two steps, for a host whose hook cannot ask a question.

The first call shows the review, with a code that is derived from what it shows.
The second brings the code, and approves only a review that has the same one. Nothing is
kept in between, and both go through `runs/finish.py`, as the terminal does.
"""

import hashlib
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from gzhooks.config.load import load_project
from gzhooks.errors import GzError
from gzhooks.git.display import PatchDisplay
from gzhooks.hints import Hint, NextCommand
from gzhooks.hosts.approval_arguments import (
    CODE_LENGTH,
    TypedRequest,
    parse_request,
    usage,
)
from gzhooks.pipeline.events import canonical
from gzhooks.pipeline.transitions import position
from gzhooks.runs.approval import Decision, Proposal
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.choice import session_at_run
from gzhooks.runs.finish import FinishRequest, finish
from gzhooks.runs.session import Session
from gzhooks.runs.workspace import Workspace, open_workspace
from gzhooks.text import counted, one_line
from gzhooks.views.layout import Paragraph, as_text
from gzhooks.views.review import describe_commit, describe_review, describe_signing

_MOST_PATCH_LINES = 300
_MOST_PATCH_CHARACTERS = 30_000
_MOST_REVIEW_LINES = 1_000


class Response(NamedTuple):
    for_person: str
    # Empty unless a run was completed.
    for_model: str = ""


def respond(root: str, command: str, arguments: str, via: str) -> Response:
    """The person typed `command` and `arguments` in the host that `via` names."""
    exchange = _Exchange(command)
    try:
        exchange.carry_out(root, parse_request(command, arguments), via)
    except GzError as error:
        exchange.note_refusal(error)
    return exchange.response()


def code_of(proposal: Proposal) -> str:
    """This leaves out the checks' times and output, and the commit's message.

    The first two vary for one change, and the last may come with the code.
    """
    review = proposal.review
    checks = [check.command for check in review.commands]
    shown = replace(review, commands=(), last_lines=[])
    who = [proposal.attestor, as_text(describe_signing(proposal.signer))]
    facts = [proposal.obpi_id, shown, checks, proposal.added_by_hook, who]
    return hashlib.sha256(canonical(facts)).hexdigest()[:CODE_LENGTH]


class _Exchange:
    """Gathers what one call has to say."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._said: list[Paragraph] = []
        self._approved: str | None = None
        self._completed: str | None = None

    def carry_out(self, root: str, typed: TypedRequest, via: str) -> None:
        session, obpi_id = Session(load_project(root), self._said.append), None
        if typed.obpi:
            session, obpi_id = session_at_run(session, typed.obpi)
        request = FinishRequest(obpi_id, typed.message, typed.take_all, via=via)
        with open_workspace(session) as workspace:
            ask = partial(self._decide, workspace, typed)
            try:
                recorded = finish(workspace, request, ask, CheckWatcher())
            finally:
                # A later run's refusal does not undo the one that was approved.
                self._note_if_completed(session, self._approved)
        if recorded.events:
            self._note_if_completed(session, recorded.obpi.id)
        self._said.append(f"{recorded.obpi.id} is completed.")

    def note_refusal(self, error: GzError) -> None:
        # To stop at the review is the first step's purpose.
        if error.code == "NOT_ATTESTED":
            return
        hint = self._as_typed_here(error.hint)
        if error.code == "UNKNOWN_OBPI":
            # Any word that means nothing else is taken for an id.
            hint = usage(self._command)
        self._said += ["", error.message, hint]

    def response(self) -> Response:
        text = as_text(self._said).strip()
        if self._completed is None:
            return Response(text)
        news = (
            f"gzhooks: the user reviewed and approved {self._completed}. Its run is "
            "complete and its work is committed, but not pushed. "
            "Its files are closed, and more work needs a run."
        )
        return Response(text, news)

    def _note_if_completed(self, session: Session, obpi_id: str | None) -> None:
        if obpi_id and position(session.current(obpi_id).run) == "completed":
            self._completed = obpi_id

    def _decide(
        self, workspace: Workspace, typed: TypedRequest, proposal: Proposal
    ) -> Decision:
        if self._approved:
            self._said.append(Hint("More work needs your review:", self._typing()))
            return "stop"
        if typed.code == code_of(proposal):
            self._approved = proposal.obpi_id
            return "approve"
        if typed.code:
            self._said.append(
                f"NOTHING WAS APPROVED: the code {typed.code} is stale or mistyped. "
                "This is the work as it is now."
            )
        if typed.wants_diff:
            self._said += _patch(workspace, proposal)
        self._said += self._review(workspace, typed, proposal)
        return "stop"

    def _review(
        self, workspace: Workspace, typed: TypedRequest, proposal: Proposal
    ) -> list[Paragraph]:
        obpi_id = proposal.obpi_id
        lines = ["", f"Review of {obpi_id}", *describe_review(proposal.review)]
        lines += ["", *describe_commit(proposal), ""]
        if as_text(lines).count("\n") > _MOST_REVIEW_LINES:
            advice = (
                f"The review of {obpi_id} is too long for here. In a terminal, run:"
            )
            return [Hint(advice, workspace.project.program.done(obpi_id))]
        named = [obpi_id] if typed.obpi else []
        if not typed.wants_diff:
            lines.append(f"To see the patch: {self._typing(*named, 'diff')}")
        if proposal.review.can_take_in:
            lines.append(f"To take the other files in: {self._typing(*named, 'all')}")
        if not proposal.objection:
            advice = (
                f"To attest it as {one_line(proposal.attestor)} and commit it, type "
                "this. `-m MESSAGE` may follow:"
            )
            lines.append(Hint(advice, self._typing(*named, code_of(proposal))))
        return lines

    def _typing(self, *words: str) -> NextCommand:
        return NextCommand(self._command, *words)

    def _as_typed_here(self, hint: Hint) -> Hint:
        words = hint.command.words if hint.command else ()
        if words[1:2] != ("done",) or "--base" in words:
            return hint
        return Hint(hint.advice, self._typing(*words[2:]))


def _patch(workspace: Workspace, proposal: Proposal) -> list[Paragraph]:
    display = PatchDisplay(workspace.where, workspace.objects, proposal.review.changes)
    patch = display.text().decode(errors="backslashreplace")
    whole_lines = patch[:_MOST_PATCH_CHARACTERS].split("\n")[:-1]
    kept = whole_lines[:_MOST_PATCH_LINES]
    shown: list[Paragraph] = ["", *kept]
    left = patch.count("\n") - len(kept)
    if left:
        more = counted(left, "more line")
        advice = f"THE PATCH IS CUT, and has {more}. To see it all, run in a terminal:"
        shown += ["", Hint(advice, workspace.project.program.diff(proposal.obpi_id))]
    return shown
