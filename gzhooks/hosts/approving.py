"""`gz done` in two steps, for a host whose hook cannot ask a question.

The first call shows a proposal, with a code that is derived from it. The second brings
the code, and approves only a proposal that has the same one. Nothing else is kept.
"""

import hashlib
import os
from contextlib import redirect_stderr
from typing import NamedTuple

from msgspec.structs import replace

from gzhooks.done.proposal import Proposal, Seen, describe_commit, describe_signing
from gzhooks.done.select import DoneRequest
from gzhooks.done.steps import Finished, Step, Stopped, answer, open_for_done, propose
from gzhooks.errors import GzError
from gzhooks.git.display import PatchDisplay
from gzhooks.hints import Hint, NextCommand
from gzhooks.hosts.approval_arguments import (
    CODE_LENGTH,
    TypedRequest,
    parse_request,
    usage,
)
from gzhooks.paragraphs import Paragraph, as_text
from gzhooks.pipeline.events import canonical
from gzhooks.pipeline.state import position
from gzhooks.project.config import load_project
from gzhooks.review.render import describe_review
from gzhooks.runs.checks import CheckWatcher
from gzhooks.text import counted, one_line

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


def code_of(proposal: Proposal, seen: Seen) -> str:
    """A short hash of what the proposal shows, and of what it rests on.

    It leaves out the checks' times and output, which vary for one change, and the
    commit's message, which may come with the code.
    """
    review = proposal.review
    checks = [check.command for check in review.commands]
    shown = replace(review, commands=(), last_lines=[])
    who = [proposal.attestor, as_text(describe_signing(proposal.signer))]
    facts = [proposal.obpi_id, seen, shown, checks, proposal.added_by_hook, who]
    return hashlib.sha256(canonical(facts)).hexdigest()[:CODE_LENGTH]


class _Exchange:
    """Gathers what one call has to say."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._said: list[Paragraph] = []
        self._completed: str | None = None

    def carry_out(self, root: str, typed: TypedRequest, via: str) -> None:
        project, tell = load_project(root), self._said.append
        with (
            # Nobody reads our stderr here. What a git hook says goes in the response.
            open(os.devnull, "w") as nowhere,
            redirect_stderr(nowhere),
            open_for_done(project, tell, typed.obpi) as (session, obpi_id),
        ):
            request = DoneRequest(obpi_id, typed.message, typed.take_all, via=via)
            step = propose(session, request, CheckWatcher())
            if isinstance(step, Proposal):
                step = self._answer(step, typed)
        if isinstance(step, Finished):
            if step.recorded.events:
                self._completed = step.recorded.obpi.id
            self._said.append(f"{step.recorded.obpi.id} is completed.")
        # To stop at the review is the first step's purpose, unless a hook refuses it.
        elif isinstance(step, Stopped) and step.refusal.code == "COMMIT_FAILED":
            self.note_refusal(step.refusal)

    def note_refusal(self, error: GzError) -> None:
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

    def _answer(self, proposal: Proposal, typed: TypedRequest) -> Step:
        """Approve the proposal if the code is its own. Otherwise show it, and stop."""
        # A hook that writes a file each time must not keep every code from fitting.
        codes = [
            code_of(proposal, proposal.seen),
            code_of(proposal, proposal.seen_at_first),
        ]
        if typed.code in codes:
            step = self._approve(proposal)
            if not isinstance(step, Proposal):
                return step
            if self._completed:
                self._said.append(Hint("More work needs your review:", self._typing()))
                return step
            proposal = step
        if typed.code:
            self._said.append(
                f"NOTHING WAS APPROVED: the code {typed.code} is stale or mistyped. "
                "This is the work as it is now."
            )
        if typed.wants_diff:
            self._said += _patch(proposal)
        self._said += self._review(typed, proposal)
        return answer(proposal, "stop", CheckWatcher())

    def _approve(self, proposal: Proposal) -> Step:
        try:
            return answer(proposal, "approve", CheckWatcher())
        finally:
            # A later run's refusal does not undo the one that was approved.
            run = proposal.work.session.current(proposal.obpi_id).run
            if position(run) == "completed":
                self._completed = proposal.obpi_id

    def _review(self, typed: TypedRequest, proposal: Proposal) -> list[Paragraph]:
        obpi_id = proposal.obpi_id
        lines = ["", f"Review of {obpi_id}", *describe_review(proposal.review)]
        lines += ["", *describe_commit(proposal), ""]
        if as_text(lines).count("\n") > _MOST_REVIEW_LINES:
            advice = (
                f"The review of {obpi_id} is too long for here. In a terminal, run:"
            )
            return [Hint(advice, proposal.work.project.program.done(obpi_id))]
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
            code = code_of(proposal, proposal.seen)
            lines.append(Hint(advice, self._typing(*named, code)))
        return lines

    def _typing(self, *words: str) -> NextCommand:
        return NextCommand(self._command, *words)

    def _as_typed_here(self, hint: Hint) -> Hint:
        words = hint.command.words if hint.command else ()
        if words[1:2] != ("done",) or "--base" in words:
            return hint
        return Hint(hint.advice, self._typing(*words[2:]))


def _patch(proposal: Proposal) -> list[Paragraph]:
    display = PatchDisplay(proposal.work.repository, proposal.review.changes)
    patch = display.text().decode(errors="backslashreplace")
    whole_lines = patch[:_MOST_PATCH_CHARACTERS].split("\n")[:-1]
    kept = whole_lines[:_MOST_PATCH_LINES]
    shown: list[Paragraph] = ["", *kept]
    left = patch.count("\n") - len(kept)
    if left:
        more = counted(left, "more line")
        advice = f"THE PATCH IS CUT, and has {more}. To see it all, run in a terminal:"
        shown += [
            "",
            Hint(advice, proposal.work.project.program.diff(proposal.obpi_id)),
        ]
    return shown
