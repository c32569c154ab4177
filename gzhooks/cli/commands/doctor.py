"""Check that the hooks, settings and ledger work. Only a fault makes it exit 1."""

from collections.abc import Iterator

from gzhooks.cli import diagnosis
from gzhooks.cli.console import Parser, answer
from gzhooks.config.layout import Project
from gzhooks.config.load import salvage_project
from gzhooks.config.locate import require_root
from gzhooks.errors import GzError
from gzhooks.hosts.host import DoctorCheck, Finding, all_hosts
from gzhooks.text import counted
from gzhooks.views.layout import Paragraph, Tone, Toned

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
        ("config", diagnosis.check_config),
        ("ledger", diagnosis.check_ledger),
        ("markers", diagnosis.check_markers),
        ("signing", diagnosis.check_signing),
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
