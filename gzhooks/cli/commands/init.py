"""Set up this repository: config, ledger, git's rules and the hooks. Safe to repeat."""

import argparse
import os
from functools import partial

from gzhooks.cli.console import Parser, answer, note
from gzhooks.config import scaffold
from gzhooks.config.detect import propose_config
from gzhooks.config.layout import (
    CONFIG,
    GZKIT_MANIFEST,
    LOCAL_SETTINGS,
    SHARED_SETTINGS,
    Project,
)
from gzhooks.config.load import load_project
from gzhooks.config.locate import find_root
from gzhooks.config.planned import Edits
from gzhooks.errors import GzError, then_run
from gzhooks.git.run import git_line, project_files, try_git
from gzhooks.hosts.claude import settings
from gzhooks.hosts.git import setup
from gzhooks.hosts.git.install import missing_git_hooks
from gzhooks.ledger.fold import fold
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.runs.adopt import adopt
from gzhooks.state.index import read_state
from gzhooks.text import counted, listed, quoted


def main(argv: list[str]) -> int:
    parser = Parser("init", __doc__)
    parser.add_argument(
        "folder",
        nargs="?",
        help="the project's folder, if not the top of the repository",
    )
    parser.add_argument(
        "--team", action="store_true", help="keep one ledger file for each OBPI"
    )
    parser.add_argument(
        "--shared", action="store_true", help=f"register the hooks in {SHARED_SETTINGS}"
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="have Claude Code block a call if the gate fails",
    )
    git_hooks = parser.add_mutually_exclusive_group()
    git_hooks.add_argument(
        "--repo",
        metavar="URL",
        help="gzhooks' git URL, for pre-commit to install it from",
    )
    git_hooks.add_argument(
        "--no-git-hooks", action="store_true", help="leave out the commit checks"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="show the changes and make none"
    )
    args = parser.parse_args(argv)

    edits = Edits(_root(args.folder))
    files = project_files(edits.root)
    project = _plan_project(edits, files, team=args.team)
    registered_in = _plan_settings(edits, args)
    if not args.no_git_hooks:
        for name, content in setup.config_with_hooks(project.root, args.repo).items():
            edits.write(name, content)
    covered = sum(map(compile_patterns(project.config.guarded).covers, files))
    data = {
        "root": project.root,
        "changed": list(edits.changed),
        "guarded": project.config.guarded,
        "guarded_files": covered,
        "settings": registered_in,
    }
    if args.dry_run:
        diff = edits.diff()
        return answer(args.json, data | {"diff": diff}, diff or "Nothing to change.")
    edits.apply()
    adopted = [] if fold(project).state.ids else adopt(project, note)
    read_state(project.root)
    lines = [
        *_summary(project, edits, covered),
        f"Claude Code hooks: {registered_in}",
        *([] if args.no_git_hooks else setup.switch_on(project)),
        *(f"Adopted {obpi_id} from its marker." for obpi_id in adopted),
        *_next_steps(project, [*edits.changed, *map(project.ledger_for, adopted)]),
    ]
    data |= {"adopted": adopted, "missing_git_hooks": missing_git_hooks(project)}
    return answer(args.json, data, "\n".join(lines))


def _root(folder: str | None) -> str:
    here = os.path.realpath(folder or ".")
    if not os.path.isdir(here):
        raise GzError(
            "NO_FOLDER",
            f"{folder} is not a folder.",
            "Name one in a git repository, or none.",
        )
    top = git_line(here, "rev-parse", "--show-toplevel")
    if top is None:
        raise GzError(
            "NO_REPOSITORY",
            f"{here} is not in a git repository.",
            then_run("First run:", "git init"),
        )
    return here if folder else find_root(here) or os.path.realpath(top)


def _plan_project(edits: Edits, files: list[str], *, team: bool) -> Project:
    if edits.read(CONFIG) is None:
        beside_gzkit = edits.read(GZKIT_MANIFEST) is not None
        edits.write(
            CONFIG,
            scaffold.render_config(
                propose_config(edits.root, files), beside_gzkit=beside_gzkit
            ),
        )
    project = load_project(edits.root, edits.read)
    if team:
        edits.write(
            CONFIG, scaffold.with_ledger_folder(edits.read(CONFIG) or b"", project)
        )
        project = load_project(edits.root, edits.read)
    if not project.team and not os.path.exists(project.path(project.config.ledger)):
        edits.write(project.config.ledger, b"")
    for name, rules in (
        (".gitignore", scaffold.ignore_rules),
        (".gitattributes", scaffold.merge_rules),
    ):
        edits.write(name, scaffold.with_lines(edits.read(name) or b"", rules(project)))
    return project


def _plan_settings(edits: Edits, args: argparse.Namespace) -> str:
    """The hooks go in one file only, or each would run twice."""
    shared = args.shared or bool(
        settings.registered(
            settings.parse_settings(SHARED_SETTINGS, edits.read(SHARED_SETTINGS))
        )
    )
    chosen, other = (
        (SHARED_SETTINGS, LOCAL_SETTINGS)
        if shared
        else (LOCAL_SETTINGS, SHARED_SETTINGS)
    )
    edits.change_settings(
        chosen, partial(settings.register, shared=shared, strict=args.strict)
    )
    edits.change_settings(other, settings.unregister)
    return chosen


def _summary(project: Project, edits: Edits, covered: int) -> list[str]:
    config = project.config
    lines = [
        f"gzhooks is set up in {project.root}"
        + ("" if edits.changed else "; nothing needed changing."),
        f"Guarded: {listed(config.guarded)} ({counted(covered, 'file')})",
    ]
    lines += [f"Formatters: {listed(config.prepare)}"] if config.prepare else []
    lines.append(
        f"Checks: {listed(config.verify) or f'none yet; add them to `verify` in {CONFIG}'}"
    )
    if try_git(project.root, "check-ignore", project.ledger_for("OBPI")) is not None:
        lines.append(
            f"WARNING: git ignores {config.ledger}, so it would never be committed. Change .gitignore."
        )
    return lines


def _next_steps(project: Project, changed: list[str]) -> list[str]:
    paths = [
        os.path.relpath(project.path(name))
        for name in dict.fromkeys(changed)
        if name != LOCAL_SETTINGS
    ]
    commit = f"git add {' '.join(map(quoted, paths))} && git commit -m 'Set up gzhooks'"
    folders = [glob for glob in project.config.guarded if glob.endswith("/**")]
    example = "src/**" if "src/**" in folders else next(iter(folders), "PATH")
    start = f"{project.program} start 'What the work is' --allow {quoted(example)}"
    return [
        "",
        *([then_run("Commit the set-up:", commit)] if paths else []),
        then_run("Start a run:", start),
    ]
