"""Adds, removes and checks git's ignore rules and attributes for our files."""

import json
import re
from collections.abc import Iterator

from gzhooks.agents import local_files
from gzhooks.disk import read_file
from gzhooks.git.index import attributes_of, converts_to_crlf, newline_for
from gzhooks.git.run import try_git
from gzhooks.hints import NextCommand
from gzhooks.install.planned_files import PlannedFiles
from gzhooks.project.layout import (
    CACHE,
    CONFIG,
    EVIDENCE,
    HANDOFFS,
    MARKERS,
    Project,
    evidence_path,
)

# git prefers the file that is nearest to a path. So a rule here outlasts whatever is
# later added at the top, as by `git lfs track`.
OWN_ATTRIBUTES = ".gzkit/.gitattributes"
_AS_IS = "-text -filter -ident -working-tree-encoding"
# GitHub and GitLab fold such files in a diff.
_GENERATED = "linguist-generated=true gitlab-generated"
_HEADING = "# gzhooks"


def plan_rules(planned: PlannedFiles, project: Project, *, asked: bool) -> None:
    for name, rules in _rules(project).items():
        data = planned.read(name) or b""
        newline = b"\r\n" if b"\r\n" in data else b"\n"
        if not data and name != OWN_ATTRIBUTES:
            newline = newline_for(planned.root, name).encode()
        planned.write(name, with_rules(data, rules, newline), asked=asked)


def plan_rules_removal(planned: PlannedFiles, project: Project) -> None:
    """The attributes in `.gzkit/` stay with the ledger."""
    for name in (".gitignore", ".gitattributes"):
        # A ledger that has since become a folder has left its rules behind too.
        rules = "|".join([r"/\.gzkit/.*", *map(re.escape, _rules(project)[name])])
        data = planned.read(name)
        if data:
            planned.write(name, without_rules(data, rules) or None)


def has_our_rules(root: str) -> bool:
    """The config stays after `gz uninstall`, but the ignore rules go."""
    rules = read_file(root, ".gitignore") or b""
    return _HEADING.encode() in rules.splitlines() or MARKERS.encode() in rules


def is_ignored(root: str, path: str) -> bool:
    question = ("check-ignore", "--quiet", "--no-index", "--", path)
    return try_git(root, *question) is not None


def attribute_faults(
    project: Project, set_up: NextCommand
) -> Iterator[tuple[str, NextCommand | str]]:
    """What git would do wrong with our files, each with its fix."""
    ledger = project.ledger_for("OBPI")
    planned = PlannedFiles(project.root)
    plan_rules(planned, project, asked=True)
    places = {
        ledger: project.config.ledger,
        evidence_path("0" * 64): EVIDENCE,
        CONFIG: CONFIG,
    }
    for path, place in places.items():
        found = attributes_of(project.root, path)
        fix: NextCommand | str = set_up
        if not planned.changed:
            show = NextCommand("git", "check-attr", "--all", path)
            fix = f"Remove the rule that overrides ours. `{show}` shows its effect."
        converting = {"filter", "working-tree-encoding"} & found.keys()
        for name in sorted(name for name in converting if found[name] != "unset"):
            yield f"git stores {place} through {name}={found[name]}.", fix
        if path != CONFIG and converts_to_crlf(project.root, found):
            yield f"git converts the line endings of {place}.", fix
        if path == ledger and found.get("merge") != "union":
            yield f"{place} is not merge=union, so branches will conflict in it.", fix


def _rules(project: Project) -> dict[str, list[str]]:
    ignored = [f"{CACHE}/", f"{MARKERS}*.json", *local_files()]
    ignored.append(f"{project.config.ledger}.lock")
    if project.gzkit_ledger:
        ignored.append(f"{project.gzkit_ledger}.lock")
    ledger = project.ledger_for("*")
    top = [_rule(ledger, "merge=union")]
    files = (OWN_ATTRIBUTES, CONFIG, f"{EVIDENCE}*.jsonl", f"{HANDOFFS}*")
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
        OWN_ATTRIBUTES: own,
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
