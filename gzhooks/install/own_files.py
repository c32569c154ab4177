"""A project's own files: its config, its ledger, and git's rules for them.

Our ignore rules and attributes go under a heading, by which they are removed.
"""

import json
import os
import re

import tomlkit

from gzhooks.agents import AGENTS, is_local, local_files
from gzhooks.disk import read_file
from gzhooks.errors import GzError
from gzhooks.git.index import newline_for
from gzhooks.git.run import literal, path_text, records, try_git
from gzhooks.hosts.git.repair import project_roots
from gzhooks.install import PlannedFiles
from gzhooks.install.first_config import add_setting, propose_config, render_config
from gzhooks.project.config import load_project
from gzhooks.project.layout import (
    CACHE,
    CONFIG,
    EVIDENCE,
    GZKIT_MANIFEST,
    HANDOFFS,
    MARKERS,
    Project,
)
from gzhooks.text import file_bytes, file_text

_COMMITS_FOR_AUTHORS = 200

# git prefers the file that is nearest to a path. So a rule here outlasts whatever is
# later added at the top, as by `git lfs track`.
_OWN_ATTRIBUTES = ".gzkit/.gitattributes"
_AS_IS = "-text -filter -ident -working-tree-encoding"
# GitHub and GitLab fold such files in a diff.
_GENERATED = "linguist-generated=true gitlab-generated"
_HEADING = "# gzhooks"


def plan_project(
    planned: PlannedFiles, files: list[str], *, team: bool | None
) -> Project:
    """Plan whatever the project lacks. `files` are those that its repository has.

    If `team` is None, a new project gets a ledger folder where there is a remote.
    """
    if planned.read(CONFIG) is None:
        config = propose_config(planned.root, files)
        beside_gzkit = planned.read(GZKIT_MANIFEST) is not None
        planned.write(CONFIG, render_config(config, beside_gzkit=beside_gzkit))
        if team is None:
            team = _has_remote(planned.root)
    project = load_project(planned.root, planned.read)
    if team and not project.team:
        with_folder = _with_ledger_folder(planned.read(CONFIG) or b"", project)
        planned.write(CONFIG, with_folder, asked=True)
        project = load_project(planned.root, planned.read)
    elif team is False and project.team:
        message = f"The ledger is a folder already: {project.config.ledger}/."
        raise GzError("BAD_CONFIG", message, "Leave out --no-team.")
    if not project.team and not os.path.exists(project.path(project.config.ledger)):
        planned.write(project.config.ledger, b"")
    plan_rules(planned, project, asked=bool(team))
    return project


def is_joining(root: str) -> bool:
    """Whether the set-up is committed, so that `gz init` leaves tracked files alone."""
    is_committed = try_git(root, "cat-file", "-e", f"HEAD:./{CONFIG}") is not None
    return is_committed and _has_our_rules(root)


def is_shared(root: str, name: str) -> bool:
    """Whether git tracks the file, or would."""
    return not is_local(name) or bool(try_git(root, "ls-files", literal(name)))


def sharing_authors(project: Project) -> str | None:
    """A warning if several authors share one ledger file, or else None."""
    if project.team or not _has_remote(project.root):
        return None
    recent = f"-{_COMMITS_FOR_AUTHORS}"
    log = try_git(project.root, "log", "-z", recent, "--format=%aE%n%aN")
    exempt = {author.lower() for author in project.config.exempt_authors}
    people = set()
    for record in records(log or b""):
        email, name = path_text(record).lower().split("\n")
        if not exempt & {email, name} and not name.endswith("[bot]"):
            people.add(email)
    if len(people) < 2:
        return None
    return (
        f"{len(people)} authors share one ledger file, "
        "and GitHub's merge ignores merge=union."
    )


def _has_remote(root: str) -> bool:
    return bool(try_git(root, "remote"))


def _with_ledger_folder(data: bytes, project: Project) -> bytes:
    """The config, with `ledger` changed from a file to the folder of the same name."""
    ledger = project.config.ledger
    if not ledger.endswith(".jsonl"):
        message = f"{ledger} would no longer be read once the ledger is a folder."
        hint = f"Rename it to end in .jsonl, here and in {CONFIG}."
        raise GzError("BAD_CONFIG", message, hint)
    folder = ledger.removesuffix(".jsonl")
    document = tomlkit.parse(file_text(data))
    if "ledger" in document:
        document["ledger"] = folder
    else:
        note = "One file for each OBPI, so that branches merge anywhere."
        add_setting(document, "ledger", folder, note)
    return file_bytes(tomlkit.dumps(document), like=data)


