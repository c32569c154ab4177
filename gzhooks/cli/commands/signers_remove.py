"""Remove keys from .gzkit/signers. Their signatures stop counting, old ones too."""

from gzhooks.cli.console import Parser, answer
from gzhooks.cli.runs import words
from gzhooks.cli.signers import as_data, commit_signers_hint
from gzhooks.project.config import find_project
from gzhooks.signing.signers import remove_entries
from gzhooks.text import one_line


def build_parser() -> Parser:
    parser = Parser("signers remove", __doc__)
    parser.add_argument(
        "who",
        type=words,
        metavar="EMAIL|FINGERPRINT|KEY.pub",
        help="all of a person's keys, or one key",
    )
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    project = find_project()
    removed = remove_entries(project, args.who)
    lines = [f"Removed {one_line(str(entry))}" for entry in removed]
    lines += [
        "No signature by a removed key counts, not even one in an open pull request.",
        "",
        commit_signers_hint(project, "Remove a signer"),
    ]
    return answer(args.json, {"removed": list(map(as_data, removed))}, lines)
