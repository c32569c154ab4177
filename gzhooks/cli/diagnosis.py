"""Checks the config, the ledger and the markers."""

from collections.abc import Iterator

from gzhooks.config.layout import CONFIG, Project
from gzhooks.config.load import load_project
from gzhooks.git.run import project_files
from gzhooks.hosts.host import Finding
from gzhooks.ledger.files import sources
from gzhooks.ledger.validate import validate
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.state.repair import find_drift
from gzhooks.text import counted, listed, one_line

_MOST_PROBLEMS = 5


def check_config(project: Project) -> Iterator[Finding]:
    config = load_project(
        project.root
    ).config  # `project` may have been salvaged; this raises if so.
    if config.gate in ("off", "warn"):
        message = f'gate = "{config.gate}", so no write to a guarded file is refused.'
        yield Finding("config", "warning", message, f"Remove `gate` from {CONFIG}.")
    patterns = listed(config.guarded) or "empty"
    if covered := sum(
        map(compile_patterns(config.guarded).covers, project_files(project.root))
    ):
        yield Finding(
            "config", "ok", f"guarded ({patterns}) covers {counted(covered, 'file')}."
        )
    else:
        fix = f"List the source folders under `guarded` in {CONFIG}."
        yield Finding("config", "fault", f"guarded ({patterns}) covers no file.", fix)


def check_ledger(project: Project) -> Iterator[Finding]:
    report, gz = validate(project), project.program
    for problem in report.problems[:_MOST_PROBLEMS]:
        where = f"{one_line(problem.file)}:{problem.line}"
        yield Finding("ledger", "fault", f"{where}: {problem.message}.", problem.fix)
    if (more := len(report.problems) - _MOST_PROBLEMS) > 0:
        yield Finding(
            "ledger", "fault", f"There are {more:,} more.", f"{gz} ledger validate"
        )
    if not report.problems:
        yield Finding("ledger", "ok", f"{counted(report.events, 'event')}, all valid.")
    for source in sources(project):
        if source.name in project.closed_ledgers and (
            ours := validate(project, [source]).events
        ):
            message = f"{source.name} is gzkit's, whose validator rejects our {counted(ours, 'event')} in it."
            yield Finding("ledger", "fault", message, f"{gz} ledger repair")


def check_markers(project: Project) -> Iterator[Finding]:
    active, drift = find_drift(project)
    repair = f"{project.program} state --repair"
    if orphans := [marker.path for marker in drift if marker.state == "orphan"]:
        fix = f"`{repair}` sets them aside. If they are from before the ledger, `--adopt` makes them runs."
        yield Finding(
            "markers", "fault", f"The ledger knows nothing of {listed(orphans)}.", fix
        )
    if others := [
        f"{marker.path} ({marker.state})"
        for marker in drift
        if marker.state != "orphan"
    ]:
        yield Finding(
            "markers",
            "fault",
            f"These differ from the ledger: {listed(others)}.",
            repair,
        )
    if not drift:
        yield Finding(
            "markers",
            "ok",
            f"They agree with the ledger: {counted(len(active), 'active run')}.",
        )
