"""`gz init`, `gz uninstall` and `gz doctor`."""

import os

from msgspec import convert

from gzhooks.cli.console import Arguments, answer, note
from gzhooks.cli.sharing import commit_hint
from gzhooks.hints import Hint
from gzhooks.install import InitOptions
from gzhooks.install.doctor import examine
from gzhooks.install.init import REGISTRATIONS, init
from gzhooks.install.uninstall import uninstall
from gzhooks.paragraphs import Paragraph, Tone, Toned
from gzhooks.project import require_root
from gzhooks.project.config import salvage_project
from gzhooks.text import counted

# The rest of this option's keywords, which the table of commands cannot import.
KEYWORDS = {"--host": {"choices": [agent.name for agent in REGISTRATIONS]}}
_LABELS: dict[str, tuple[str, Tone]] = {
    "ok": ("ok", "good"),
    "warning": ("warning", "warning"),
    "fault": ("FAULT", "bad"),
}


def cmd_init(args: Arguments) -> int:
    options = convert(args, InitOptions, from_attributes=True)
    if options.repo and options.no_git_hooks and not options.ci:
        args.parser.error("without --ci, --repo is for the git hooks, so leave one out")
    project, report, to_commit = init(options, note)
    if options.dry_run:
        return answer(args.json, report.data, *report.lines)
    hints = []
    if to_commit:
        subject = "Upgrade gzhooks" if options.upgrade else "Set up gzhooks"
        hints.append(commit_hint(project, to_commit, subject, "Commit the set-up:"))
    scope = "src/**" if os.path.isdir(project.path("src")) else "PATH"
    hints.append(str(Hint("Start a run:", project.program.start(scope))))
    return answer(args.json, report.data, *report.lines, *hints)


def cmd_uninstall(args: Arguments) -> int:
    report = uninstall(salvage_project(require_root()), dry_run=args.dry_run)
    return answer(args.json, report.data, *report.lines)


def cmd_doctor(args: Arguments) -> int:
    findings = list(examine(salvage_project(require_root())))
    lines: list[Paragraph] = []
    for finding in findings:
        label, tone = _LABELS[finding.status]
        lines.append(
            [Toned(f"{label:<9}", tone), f"{finding.check:<10}{finding.message}"]
        )
        if finding.fix:
            lines.append(f"{'Fix:':>18} {finding.fix}")
    statuses = [finding.status for finding in findings]
    faults, warnings = statuses.count("fault"), statuses.count("warning")
    lines.append(f"\n{counted(faults, 'fault')}, {counted(warnings, 'warning')}.")
    data = {"ok": not faults, "findings": findings}
    return answer(args.json, data, *lines, status=1 if faults else 0)
