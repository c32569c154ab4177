"""Finds the flags that need only a file's path and its changed lines."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from gzhooks.flags.characters import hidden_characters, spelled
from gzhooks.flags.files import ChangedFile
from gzhooks.flags.languages import is_source, is_test_file, language_of
from gzhooks.pipeline.events import Flag
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.layout import INSTRUCTIONS
from gzhooks.text import counted, listed

_LFS_POINTER = "version https://git-lfs.github.com/spec/"
# Each of these keeps a file's own lines out of a diff, in git or on a forge.
_HIDING_ATTRIBUTE = r"-diff|binary|filter=.+|(linguist|gitlab)-generated(=true)?"
_SAYS_GENERATED = (
    r"(?i)do not edit|(@|auto-?|(code|file) )generated|generated (by|from)"
)
_HEAD_CHARACTERS = 1000
_RIGHT_TO_LEFT = "[\u0590-\u08ff]"

_SUPPRESSION = (
    r"# *(noqa|type: *ignore|pyright: *ignore|ty: *ignore|mypy: *ignore-errors"
    r"|pylint: *disable|pragma: *no (cover|branch)|nosec|(ruff|flake8): *noqa"
    r"|rubocop:(disable|todo)|:nocov:|shellcheck disable)"
    r"|(//|/\*) *(eslint-disable|@ts-(ignore|nocheck|expect-error)|biome-ignore"
    r"|oxlint-disable|(istanbul|c8|v8) ignore|nolint|lint:ignore|#nosec|NOLINT|NOSONAR)"
    r"|#!?\[allow\(|@Suppress(Warnings)?\b|#pragma warning disable"
    r"|\[(SuppressMessage|ExcludeFromCodeCoverage)"
)
# What a conftest.py can do to tests in other files.
_PYTEST_HOOKS = {
    r"^\s*(collect_ignore\w* *[=+.]|def pytest_ignore_collect)": "leaves files out",
    r"^\s*(items\[:\] *= *(?!sorted)|items\.(remove|clear|pop))": "deselects tests",
    r"^\s*\w+\.add_marker\(.*(skip|xfail)": "skips tests",
    r"^\s*\w+\.(outcome *= *.passed|exitstatus *= *0)": "turns failures into passes",
}
_SNAPSHOT = r"\.(snap|golden|ambr)$|\.(approved|verified)\.\w+$|(^|/)__snapshots__/"


def line_flags(files: list[ChangedFile]) -> Iterator[Flag]:
    """The flags of each kind in this module, for all the files of a change."""
    instructions = compile_patterns(INSTRUCTIONS)
    for file in files:
        yield from _hidden_characters(file)
        yield from _pointer_for_source(file)
        yield from _hiding_attributes(file, files)
        yield from _pytest_hooks(file, files)
        yield from _suppressions(file)
        yield from _tests_in_other_languages(file)
        if file.before and file.after and re.search(_SNAPSHOT, file.path):
            if file.removed_lines:
                yield file.note("expectation-changed", "This snapshot changed")
        elif instructions.covers(file.path) or instructions.covers(file.old_path):
            yield file.note("instructions-changed", "This file instructs agents")


def _hidden_characters(file: ChangedFile) -> Iterator[Flag]:
    """Warn if the file has gained an invisible or a reordering character."""
    if not file.after or file.after.isascii():
        return
    is_prose = not is_source(file.path)
    added = {
        number: list(hidden_characters(line))
        for number, line in file.added_lines.items()
        # Arabic and Hebrew prose has good use for them.
        if not (is_prose and re.search(_RIGHT_TO_LEFT, line))
    }
    gained = Counter(each for found in added.values() for each in found)
    gained -= Counter(hidden_characters("\n".join(file.removed_lines.values())))
    lines = [number for number, found in added.items() if gained.keys() & set(found)]
    if lines:
        names = listed([spelled(each) for each in gained], 3)
        where = f", in {len(lines):,} lines" if len(lines) > 1 else ""
        message = f"A character is invisible or reorders text: {names}{where}"
        yield file.warning("hidden-text", message, lines[0])


def _pointer_for_source(file: ChangedFile) -> Iterator[Flag]:
    if is_source(file.path) and (file.after or "").startswith(_LFS_POINTER):
        message = "This source file is in Git LFS, so its diff shows only a pointer"
        yield file.warning("hidden-text", message, 1)


def _hiding_attributes(file: ChangedFile, files: list[ChangedFile]) -> Iterator[Flag]:
    """Warn of each new attribute that hides source from a diff."""
    if file.name != ".gitattributes":
        return
    had = set(_attributes(file.old_lines))
    for number, line in file.added_lines.items():
        for pattern, attribute in sorted(set(_attributes([line])) - had):
            hidden = _sources_under(pattern, posixpath.dirname(file.path), files)
            # Marking what a program wrote is what that attribute is for.
            is_for_all = is_source(pattern) and "generated" not in attribute
            if hidden or is_for_all:
                message = (
                    f"`{attribute}` hides the diff of {listed(hidden or [pattern], 3)}"
                )
                yield file.warning("hidden-text", message, number)
                break


def _attributes(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each pattern in these lines of a .gitattributes, with each hiding attribute."""
    for pattern, *attributes in filter(None, map(str.split, lines)):
        for attribute in attributes:
            if re.fullmatch(_HIDING_ATTRIBUTE, attribute) and pattern[0] != "#":
                yield pattern, attribute


