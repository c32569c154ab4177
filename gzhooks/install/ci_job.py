"""Writes, checks and removes the CI job that runs `gz ci`.

On GitHub the job is a file of its own. On GitLab it is a block at the end of the
project's file, since a merge request's rules do not count in an included one.

Once it is written, the job is the user's to edit. We then change only the commit that
it installs, and remove it only if it is otherwise as we wrote it.
"""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from glob import escape, glob
from typing import NamedTuple
from urllib.parse import quote

import yaml
from yaml.nodes import MappingNode, Node, ScalarNode

from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.forge.gitlab import REPORT
from gzhooks.git.worktrees import find_location
from gzhooks.hints import Hint, Program
from gzhooks.hosts.scripts import as_url, installed_from
from gzhooks.install import Finding, InitOptions, PlannedFiles, SetupReport
from gzhooks.install.managers.yaml_text import child, items
from gzhooks.install.origin import PINNED_URL, Origin, origin_at
from gzhooks.install.own_files import has_other_projects
from gzhooks.project.layout import Project
from gzhooks.text import file_bytes, file_text, listed, one_line

_FILES = {"github": ".github/workflows/gzhooks.yml", "gitlab": ".gitlab-ci.yml"}

# In both, a word in capitals between two percent signs is filled in.
_WORKFLOW = """\
# Written by `gz init --ci github`. A pull request can edit this file, so protect it.
name: gzhooks

on:
  pull_request:
    # With `edited`, it runs again when the base branch is changed.
    types: [opened, synchronize, reopened, edited]
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:

permissions:
  contents: read
  pull-requests: read

jobs:
  gzhooks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # This comes first, so that the request cannot replace its own judge.
      - name: Install gzhooks
        run: pipx install %SOURCE%
        working-directory: ${{ runner.temp }}
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          fetch-depth: 0
          persist-credentials: false
      - name: Audit
        run: gzhooks ci --approvals
        env:
          GITHUB_TOKEN: ${{ github.token }}
"""
_GITLAB_JOB = f"""\
# Written by `gz init --ci gitlab`. A merge request can edit this file, so protect it.
gzhooks:
  stage: %STAGE%
  image: python:3.13
  needs: []
  # Other defaults could run the request's code, or point pip at its files.
  inherit:
    default: [tags]
    variables: false
  rules:
    - if: %RULE%
  variables:
    GIT_DEPTH: 0
  script:
    - (cd / && pip install %SOURCE%)
    - gzhooks ci
  artifacts:
    reports:
      codequality: {REPORT}
"""
_TEMPLATES = {"github": _WORKFLOW, "gitlab": _GITLAB_JOB}
_FOR_MERGE_REQUESTS = '$CI_PIPELINE_SOURCE == "merge_request_event"'
_FOR_BRANCHES = "$CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH"
_ASKS_FOR_MERGE_REQUESTS = re.compile(
    r"=[=~]\s*\S*merge_request|\$CI_MERGE_REQUEST_\w+\b(?!\s*==\s*null)"
)
_TRIGGERS = ("pull_request", "pull_request_review", "merge_group")

_RUNS_US = re.compile(r"(?m)^[^#\n]*\bgz(?:hooks)? ci\b")
_SOURCE = re.compile(r"""(?m)^[^#\n]*\binstall ["']?(git\+[^\s"')]+)""")


class _JobFile(NamedTuple):
    """A forge's file, as it will be."""

    forge: str
    # From the project's root.
    name: str
    data: bytes

    @classmethod
    def read(cls, planned: PlannedFiles, forge: str) -> "_JobFile":
        path = os.path.join(find_location(planned.root).top, _FILES[forge])
        name = os.path.relpath(path, planned.root)
        return cls(forge, name, planned.read(name) or b"")

    @property
    def text(self) -> str:
        return file_text(self.data, any_bytes=True, own_endings=True)

    @property
    def runs_us(self) -> bool:
        return _RUNS_US.search(self.text) is not None

    @property
    def source(self) -> re.Match[str] | None:
        """Where the job installs us from, if it installs just one thing from git."""
        runs_us = _RUNS_US.search(self.text)
        end = runs_us.start() if runs_us else 0
        top_keys = re.finditer(r"(?m)^[^\s#]", self.text[:end])
        start = max((key.start() for key in top_keys), default=0)
        installs = list(_SOURCE.finditer(self.text, start, end))
        return installs[0] if len(installs) == 1 else None

    def parse(self) -> Node | None:
        """The file's settings. GitLab's may follow a header, as a second document."""
        try:
            documents: list[Node] = list(yaml.compose_all(self.text, yaml.SafeLoader))
        except yaml.YAMLError as error:
            message = f"{self.name} is not YAML: {' '.join(str(error).split())}"
            raise GzError("BAD_CI_FILE", one_line(message), "Fix that.") from None
        return documents[-1] if documents else None

    def with_text(self, text: str) -> "_JobFile":
        """The file with this text, whose lines keep the endings that they have."""
        mark = BOM_UTF8 if self.data.startswith(BOM_UTF8) else b""
        return self._replace(data=file_bytes(text, like=mark))


