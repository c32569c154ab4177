"""Whether `gz init` makes the gate resident, and why it sometimes cannot."""

import os

from gzhooks.config.joining import is_shared
from gzhooks.config.layout import program_in
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.checkouts import main_checkout
from gzhooks.hints import Hint, Program
from gzhooks.hosts.claude.agent import LOCAL_SETTINGS, SHARED_SETTINGS
from gzhooks.hosts.claude.settings import FORMAT, is_resident


def wants_resident(root: str, asked: bool | None, *, shared: bool) -> bool:
    """Without a flag, `asked` is None, and the gate stays as it is."""
    main = main_checkout(root)
    inherited = main is not None and is_resident_in(main)
    if asked is False and inherited:
        raise _inherited(root, str(main))
    obstacle = _obstacle(root, shared=shared)
    if asked and obstacle:
        raise obstacle
    if asked is None:
        return not obstacle and (inherited or is_resident_in(root))
    return asked


def is_resident_in(folder: str) -> bool:
    name = os.path.join(folder, LOCAL_SETTINGS)
    return is_resident(FORMAT.parse(name, read_file(folder, LOCAL_SETTINGS)))


def _obstacle(root: str, *, shared: bool) -> GzError | None:
    if shared:
        why = f"the gate in {SHARED_SETTINGS} would still start for every call"
        remedy = "take the gzhooks entries out of that file"
    elif is_shared(root, LOCAL_SETTINGS):
        why = f"git tracks {LOCAL_SETTINGS}, so teammates' calls would all be refused"
        remedy = "stop tracking that file"
    else:
        return None
    message = f"The gate cannot be resident here: {why}."
    hint = f"Leave out --resident, or {remedy}. Nothing was changed."
    return GzError("RESIDENT_BUT_SHARED", message, hint)


def _inherited(root: str, main: str) -> GzError:
    message = (
        "Nothing was changed: this is a linked worktree, "
        "and it has the resident gate of the main checkout."
    )
    there = Program(program_in(root).name, os.path.relpath(main))
    hint = Hint("To turn it off there first, run:", there.init("--no-resident"))
    return GzError("LINKED_WORKTREE", message, hint)