def _sources_under(pattern: str, folder: str, files: list[ChangedFile]) -> list[str]:
    """The changed source files that the pattern matches, less generated ones."""
    rooted = pattern.lstrip("/") if "/" in pattern else f"**/{pattern}"
    scope = compile_patterns([posixpath.join(folder, rooted)])
    return [
        file.path
        for file in files
        if file.after and is_source(file.path) and scope.covers(file.path)
        if not is_generated(file.after)
    ]


def is_generated(text: str) -> bool:
    """Whether a source file says that a program wrote it."""
    says_so = re.search(_SAYS_GENERATED, text[:_HEAD_CHARACTERS])
    return bool(says_so) or "sourceMappingURL=" in text[-_HEAD_CHARACTERS:]


def _pytest_hooks(file: ChangedFile, files: list[ChangedFile]) -> Iterator[Flag]:
    """Warn of each way in which a conftest.py newly keeps tests from failing."""
    if file.name != "conftest.py":
        return
    olds = [each.before or "" for each in files if each.name == file.name]
    for pattern, effect in _PYTEST_HOOKS.items():
        if any(re.search(pattern, old, re.MULTILINE) for old in olds):
            continue
        lines = [at for at, line in file.added_lines.items() if re.match(pattern, line)]
        if lines:
            yield file.warning("check-weakened", f"pytest now {effect}", lines[0])


def _tests_in_other_languages(file: ChangedFile) -> Iterator[Flag]:
    """Flag a test file that we cannot parse, if it is gone or has lost lines."""
    if language_of(file.path) or not (file.removed_lines and is_test_file(file.path)):
        return
    if file.after is None:
        yield file.warning("test-removed", "This test file is gone", 1, removed=True)
    else:
        yield file.not_read("we do not parse tests in this language")


def _suppressions(file: ChangedFile) -> Iterator[Flag]:
    """Note the comments and marks that silence a linter, a type checker or coverage."""
    if not (file.after and is_source(file.path)):
        return
    added, removed = (
        [number for number, line in lines.items() if re.search(_SUPPRESSION, line)]
        for lines in (file.added_lines, file.removed_lines)
    )
    if len(added) > len(removed):
        more = counted(len(added) - len(removed), "more line")
        yield file.note("suppression-added", f"A check is silenced on {more}", added[0])
