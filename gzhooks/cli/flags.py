"""`gz flags`: what a reviewer should look at, in a range or in a run."""

import os

from gzhooks.audit.flags import range_flags
from gzhooks.cli.console import Arguments, answer, program
from gzhooks.cli.which_range import resolve_range
from gzhooks.errors import GzError
from gzhooks.flags.render import describe_notes, describe_warnings
from gzhooks.git.run import commit_named
from gzhooks.hints import Hint
from gzhooks.paragraphs import Paragraph
from gzhooks.pipeline.events import Flag
from gzhooks.project import find_root
from gzhooks.text import counted


def cmd_flags(args: Arguments) -> int:
    if args.subject and ".." in args.subject:
        folder, tip, (base,) = resolve_range(args, args.subject)
        flags = range_flags(folder, tip, base)
    else:
        flags = _run_flags(args)
    warnings = [flag for flag in flags if flag.is_warning]
    lines: list[Paragraph] = []
    for section in filter(None, [describe_warnings(warnings), describe_notes(flags)]):
        lines += [*section, ""]
    notes = counted(len(flags) - len(warnings), "note")
    lines.append(f"{counted(len(warnings), 'warning')}, {notes}.")
    return answer(args.json, {"flags": flags}, *lines)


def _run_flags(args: Arguments) -> list[Flag]:
    """The flags of the run that was named, or else of the actor's own."""
    # A range needs none of these.
    from gzhooks.cli.which_run import open_run
    from gzhooks.runs.inspection import Inspection
    from gzhooks.runs.work import read_work_without_brief

    args.id = args.subject
    if find_root(os.getcwd()) is None:
        message = "There is no run here, as gzhooks is not set up."
        raise GzError("NO_RUN", message, _try_a_range(args))
    try:
        with open_run(args, to_review=True) as (session, obpi_id):
            run = session.current(obpi_id).active
            if run is None:
                message = f"{obpi_id} has no active run."
                raise GzError("NO_RUN", message, _try_a_range(args))
            return Inspection(read_work_without_brief(session, obpi_id, run)).flags
    except GzError as error:
        if error.code in ("NO_RUN", "UNKNOWN_OBPI"):
            raise GzError(error.code, error.message, _try_a_range(args)) from None
        raise


def _try_a_range(args: Arguments) -> Hint:
    """The hint with a range that works here: from what was typed, or from the trunk."""
    names = filter(None, (args.subject, "main", "master", "origin/HEAD"))
    base = next((name for name in names if commit_named(".", name)), "main")
    return Hint("For a range of commits, run:", program().flags(f"{base}..HEAD"))