def plan_job(
    planned: PlannedFiles, options: InitOptions, program: Program
) -> SetupReport:
    """Plan the job that was asked for. Under `--upgrade`, move any job's pin."""
    jobs = [_with_newer_pin(job) for job in _jobs(planned)] if options.upgrade else []
    for job in jobs:
        planned.write(job.name, job.data, asked=True)
    if options.ci is None:
        lines = [line for job in jobs for line in _describe_pin(job, program)]
        return SetupReport(lines)
    file = _JobFile.read(planned, options.ci)
    if not file.runs_us:
        file = _with_job(file, _source(_require_origin(options, program)))
    elif options.repo:
        file = _with_source(file, _require_origin(options, program))
    planned.write(file.name, file.data, asked=True)
    return SetupReport([*_describe_pin(file, program), *_describe_rule(file)])


def _describe_pin(file: _JobFile, program: Program) -> list[str]:
    if file.source is None:
        return [f"CI: the job in {file.name}"]
    move = program.init("--ci", file.forge, "--repo", "URL")
    lines = [f"CI: the job in {file.name} installs {file.source[1]}"]
    if not file.source[1].endswith(f"@{installed_from()[1]}"):
        lines.append(f"  To move it to the newest commit there: {move}")
    return lines


def _describe_rule(file: _JobFile) -> list[str]:
    if file.forge == "github":
        return ["  It takes approvals. On GitHub, make `gzhooks` a required check."]
    if _FOR_BRANCHES not in file.text:
        return ['  It runs for merge requests. Switch on "Pipelines must succeed".']
    return [
        '  It runs for branches, like your jobs. Switch on "Pipelines must succeed".',
        f"  If yours run for merge requests, make its rule: {_FOR_MERGE_REQUESTS}",
    ]


def _require_origin(options: InitOptions, program: Program) -> Origin:
    """What `--repo` names, or else what this gzhooks was installed from."""
    if options.repo:
        return origin_at(options.repo)
    url, commit = installed_from()
    if url and commit:
        return Origin(url, commit)
    why = f"{url} lacks this one's commit" if url else "this one's URL is not known"
    message = f"The job must install gzhooks from git, and {why}."
    command = program.init("--ci", str(options.ci), "--repo", url or "URL")
    raise GzError("BAD_REPO", message, Hint("To name its repository, run:", command))


def _source(origin: Origin) -> str:
    """The origin as a URL for pip, escaped for YAML, a shell and the forge."""
    try:
        url = as_url(origin.url)
        if url.scheme == "ssh" and url.port is None:
            # A runner has no SSH key.
            url = url._replace(scheme="https", netloc=str(url.hostname))
        if not url.scheme:
            raise ValueError("it has no scheme")
    except ValueError as error:
        message = f"The address of gzhooks is not a URL: {one_line(str(error))}."
        hint = "Give --repo one such as https://HOST/OWNER/gzhooks.git"
        raise GzError("BAD_REPO", message, hint) from None
    return f"git+{quote(url.geturl(), safe='/:@%+')}@{origin.rev}"


def _with_source(file: _JobFile, origin: Origin) -> _JobFile:
    if file.source is None:
        message = f"{file.name} does not install gzhooks from git."
        raise GzError("BAD_CI_FILE", message, "Edit it, or leave out --repo.")
    start, end = file.source.span(1)
    return file.with_text(file.text[:start] + _source(origin) + file.text[end:])


def _with_newer_pin(file: _JobFile) -> _JobFile:
    """The job with this gzhooks' commit, if both are from the same repository."""
    ours = _own_source_for(file)
    return _with_source(file, ours) if ours else file


def _own_source_for(file: _JobFile) -> Origin | None:
    """Where this gzhooks came from, if the job has another commit from there."""
    url, commit = installed_from()
    pinned = PINNED_URL.fullmatch(file.source[1]) if file.source else None
    if not (url and commit and pinned) or pinned[2] == commit:
        return None
    is_same = _source(Origin(url, pinned[2])) == pinned[0]
    return Origin(url, commit) if is_same else None


def _with_job(file: _JobFile, source: str) -> _JobFile:
    job = _TEMPLATES[file.forge].replace("%SOURCE%", source)
    settings = file.parse()
    if settings and (file.forge == "github" or child(settings, "gzhooks")):
        message = f"{file.name} has a job of our name, which does not run `gzhooks ci`."
        raise GzError("BAD_CI_FILE", message, "Rename or remove it, and try again.")

    stages = [each.value for each in items(child(settings, "stages"))]
    usable = [each for each in stages if isinstance(each, str) and each[:1] != "."]
    stage = usable[0] if usable and "test" not in usable else "test"
    # A pipeline for the merge request would replace the branch's as the one that must
    # pass, and the project's own jobs would not be in it.
    has_such_pipelines = not settings or _runs_for_merge_requests(settings)
    rule = _FOR_MERGE_REQUESTS if has_such_pipelines else _FOR_BRANCHES
    job = job.replace("%STAGE%", _scalar(stage)).replace("%RULE%", rule)

    if not _takes_a_key(file):
        message = f"Cannot add a job to the end of {file.name}."
        raise GzError("BAD_CI_FILE", message, f"Add this to it by hand:\n{job}")
    gap = "\n" if file.text.endswith("\n") else "\n\n"
    newline = "\r\n" if "\r\n" in file.text else "\n"
    added = gap + job if file.text else job
    return file.with_text(file.text + added.replace("\n", newline))


