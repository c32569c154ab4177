"""The hook behind `/gz-done`: `gz done` in two steps, since a hook cannot ask.

The first call shows a proposal, with a code that is derived from it. The second brings
the code, and approves only a proposal that has the same one. Nothing else is kept. To
send the work back needs no code. This is the only agent's hook that writes events.

It runs on UserPromptExpansion. The host expands a user-only skill only for a prompt
that was typed: not for the model's Skill tool, a schedule, a subagent or another
session. What is left to rule out here is a start from the model's shell, of this script
or of another Claude Code.
"""

import hashlib
import os
import sys
from contextlib import redirect_stderr

import msgspec
from msgspec.structs import replace

from gzhooks.agents import (
    ANY_AGENT_VARIABLE,
    CLAUDE,
    act_as_the_person,
)
from gzhooks.done.job import DoneRequest
from gzhooks.done.steps import (
    Finished,
    KnownFailure,
    Proposal,
    Seen,
    Step,
    Stopped,
    answer,
    describe_commit,
    describe_signing,
    open_for_done,
    propose,
)
from gzhooks.errors import GzError
from gzhooks.hints import Hint, NextCommand
from gzhooks.hosts import as_object, json_line
from gzhooks.hosts.claude import TITLE, began_in, other_sender, skill
from gzhooks.hosts.claude.arguments import (
    CODE_LENGTH,
    COMMAND,
    USAGE,
    TypedRejection,
    TypedRequest,
    is_rejection,
    parse_arguments,
)
from gzhooks.hosts.gate_process import read_input, reject_input
from gzhooks.paragraphs import Paragraph, as_text
from gzhooks.pipeline.events import canonical
from gzhooks.pipeline.state import position
from gzhooks.project import find_root
from gzhooks.project.config import load_project
from gzhooks.project.layout import program_in
from gzhooks.review.facts import patches_of
from gzhooks.review.rejections import (
    WILL_BE_COMMITTED,
    describe_for_model,
    describe_rejections,
    rejections_of,
)
from gzhooks.review.render import describe_review
from gzhooks.runs.checks import CheckWatcher
from gzhooks.runs.reject import reject_as_typed
from gzhooks.runs.select import no_own_run, run_to_review
from gzhooks.shortcuts import parse_json
from gzhooks.text import counted, inert, one_line, output_text

_EVENT = "UserPromptExpansion"
_ATTENDED = "CLAUDE_CODE_SESSION_ATTENDED"
# The host sets this only for the model's commands, and what they start inherits it.
_IN_THE_MODELS_SHELL = "CLAUDE_CODE_EXECPATH"
_MOST_PATCH_LINES = 300
_MOST_PATCH_CHARACTERS = 30_000
_MOST_REVIEW_LINES = 1_000


class _Expansion(msgspec.Struct):
    hook_event_name: str
    cwd: str
    command_name: str
    command_args: str = ""
    command_source: str = ""


def main() -> int:
    try:
        payload = as_object(parse_json(read_input()), "it")
        if other_sender(payload):
            return 0
        typed = msgspec.convert(payload, _Expansion)
        folder = os.path.realpath(typed.cwd)
    except ValueError as error:
        return reject_input("pipeline-approve", TITLE, error)
    if (typed.hook_event_name, typed.command_name) != (_EVENT, skill.NAME):
        return 0
    try:
        output = _respond(typed, folder)
    except OSError as error:
        output = _block(f"{COMMAND} could not finish: {error}.")
    except Exception as error:
        from gzhooks import crash

        output = _block(crash.report(error))
    sys.stdout.buffer.write(output)
    return 0


def _respond(typed: _Expansion, folder: str) -> bytes:
    # Half a surrogate pair, which JSON allows, could go in no commit message.
    arguments = typed.command_args.encode(errors="replace").decode()
    exchange = _Exchange()
    try:
        root = _require_a_person(typed, folder)
        request = parse_arguments(arguments)
        if isinstance(request, TypedRejection):
            exchange.send_back(root, folder, request)
        else:
            exchange.carry_out(root, request)
    except GzError as error:
        if is_rejection(arguments):
            # The host has emptied its input box.
            exchange.note(f"You typed: {COMMAND} {arguments}")
        exchange.note_refusal(error)
    return exchange.output()


def _require_a_person(typed: _Expansion, folder: str) -> str:
    """Act for the person who typed the command, or refuse. Returns their project."""
    # A conversation that has left its project's folder still belongs to it.
    root = find_root(folder) or find_root(os.path.realpath(began_in(folder)))
    program = program_in(root)
    in_terminal = Hint("A human must run, in their own terminal:", program.done())
    objection = _objection_to_caller(typed)
    if objection:
        raise _refusal(objection, in_terminal)
    if root is None:
        raise _refusal(f"{folder} is in no project", Hint("Run:", program.init()))
    flaw = skill.flaw(folder, began_in(folder))
    if flaw:
        raise _refusal(flaw, Hint("To mend that, run in a terminal:", program.init()))

    act_as_the_person()
    # The checks are the agent's code, and must not be able to pass for the host.
    del os.environ[_ATTENDED]
    return root


