"""`gz obpi export` and `gz ledger`: read the ledger, check and repair it."""

from msgspec.structs import asdict

from gzhooks.cli.console import Arguments, answer, note, say_json
from gzhooks.ledger.fold import fold
from gzhooks.ledger.validate import LedgerProblem, validate
from gzhooks.pipeline.events import json_schema
from gzhooks.project.config import find_project
from gzhooks.runs.lookup import full_id
from gzhooks.signing.statement import envelopes
from gzhooks.text import counted, one_line

_MOST_PROBLEMS = 50


def cmd_export(args: Arguments) -> int:
    project = find_project()
    obpi_id = full_id(project, fold(project).state, args.id)
    found = envelopes(project, fold(project, {obpi_id}).history(obpi_id))
    if not found:
        note(f"{obpi_id} has no signed attestation.")
    if args.json:
        say_json({"obpi_id": obpi_id, "envelopes": found})
        return 0
    for envelope in found:
        say_json(envelope, indent=0)
    return 0


def cmd_validate(args: Arguments) -> int:
    report = validate(find_project())
    problems = report.problems
    lines = list(report.notes)
    if report.newer:
        lines.append(report.describe_newer())
    for problem in problems[:_MOST_PROBLEMS]:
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
    return answer(args.json, data, *lines, status=1 if problems else 0)


def cmd_schema(args: Arguments) -> int:
    say_json(json_schema())
    return 0


def cmd_repair(args: Arguments) -> int:
    # The other commands need none of these.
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
    lines += map(_describe_problem, afterwards.problems)
    # A conflict is a state for a person to settle, and no failure of the repair.
    is_damaged = any(problem.code != "CONFLICT" for problem in afterwards.problems)
    data = {"changes": done, "problems": afterwards.problems}
    return answer(args.json, data, *lines, status=int(is_damaged))


def _describe_problem(problem: LedgerProblem) -> str:
    if problem.code == "CONFLICT":
        return f"{problem.message}. To settle it:\n  {problem.fix}"
    return (
        f"{problem.file}:{problem.line}: {problem.message}. "
        "Fetch any branch that holds what is missing, then repair again."
    )
