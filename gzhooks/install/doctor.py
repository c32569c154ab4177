"""The checks of `gz doctor` that concern no host: config, ledger, markers and keys."""

from collections import defaultdict
from collections.abc import Iterator

from gzhooks.errors import GzError
from gzhooks.git.branches import TRUNK_SETTING, find_trunks
from gzhooks.git.identity import git_settings
from gzhooks.git.objects import open_objects
from gzhooks.git.run import project_files
from gzhooks.git.worktrees import find_whereabouts
from gzhooks.hints import upgrade_hint
from gzhooks.install.first_config import default_guarded_setting
from gzhooks.install.setup import Finding
from gzhooks.ledger.files import sources
from gzhooks.ledger.spare_copies import Pending
from gzhooks.ledger.stranded import describe, find_stranded, way_back
from gzhooks.ledger.validate import validate
from gzhooks.markers.files import follows_from_a_switch
from gzhooks.markers.repair import find_drift
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.config import load_project
from gzhooks.project.layout import CONFIG, Project
from gzhooks.signing.own_key import Unsigned, choose_key, signers_on_trunks
from gzhooks.signing.signers import Signers, read_signers
from gzhooks.text import counted, listed, one_line

_MOST_PROBLEMS = 5
_CI_AND_BUILD_FILES = (
    "{.buildkite,.circleci,.forgejo/workflows,.github/actions,.github/workflows}/",
    "{.gitlab-ci.yml,.pre-commit-config.yaml,.travis.yml,azure-pipelines.yml}",
    "**/{CMakeLists.txt,Dockerfile,Jenkinsfile,Makefile,justfile,meson.build}",
    "**/{noxfile.py,pyproject.toml,requirements.txt,setup.cfg,setup.py,tox.ini}",
    "**/{Cargo.toml,Gemfile,Rakefile,composer.json,go.mod,mix.exs,package.json}",
    "**/{*.csproj,*.gradle,*.gradle.kts,*.sln,Package.swift,pom.xml}",
)


def check_config(project: Project) -> Iterator[Finding]:
    # The project may have been salvaged from a broken config. If so, this raises.
    config = load_project(project.root).config
    if config.gate in ("off", "warn"):
        message = f'gate = "{config.gate}", so no write to a guarded file is refused.'
        yield Finding("config", "warning", message, f"Remove `gate` from {CONFIG}.")
    guarded = f"guarded ({config.describe_guarded()})"
    scope, files = compile_patterns(config.guarded), project_files(project.root)
    covered = sum(map(scope.covers, files))
    fix = f"In {CONFIG}, set {default_guarded_setting()}"
    if not covered:
        yield Finding("config", "fault", f"{guarded} covers no file.", fix)
        return
    yield Finding("config", "ok", f"{guarded} covers {counted(covered, 'file')}.")
    # A file that a pattern takes out was left open on purpose.
    unnamed = (path for path in files if scope.deciding(path) is None)
    left_open = list(filter(compile_patterns(_CI_AND_BUILD_FILES).covers, unnamed))
    if left_open and config.gate != "planned":
        message = f"An agent needs no run to change {listed(left_open, 5)}."
        yield Finding("config", "warning", message, fix)


def check_ledger(project: Project) -> Iterator[Finding]:
    report, program = validate(project), project.program
    for problem in report.problems[:_MOST_PROBLEMS]:
        where = f"{one_line(problem.file)}:{problem.line}"
        yield Finding("ledger", "fault", f"{where}: {problem.message}.", problem.fix)
    more = len(report.problems) - _MOST_PROBLEMS
    if more > 0:
        message = f"There are {more:,} more."
        yield Finding("ledger", "fault", message, program.validate_ledger())
    if not report.problems:
        yield Finding("ledger", "ok", f"{counted(report.events, 'event')}, all valid.")
    if report.newer:
        fix = upgrade_hint(program).on_one_line()
        yield Finding("ledger", "warning", report.describe_newer(), fix)
    yield from _events_in_gzkits_ledger(project)
    try:
        yield from _stranded_events(project)
    except GzError:
        # A damaged ledger cannot be folded, and that is reported above.
        if not report.problems:
            raise


def _stranded_events(project: Project) -> Iterator[Finding]:
    pending = Pending(project)
    by_obpi = defaultdict(list)
    for each in find_stranded(project, pending):
        by_obpi[each.event.id].append(each)
    for stranded in list(by_obpi.values())[:_MOST_PROBLEMS]:
        fix = way_back(project, pending.place.head, stranded)
        yield Finding("ledger", "warning", describe(project, stranded), fix)
    others = list(by_obpi)[_MOST_PROBLEMS:]
    if others:
        message = f"Events of {listed(others)} are missing from this ledger too."
        fix = f"Deal with those above, then run: {project.program.doctor()}"
        yield Finding("ledger", "warning", message, fix)


def _events_in_gzkits_ledger(project: Project) -> Iterator[Finding]:
    for source in sources(project):
        if source.name not in project.closed_ledgers:
            continue
        ours = validate(project, [source]).events
        if ours:
            message = (
                f"{source.name} is gzkit's, "
                f"whose validator rejects our {counted(ours, 'event')} in it."
            )
            yield Finding("ledger", "fault", message, project.program.repair_ledger())


def check_markers(project: Project) -> Iterator[Finding]:
    active, drift = find_drift(project)
    drift = [each for each in drift if not follows_from_a_switch(project, each)]
    repair = project.program.repair_markers()
    orphans = [each.path for each in drift if each.state == "orphan"]
    others = [f"{each.path} ({each.state})" for each in drift if each.state != "orphan"]
    if orphans:
        message = f"The ledger knows nothing of {listed(orphans)}."
        fix = (
            f"`{repair}` sets them aside. "
            "If they are from before the ledger, `--adopt` makes them runs."
        )
        yield Finding("markers", "fault", message, fix)
    if others:
        message = f"These differ from the ledger: {listed(others)}."
        yield Finding("markers", "fault", message, repair)
    if not drift:
        message = f"They agree with the ledger: {counted(len(active), 'active run')}."
        yield Finding("markers", "ok", message)


def check_signing(project: Project) -> Iterator[Finding]:
    """Signing may need its owner's touch, so nothing is signed here."""
    signers, program = read_signers(project), project.program
    on_trunks = _trunks_signers(project)
    if not (signers.exists or on_trunks):
        return
    if signers.unreadable:
        fix = f"Delete them, and add their keys with `{program.add_signer()}`."
        yield Finding("signing", "warning", signers.describe_unreadable(), fix)
    top = find_whereabouts(project.root).top
    signer = choose_key(top, git_settings(project.root), [signers, *on_trunks])
    if isinstance(signer, Unsigned):
        message = f"Your attestations are not signed: {signer.reason}"
        fix = f"Run `{program.add_signer()}` with your key, and follow its advice."
        yield Finding("signing", "warning", message, fix)
    else:
        yield Finding("signing", "ok", f"You sign as {signer}.")


def _trunks_signers(project: Project) -> list[Signers]:
    try:
        where = find_whereabouts(project.root)
        trunks = find_trunks(where.top, git_settings(project.root).get(TRUNK_SETTING))
        with open_objects(where.top) as objects:
            return list(signers_on_trunks(objects, where.folder, trunks))
    except GzError:
        # Signing goes on without a missing trunk, and other checks report on git.
        return []
