"""Write a brief. It needs no ADR, and takes the next number."""

from argparse import Namespace

from gzhooks.cli.console import Parser, answer
from gzhooks.cli.runs import words
from gzhooks.git.repository import Repository
from gzhooks.hints import Hint
from gzhooks.project.config import find_project
from gzhooks.runs.new_brief import BriefRequest, write_brief


def build_parser() -> Parser:
    parser = Parser("obpi new", __doc__)
    add_brief_arguments(parser)
    return parser


def add_brief_arguments(parser: Parser) -> None:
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


def brief_request(args: Namespace) -> BriefRequest:
    return BriefRequest(args.title, args.allow, args.verify, args.id, args.parent)


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    project = find_project()
    with Repository(project.root) as repository:
        brief, created = write_brief(project, repository, brief_request(args))
    hint = Hint("To start it:", project.program.enter(brief.id))
    data = {
        "obpi_id": brief.id,
        "brief": brief.ref.path,
        "created": created,
        "next_command": hint.command,
    }
    path = brief.ref.path
    said = f"Wrote {path}" if created else f"{path} already says this."
    return answer(args.json, data, [said, hint])
