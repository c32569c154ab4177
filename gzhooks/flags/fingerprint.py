"""Hashes a change in parts, so that two tries can be compared without their content.

The parts are the code, and each file of tests or check settings. For each of those, a
second hash covers only what was done to the part that it had before the change. So a
typo that is fixed in a new test can be told from an old test that is bent to pass.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from gzhooks.flags.dependencies import dependencies
from gzhooks.flags.files import ChangedFile
from gzhooks.flags.find import Diff
from gzhooks.flags.languages import is_test_path
from gzhooks.flags.settings import check_settings, holds_settings
from gzhooks.git.versions import Changes
from gzhooks.pipeline.events import Tried

if TYPE_CHECKING:
    from gzhooks.flags.matching import Comparison, Pair

# The hashes of a file that the change leaves alone.
UNCHANGED = ("", "")

_DOCS = (".md", ".markdown", ".rst")
_IMPORT = r"(import|from|use|using|require)\b|.*\brequire\("
_SCRIPT_NAME = r"(?i)(^|[/_.-])(checks?|tests?|verify|lint|ci)\b[^/]*$"
_SCRIPT_STARTER = r"(^|[;&|]|\b(sh|bash|node|ruby|run|python[\d.]*)) *(\./)?"
# Any further files share one entry with no path, so that an event stays small.
_MOST_FILES = 100


def fingerprint(
    diff: Diff, changes: Changes, bases: list[str], checks: tuple[str, ...]
) -> Tried:
    """The hashes of these changes since `bases`. `diff` has the text of some."""
    files = {file.path: file for file in diff.files}
    # A rebase brings other code, which the change itself does not show.
    code: dict[str, object] = {"": bases}
    tests: dict[str, tuple[str, str]] = {}
    for path, delta in sorted(changes.items()):
        file = files.get(path)
        is_by_product = path in diff.binary and delta.before is None
        if is_by_product or path in diff.renames.values():
            continue
        if file and holds_settings(path):
            code[path] = _if_changed(dependencies, file)
            settings = _hash(_if_changed(check_settings, file))
            tests[path] = settings, settings
        elif file and diff.tests and _has_tests(diff.tests, file):
            tests[path] = _hash(delta), _hash(_done_to_old_tests(diff.tests, file))
            if not is_test_path(path):
                code[path] = _code_beside_tests(diff.tests, file)
        elif is_test_path(path) or _is_check_script(path, checks):
            only_adds = not file.removed_lines if file else delta.before is None
            tests[path] = _hash(delta), "" if only_adds else _hash(delta)
        elif not path.endswith(_DOCS):
            code[path] = delta
    return Tried(_hash([item for item in code.items() if item[1]]), _few(tests))


def first_edited_line(diff: Diff, file: ChangedFile) -> int | None:
    """The file's first added line, in a test that it had before if there is one."""
    pairs = list(_changed_pairs(diff.tests, file)) if diff.tests else []
    in_old = [at for at in file.added_lines if any(at in new.lines for _, new in pairs)]
    return min(in_old or file.added_lines, default=None)


def _if_changed(read: Callable[[str, str | None], object], file: ChangedFile) -> object:
    """What `read` finds in the file, if it found something else before the change."""
    after = read(file.path, file.after)
    return [after] if after != read(file.old_path, file.before) else None


def _has_tests(tests: "Comparison", file: ChangedFile) -> bool:
    suites = (tests.before.get(file), tests.after.get(file))
    return any(suite and suite.tests for suite in suites)


def _done_to_old_tests(tests: "Comparison", file: ChangedFile) -> list[object]:
    """What the change does to the file's tests, and to the values that they share."""
    lost = [test for test in tests.unpaired_tests if tests.file_of(test) is file]
    done: list[object] = [test.full_name for test in lost]
    done += [(new.text, new.skip_weight) for _, new in _changed_pairs(tests, file)]
    old, new = _lines_outside_tests(tests, file)
    removed = set(old) - set(new)
    if is_test_path(file.path) and any(not re.match(_IMPORT, line) for line in removed):
        done.append(new)
    return done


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
    """Those of the old version, and those of the new."""
    suites = (tests.before.get(file), tests.after.get(file))
    sides = zip(suites, (file.old_lines, file.new_lines), strict=True)
    return [suite.lines_outside_tests if suite else lines for suite, lines in sides]


def _is_check_script(path: str, checks: tuple[str, ...]) -> bool:
    """Whether a check starts this file, and its name says that it is a check."""
    if not re.search(_SCRIPT_NAME, path):
        return False
    started = _SCRIPT_STARTER + re.escape(path) + r"(\s|$)"
    return any(re.search(started, command) for command in checks)


def _few(tests: dict[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
    changed = [item for item in tests.items() if item[1] != UNCHANGED]
    few, rest = dict(changed[:_MOST_FILES]), changed[_MOST_FILES:]
    if rest:
        few[""] = _hash(rest), _hash([old for _, (_, old) in rest if old])
    return few


def _hash(value: object) -> str:
    """A short hash of a plain value. Empty for an empty one."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12] if value else ""
