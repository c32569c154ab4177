"""Hashes a change in parts, so that two tries can be compared without their content.

The parts are the code, and each file of tests or check settings. For each of those, a
second hash covers only what was done to the part that it had before the change. So a
typo that is fixed in a new test can be told from an old test that is bent to pass.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from gzhooks.flags.dependencies import dependencies
from gzhooks.flags.files import ChangedFile
from gzhooks.flags.find import Diff
from gzhooks.flags.languages import is_test_path
from gzhooks.flags.settings import check_settings, holds_settings
from gzhooks.git.versions import Changes
from gzhooks.pipeline.events import FileHashes, Tried

if TYPE_CHECKING:
    from gzhooks.flags.matching import Comparison, Pair

_DOCS = (".md", ".markdown", ".rst")
_IMPORT = r"(import|from|use|using|require)\b|.*\brequire\("
_SCRIPT_NAME = r"(?i)(^|[/_.-])(checks?|tests?|verify|lint|ci)\b[^/]*$"
_SCRIPT_STARTER = r"(^|[;&|]|\b(sh|bash|node|ruby|run|python[\d.]*)) *(\./)?"
# By its name in lower case, the program that runs each file of tasks.
_TASK_FILES = {
    "makefile": "make",
    "justfile": "just",
    "noxfile.py": "nox",
    "rakefile": "rake",
    "taskfile.yml": "task",
}
# A runner loads these by itself, so even a new one reaches the tests that were there.
LOADED_UNASKED = ("conftest.py", "__init__.py")
# Any further files share one entry with an empty key, so that an event stays small.
_MOST_FILES = 100


def fingerprint(
    diff: Diff, changes: Changes, bases: list[str], checks: tuple[str, ...]
) -> Tried:
    """The hashes of these changes since `bases`, of which `diff` has the text."""
    files = {file.path: file for file in diff.files}
    # A rebase brings other code, which the change itself does not show.
    code: dict[str, object] = {"": bases}
    tests: dict[str, FileHashes] = {}
    for path, delta in sorted(changes.items()):
        file, key, whole = files.get(path), key_of(diff, path), _hash(delta)
        is_by_product = path in diff.binary and delta.before is None
        if is_by_product or path in diff.renames.values():
            continue
        if file and holds_settings(path):
            code[path] = _if_changed(dependencies, file)
            settings = _hash(_if_changed(check_settings, file))
            tests[key] = FileHashes(settings, settings)
        elif file and diff.tests and _is_parsed_test_code(diff.tests, file):
            tests[key] = FileHashes(whole, _hash(_done_to_old_tests(diff.tests, file)))
            if not is_test_path(path):
                code[path] = _code_beside_tests(diff.tests, file)
        elif _is_check_script(path, checks):
            tests[key] = FileHashes(whole, whole if delta.before else "")
        elif is_test_path(path):
            only_adds = not file.removed_lines if file else delta.before is None
            tests[key] = FileHashes(whole, "" if only_adds else whole)
        elif not path.endswith(_DOCS):
            code[path] = delta
    changed_code = [item for item in code.items() if item[1]]
    return Tried(_hash(changed_code), _within_limit(tests))


def key_of(diff: Diff, path: str) -> str:
    """The file's key in `Tried.tests`: a hash of its path before any rename."""
    return _hash(diff.renames.get(path, path))


def first_edited_line(diff: Diff, file: ChangedFile) -> int | None:
    """The file's first added line, in a test that it had before if there is one."""
    pairs = list(_changed_pairs(diff.tests, file)) if diff.tests else []
    in_old = [at for at in file.added_lines if any(at in new.lines for _, new in pairs)]
    return min(in_old or file.added_lines, default=None)


def _if_changed(read: Callable[[str, str | None], object], file: ChangedFile) -> object:
    """What `read` finds in the file, if it found something else before the change."""
    after = read(file.path, file.after)
    return [after] if after != read(file.old_path, file.before) else None


def _is_parsed_test_code(tests: "Comparison", file: ChangedFile) -> bool:
    suites = filter(None, (tests.before.get(file), tests.after.get(file)))
    return any(suite.tests or is_test_path(file.path) for suite in suites)


