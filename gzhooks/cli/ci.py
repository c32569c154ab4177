"""`gz ci`: the audit as a forge's job."""

from gzhooks.audit.markdown import as_markdown, problems_as_markdown
from gzhooks.audit.problems import CommitProblem
from gzhooks.audit.range import Audit
from gzhooks.audit.report import RangeReport
from gzhooks.cli.audit import signers_demanded
from gzhooks.cli.console import Arguments, json_bytes, note, program, say
from gzhooks.cli.which_range import repository_top
from gzhooks.errors import GzError
from gzhooks.flags.render import describe_warnings
from gzhooks.forge import Forge, annotations_for, github, gitlab
from gzhooks.forge.check import check
from gzhooks.hints import Hint
from gzhooks.paragraphs import as_text

# A step's summary holds 1 MiB.
_MOST_BYTES = 1_000_000
_IN_A_QUEUE = "In a merge queue only the ledger is checked, as each request has passed."


def cmd_ci(args: Arguments) -> int:
    forge, signers, top = _find_forge(), signers_demanded(args), repository_top()
    if args.approvals and forge is not github:
        args.parser.error("--approvals works only on GitHub")
    try:
        named = forge.read_range()
        report = check(top, forge, named, signers, note, approvals=args.approvals)
    except GzError as error:
        # The forge must hear of this too, and its text may be the request's.
        problems = [CommitProblem.of(error, None, ())]
        report, text = RangeReport(0, [], [], [], [], problems), str(error)
        summary = problems_as_markdown(problems, "Nothing was audited.", _MOST_BYTES)
    else:
        text = _for_the_log(report)
        if named.is_queue:
            text += f"\n{_IN_A_QUEUE}"
            summary = problems_as_markdown(report.problems, _IN_A_QUEUE, _MOST_BYTES)
        else:
            summary = as_markdown(report, _MOST_BYTES)

    annotations = annotations_for(report.problems, report.flags)
    commands = forge.publish(top, annotations, summary)
    if args.json:
        print(forge.for_log(json_bytes(report).decode()))
    else:
        say(*filter(None, [commands, forge.for_log(text)]))
    return 1 if report.problems else 0


def _find_forge() -> Forge:
    if github.is_running():
        return github
    if gitlab.is_running():
        return gitlab
    message = "This is no job of GitHub Actions or GitLab CI, so it has no range."
    audit = program().command("audit", "main..HEAD", "--require-complete")
    raise GzError("NO_RANGE", message, Hint("To name the range yourself:", audit))


def _for_the_log(report: RangeReport) -> str:
    warnings = describe_warnings([flag for flag in report.flags if flag.is_warning])
    audit = Audit(report.commits, report.problems, report.exceptions)
    return as_text([*warnings, str(audit)])
