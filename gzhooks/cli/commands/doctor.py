"""Check that the hooks, settings and ledger work. Exits 1 on a fault, and 0 on warnings alone."""

from collections.abc import Iterator

from gzhooks.cli import diagnosis as records
from gzhooks.cli.console import Parser, answer
from gzhooks.config.layout import Project
from gzhooks.config.load import salvage_project
from gzhooks.config.locate import require_root
from gzhooks.errors import GzError
from gzhooks.hosts.claude import diagnosis as host
from gzhooks.hosts.git import diagnosis as repository
from gzhooks.hosts.host import Finding
from gzhooks.text import counted

_CHECKS = (
    ("config", records.check_config),
    ("ledger", records.check_ledger),
    # Before the hooks run, since they rebuild the markers.
    ("markers", records.check_markers),
    ("settings", host.check_host),
    ("git", repository.check_rules),
    ("git", repository.check_git_hooks),
    ("git", repository.check_authors),
)


def main(argv: list[str]) -> int:
    args = Parser("doctor", __doc__).parse_args(argv)
    findings = list(_examine(salvage_project(require_root())))
    faults, warnings = (
        sum(each.status == status for each in findings)
        for status in ("fault", "warning")
    )
    lines = []
    for finding in findings:
        status = finding.status.upper() if finding.status == "fault" else finding.status
        lines.append(f"{status:<9}{finding.check:<10}{finding.message}")
        lines += [f"{'Fix:':>18} {finding.fix}"] if finding.fix else []
    lines.append(f"\n{counted(faults, 'fault')}, {counted(warnings, 'warning')}.")
    return answer(
        args.json,
        {"ok": not faults, "findings": findings},
        "\n".join(lines),
        1 if faults else 0,
    )


def _examine(project: Project) -> Iterator[Finding]:
    """One check that cannot finish does not stop the others."""
    for name, check in _CHECKS:
        try:
            yield from check(project)
        except GzError as error:
            yield Finding(name, "fault", error.message, " ".join(error.hint.split()))
        except OSError as error:
            yield Finding(
                name, "fault", f"{error}.", "Check the path and its permissions."
            )