def plan_rules(planned: PlannedFiles, project: Project, *, asked: bool) -> None:
    for name, rules in _rules(project).items():
        data = planned.read(name) or b""
        newline = b"\r\n" if b"\r\n" in data else b"\n"
        if not data and name != _OWN_ATTRIBUTES:
            newline = newline_for(planned.root, name).encode()
        planned.write(name, with_rules(data, rules, newline), asked=asked)


def plan_rules_removal(planned: PlannedFiles, project: Project) -> None:
    """Take our rules out. The attributes in `.gzkit/` stay with the ledger."""
    for name in (".gitignore", ".gitattributes"):
        # A ledger that has since become a folder has left its rules behind too.
        rules = "|".join([r"/\.gzkit/.*", *map(re.escape, _rules(project)[name])])
        data = planned.read(name)
        if data:
            planned.write(name, without_rules(data, rules) or None)


def _has_our_rules(root: str) -> bool:
    """Whether the project is set up: `gz uninstall` leaves the config, not these."""
    rules = read_file(root, ".gitignore") or b""
    return _HEADING.encode() in rules.splitlines() or MARKERS.encode() in rules


def has_other_projects(top: str, root: str) -> bool:
    """Whether a project of this repository besides `root` is still set up."""
    return any(_has_our_rules(other) for other in project_roots(top) if other != root)


def is_ignored(root: str, path: str) -> bool:
    """Whether an ignore rule matches the path, even if git tracks it."""
    question = ("check-ignore", "--quiet", "--no-index", "--", path)
    return try_git(root, *question) is not None


def is_ignored_in_every_clone(root: str, path: str) -> bool:
    """Whether a `.gitignore` ignores the path, and not just a local rule."""
    rule = try_git(root, "check-ignore", "--verbose", "--no-index", "--", path) or b""
    return re.search(rb'\.gitignore"?:\d+:[^!]', rule) is not None


def would_be_ignored(root: str, path: str) -> bool:
    """Whether `git add` would refuse the file: it is ignored, and not tracked."""
    return try_git(root, "check-ignore", "--", path) is not None


def ignore_rules(project: Project) -> list[str]:
    """The patterns of the files that stay on one machine, from the project's root."""
    ignored = [f"{CACHE}/", f"{MARKERS}*.json", *local_files()]
    ignored += [folder for agent in AGENTS for folder in agent.generated_folders]
    ignored.append(f"{project.config.ledger}.lock")
    if project.gzkit_ledger:
        ignored.append(f"{project.gzkit_ledger}.lock")
    return [f"/{path}" for path in dict.fromkeys(ignored)]


def _rules(project: Project) -> dict[str, list[str]]:
    """The lines that each of git's files needs."""
    ledger = project.ledger_for("*")
    top = [_rule(ledger, "merge=union")]
    files = (_OWN_ATTRIBUTES, CONFIG, f"{EVIDENCE}*.jsonl", f"{HANDOFFS}*")
    own = [_rule(name.removeprefix(".gzkit/"), _AS_IS) for name in files]
    own.append(_rule(f"{EVIDENCE}*.jsonl".removeprefix(".gzkit/"), _GENERATED))
    if ledger.startswith(".gzkit/"):
        inside = ledger.removeprefix(".gzkit/")
        own += [_rule(inside, f"{_AS_IS} merge=union"), _rule(inside, _GENERATED)]
    else:
        top += [_rule(ledger, _AS_IS), _rule(ledger, _GENERATED)]
    return {
        ".gitignore": ignore_rules(project),
        ".gitattributes": top,
        _OWN_ATTRIBUTES: own,
    }


def _rule(path: str, attributes: str) -> str:
    pattern = f"/{path}"
    if " " in pattern:
        # git reads a pattern in double quotes as JSON reads a string.
        pattern = json.dumps(pattern, ensure_ascii=False)
    return f"{pattern} {attributes}"


def with_rules(data: bytes, rules: list[str], newline: bytes) -> bytes:
    """One of git's files, with the rules that it lacks."""
    present = {line.strip().lstrip(b"/") for line in data.splitlines()}
    missing = [rule for rule in rules if rule.encode().lstrip(b"/") not in present]
    if not missing:
        return data
    if data and not data.endswith(b"\n"):
        data += newline
    if data:
        data += newline
    return data + b"".join(line.encode() + newline for line in [_HEADING, *missing])


def without_rules(data: bytes, pattern: str) -> bytes:
    """The file without our headings, and the rules under them that match."""
    block = rf"(?m)(?:^\r?\n)?^{_HEADING}\r?\n(?:(?:{pattern})\r?$\n?)+"
    return re.sub(block.encode(), b"", data)
