"""Compares the checks and the settings before a whole change with those after it.

Files are not compared one by one, so whatever moves to another file is no loss.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.flags.files import ChangedFile
from gzhooks.flags.settings.documents import Settings, parse
from gzhooks.flags.settings.jobs import checks_in
from gzhooks.flags.settings.kinds import kind_of
from gzhooks.flags.settings.pairing import FileCheck, weaker_checks
from gzhooks.flags.settings.terms import (
    EXCLUSION,
    PATHS,
    TARGET,
    UNMEASURED,
    Measure,
    Term,
    Weakening,
)
from gzhooks.flags.settings.tools import (
    TEST_RUNNERS,
    inherits,
    own_losses,
    rivals_of,
    sections,
    terms_of,
    tool_losses,
)
from gzhooks.pipeline.events import Flag
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.text import listed

_MANIFESTS = ("package.json", "pyproject.toml")
# Such as `jest.e2e.config.js`, which is used instead of the tool's usual config.
_ONE_OF_SEVERAL = r"tsconfig|(jest|vitest)[.-](?!config\.\w+$)"


class _ConfigKey(NamedTuple):
    folder: str
    tool: str
    # The file's name, if the tool has several configs.
    variant: str


class _ToolConfig(Struct):
    """One tool's settings in one folder, with the file that gives each term."""

    files: dict[Term, ChangedFile] = {}
    inherits: bool = False


class _SettingsSide(Struct):
    """The checks and the settings before the change, or after it."""

    checks: list[FileCheck] = []
    configs: dict[_ConfigKey, _ToolConfig] = {}

    def values(self, *, of_checks: bool) -> set[tuple[Measure, str]]:
        """The terms of the checks or of the configs, whatever they are called."""
        if of_checks:
            terms = [term for each in self.checks for term in each.terms]
        else:
            terms = [term for each in self.configs.values() for term in each.files]
        return {(term.measure, term.value) for term in terms}


class _ParsedSide(Struct):
    """One side of one file. It is empty if the file is absent."""

    owner: str | None = None
    document: Settings | None = None
    checks: list[FileCheck] = []


class SettingsChange:
    """The settings files of a change, on both of its sides."""

    def __init__(self, files: list[ChangedFile]) -> None:
        self._old, self._new = _SettingsSide(), _SettingsSide()
        self._own: list[Weakening] = []
        self._added = [file.path for file in files if file.before is None]
        self._deleted = [
            file.old_path
            for file in files
            if file.after is None or file.old_path != file.path
        ]

    def read(self, file: ChangedFile) -> None:
        """Add both sides of a file, or raise ValueError and add neither."""
        new = _parse(file, file.path, file.after)
        try:
            old = _parse(file, file.old_path, file.before)
        except ValueError as error:
            raise ValueError(f"before the change, {error}") from None
        if "gzhooks" in (old.owner, new.owner):
            self._own += _own_weakenings(file, old, new)
        else:
            _add(self._old, file, old)
            _add(self._new, file, new)

    def warnings(self) -> list[Flag]:
        """One warning for each thing that a file now runs or demands less of."""
        old, new = self._old, self._new
        # An option that goes from a command line to a config, or back, has only moved.
        in_configs = old.values(of_checks=False) ^ new.values(of_checks=False)
        in_checks = old.values(of_checks=True) ^ new.values(of_checks=True)
        found = [
            *self._own,
            *self._real(weaker_checks(old.checks, new.checks), moved=in_configs),
            *self._real(self._weaker_configs(), moved=in_checks),
        ]
        alike = defaultdict(list)
        for each in found:
            alike[each.file, each.loss.predicate].append(each)
        return [_warning(group) for group in alike.values()]

    def _weaker_configs(self) -> Iterator[Weakening]:
        for key in self._old.configs | self._new.configs:
            if self._is_comparable(key):
                old = self._old.configs.get(key, _ToolConfig())
                new = self._new.configs.get(key, _ToolConfig())
                for loss in tool_losses(list(old.files), list(new.files)):
                    if not loss.is_gone:
                        yield Weakening(new.files[loss.terms[0]], loss)
                    elif not new.inherits:
                        yield Weakening(old.files[loss.terms[0]], loss)

    def _is_comparable(self, key: _ConfigKey) -> bool:
        """True unless a config came or went for a reason that weakens nothing."""
        old, new = self._old.configs.keys(), self._new.configs.keys()
        if key in old and key in new:
            return True
        rivals = rivals_of(key.tool)
        if key.variant:
            return False
        if key in old:
            heirs = [
                each for each in new if each not in old or each.folder == key.folder
            ]
            return not any(each.tool in rivals for each in heirs)
        if any(each.tool in rivals for each in old - new):
            return False
        # A linter begins with its config, but a test runner has run without one.
        return key.tool in TEST_RUNNERS and not _has_manifest(key.folder, self._added)

    def _real(
        self, found: Iterator[Weakening], moved: set[tuple[Measure, str]]
    ) -> Iterator[Weakening]:
        """Yield the weakenings, without what the rest of the change explains."""
        for each in found:
            folder = posixpath.dirname(each.file.path)
            if each.file.after is None and _has_manifest(folder, self._deleted):
                continue  # Its whole package is gone.
            terms = [
                term
                for term in each.loss.terms
                if each.loss.was or (term.measure, term.value) not in moved
                if not self._follows_files(term, is_gone=each.loss.is_gone)
            ]
            if terms:
                yield replace(each, loss=replace(each.loss, terms=terms))

    def _follows_files(self, term: Term, *, is_gone: bool) -> bool:
        """True if the term named deleted files, or excludes only a new file."""
        if is_gone and term.measure in (TARGET, PATHS):
            scope = compile_patterns([f"**/{term.value}"])
            return any(map(scope.covers, self._deleted))
        if term.measure in (EXCLUSION, UNMEASURED):
            ending = "/" + term.value.lstrip("*./")
            return any(f"/{path}".endswith(ending) for path in self._added)
        return False


