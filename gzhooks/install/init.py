"""`gz init`: sets a project up, or joins one. Safe to repeat."""

import os
from typing import NamedTuple

from gzhooks.errors import GzError, Tell
from gzhooks.git.repository import Repository, create_clone_secret
from gzhooks.git.run import git, git_folder, git_line, path_text, project_files, records
from gzhooks.git.worktrees import find_location
from gzhooks.hints import Hint, NextCommand
from gzhooks.install import (
    InitOptions,
    Originals,
    PlannedFiles,
    SetupReport,
    ci_job,
    claude,
    clone,
    codex,
    copilot,
    gemini,
    git_hooks,
    own_files,
)
from gzhooks.install.own_files import (
    is_joining,
    is_shared,
    sharing_authors,
    would_be_ignored,
)
from gzhooks.install.registration import plan_registration
from gzhooks.ledger.fold import fold
from gzhooks.markers.read import read_state
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project import find_root
from gzhooks.project.config import require_whole_project, salvage_project
from gzhooks.project.layout import CONFIG, LEDGER_BESIDE_GZKIT, OWN_LEDGER, Project
from gzhooks.runs.adopt import adopt
from gzhooks.text import counted, listed

REGISTRATIONS = [
    claude.REGISTRATION,
    codex.REGISTRATION,
    copilot.REGISTRATION,
    gemini.REGISTRATION,
]


class InitResult(NamedTuple):
    project: Project
    report: SetupReport
    # The changed files that teammates need too.
    to_commit: list[str]


def init(options: InitOptions, tell: Tell) -> InitResult:
    """Plan every file, and then write them all, unless this is a dry run."""
    root = _root(options.folder)
    _require_tracked_files_present(root)
    joining = is_joining(root) and not options.upgrade
    planned = PlannedFiles(root, lambda name: joining and is_shared(root, name))
    files = project_files(root)
    project = own_files.plan_project(planned, files, team=options.team)
    hooks = SetupReport()
    for agent in REGISTRATIONS:
        hooks += plan_registration(agent, planned, options)
    if not options.no_git_hooks:
        url = None if options.ci else options.repo
        git_hooks.plan_hooks(planned, url, upgrade=options.upgrade)
    hooks += ci_job.plan_job(planned, options, project.program)
    require_whole_project(project, *planned.changed)

    covered = sum(map(compile_patterns(project.config.guarded).covers, files))
    data: dict[str, object] = {
        "root": project.root,
        "joined": joining,
        "changed": list(planned.changed),
        "guarded": project.config.guarded,
        "guarded_files": covered,
    }
    if options.dry_run:
        return InitResult(project, planned.dry_run(data | hooks.data), [])

    Originals(root).note(planned)
    planned.apply()
    # Adopting writes to the ledger, which is a tracked file too.
    adopted = [] if joining or fold(project).state.ids else adopt(project, tell)
    hooks += _switch_on(project, options)

    changed = [*planned.changed, *map(project.ledger_for, adopted)]
    shared = [name for name in dict.fromkeys(changed) if is_shared(root, name)]
    lines = [_headline(root, joining and not shared, changed)]
    lines += _summary(project, covered) + hooks.lines
    lines += [f"Adopted {obpi_id} from its marker." for obpi_id in adopted]
    if options.upgrade:
        lines += [f"Changed {name}" for name in shared]
    lines += ["", *_advice(project, planned.withheld, options.team)]
    report = SetupReport(lines, data | hooks.data | {"adopted": adopted})
    # One ignored file would make `git add` fail.
    to_commit = [name for name in shared if not would_be_ignored(root, name)]
    return InitResult(project, report, to_commit)


def _root(folder: str | None) -> str:
    """The folder to set up: the one named, the project here, or else the top."""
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
    """Refuse if a new config or an empty ledger would replace a tracked one."""
    require_whole_project(salvage_project(root), ".gitignore", ".gitattributes")
    ledgers = (OWN_LEDGER, LEDGER_BESIDE_GZKIT)
    deleted = records(git(root, "ls-files", "-z", "--deleted", "--", CONFIG, *ledgers))
    names = [os.path.relpath(os.path.join(root, path_text(each))) for each in deleted]
    if names:
        message = f"git tracks {listed(names)}, which is gone."
        hint = Hint("To get it back, run:", NextCommand("git", "restore", *names))
        raise GzError("FILE_MISSING", message, hint)


def _switch_on(project: Project, options: InitOptions) -> SetupReport:
    """Once the files are written, build the index and set up the clone and hooks."""
    # This builds the index, so that the gate's first call is a fast one.
    active = [run.marker.obpi_id for run in read_state(project.root).runs]
    with Repository(project.root) as repository:
        repository.kept.release_all_but(active)
    for agent in REGISTRATIONS:
        agent.prepare(project)
    # An agent's sandbox could not write this later.
    create_clone_secret(find_location(project.root))
    lines = clone.set_up(project)
    if not options.no_git_hooks:
        lines += git_hooks.switch_on(project)
    return SetupReport(lines, {"missing_git_hooks": git_hooks.missing_ids(project)})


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
    checks = listed(list(map(str, config.verify)))
    lines.append(f"Checks: {checks or f'none yet; add them to `verify` in {CONFIG}'}")
    if would_be_ignored(project.root, project.ledger_for("OBPI")):
        lines.append(
            f"WARNING: git ignores {config.ledger}, so it would never be committed. "
            "Change .gitignore."
        )
    return lines


def _advice(project: Project, withheld: set[str], team: bool | None) -> list[str]:
    hints = []
    if withheld:
        names = listed(sorted(withheld))
        advice = f"This version would also change {names}. To let it:"
        hints.append(Hint(advice, project.program.init("--upgrade")))
    reason = sharing_authors(project)
    if reason and team is None:
        advice = f"{reason} To keep one file for each OBPI:"
        hints.append(Hint(advice, project.program.init("--team")))
    return [str(hint) for hint in hints]
