"""The question of `gz done`, and its keys."""

import sys

from gzhooks.cli.console import note, say
from gzhooks.cli.patch import show_patch
from gzhooks.errors import GzError
from gzhooks.git.editor import edit_message, has_chosen_editor
from gzhooks.runs.approval import Decision, Proposal, Reword
from gzhooks.runs.workspace import Workspace
from gzhooks.text import one_line
from gzhooks.views.layout import Toned
from gzhooks.views.review import describe_commit, describe_review

_KEYS = {
    "y": "attest",
    "d": "see the diff",
    "a": "take the other files in",
    "e": "edit the message",
}


class Question:
    """Each call shows what is new in the proposal, and asks for a decision."""

    def __init__(self, workspace: Workspace, *, as_json: bool) -> None:
        self._workspace = workspace
        # With `--json`, standard output is kept for the answer.
        self._show = note if as_json else say
        self._stream = sys.stderr if as_json else sys.stdout
        self._last: Proposal | None = None

    def __call__(self, proposal: Proposal) -> Decision:
        if self._last is None or self._last.review != proposal.review:
            title = Toned(f"Review of {proposal.obpi_id}", "name")
            self._show("", title, *describe_review(proposal.review))
        self._last = proposal
        self._show("", *describe_commit(proposal))
        objection = proposal.objection
        while True:
            key = self._read_key(proposal)
            if key == "d":
                show_patch(self._workspace, proposal.review.changes, self._stream)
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
        settings = self._workspace.session.git_settings
        if sys.stdin.isatty() and has_chosen_editor(settings):
            try:
                return edit_message(self._workspace.project.root, message)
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
