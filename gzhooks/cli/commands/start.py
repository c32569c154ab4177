"""Write a brief and start its run: `obpi new`, then `obpi pipeline`."""

import os

from gzhooks.cli.commands.obpi_new import parse_request
from gzhooks.cli.commands.obpi_pipeline import report_start
from gzhooks.cli.console import Parser, note
from gzhooks.cli.runs import open_project
from gzhooks.errors import GzError
from gzhooks.runs.authoring import write_brief
from gzhooks.runs.start import start


def main(argv: list[str]) -> int:
    request, as_json = parse_request(Parser("start", __doc__), argv)
    project = open_project()
    brief, created = write_brief(project, request)
    try:
        outcome = start(project, brief.id, note)
    except GzError:
        if created:
            os.unlink(project.path(brief.ref.path))
        raise
    return report_start(project, outcome, as_json)
