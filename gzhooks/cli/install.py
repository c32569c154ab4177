"""`gz init`, `gz uninstall` and `gz doctor`."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress

from gzhooks.agents import is_local
from gzhooks.cli.console import Arguments, answer, note
from gzhooks.cli.sharing import commit_hint
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.repository import Repository
from gzhooks.git.run import (
    git,
    git_folder,
    git_line,
    path_text,
    project_files,
    records,
    try_git,
)
from gzhooks.git.worktrees import find_whereabouts, list_checkouts
from gzhooks.hints import Hint, NextCommand, Program
from gzhooks.install import doctor, first_config
from gzhooks.install.first_config import is_joining, is_shared, sharing_authors
from gzhooks.install.git_rules import plan_rules_removal
from gzhooks.install.planned_files import (
    Originals,
    PlannedFiles,
    remove_with_empty_folders,
)
from gzhooks.install.setup import DoctorCheck, Finding, SetupReport, all_hosts
from gzhooks.ledger.fold import fold
from gzhooks.markers.read import read_state
from gzhooks.paragraphs import Paragraph, Tone, Toned
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.config import salvage_project
from gzhooks.project.layout import (
    CONFIG,
    LEDGER_BESIDE_GZKIT,
    MARKERS,
    OWN_LEDGER,
    Project,
)
from gzhooks.project.locate import find_root, require_root
from gzhooks.project.sparse import require_whole_project
from gzhooks.runs.adopt import adopt
from gzhooks.runs.check_output import drop_all_output
from gzhooks.text import counted, listed


def cmd_init(args: Arguments) -> int:
    hosts = all_hosts()
    root = _root(args.folder)
    _require_tracked_files_present(root)
    joining = is_joining(root) and not args.upgrade
    planned = PlannedFiles(root, lambda name: joining and is_shared(root, name))
    files = project_files(root)
    project = first_config.plan_project(planned, files, team=args.team)
    reports = [host.plan_install(planned, args) for host in hosts]
    require_whole_project(project, *planned.changed)
    covered = sum(map(compile_patterns(project.config.guarded).covers, files))
    data: dict[str, object] = {
        "root": project.root,
        "joined": joining,
        "changed": list(planned.changed),
        "guarded": project.config.guarded,
        "guarded_files": covered,
    }
    if args.dry_run:
        diff = planned.diff()
        data = _with_reports(data, reports) | {"diff": diff}
        return answer(args.json, data, diff or "Nothing to change.")

    Originals(root).note(planned)
    planned.apply()
    # Adopting writes to the ledger, which is a tracked file too.
    adopted = [] if joining or fold(project).state.ids else adopt(project, note)
    # This builds the index, so that the gate's first call is a fast one.
    active = [run.marker.obpi_id for run in read_state(project.root).runs]
    with Repository(root) as repository:
        repository.kept.release_all_but(active)
    reports += [host.activate(project, args) for host in hosts]

    changed = [*planned.changed, *map(project.ledger_for, adopted)]
    shared = [name for name in dict.fromkeys(changed) if is_shared(root, name)]
    lines = [
        _headline(root, joining and not shared, changed),
        *_summary(project, covered),
    ]
    lines += [line for report in reports for line in report.lines]
    lines += [f"Adopted {obpi_id} from its marker." for obpi_id in adopted]
    if args.upgrade:
        lines += [f"Changed {name}" for name in shared]
    lines += [
        "",
        *_advice(project, planned.withheld, args.team),
        *_next_steps(project, shared, args.upgrade),
    ]
    data = _with_reports(data, reports) | {"adopted": adopted}
    return answer(args.json, data, "\n".join(lines))


def _root(folder: str | None) -> str:
    here = os.path.realpath(folder or ".")
    if not os.path.isdir(here):
        hint = Hint("Name one in a git repository, or none.")
        raise GzError("NO_FOLDER", f"{folder} is not a folder.", hint)
    top = git_folder(here) and git_line(here, "rev-parse", "--show-toplevel")
    if not top:
        hint = Hint("First run:", NextCommand("git", "init"))
        raise GzError("NO_REPOSITORY", f"{here} is not in a git repository.", hint)
    if folder:
        return here
    return find_root(here) or os.path.realpath(top)


def _require_tracked_files_present(root: str) -> None:
    """A new config or an empty ledger must not take the place of the tracked one."""
    require_whole_project(salvage_project(root), ".gitignore", ".gitattributes")
    ledgers = (OWN_LEDGER, LEDGER_BESIDE_GZKIT)
    deleted = records(git(root, "ls-files", "-z", "--deleted", "--", CONFIG, *ledgers))
    if deleted:
        names = [
            os.path.relpath(os.path.join(root, path_text(each))) for each in deleted
        ]
        hint = Hint("To get it back, run:", NextCommand("git", "restore", *names))
        raise GzError(
            "FILE_MISSING", f"git tracks {listed(names)}, which is gone.", hint
        )


def _with_reports(
    data: dict[str, object], reports: list[SetupReport]
) -> dict[str, object]:
    for report in reports:
        data = data | report.data
    return data


def _headline(root: str, has_only_joined: bool, changed: list[str]) -> str:
    if has_only_joined:
        return f"Joined the gzhooks project in {root}; no tracked file was changed."
    if not changed:
        return f"gzhooks is set up in {root}; nothing needed changing."
    return f"gzhooks is set up in {root}"


def _summary(project: Project, covered: int) -> list[str]:
    config = project.config
    lines = [f"Guarded: {config.describe_guarded()} ({counted(covered, 'file')})"]
    if config.exempt_authors:
        lines.append(f"Bots that need no run: {listed(config.exempt_authors)}")
    if config.prepare:
        lines.append(f"Formatters: {listed(config.prepare)}")
    checks = listed(config.verify) or f"none yet; add them to `verify` in {CONFIG}"
    lines.append(f"Checks: {checks}")
    if try_git(project.root, "check-ignore", project.ledger_for("OBPI")) is not None:
        lines.append(
            f"WARNING: git ignores {config.ledger}, so it would never be committed. "
            "Change .gitignore."
        )
    return lines


def _advice(project: Project, withheld: set[str], team: bool | None) -> list[str]:
    hints = []
    if withheld:
        advice = (
            f"This version would also change {listed(sorted(withheld))}. To let it:"
        )
        hints.append(Hint(advice, project.program.init("--upgrade")))
    reason = sharing_authors(project)
    if reason and team is None:
        advice = f"{reason} To keep one file for each OBPI:"
        hints.append(Hint(advice, project.program.init("--team")))
    return [str(hint) for hint in hints]


def _next_steps(project: Project, shared: list[str], upgraded: bool) -> list[str]:
    steps = []
    # One ignored file would make `git add` fail.
    shared = [
        name for name in shared if try_git(project.root, "check-ignore", name) is None
    ]
    if shared:
        subject = "Upgrade gzhooks" if upgraded else "Set up gzhooks"
        steps.append(commit_hint(project, shared, subject, "Commit the set-up:"))
    scope = "src/**" if os.path.isdir(project.path("src")) else "PATH"
    return [*steps, str(Hint("Start a run:", project.program.start(scope)))]


def host_choices() -> dict[str, object]:
    """Complete `init --host` in the table of commands."""
    return {"choices": [host.name for host in all_hosts() if host.name]}


def cmd_uninstall(args: Arguments) -> int:
    project = salvage_project(require_root())
    require_whole_project(project)
    elsewhere = _in_other_worktrees(project)
    planned = _plan(PlannedFiles(project.root))
    data = {"changed": list(planned.changed)}
    if args.dry_run:
        diff = planned.diff()
        return answer(args.json, {**data, "diff": diff}, diff or "Nothing to change.")

    # Tracked files in other worktrees are their branches' business.
    others = [
        _plan(PlannedFiles(root, lambda name: not is_local(name))) for root in elsewhere
    ]
    lines = []
    for plan in (planned, *others):
        plan.apply()
        for name, content in plan.changed.items():
            shown = os.path.relpath(os.path.join(plan.root, name), project.root)
            did = "Removed" if content is None else "Took our part out of"
            lines.append(f"{did} {shown}")
    for host in all_hosts():
        lines += host.deactivate(project.root)
    lines = lines or ["No hooks of ours were registered."]
    _remove_caches(project)
    for root in (project.root, *elsewhere):
        drop_all_output(root)
    with Repository(project.root) as repository:
        repository.kept.release_all()
    Originals(project.root).forget()

    shared = listed([name for name in planned.changed if not is_local(name)])
    if shared:
        lines.append(
            f"Commit {shared}. Teammates who set gzhooks up keep their own hooks "
            f"until they too run `{project.program.uninstall()}`."
        )
    if any(plan.withheld for plan in others):
        lines.append(
            "Other worktrees keep their tracked files until they get that commit."
        )
    lines.append("The ledger, the config and the briefs stay.")
    return answer(args.json, data, "\n".join(lines))


def _in_other_worktrees(project: Project) -> list[str]:
    """The same project's roots there. The git hooks that we remove serve them all."""
    folder = os.fsdecode(find_whereabouts(project.root).prefix)
    checkouts = list_checkouts(project.root)
    main, *linked = (os.path.normpath(f"{each.top}/{folder}") for each in checkouts)
    if main != project.root and os.path.isdir(f"{main}/.gzkit"):
        message = (
            "Nothing was removed: this is a linked worktree, "
            "and it shares its hooks with the main checkout."
        )
        command = Program(project.program.name, os.path.relpath(main)).uninstall()
        raise GzError(
            "LINKED_WORKTREE", message, Hint("To remove them from both:", command)
        )
    return [
        root
        for root in linked
        if root != project.root and os.path.isdir(f"{root}/.gzkit")
    ]


