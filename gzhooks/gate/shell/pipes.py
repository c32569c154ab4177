"""What a command sends down a pipe, where that text stands in the script itself."""

from gzhooks.gate.shell import syntax, words
from gzhooks.gate.shell.state import Shell
from gzhooks.gate.shell.syntax import ShellCommand


def printed(command: ShellCommand, shell: Shell) -> str:
    """Empty if it cannot be told."""
    if not command.words or command.outputs():
        return ""
    name = syntax.source(command.words[0])
    if name not in ("cat", "echo", "printf"):
        return ""
    match [name, *words.arguments(command.words[1:], shell)]:
        case ["cat"] | ["cat", "-"]:
            return words.own_input(command, shell)
        case ["echo", "-e", text] | ["printf", text]:
            return text.replace("\\n", "\n")
        case ["echo", text] | ["printf", "%s", text]:
            return text
        case ["printf", "%s\\n", *lines]:
            return "\n".join(lines)
    return ""
