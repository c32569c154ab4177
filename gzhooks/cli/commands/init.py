"""Set up this repository: config, ledger, git's rules and the hooks. Safe to repeat."""

import os

from gzhooks.agents import local_files
from gzhooks.cli.console import Parser, answer, note
from gzhooks.config import scaffold
from gzhooks.config.layout import CONFIG, Project
from gzhooks.config.locate import find_root
from gzhooks.config.planned import PlannedFiles
from gzhooks.errors import GzError
from gzhooks.git.run import git_line, project_files, try_git
from gzhooks.hints import Hint, NextCommand
from gzhooks.hosts.host import SetupReport, all_hosts
from gzhooks.ledger.fold import fold
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.runs.adopt import adopt
from gzhooks.state.index import read_state
from gzhooks.text import counted, listed


def main(argv: list[str]) -> int:
    hosts = all_hosts()
    args = build_parser().parse_args(argv)
    planned = PlannedFiles(_root(args.folder))
    files = project_files(planned.root)
    project = scaffold.plan_project(planned, files, team=args.team)
    reports = [host.plan_install(planned, args) for host in hosts]
    covered = sum(map(compile_patterns(project.config.guarded).covers, files))
    data: dict[str, object] = {
        "root": project.root,
        "changed": list(planned.changed),
        "guarded": project.config.guarded,
        "guarded_files": covered,
    }
    if args.dry_run:
        diff = planned.diff()
        data = _with_reports(data, reports) | {"diff": diff}
        return answer(args.json, data, diff or "Nothing to change.")

    planned.apply()
    adopted = [] if fold(project).state.ids else adopt(project, note)
    # This builds the index, so that the gate's first call is a fast one.
    read_state(project.root)
    reports += [host.activate(project, args) for host in hosts]

    lines = _summary(project, bool(planned.changed), covered)
    lines += [line for report in reports for line in report.lines]
    lines += [f"Adopted {obpi_id} from its marker." for obpi_id in adopted]
    changed = [*planned.changed, *map(project.ledger_for, adopted)]
    lines += ["", *_next_steps(project, changed)]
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
        "--team", action="store_true", help="keep one ledger file for each OBPI"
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
    top = git_line(here, "rev-parse", "--show-toplevel")
    if top is None:
        hint = Hint("First run:", NextCommand("git", "init"))
        raise GzError("NO_REPOSITORY", f"{here} is not in a git repository.", hint)
    if folder:
        return here
    return find_root(here) or os.path.realpath(top)


def _with_reports(
    data: dict[str, object], reports: list[SetupReport]
) -> dict[str, object]:
    for report in reports:
        data = data | report.data
    return data


def _summary(project: Project, changed: bool, covered: int) -> list[str]:
    config = project.config
    headline = f"gzhooks is set up in {project.root}"
    if not changed:
        headline += "; nothing needed changing."
    lines = [
        headline,
        f"Guarded: {listed(config.guarded)} ({counted(covered, 'file')})",
    ]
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


def _next_steps(project: Project, changed: list[str]) -> list[str]:
    steps = []
    shared = [name for name in dict.fromkeys(changed) if name not in local_files()]
    if shared:
        paths = [os.path.relpath(project.path(name)) for name in shared]
        add = NextCommand("git", "add", *paths)
        commit = NextCommand("git", "commit", "-m", "Set up gzhooks")
        steps.append(f"{Hint('Commit the set-up:', add)} && {commit}")
    start = project.program.start(_example_scope(project.config.guarded))
    return [*steps, str(Hint("Start a run:", start))]


def _example_scope(guarded: tuple[str, ...]) -> str:
    if "src/**" in guarded:
        return "src/**"
    folders = (pattern for pattern in guarded if pattern.endswith("/**"))
    return next(folders, "PATH")
