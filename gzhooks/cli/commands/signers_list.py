"""List the keys in .gzkit/signers."""

from gzhooks.cli.console import Parser, answer
from gzhooks.cli.signers import as_data
from gzhooks.config.load import find_project
from gzhooks.hints import Hint
from gzhooks.signing.editing import read_signers
from gzhooks.views.layout import Columns, Paragraph, Toned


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