def _objection_to_caller(typed: _Expansion) -> str | None:
    """A reason to doubt that a person typed the command in Claude Code, or None."""
    is_a_hook = os.environ.get(ANY_AGENT_VARIABLE, "").endswith("_harness")
    if not is_a_hook or os.environ.get("CLAUDE_PID") != str(os.getppid()):
        return f"this script was not started by {TITLE} itself"
    if os.environ.get(_ATTENDED) != "1":
        return "no person attends this conversation, as under `claude -p`"
    if _IN_THE_MODELS_SHELL in os.environ:
        return f"this {TITLE} was started from an agent's shell"
    if typed.command_source != "projectSettings":
        return f"a skill from outside the project has the name {skill.NAME}"
    return None


def _refusal(reason: str, hint: Hint) -> GzError:
    return GzError(
        "HUMAN_REQUIRED", f"Nothing was approved or sent back: {reason}.", hint
    )


def _block(text: str) -> bytes:
    """The answer that blocks the prompt, so that the model sees no review or code."""
    output = {"decision": "block", "reason": inert(text)}
    details = {"hookEventName": _EVENT, "suppressOriginalPrompt": True}
    return json_line({**output, "hookSpecificOutput": details})


class _Exchange:
    """Carries out one `/gz-done`, and gathers the output for person and model."""

    def __init__(self) -> None:
        self._said: list[Paragraph] = []
        self._completed: str | None = None
        # What the model is told. With nothing, it is not called.
        self._news: str | None = None

    def send_back(self, root: str, folder: str, typed: TypedRejection) -> None:
        typed_id, reason, comments = typed
        with open_for_done(load_project(root), self.note, typed_id) as (session, named):
            project, program = session.project, session.project.program
            obpi_id = named or run_to_review(session, _rejecting)
            if obpi_id is None:
                raise no_own_run(session, _rejecting)
            recorded = reject_as_typed(
                session, obpi_id, reason, comments, folder=folder, via=CLAUDE.name
            )
            run = recorded.obpi.runs[0]
            rejections = rejections_of(run, session.repository.objects)
        self._said += describe_rejections(rejections[-1:])
        self._said.append(
            f"{session.name_of(obpi_id)} is open again. {WILL_BE_COMMITTED}"
        )
        where = "" if project.root == root else f", in {one_line(project.root)}"
        verify = program.verify(obpi_id)
        self._news = (
            f"gzhooks: the user sent {obpi_id} back. Its files are open{where}.\n"
            f"{describe_for_model(rejections, project)}\n"
            f"Make those changes now. When you have finished, run `{verify}`."
        )

    def carry_out(self, root: str, typed: TypedRequest) -> None:
        project = load_project(root)
        with (
            # Nobody reads our stderr here. What a git hook says goes in the response.
            open(os.devnull, "w") as nowhere,
            redirect_stderr(nowhere),
            open_for_done(project, self.note, typed.obpi) as (session, obpi_id),
        ):
            request = DoneRequest(
                obpi_id,
                typed.message,
                typed.take_all,
                despite=typed.despite,
                again=typed.again,
                via=CLAUDE.name,
            )
            step = propose(session, request, CheckWatcher())
            if isinstance(step, Proposal):
                step = self._answer(step, typed)
        if isinstance(step, Finished):
            if step.recorded.events:
                self._completed = step.recorded.obpi.id
            self._said.append(f"{session.name_of(step.recorded.obpi.id)} is completed.")
        elif isinstance(step, KnownFailure):
            advice = "If it may pass now, run the checks again:"
            again = Hint(advice, _typed_here(step.job.obpi_id, "again"))
            self.note_refusal(GzError(step.refusal.code, step.refusal.message, again))
        # To stop at the review is the first step's purpose, unless a hook refuses it.
        elif isinstance(step, Stopped) and step.refusal.code == "COMMIT_FAILED":
            self.note_refusal(step.refusal)

    def note(self, text: str) -> None:
        self._said.append(text)

    def note_refusal(self, error: GzError) -> None:
        hint = _hint_for_here(error.hint)
        if error.code == "HUMAN_REQUIRED":
            hint = error.hint  # It is for a terminal.
        elif error.code == "UNKNOWN_OBPI":
            # Any word that means nothing else is taken for an id.
            hint = USAGE
        self._said += ["", error.message_for_people]
        if error.code == "VERIFICATION_FAILED":
            override = _typed_here("--despite", "REASON")
            self._said.append(
                f"If a check cannot pass here, you can override it: {override}"
            )
        self._said.append(hint)

    def output(self) -> bytes:
        text = as_text(self._said).strip()
        news = self._news
        if self._completed:
            news = (
                f"gzhooks: the user reviewed and approved {self._completed}. "
                "Its run is complete and its work is committed, but not pushed. "
                "Its files are closed, and more work needs a run."
            )
        if news is None:
            return _block(text)
        details = {"hookEventName": _EVENT, "additionalContext": inert(news)}
        return json_line({"systemMessage": inert(text), "hookSpecificOutput": details})

    def _answer(self, proposal: Proposal, typed: TypedRequest) -> Step:
        """Approve the proposal if the code is its own. Otherwise show it, and stop."""
        # A hook that writes a file each time must not keep every code from fitting.
        views = (proposal.seen, proposal.seen_at_first)
        if typed.code in [_code_of(proposal, seen) for seen in views]:
            step = self._approve(proposal)
            if not isinstance(step, Proposal):
                return step
            if self._completed:
                self._said.append(Hint("More work needs your review:", _typed_here()))
                return step
            proposal = step
        if typed.code:
            self._said.append(
                f"NOTHING WAS APPROVED: the code {typed.code} is stale or mistyped. "
                "This is the work as it is now."
            )
        if typed.patch:
            self._said += _patch(proposal, only_new=typed.patch == "since")
        self._said += _review(proposal, typed)
        return answer(proposal, "stop", CheckWatcher())

    def _approve(self, proposal: Proposal) -> Step:
        try:
            return answer(proposal, "approve", CheckWatcher())
        finally:
            # A later run's refusal does not undo the one that was approved.
            run = proposal.work.session.current(proposal.obpi_id).run
            if position(run) == "completed":
                self._completed = proposal.obpi_id


