"""Check that the hooks, settings and ledger work. Only a fault makes it exit 1."""

from collections.abc import Iterator

from gzhooks.cli.console import Parser, answer
from gzhooks.errors import GzError
from gzhooks.install import doctor
from gzhooks.install.setup import DoctorCheck, Finding, all_hosts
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


def build_parser() -> Parser:
    return Parser("doctor", __doc__)


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    findings = list(_examine(salvage_project(require_root())))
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


def _examine(project: Project) -> Iterator[Finding]:
    """One check that cannot finish does not stop the others."""
    # The markers are checked before any host runs its hooks, which rebuild them.
    checks: list[DoctorCheck] = [
        ("config", doctor.check_config),
        ("ledger", doctor.check_ledger),
        ("markers", doctor.check_markers),
        ("signing", doctor.check_signing),
    ]
    for host in all_hosts():
        checks += host.checks()
    for name, check in checks:
        try:
            yield from check(project)
        except GzError as error:
            yield Finding(name, "fault", error.message, error.hint.on_one_line())
        except OSError as error:
            fix = "Check the path and its permissions."
            yield Finding(name, "fault", f"{error}.", fix)
