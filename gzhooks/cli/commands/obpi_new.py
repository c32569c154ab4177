"""Write a brief. It needs no ADR, and takes the next number."""

from gzhooks.cli.console import Parser, answer
from gzhooks.cli.runs import words
from gzhooks.config.locate import find_project
from gzhooks.errors import then_run
from gzhooks.runs.authoring import Request, write_brief


def parse_request(parser: Parser, argv: list[str]) -> tuple[Request, bool]:
    parser.add_argument("title", type=words, help="what the work is")
    parser.add_argument(
        "--allow",
        nargs="+",
        action="extend",
        required=True,
        metavar="GLOB",
        help="the paths that it may change, from the project root; quote globs",
    )
    parser.add_argument(
        "--verify",
        action="append",
        default=[],
        type=words,
        metavar="CMD",
        help="a check of its own",
    )
    parser.add_argument(
        "--id", help="an id such as OBPI-0.2.0-01, in place of the next number"
    )
    parser.add_argument(
        "--parent", metavar="ADR", help="the id of the ADR that it belongs to"
    )
    args = parser.parse_args(argv)
    return Request(args.title, args.allow, args.verify, args.id, args.parent), args.json


def main(argv: list[str]) -> int:
    request, as_json = parse_request(Parser("obpi new", __doc__), argv)
    project = find_project()
    brief, created = write_brief(project, request)
    start = f"{project.program} obpi pipeline {brief.id}"
    data = {
        "obpi_id": brief.id,
        "brief": brief.ref.path,
        "created": created,
        "next_command": start,
    }
    said = (
        f"Wrote {brief.ref.path}" if created else f"{brief.ref.path} already says this."
    )
    return answer(as_json, data, then_run(f"{said}\nTo start it:", start))
