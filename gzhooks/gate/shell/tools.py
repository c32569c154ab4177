"""The programs that have rules of their own, whichever shell starts them."""

from collections.abc import Callable, Iterator
from functools import partial

from gzhooks.gate.shell import approval
from gzhooks.gate.shell.effect import Effect
from gzhooks.gate.shell.git import git
from gzhooks.gate.shell.gz import gz
from gzhooks.gate.shell.hooks import MANAGERS, manager
from gzhooks.gate.shell.state import Shell

# Each is given its arguments, its shell and its input.
TOOLS: dict[str, Callable[[list[str], Shell, str], Iterator[Effect]]] = {
    "git": git,
    "gz": gz,
    "gzhooks": gz,
    approval.HOOK: approval.hook,
    **dict.fromkeys(approval.MULTIPLEXERS, approval.multiplexer),
    **{name: partial(manager, name) for name in MANAGERS},
}
