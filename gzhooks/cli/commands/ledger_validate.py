"""Check every line, hash and chain of the ledger."""

from gzhooks.cli.console import Parser, answer
from gzhooks.config.locate import find_project
from gzhooks.errors import then_run
from gzhooks.ledger.validate import validate
from gzhooks.text import counted, one_line

_MOST_SHOWN = 50


def main(argv: list[str]) -> int:
    args = Parser("ledger validate", __doc__).parse_args(argv)
    report = validate(find_project())
    problems = report.problems
    size = f"{counted(report.events, 'pipeline event')} among {counted(report.rows, 'row')}"
    lines = [
        *report.notes,
        *(
            one_line(f"{each.file}:{each.line}: {each.message}.")
            for each in problems[:_MOST_SHOWN]
        ),
    ]
    if problems:
        fixes = "\n  ".join(dict.fromkeys(problem.fix for problem in problems))
        lines.append(
            then_run(f"{counted(len(problems), 'problem')} in {size}. To fix:", fixes)
        )
    else:
        lines.append(
            f"The ledger is valid: {size}, in {counted(report.files, 'file')}."
        )
    data = {
        "valid": not problems,
        **{name: getattr(report, name) for name in report.__struct_fields__},
    }
    return answer(args.json, data, "\n".join(lines), 1 if problems else 0)