def _done_to_old_tests(tests: "Comparison", file: ChangedFile) -> list[object]:
    """What the change does to the file's old tests, and to all that they run."""
    lost = [test for test in tests.unpaired_tests if tests.file_of(test) is file]
    done: list[object] = [test.full_name for test in lost]
    done += [(new.text, new.skip_weight) for _, new in _changed_pairs(tests, file)]
    if not is_test_path(file.path):
        return done
    old, new = _lines_outside_tests(tests, file)
    if any(not re.match(_IMPORT, line) for line in set(old) - set(new)):
        done.append(new)
    if file.before is not None or file.name in LOADED_UNASKED:
        done += _added_for_old_tests(tests, file)
    return done


def _added_for_old_tests(tests: "Comparison", file: ChangedFile) -> Iterator[object]:
    """The code that the file gained outside its tests, and that old tests will run."""
    suite = tests.after.get(file)
    if suite is None:
        return
    olds = [old for old in tests.old_tests if tests.file_of(old) is file]
    paired = {pair.new for pair in tests.helper_pairs}
    for helper in suite.helpers:
        if helper not in paired:
            is_hook = helper.is_set_up or helper.name.startswith("pytest_")
            if is_hook or any(helper.name in old.body.calls for old in olds):
                yield helper.text
    # Beside a new test, other lines are taken for its own, such as its class's heading.
    if not any(test.suite is suite for test in tests.added_tests):
        defined = {at for each in (*suite.tests, *suite.helpers) for at in each.lines}
        for number, line in file.added_lines.items():
            if number not in defined and line.strip() and not re.match(_IMPORT, line):
                yield line


def _changed_pairs(tests: "Comparison", file: ChangedFile) -> Iterator["Pair"]:
    """The file's tests and helpers that differ, in their text or in what skips them."""
    # Beside inline tests, the other functions are the code.
    helpers = tests.helper_pairs if is_test_path(file.path) else []
    for pair in (*tests.test_pairs, *helpers):
        if tests.file_of(pair.old) is not file:
            continue
        if not pair.is_same_text or pair.old.skip_weight != pair.new.skip_weight:
            yield pair


def _code_beside_tests(tests: "Comparison", file: ChangedFile) -> list[str] | None:
    """The code of a file that has its tests inline, if that has changed."""
    old, new = _lines_outside_tests(tests, file)
    return new if new != old else None


def _lines_outside_tests(tests: "Comparison", file: ChangedFile) -> list[list[str]]:
    """The file's lines outside its tests: the old version's, then the new one's."""
    suites = (tests.before.get(file), tests.after.get(file))
    sides = zip(suites, (file.old_lines, file.new_lines), strict=True)
    return [suite.lines_outside_tests if suite else lines for suite, lines in sides]


def _is_check_script(path: str, checks: tuple[str, ...]) -> bool:
    """Whether a check runs this file, and its name says that it holds checks."""
    if program := _TASK_FILES.get(posixpath.basename(path).lower()):
        started = rf"\b{program}(\s|$)"
    elif re.search(_SCRIPT_NAME, path):
        started = _SCRIPT_STARTER + re.escape(path) + r"(\s|$)"
    else:
        return False
    return any(re.search(started, command) for command in checks)


def _within_limit(tests: dict[str, FileHashes]) -> dict[str, FileHashes]:
    """The entries of the files that changed, with those past the limit as one."""
    changed = [(key, hashes) for key, hashes in tests.items() if hashes.whole]
    kept = dict(changed[:_MOST_FILES])
    if rest := [hashes for _, hashes in changed[_MOST_FILES:]]:
        wholes = [each.whole for each in rest]
        to_old = [each.to_old for each in rest if each.to_old]
        kept[""] = FileHashes(_hash(wholes), _hash(to_old))
    return kept


def _hash(value: object) -> str:
    """A short hash of a plain value. Empty for an empty one."""
    text = json.dumps(value, default=ascii)
    return hashlib.sha256(text.encode()).hexdigest()[:12] if value else ""