def _plan(planned: PlannedFiles) -> PlannedFiles:
    _take_ours_out(planned)
    for name, content in Originals(planned.root).untouched().items():
        if name in planned.changed or is_local(name):
            planned.write(name, content)
    # What a file held before this clone's `gz init` may itself have had our hooks.
    _take_ours_out(planned)
    return planned


def _take_ours_out(planned: PlannedFiles) -> None:
    for host in all_hosts():
        host.plan_removal(planned)
    plan_rules_removal(planned, salvage_project(planned.root))


def _remove_caches(project: Project) -> None:
    """git no longer ignores them. gzkit's own markers stay."""
    if project.gzkit_ledger is None:
        for path in glob.glob(glob.escape(project.path(MARKERS)) + "*.json"):
            if b'"gzhooks"' in (read_file(project.root, path) or b""):
                remove_with_empty_folders(path)
    for ledger in set(project.ledgers) - set(project.closed_ledgers):
        with suppress(FileNotFoundError):
            os.unlink(project.path(f"{ledger}.lock"))


_LABELS: dict[str, tuple[str, Tone]] = {
    "ok": ("ok", "good"),
    "warning": ("warning", "warning"),
    "fault": ("FAULT", "bad"),
}


def cmd_doctor(args: Arguments) -> int:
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
