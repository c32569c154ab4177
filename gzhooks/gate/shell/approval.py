"""The ways round a person's approval: to call its hook, or to type in their place."""

from collections.abc import Iterator

from gzhooks.gate.shell.effect import Effect, GiveAttestation
from gzhooks.gate.shell.state import UNKNOWN, Shell

HOOK = "pipeline-approve.py"
# These can send keys to the terminal in which the agent itself runs.
MULTIPLEXERS = ("tmux", "screen")


def hook(args: list[str], shell: Shell, stdin: str) -> Iterator[Effect]:
    if shell.cwd != UNKNOWN:
        yield GiveAttestation(shell.cwd)


def multiplexer(args: list[str], shell: Shell, stdin: str) -> Iterator[Effect]:
    from gzhooks.agents import known_agents

    commands = tuple(each.approval.typed for each in known_agents() if each.approval)
    if any(arg.startswith(commands) for arg in args):
        yield from hook(args, shell, stdin)
