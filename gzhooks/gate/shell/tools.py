"""The programs that have rules of their own, whichever shell starts them."""

from collections.abc import Callable, Iterator
from functools import partial

from gzhooks.gate.shell import approval
from gzhooks.gate.shell.effect import Effect, Remove, Write
from gzhooks.gate.shell.git import git
from gzhooks.gate.shell.gz import gz
from gzhooks.gate.shell.hooks import MANAGERS, manager
from gzhooks.gate.shell.state import Shell


def _apply_patch(args: list[str], shell: Shell, stdin: str) -> Iterator[Effect]:
    """Some hosts put their patch tool on the shell's PATH too."""
    from gzhooks.gate.patch import patch_call

    call = patch_call(shell.cwd, args[0] if args else stdin)
    yield from map(Write, shell.paths(call.written))
    yield from map(Remove, shell.paths(call.removed))


# Each is given its arguments, its shell and its input.
TOOLS: dict[str, Callable[[list[str], Shell, str], Iterator[Effect]]] = {
    "apply_patch": _apply_patch,
    "applypatch": _apply_patch,
    "git": git,
    "gz": gz,
    "gzhooks": gz,
    approval.HOOK: approval.hook,
    **dict.fromkeys(approval.MULTIPLEXERS, approval.multiplexer),
    **{name: partial(manager, name) for name in MANAGERS},
}