def _runs_for_merge_requests(settings: Node) -> bool:
    """Whether a job or the workflow has a rule for merge request pipelines."""
    sections = settings.value if isinstance(settings, MappingNode) else []
    for _, section in sections:
        only = child(section, "only")
        if "merge_requests" in _names_in(child(only, "refs") or only):
            return True
        # A hidden key may hold a bare list of rules, for jobs to refer to.
        for rule in items(child(section, "rules") or section):
            condition = " ".join(_names_in(child(rule, "if")))
            is_never = _names_in(child(rule, "when")) == ["never"]
            if _ASKS_FOR_MERGE_REQUESTS.search(condition) and not is_never:
                return True
    return False


def _takes_a_key(file: _JobFile) -> bool:
    """Whether a job can be added to the file by appending its lines."""
    longer = file.with_text(f"{file.text}\nnew: 1\n")
    try:
        return child(longer.parse(), "new") is not None
    except GzError:
        return False


def _scalar(text: str) -> str:
    return yaml.safe_dump(text, allow_unicode=True).partition("\n")[0]


def plan_job_removal(planned: PlannedFiles) -> None:
    """Plan to remove each job that is as we wrote it, unless a project needs it."""
    if has_other_projects(find_location(planned.root).top, planned.root):
        return
    for forge, template in _TEMPLATES.items():
        file = _JobFile.read(planned, forge)
        lines = map(re.escape, template.split("\n"))
        as_written = re.sub("%[A-Z]+%", ".*", r"\r?\n".join(lines))
        # The depth means the same in quotes.
        as_written = as_written.replace(re.escape("DEPTH: 0"), "DEPTH: .?0.?")
        # A line that is indented would go on with the job.
        goes_on = r"(?:(?: *#.*)?\r?\n)* +[^\s#]"
        rest = re.sub(rf"(?m)(?:^\r?\n)?^{as_written}(?!{goes_on})", "", file.text)
        if rest != file.text:
            planned.write(file.name, file.with_text(rest).data if rest else None)


def files_with_jobs(root: str) -> list[str]:
    return [file.name for file in _jobs(PlannedFiles(root))]


def _jobs(planned: PlannedFiles) -> list[_JobFile]:
    files = (_JobFile.read(planned, forge) for forge in _FILES)
    return [file for file in files if file.runs_us]


def check_jobs(project: Project) -> Iterator[Finding]:
    for file in _jobs(PlannedFiles(project.root)):
        faults = list(_job_faults(project, file))
        yield from faults or [Finding("ci", "ok", f"{file.name} runs `gzhooks ci`.")]
    yield from _workflows_that_fail_on_forks(project)


def _job_faults(project: Project, file: _JobFile) -> Iterator[Finding]:
    settings, program = file.parse(), project.program
    triggers = _names_in(child(settings, "on"))
    missing = [name for name in _TRIGGERS if name not in triggers]
    if file.forge == "github" and missing:
        message = f"{file.name} does not run on {listed(missing)}."
        yield Finding("ci", "warning", message, "Add that under `on`.")
    if file.source and not PINNED_URL.fullmatch(file.source[1]):
        message = f"{file.name} installs gzhooks from no fixed commit."
        fix = program.init("--ci", file.forge, "--repo", "URL")
        yield Finding("ci", "warning", message, fix)
    if _own_source_for(file):
        message = f"{file.name} installs another commit of gzhooks than yours."
        fix_if_newer = f"If yours is newer, run `{program.init('--upgrade')}`."
        yield Finding("ci", "warning", message, fix_if_newer)


def _names_in(node: Node | None) -> list[str]:
    """The keys of a mapping, the items of a list, or a lone word."""
    if isinstance(node, MappingNode):
        return [key.value for key, _ in node.value]
    if isinstance(node, ScalarNode):
        return [node.value]
    return [item.value for item in items(node)]


def _workflows_that_fail_on_forks(project: Project) -> Iterator[Finding]:
    """A warning for each workflow that takes our URL from a repository's variable."""
    folder = os.path.join(find_location(project.root).top, ".github/workflows")
    for path in sorted(glob(f"{escape(folder)}/*.y*ml")):
        if b"vars.GZHOOKS_URL" in (read_file(folder, path) or b""):
            name = one_line(os.path.relpath(path, project.root))
            message = f"{name} fails on a fork's request, which gets no variables."
            fix = f"Remove it, and run `{project.program.init('--ci', 'github')}`."
            yield Finding("ci", "warning", message, fix)
