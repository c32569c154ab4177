"""Adds and removes git's ignore rules and attributes for our files."""

import json
import re

from gzhooks.agents import local_files
from gzhooks.disk import read_file
from gzhooks.git.index import newline_for
from gzhooks.git.run import try_git
from gzhooks.hosts.git.repair import project_roots
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.project.layout import (
    CACHE,
    CONFIG,
    EVIDENCE,
    HANDOFFS,
    MARKERS,
    Project,
)

# git prefers the file that is nearest to a path. So a rule here outlasts whatever is
# later added at the top, as by `git lfs track`.
_OWN_ATTRIBUTES = ".gzkit/.gitattributes"
_AS_IS = "-text -filter -ident -working-tree-encoding"
# GitHub and GitLab fold such files in a diff.
_GENERATED = "linguist-generated=true gitlab-generated"
_HEADING = "# gzhooks"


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


def has_our_rules(root: str) -> bool:
    """Whether the project is set up: `gz uninstall` leaves the config, not these."""
    rules = read_file(root, ".gitignore") or b""
    return _HEADING.encode() in rules.splitlines() or MARKERS.encode() in rules


def has_other_projects(top: str, root: str) -> bool:
    """Whether a project of this repository besides `root` is still set up."""
    return any(has_our_rules(other) for other in project_roots(top) if other != root)


def is_ignored(root: str, path: str) -> bool:
    """Whether an ignore rule matches the path, even if git tracks it."""
    question = ("check-ignore", "--quiet", "--no-index", "--", path)
    return try_git(root, *question) is not None


def would_be_ignored(root: str, path: str) -> bool:
    """Whether `git add` would refuse the file: it is ignored, and not tracked."""
    return try_git(root, "check-ignore", path) is not None


def _rules(project: Project) -> dict[str, list[str]]:
    """The lines that each of git's files needs."""
    ignored = [f"{CACHE}/", f"{MARKERS}*.json", *local_files()]
    ignored.append(f"{project.config.ledger}.lock")
    if project.gzkit_ledger:
        ignored.append(f"{project.gzkit_ledger}.lock")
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
        ".gitignore": [f"/{path}" for path in dict.fromkeys(ignored)],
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