def _parse(file: ChangedFile, path: str, text: str | None) -> _ParsedSide:
    kind = kind_of(path)
    if text is None or kind is None:
        return _ParsedSide()
    document = parse(text, kind.syntax)
    checks = [
        FileCheck(file, kind.owner, check.job, check.command, check.terms)
        for check in checks_in(document, path, kind.owner)
    ]
    return _ParsedSide(kind.owner, document, checks)


def _add(side: _SettingsSide, file: ChangedFile, parsed: _ParsedSide) -> None:
    side.checks += parsed.checks
    folder = posixpath.dirname(file.path)
    variant = file.name if re.match(_ONE_OF_SEVERAL, file.name) else ""
    for tool, settings in sections(parsed.document or {}, parsed.owner).items():
        key = _ConfigKey(folder, tool, variant)
        config = side.configs.setdefault(key, _ToolConfig())
        config.files |= dict.fromkeys(terms_of(tool, settings), file)
        config.inherits |= inherits(settings)


def _has_manifest(folder: str, paths: list[str]) -> bool:
    return any(posixpath.join(folder, name) in paths for name in _MANIFESTS)


def _own_weakenings(
    file: ChangedFile, old: _ParsedSide, new: _ParsedSide
) -> Iterator[Weakening]:
    """Yield what our own config lost. No other file can make up for that."""
    if old.document is None:
        return
    if new.document is not None:
        yield from weaker_checks(old.checks, new.checks)
    for loss in own_losses(old.document, new.document):
        yield Weakening(file, loss)


def _warning(alike: list[Weakening]) -> Flag:
    first = alike[0]
    subject, *others = dict.fromkeys(each.loss.terms[0].subject for each in alike)
    # A tool's name keeps its case.
    if subject.startswith(("the ", "this ")):
        subject = "T" + subject[1:]
    message = f"{subject} {first.loss.predicate}"
    if others:
        message += f"; the same goes for {listed(others, 3)}"
    line = _line_of(first)
    return first.file.warning(
        "check-weakened", message, line, removed=first.loss.is_gone
    )


def _line_of(weakening: Weakening) -> int | None:
    """The line that shows the term: a changed one if possible, and in its job."""
    file, term = weakening.file, weakening.loss.terms[0]
    if weakening.loss.is_gone:
        lines, changed = file.old_lines, file.removed_lines
    else:
        lines, changed = file.new_lines, file.added_lines
    numbered = dict(enumerate(lines, 1))

    start = None
    if weakening.job and weakening.job in term.subject:
        key = re.escape(weakening.job)
        opens_job = re.compile(rf"""\s*(["'\[]?{key}["']?\s*[:=\]]|(- )?id: {key}$)""")
        start = next((n for n, line in numbered.items() if opens_job.match(line)), None)

    for candidates in (changed, numbered):
        # A number could be on any line.
        for clue in [term.name] if weakening.loss.was else [term.value, term.name]:
            for number, line in candidates.items():
                if clue and clue in line and number >= (start or 1):
                    return number
    return start or min(changed, default=None)
