"""The question of `gz done`, and its keys."""

import sys
import termios

from gzhooks.cli.console import note, say
from gzhooks.cli.patch import show_patch
from gzhooks.done.proposal import Proposal, describe_commit
from gzhooks.done.steps import Decision, Reword
from gzhooks.errors import GzError
from gzhooks.git.display import edit_message, has_chosen_editor
from gzhooks.paragraphs import Toned
from gzhooks.review.render import describe_review
from gzhooks.runs.session import Session
from gzhooks.text import one_line

_KEYS = {
    "y": "attest",
    "d": "see the diff",
    "a": "take the other files in",
    "e": "edit the message",
}


class Question:
    """Puts one proposal after another to the human."""

    def __init__(self, session: Session, *, as_json: bool) -> None:
        self._session = session
        # With `--json`, standard output is kept for the answer.
        self._show = note if as_json else say
        self._stream = sys.stderr if as_json else sys.stdout
        self._last: Proposal | None = None

    def ask(self, proposal: Proposal) -> Decision:
        """Show what is new in the proposal, and read the reply."""
        if proposal.moved and sys.stdin.isatty():
            # Whatever was typed ahead was meant for the last proposal.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        is_new = self._last is None or self._last.review != proposal.review
        if is_new or proposal.moved:
            title = Toned(f"Review of {proposal.obpi_id}", "name")
            self._show("", title, *describe_review(proposal.review))
        self._last = proposal
        self._show("", *describe_commit(proposal))
        objection = proposal.objection
        while True:
            key = self._read_key(proposal)
            if key == "d":
                show_patch(self._session, proposal.review.changes, self._stream)
            elif key == "a" and not proposal.review.can_take_in:
                note("There is no other file that a change could hold.")
            elif key == "a":
                return "take in"
            elif key == "e" or (key == "y" and objection and objection.is_to_message):
                message = self._edited(proposal.message)
                if message:
                    return Reword(message)
            else:
                return "approve" if key == "y" else "stop"

    def _read_key(self, proposal: Proposal) -> str:
        keys = dict(_KEYS)
        question = f"Attest {proposal.obpi_id} as {proposal.attestor}, and commit it?"
        if proposal.objection:
            del keys["y"]
            question = "It cannot be committed as it is. What now?"
        if not proposal.review.can_take_in:
            del keys["a"]
        legend: list[str | Toned] = []
        for key, meaning in keys.items():
            legend += [Toned(key, "command"), f" {meaning}, "]
        note("", [*legend, Toned("n", "command"), " stop"])
        reply = _read_line(f"{one_line(question)} [{'/'.join(keys)}/N]").lower()
        return "y" if reply == "yes" else reply

    def _edited(self, message: str) -> str:
        """Empty if the human has changed their mind."""
        settings = self._session.repository.settings
        if sys.stdin.isatty() and has_chosen_editor(settings):
            try:
                return edit_message(self._session.project.root, message)
            except GzError as error:
                note(error.message)
                return ""
        subject = _read_line("New subject:")
        _, newline, body = message.partition("\n")
        return subject and subject + newline + body


def _read_line(prompt: str) -> str:
    print(f"{prompt} ", end="", file=sys.stderr, flush=True)
    reply = sys.stdin.readline().strip()
    if not sys.stdin.isatty():
        note(reply)  # No terminal has echoed it.
    return reply