def _review(proposal: Proposal, typed: TypedRequest) -> list[Paragraph]:
    """The review, and what the person can type next."""
    obpi_id = proposal.obpi_id
    lines = ["", f"Review of {proposal.name}", *describe_review(proposal.review)]
    lines += ["", *describe_commit(proposal), ""]
    if as_text(lines).count("\n") > _MOST_REVIEW_LINES:
        advice = (
            f"The review of {proposal.name} is too long for here. In a terminal, run:"
        )
        return [Hint(advice, proposal.work.project.program.done(obpi_id))]
    named = [obpi_id] if typed.obpi else []
    despite = ["--despite", proposal.review.despite] if proposal.review.despite else []
    ways = {"diff": "To see the patch"}
    if proposal.review.changes_since:
        ways = {"since": "To see what is new", "diff": "To see the whole patch"}
    if proposal.review.can_take_in:
        ways["all"] = "To take the other files in"
    for word, meaning in ways.items():
        if word != typed.patch:
            lines.append(f"{meaning}: {_typed_here(*named, word, *despite)}")
    reject = f"{_typed_here(*named, 'reject', 'REASON')} [--at PATH:LINE TEXT]..."
    lines.append(f"To send it back, in words that will be committed: {reject}")
    if not proposal.objection:
        advice = (
            f"To attest it as {one_line(proposal.attestor)} and commit it, type "
            "this. `-m MESSAGE` may follow:"
        )
        code = _code_of(proposal, proposal.seen)
        lines.append(Hint(advice, _typed_here(*named, code, *despite)))
    return lines


def _code_of(proposal: Proposal, seen: Seen) -> str:
    """A short hash of what the proposal shows, and of what it rests on.

    It leaves out the checks' times and output, which vary for one change, and the
    commit's message, which may come with the code.
    """
    review = proposal.review
    checks = [(check.command, check.exit_code) for check in review.commands]
    shown = replace(review, checks=[], commands=(), last_lines=[], failures={})
    who = [proposal.attestor, as_text(describe_signing(proposal.signer))]
    facts = [proposal.obpi_id, seen, shown, checks, proposal.added_by_hook, who]
    return hashlib.sha256(canonical(facts)).hexdigest()[:CODE_LENGTH]


def _patch(proposal: Proposal, *, only_new: bool) -> list[Paragraph]:
    """The proposal's patch, cut to what the host can show."""
    patch, session = "", proposal.work.session
    for heading, display in patches_of(session, proposal.review, only_new=only_new):
        patch += "".join(f"{line}\n" for line in heading) + output_text(display.text())
    whole_lines = patch[:_MOST_PATCH_CHARACTERS].split("\n")[:-1]
    kept = whole_lines[:_MOST_PATCH_LINES]
    shown: list[Paragraph] = ["", *kept]
    left = patch.count("\n") - len(kept)
    if left:
        more = counted(left, "more line")
        advice = f"THE PATCH IS CUT, and has {more}. To see it all, run in a terminal:"
        diff = proposal.work.project.program.diff(proposal.obpi_id)
        shown += ["", Hint(advice, diff)]
    return shown


def _typed_here(*words: str) -> NextCommand:
    return NextCommand(COMMAND, *words)


def _rejecting(obpi_id: str) -> NextCommand:
    return _typed_here(obpi_id, "reject", "REASON")


def _hint_for_here(hint: Hint) -> Hint:
    """The hint with `/gz-done` in place of `gz done`, where that does the same."""
    words = hint.command.words if hint.command else ()
    if words[1:2] != ("done",) or "--base" in words:
        return hint
    return Hint(hint.advice, _typed_here(*words[2:]))
