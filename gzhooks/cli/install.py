"""`gz init`, `gz uninstall` and `gz doctor`."""

import os

from gzhooks.cli.console import Arguments, answer, note
from gzhooks.cli.sharing import commit_hint
from gzhooks.hints import Hint
from gzhooks.install import InitOptions
from gzhooks.install.doctor import examine
from gzhooks.install.init import REGISTRATIONS, init
from gzhooks.install.uninstall import uninstall
from gzhooks.paragraphs import Paragraph, Tone, Toned
from gzhooks.project.config import salvage_project
from gzhooks.project.layout import Project
from gzhooks.project.locate import require_root
from gzhooks.text import counted

_LABELS: dict[str, tuple[str, Tone]] = {
    "ok": ("ok", "good"),
    "warning": ("warning", "warning"),
    "fault": ("FAULT", "bad"),
}


def cmd_init(args: Arguments) -> int:
    options = InitOptions(
        *(getattr(args, name) for name in InitOptions.__struct_fields__)
    )
    project, report, to_commit = init(options, note)
    lines = report.lines
    if not options.dry_run:
        lines = lines + _next_steps(project, to_commit, upgraded=options.upgrade)
    return answer(args.json, report.data, "\n".join(lines))


def _next_steps(project: Project, to_commit: list[str], *, upgraded: bool) -> list[str]:
    steps = []
    if to_commit:
        subject = "Upgrade gzhooks" if upgraded else "Set up gzhooks"
        steps.append(commit_hint(project, to_commit, subject, "Commit the set-up:"))
    scope = "src/**" if os.path.isdir(project.path("src")) else "PATH"
    return [*steps, str(Hint("Start a run:", project.program.start(scope)))]


def host_choices() -> dict[str, object]:
    """Complete `init --host` in the table of commands."""
    return {"choices": [agent.name for agent in REGISTRATIONS]}


def cmd_uninstall(args: Arguments) -> int:
    report = uninstall(salvage_project(require_root()), dry_run=args.dry_run)
    return answer(args.json, report.data, "\n".join(report.lines))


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
    return answer(args.json, data, lines, 1 if faults else 0)
