"""`gz ledger`: validate the ledger, repair it, or print the schema of its events."""

from msgspec.structs import asdict

from gzhooks.cli.console import Arguments, answer, say_json
from gzhooks.ledger.validate import LedgerProblem, validate
from gzhooks.pipeline.events import json_schema
from gzhooks.project.config import find_project
from gzhooks.text import counted, one_line

_MOST_SHOWN = 50


def cmd_validate(args: Arguments) -> int:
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


def cmd_schema(args: Arguments) -> int:
    say_json(json_schema())
    return 0


def cmd_repair(args: Arguments) -> int:
    # Only a repair runs git.
    from gzhooks.markers.repair import claim_stranded, repair_ledger, set_stranded_aside

    project = find_project()
    if args.claim is not None:
        done, afterwards = claim_stranded(project, args.claim)
    elif args.set_aside is not None:
        done, afterwards = set_stranded_aside(project, args.set_aside)
    else:
        done, afterwards = repair_ledger(project)
    lines = list(done) or ["Nothing to mend."]
    if done and args.set_aside is None:
        lines.append("Stage and commit the ledger.")
    if afterwards.newer:
        lines.append(afterwards.describe_newer())
    lines += map(_describe, afterwards.problems)
    # A conflict is a state for a person to settle, and no failure of the repair.
    is_damaged = any(problem.code != "CONFLICT" for problem in afterwards.problems)
    data = {"changes": done, "problems": afterwards.problems}
    return answer(args.json, data, "\n".join(lines), int(is_damaged))


def _describe(problem: LedgerProblem) -> str:
    if problem.code == "CONFLICT":
        return f"{problem.message}. To settle it:\n  {problem.fix}"
    return (
        f"{problem.file}:{problem.line}: {problem.message}. "
        "Fetch any branch that holds what is missing, then repair again."
    )
