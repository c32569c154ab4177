"""Give a human's word on the evidence. It refuses under an agent.

The attestation is signed if .gzkit/signers has your key.
"""

from argparse import Namespace

from gzhooks.cli.console import Parser
from gzhooks.cli.runs import ID_HELP, add_change_option, open_obpi, report, words
from gzhooks.cli.sharing import commit_hint
from gzhooks.done.attest import Seconder, Signer, attest, find_signer
from gzhooks.done.proposal import describe_signing
from gzhooks.hints import Hint
from gzhooks.paragraphs import Paragraph
from gzhooks.pipeline.refusals import require_human
from gzhooks.review.render import describe_edits
from gzhooks.runs.session import Session
from gzhooks.signing.own_key import Unsigned
from gzhooks.text import one_line


def build_parser() -> Parser:
    parser = Parser("obpi attest", __doc__)
    parser.add_argument("id", help=ID_HELP)
    parser.add_argument(
        "--attestor", required=True, type=words, metavar="NAME", help="who attests"
    )
    parser.add_argument("--text", required=True, type=words, help="what they attest")
    parser.add_argument(
        "--second",
        action="store_true",
        help="add your attestation to a run that is completed",
    )
    add_change_option(parser)
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    if args.change and not args.second:
        parser.error("--change goes with --second")
    with open_obpi(args.id) as (session, obpi_id):
        if args.second:
            return _second(session, obpi_id, args)
        return _first(session, obpi_id, args)


def _first(session: Session, obpi_id: str, args: Namespace) -> int:
    program = session.project.program
    require_human(session.actor, obpi_id, program)
    signer = find_signer(session)
    recorded = attest(session, obpi_id, args.attestor, args.text, signer)
    lines = _if_unsigned(signer)
    if not recorded.events:
        advice = (
            f"Nothing was recorded, as {obpi_id} has had its ceremony. "
            "To add your attestation to the completed run:"
        )
        lines = [Hint(advice, program.attest_second(obpi_id)), ""]
    return report(session, recorded, args.json, lines)


def _second(session: Session, obpi_id: str, args: Namespace) -> int:
    seconder = Seconder(session, obpi_id, args.attestor)
    recorded, edits = seconder.attest(args.change, args.text)
    lines: list[Paragraph] = [
        "Nothing was recorded, as you have attested this change.",
        *_if_unsigned(seconder.signer),
    ]
    if recorded.events:
        lines = [
            f"{one_line(args.attestor)} attests this change too:",
            *describe_edits(edits),
            *_if_unsigned(seconder.signer),
            _commit_hint(session, obpi_id),
        ]
    program = session.project.program
    for change in seconder.changes_left():
        advice = (
            "You have not attested another of its runs on this branch. "
            f"Read `{program.diff(obpi_id, change)}`, then run:"
        )
        lines.append(Hint(advice, program.attest_second(obpi_id, change)))
    return report(session, recorded, args.json, [*lines, ""])


def _if_unsigned(signer: Signer | Unsigned) -> list[Paragraph]:
    """Signing announces itself."""
    return describe_signing(signer) if isinstance(signer, Unsigned) else []


def _commit_hint(session: Session, obpi_id: str) -> str:
    project = session.project
    ledger = project.ledger_for(obpi_id)
    advice = "To share it, commit the ledger, and then push:"
    return commit_hint(project, [ledger], f"Attest {obpi_id}", advice)
