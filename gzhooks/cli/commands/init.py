"""Set up this repository: config, ledger, git's rules and the hooks. Safe to repeat."""

import os
from argparse import BooleanOptionalAction

from gzhooks.cli.console import Parser, answer, note
from gzhooks.cli.sharing import commit_hint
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
from gzhooks.hints import Hint, NextCommand
from gzhooks.install import first_config
from gzhooks.install.first_config import is_joining, is_shared, sharing_authors
from gzhooks.install.planned_files import Originals, PlannedFiles
from gzhooks.install.setup import SetupReport, all_hosts
from gzhooks.ledger.fold import fold
from gzhooks.markers.read import read_state
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.config import salvage_project
from gzhooks.project.layout import CONFIG, LEDGER_BESIDE_GZKIT, OWN_LEDGER, Project
from gzhooks.project.locate import find_root
from gzhooks.project.sparse import require_whole_project
from gzhooks.runs.adopt import adopt
from gzhooks.text import counted, listed


def main(argv: list[str]) -> int:
    hosts = all_hosts()
    args = build_parser().parse_args(argv)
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


def build_parser() -> Parser:
    parser = Parser("init", __doc__)
    parser.add_argument(
        "folder",
        nargs="?",
        help="the project's folder, if not the top of the repository",
    )
    parser.add_argument(
        "--team",
        action=BooleanOptionalAction,
        help="keep one ledger file for each OBPI (default: if there is a remote)",
    )
    parser.add_argument(
        "--upgrade",
        action="store_true",
        help="bring a committed set-up up to date, changing tracked files",
    )
    parser.add_argument(
        "--host",
        action="append",
        default=[],
        choices=[host.name for host in all_hosts() if host.name],
        help="also register the hooks with this agent; may be repeated",
    )
    for host in all_hosts():
        host.add_options(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="show the changes and make none"
    )
    return parser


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
