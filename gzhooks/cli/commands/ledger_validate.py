"""Check every line, hash and chain of the ledger."""

from msgspec.structs import asdict

from gzhooks.cli.console import Parser, answer
from gzhooks.ledger.validate import validate
from gzhooks.project.config import find_project
from gzhooks.text import counted, one_line

_MOST_SHOWN = 50


def build_parser() -> Parser:
    return Parser("ledger validate", __doc__)


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    report = validate(find_project())
    problems = report.problems
    lines = list(report.notes)
    if report.newer:
        lines.append(report.describe_newer())
    for problem in problems[:_MOST_SHOWN]:
        lines.append(one_line(f"{problem.file}:{problem.line}: {problem.message}."))
    events, rows = counted(report.events, "pipeline event"), counted(report.rows, "row")
    if problems:
        count = counted(len(problems), "problem")
        lines.append(f"{count} in {events} among {rows}. To fix:")
        lines += dict.fromkeys(f"  {problem.fix}" for problem in problems)
    else:
        files = counted(report.files, "file")
        lines.append(f"The ledger is valid: {events} among {rows}, in {files}.")
    data = {"valid": not problems, **asdict(report)}
    return answer(args.json, data, "\n".join(lines), 1 if problems else 0)
