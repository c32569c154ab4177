"""Finds where CI, a tool's config or our own now runs or demands less.

`documents.py` parses each side of a file. `jobs.py` lists the checks that it runs, and
`tools.py` the settings that it gives. Both are read into terms, such as a filter or a
threshold, and `terms.py` says when those have become weaker.

This module only knows the files' names, so a change with none of them loads no parser.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from gzhooks.flags.files import ChangedFile
from gzhooks.pipeline.events import Flag

_YAML = r"\.ya?ml"
_SCRIPT = r"\.[cm]?[jt]s"
_VARIANT = r"(?:[.-][\w-]+){0,3}"


class SettingsKind(Struct, frozen=True):
    """A kind of file that can hold settings."""

    # What its path ends with, as a regular expression.
    path: str
    syntax: Literal["yaml", "toml", "ini", "json", "script"]
    # Whose settings it holds. None if it has a section for each tool.
    owner: str | None = None

    @property
    def is_ci(self) -> bool:
        return self.owner in ("github", "gitlab", "other-ci")


_KINDS = (
    SettingsKind(
        rf"\.(?:github|gitea|forgejo)/workflows/[^/]+{_YAML}", "yaml", "github"
    ),
    SettingsKind(rf"action{_YAML}", "yaml", "github"),
    SettingsKind(rf"[^/]*\.gitlab-ci{_YAML}", "yaml", "gitlab"),
    SettingsKind(rf"\.gitlab(?:/ci|-ci)/.+{_YAML}", "yaml", "gitlab"),
    SettingsKind(rf"\.?(?:appveyor|travis|drone|cirrus){_YAML}", "yaml", "other-ci"),
    SettingsKind(
        rf"\.?(?:azure|bitbucket)-pipelines{_VARIANT}{_YAML}", "yaml", "other-ci"
    ),
    SettingsKind(
        rf"\.(?:circleci|buildkite|woodpecker)/[^/]+{_YAML}", "yaml", "other-ci"
    ),
    SettingsKind(rf"\.pre-commit-config{_YAML}", "yaml", "pre-commit"),
    SettingsKind(r"\.gzkit/hooks\.toml", "toml", "gzhooks"),
    SettingsKind(r"pyproject\.toml|\.?pytest\.toml", "toml"),
    SettingsKind(r"setup\.cfg|tox\.ini|\.?pytest\.ini|\.?mypy\.ini|\.flake8", "ini"),
    SettingsKind(r"package\.json", "json"),
    SettingsKind(rf"vite\.config{_SCRIPT}", "script"),
    SettingsKind(rf"vitest{_VARIANT}\.config{_VARIANT}{_SCRIPT}", "script"),
    SettingsKind(rf"jest{_VARIANT}\.config{_VARIANT}{_SCRIPT}", "script", "jest"),
    SettingsKind(rf"jest{_VARIANT}\.json", "json", "jest"),
    SettingsKind(r"\.coveragerc", "ini", "coverage"),
    SettingsKind(rf"\.?codecov{_YAML}", "yaml", "codecov"),
    SettingsKind(r"\.?ruff\.toml", "toml", "ruff"),
    SettingsKind(r"pyrightconfig\.json", "json", "pyright"),
    SettingsKind(rf"tsconfig{_VARIANT}\.json", "json", "tsc"),
    SettingsKind(rf"(?:eslint\.config|\.eslintrc){_SCRIPT}", "script", "eslint"),
    SettingsKind(r"\.eslintrc(?:\.json)?", "json", "eslint"),
    SettingsKind(rf"\.eslintrc{_YAML}", "yaml", "eslint"),
    SettingsKind(rf"\.golangci{_YAML}", "yaml", "golangci-lint"),
)
_ANY_KIND = "(?:^|/)(?:{})$".format("|".join(f"({kind.path})" for kind in _KINDS))


def holds_settings(path: str) -> bool:
    """True if a file at this path can hold CI, test, coverage or lint settings."""
    return _kind_of(path) is not None


def check_settings(path: str, text: str | None) -> object:
    """A value that changes only when the file's check settings do. None for none."""
    kind = _kind_of(path)
    if kind is None or text is None:
        return None
    if kind.owner:
        return text

    from gzhooks.flags.settings.documents import parse
    from gzhooks.flags.settings.tools import sections

    try:
        return sections(parse(text, kind.syntax), kind.owner) or None
    except ValueError:
        return text


def settings_flags(files: list[ChangedFile]) -> Iterator[Flag]:
    """Yield a warning for each weakened check, and a note for other changes to CI."""
    ours = [f for f in files if holds_settings(f.path) or holds_settings(f.old_path)]
    if not ours:
        return

    from gzhooks.flags.settings.compare import SettingsChange

    change = SettingsChange(files)
    for file in ours:
        try:
            change.add(file, _kind_of(file.old_path), _kind_of(file.path))
        except ValueError as error:
            yield file.not_read(str(error))

    warnings = list(change.warnings())
    yield from warnings

    warned = {warning.path for warning in warnings}
    for file in ours:
        kind = _kind_of(file.path) or _kind_of(file.old_path)
        if kind and kind.is_ci and file.path not in warned:
            yield file.note("ci-changed", f"This CI file {_what_happened(file)}")


def _kind_of(path: str) -> SettingsKind | None:
    found = re.search(_ANY_KIND, path)
    return _KINDS[found.lastindex - 1] if found and found.lastindex else None


def _what_happened(file: ChangedFile) -> str:
    if file.before is None:
        return "is new"
    if file.after is None:
        return "is deleted"
    return "is renamed" if file.before == file.after else "changed"
