"""`gz audit` and `gz report`: check a range of commits, or describe it in Markdown."""

from gzhooks.audit.markdown import as_markdown
from gzhooks.audit.range import Demands, audit
from gzhooks.audit.report import report_on
from gzhooks.cli.console import Arguments, answer
from gzhooks.cli.which_range import resolve_range

# GitHub takes 65,536 characters in a pull request's description.
_MOST_BYTES = 65_000


def cmd_audit(args: Arguments) -> int:
    signers = _signers_for_range(args)
    demands = Demands(args.require_complete or signers > 0, signers)
    folder, tip, bases = resolve_range(args, args.range)
    base = next(iter(bases), None)
    report = audit(folder, tip, bases, base=base, demands=demands)
    return answer(args.json, report, str(report), status=1 if report.problems else 0)


def cmd_report(args: Arguments) -> int:
    demands = Demands(complete=True, signers=_signers_for_range(args))
    report = report_on(
        *resolve_range(args, args.range), demands, with_output=args.output
    )
    return answer(args.json, report, as_markdown(report, _MOST_BYTES))


def signers_demanded(args: Arguments) -> int:
    """Return how many people must sign, or 0. `--signers` implies the other flag."""
    if args.signers is None:
        return int(args.require_signed)
    if args.signers < 1:
        args.parser.error("--signers is 1 or more")
    return int(args.signers)


def _signers_for_range(args: Arguments) -> int:
    signers = signers_demanded(args)
    if signers and ".." not in args.range:
        args.parser.error(
            "signatures are trusted by BASE, so give a range such as main..HEAD"
        )
    return signers
