"""List the keys in .gzkit/signers."""

from gzhooks.cli.console import Parser, answer
from gzhooks.cli.signers import as_data
from gzhooks.hints import Hint
from gzhooks.paragraphs import Columns, Paragraph, Toned
from gzhooks.project.config import find_project
from gzhooks.signing.signers import read_signers


def build_parser() -> Parser:
    return Parser("signers list", __doc__)


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    project = find_project()
    signers = read_signers(project)
    rows = [
        (",".join(each.principals), each.key.type, each.key.fingerprint, each.options)
        for each in signers.entries
    ]
    lines: list[Paragraph] = [Columns(rows, ("SIGNER", "TYPE", "KEY", "OPTIONS"))]
    if not rows:
        lines = [Hint("Nobody can sign. To add a key:", project.program.add_signer())]
    if signers.unreadable:
        lines.append(Toned(signers.describe_unreadable(), "warning"))
    data = {
        "signers": list(map(as_data, signers.entries)),
        "unreadable_lines": signers.unreadable,
    }
    return answer(args.json, data, lines)
