"""The kinds of file that can hold settings, told apart by their paths."""

import re
from typing import Literal

from msgspec import Struct

# Few paths have one of these, and the table below is slow to compile.
_ENDINGS = (".yml", ".yaml", ".toml", ".ini", ".cfg", ".json", "rc", ".flake8")
_VARIANT = r"(?:[.-][\w-]+)?"


class SettingsKind(Struct, frozen=True):
    # What the path ends with, as a regular expression.
    path: str
    syntax: Literal["yaml", "toml", "ini", "json", "script"]
    # Whose settings the file holds. None if it has a section for each tool.
    owner: str | None = None

    @property
    def is_ci(self) -> bool:
        return self.owner in ("github", "gitlab", "other-ci")


def _yaml(stem: str, owner: str) -> SettingsKind:
    return SettingsKind(rf"(?:{stem})\.ya?ml", "yaml", owner)


def _script(stem: str, owner: str | None = None) -> SettingsKind:
    return SettingsKind(rf"(?:{stem})\.[cm]?[jt]s", "script", owner)


_KINDS = (
    _yaml(r"\.(github|gitea|forgejo)/workflows/[^/]+|action", "github"),
    _yaml(r"[^/]*\.gitlab-ci|\.gitlab[/-]ci/.+", "gitlab"),
    _yaml(r"\.?(appveyor|travis|drone|cirrus)", "other-ci"),
    _yaml(rf"\.?(azure|bitbucket)-pipelines{_VARIANT}", "other-ci"),
    _yaml(r"\.(circleci|buildkite|woodpecker)/[^/]+", "other-ci"),
    _yaml(r"\.pre-commit-config", "pre-commit"),
    _yaml(r"\.?codecov", "codecov"),
    _yaml(r"\.eslintrc", "eslint"),
    _yaml(r"\.golangci", "golangci-lint"),
    _yaml(r"\.rubocop", "rubocop"),
    _yaml(r"detekt", "detekt"),
    _script(rf"vite\.config|vitest{_VARIANT}\.config{_VARIANT}"),
    _script(rf"jest{_VARIANT}\.config{_VARIANT}", "jest"),
    _script(r"eslint\.config|\.eslintrc", "eslint"),
    SettingsKind(r"\.gzkit/hooks\.toml", "toml", "gzhooks"),
    SettingsKind(r"pyproject\.toml|\.?pytest\.toml", "toml"),
    SettingsKind(r"tox\.toml", "toml", "tox"),
    SettingsKind(r"\.?ruff\.toml", "toml", "ruff"),
    SettingsKind(r"setup\.cfg|tox\.ini|\.?(pytest|mypy)\.ini|\.flake8", "ini"),
    SettingsKind(r"\.coveragerc", "ini", "coverage"),
    SettingsKind(r"package\.json", "json"),
    SettingsKind(rf"jest{_VARIANT}\.json", "json", "jest"),
    SettingsKind(r"pyrightconfig\.json", "json", "pyright"),
    SettingsKind(rf"tsconfig{_VARIANT}\.json", "json", "tsc"),
    SettingsKind(r"\.eslintrc(\.json)?|\.oxlintrc\.json", "json", "eslint"),
)


def kind_of(path: str) -> SettingsKind | None:
    """The kind of the file at this path, in whichever folder."""
    if not path.endswith(_ENDINGS) and "config" not in path and "rc." not in path:
        return None
    for kind in _KINDS:
        if re.search(rf"(?:^|/)(?:{kind.path})\Z", path):
            return kind
    return None
