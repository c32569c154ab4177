"""The hook behind `/gz-done`, on UserPromptExpansion. It alone writes events.

The host expands a user-only skill only for a prompt that was typed: not for the model's
Skill tool, a schedule, a subagent or another session. What is left to rule out here is
a start from the model's shell, of this script or of another Claude Code.
"""

import os
import sys

import msgspec

from gzhooks.agents import ANY_AGENT_VARIABLE, act_as_the_person
from gzhooks.hints import Hint
from gzhooks.hosts import as_object, json_line
from gzhooks.hosts.approving import Response, respond
from gzhooks.hosts.claude import skill
from gzhooks.hosts.claude.agent import AGENT, APPROVAL, SKILL_NAME
from gzhooks.hosts.claude.protocol import TITLE, began_in, other_sender
from gzhooks.hosts.gate_process import read_input, reject_input
from gzhooks.project.layout import program_in
from gzhooks.project.locate import find_root
from gzhooks.shortcuts import parse_json
from gzhooks.text import inert

_EVENT = "UserPromptExpansion"
_ATTENDED = "CLAUDE_CODE_SESSION_ATTENDED"
# The host sets this only for the model's commands, and what they start inherits it.
_IN_THE_MODELS_SHELL = "CLAUDE_CODE_EXECPATH"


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
    if (typed.hook_event_name, typed.command_name) != (_EVENT, SKILL_NAME):
        return 0
    try:
        response = _respond(typed, folder)
    except OSError as error:
        response = Response(f"{APPROVAL.typed} could not finish: {error}.")
    except Exception as error:
        from gzhooks import crash

        response = Response(crash.report(error))
    sys.stdout.buffer.write(json_line(_output(response)))
    return 0


def _respond(typed: _Expansion, folder: str) -> Response:
    # A conversation that has left its project's folder still belongs to it.
    root = find_root(folder) or find_root(os.path.realpath(began_in(folder)))
    program = program_in(root)
    in_terminal = Hint("A human must run, in their own terminal:", program.done())
    doubt = _doubt_of_caller(typed)
    if doubt:
        return _refusal(doubt, in_terminal)
    if root is None:
        return _refusal(f"{folder} is in no project", Hint("Run:", program.init()))
    flaw = skill.flaw(folder, began_in(folder))
    if flaw:
        return _refusal(flaw, Hint("To mend that, run in a terminal:", program.init()))

    act_as_the_person()
    # The checks are the agent's code, and must not be able to pass for the host.
    del os.environ[_ATTENDED]
    # Half a surrogate pair, which JSON allows, could go in no commit message.
    arguments = typed.command_args.encode(errors="replace").decode()
    return respond(root, APPROVAL.typed, arguments, via=AGENT.name)


def _doubt_of_caller(typed: _Expansion) -> str | None:
    """Why this may not be the host's own call, for a person who typed the command."""
    environment = os.environ
    is_a_hook = environment.get(ANY_AGENT_VARIABLE, "").endswith("_harness")
    if not is_a_hook or environment.get("CLAUDE_PID") != str(os.getppid()):
        return f"this script was not started by {TITLE} itself"
    if environment.get(_ATTENDED) != "1":
        return "no person attends this conversation, as under `claude -p`"
    if _IN_THE_MODELS_SHELL in environment:
        return f"this {TITLE} was started from an agent's shell"
    if typed.command_source != "projectSettings":
        return f"a skill from outside the project has the name {SKILL_NAME}"
    return None


def _refusal(reason: str, hint: Hint) -> Response:
    return Response(f"Nothing was approved: {reason}.\n{hint}")


def _output(response: Response) -> dict[str, object]:
    """A blocked prompt never reaches the model, so it sees no review and no code."""
    text = inert(response.for_person)
    if not response.for_model:
        details: dict[str, object] = {"suppressOriginalPrompt": True}
        output: dict[str, object] = {"decision": "block", "reason": text}
    else:
        details = {"additionalContext": response.for_model}
        output = {"systemMessage": text}
    return output | {"hookSpecificOutput": {"hookEventName": _EVENT, **details}}
