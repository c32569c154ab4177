"""`gz flags`: what a reviewer should look at, in a range or in a run."""

import os

from gzhooks.audit.flags import range_flags
from gzhooks.cli.console import Arguments, answer, program
from gzhooks.cli.which_range import resolve_range
from gzhooks.errors import GzError
from gzhooks.flags.render import describe_notes, describe_warnings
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
    warnings = [flag for flag in flags if flag.level == "warning"]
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

    for_range = Hint("For a range of commits, run:", program().flags("main..HEAD"))
    if find_root(os.getcwd()) is None:
        raise GzError(
            "NO_RUN", "There is no run here, as gzhooks is not set up.", for_range
        )
    args.id = args.subject
    try:
        with open_run(args) as (session, obpi_id):
            run = session.current(obpi_id).active
            if run is None:
                raise GzError("NO_RUN", f"{obpi_id} has no active run.", for_range)
            return Inspection(read_work_without_brief(session, obpi_id, run)).flags
    except GzError as error:
        if error.code in ("NO_RUN", "UNKNOWN_OBPI"):
            raise GzError(error.code, error.message, for_range) from None
        raise
