"""Keep both sides of git's conflict markers, save damaged lines aside, and restore dropped events."""

from gzhooks.cli.console import Parser, answer
from gzhooks.config.locate import find_project
from gzhooks.errors import then_run
from gzhooks.state.repair import mend_ledger


def main(argv: list[str]) -> int:
    args = Parser("ledger repair", __doc__).parse_args(argv)
    project = find_project()
    done, remaining = mend_ledger(project)
    lines = [*done, "Stage and commit the ledger."] if done else ["Nothing to mend."]
    for problem in remaining:
        if problem.code == "CONFLICT":
            lines.append(then_run(f"{problem.message}. To settle it:", problem.fix))
        else:
            lines.append(
                f"{problem.file}:{problem.line}: {problem.message}. "
                "Fetch any branch that holds what is missing, then repair again."
            )
    unmended = any(problem.code != "CONFLICT" for problem in remaining)
    return answer(
        args.json,
        {"changes": done, "problems": remaining},
        "\n".join(lines),
        int(unmended),
    )
