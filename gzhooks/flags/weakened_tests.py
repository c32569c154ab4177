"""The flags for tests that a change removes, skips or makes to assert less."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

from gzhooks.flags.bodies import Assertion, Skip, in_some_cases, weight_of
from gzhooks.flags.files import ChangedFile
from gzhooks.flags.matching import Comparison, Pair
from gzhooks.flags.suite import Definition, Suite
from gzhooks.pipeline.events import Flag
from gzhooks.text import counted, listed

# With more tests of one fate than this, a file gets a single flag for them all.
_MOST_APART = 3
# An assertion that has been edited keeps this share of words with what it was.
_SMALL_EDIT = 0.6


class _Fate(NamedTuple):
    """What has become of one test."""

    kind: str
    file: ChangedFile
    line: int
    name: str
    # The words after one test's name, such as "is gone", and those for several tests.
    of_one: str
    of_several: str


def weakened_tests(tests: Comparison) -> Iterator[Flag]:
    """The warnings and notes for these tests, and for the files that went unread."""
    pairs = [*tests.test_pairs, *tests.helper_pairs]
    changed = [pair for pair in pairs if not pair.is_same_text]
    yield from _as_warnings(_lost(tests))
    yield from _as_warnings(_skipped(tests))
    yield from _as_warnings(_asserting_less(tests, changed))
    yield from _changed_expectations(tests, changed)
    yield from tests.unread


def _lost(tests: Comparison) -> Iterator[_Fate]:
    """The tests that are gone, and those whose code is there but is not run."""
    for old, helper in tests.lost_tests():
        file = tests.file_of(old)
        suite = tests.after.get(file)
        heading = file.old_lines[old.line - 1].strip().encode(errors="replace")
        is_unique = old.suite.source.data.count(heading) == 1
        start = suite.source.data.find(heading) if suite and is_unique else -1
        if helper:
            where = tests.file_of(helper), helper.line
            yield _now("test-skipped", *where, old.name, "no longer run as a test")
        elif suite is None or start < 0:
            yield _now("test-removed", file, old.line, old.name, "gone")
        elif not suite.source.is_code(start):
            line = suite.source.data.count(b"\n", 0, start) + 1
            yield _now("test-skipped", file, line, old.name, "commented out")
        # Otherwise it is still there, but in a macro or after a syntax error.


def _skipped(tests: Comparison) -> Iterator[_Fate]:
    """The tests and helpers that have gained a skip, or a wider one."""
    # A skip that leaves the tests for their helper is not new.
    given_up: Counter[Suite] = Counter()
    for pair in tests.test_pairs:
        old, new = pair.old.outer_skips, pair.new.outer_skips
        if not pair.is_same_text:
            old += _inner_skips(pair.old, pair.new, tests.old_helpers)
            new += _inner_skips(pair.new, pair.old, tests.new_helpers)
            fewer = len(pair.old.body.skips) - len(pair.new.body.skips)
            given_up[pair.new.suite] += fewer
        yield from _more_skips(tests, pair.new, old, new)
    for before, after in tests.helper_pairs:
        is_excused = after.is_set_up or given_up[after.suite] > 0
        if before.text != after.text and not is_excused:
            yield from _more_skips(tests, after, before.body.skips, after.body.skips)


def _inner_skips(
    test: Definition, other: Definition, helpers: list[Definition]
) -> list[Skip]:
    """The test's own skips, and those of helpers that only this version calls."""
    calls = test.body.calls
    names = calls.keys() - other.body.calls.keys()
    skipping = {each.name for each in helpers if each.name in names and each.body.skips}
    by_helpers = [in_some_cases(calls[name]) for name in skipping]
    skips = [*test.body.skips, *test.body.implied_skips, *sorted(by_helpers)]
    # A subtest that is new may have a skip from birth. One that is renamed may not.
    titles, others = set(test.body.subtests.values()), set(other.body.subtests.values())
    added = titles - others if others <= titles else set()
    return [skip for skip in skips if skip.subtest not in added]


def _more_skips(
    tests: Comparison, test: Definition, old: list[Skip], new: list[Skip]
) -> Iterator[_Fate]:
    if weight_of(new) > weight_of(old):
        file = tests.file_of(test)
        skip = max(new, key=lambda each: (each.line in file.added_lines, each.weight))
        yield _now("test-skipped", file, skip.line, test.name, f"now {skip.how}")


def _asserting_less(tests: Comparison, pairs: list[Pair]) -> Iterator[_Fate]:
    """The tests and helpers that have lost assertions, or cases of their tables."""
    for pair in pairs:
        dropped = _dropped(tests, pair)
        # A row may have moved to a table elsewhere, and a table of one is a plain test.
        cases = [
            each for each in dropped if each.is_case and each.words - tests.added_words
        ]
        if cases and pair.old.count_cases() > 1:
            yield _loss("test-removed", tests, pair.old, cases, "case")
        assertions = [each for each in dropped if not each.is_case]
        if assertions and not _leaves_it_to_a_helper(tests, pair):
            yield _loss("assertion-removed", tests, pair.old, assertions, "assertion")


def _dropped(tests: Comparison, pair: Pair) -> list[Assertion]:
    """The old test's assertions that have none in their place, and have not moved."""
    old, new = pair.old.body.assertions, pair.new.body.assertions
    if len(new) >= len(old):
        return []
    old_texts, new_texts = [each.text for each in old], [each.text for each in new]
    matcher = SequenceMatcher(None, old_texts, new_texts, autojunk=False)
    left_over = []
    for tag, i1, i2, j1, j2 in matcher.get_opcodes():
        if tag != "equal":
            left_over += _not_replaced(old[i1:i2], new[j1:j2])
    missing = pair.old.assertions - pair.new.assertions
    nowhere = missing.keys() - tests.gained_assertions.keys()
    return [each for each in left_over if each.text in nowhere and not each.is_guard]


def _not_replaced(old: list[Assertion], new: list[Assertion]) -> list[Assertion]:
    """The old assertions that none of the new ones replaces.

    A small edit of an old one replaces only that. Any other new one may replace all.
    """
    left = list(old)
    for each in new:
        likeness = partial(_likeness, each)
        closest = max(left, key=likeness, default=None)
        if closest is None or likeness(closest) < _SMALL_EDIT:
            return []
        left.remove(closest)
    gained = set().union(*(each.words for each in new))
    kept = set().union(*(each.words for each in old if each not in left))
    return [each for each in left if not (each.words - kept) & gained]


def _likeness(one: Assertion, other: Assertion) -> float:
    return len(one.words & other.words) / (len(one.words | other.words) or 1)


def _leaves_it_to_a_helper(tests: Comparison, pair: Pair) -> bool:
    """Whether the test now calls a helper that asserts."""
    called = pair.new.body.calls.keys() - pair.old.body.calls.keys()
    return any(each.name in called and each.assertions for each in tests.new_helpers)


def _changed_expectations(tests: Comparison, pairs: list[Pair]) -> Iterator[Flag]:
    """One note for each file whose tests assert something else than they did."""
    lines: dict[ChangedFile, dict[str, int]] = defaultdict(dict)
    for old, new in pairs:
        gained = new.assertions - old.assertions
        if gained and old.assertions - new.assertions:
            first = next(each for each in new.body.assertions if each.text in gained)
            lines[tests.file_of(new)][new.name] = first.line
    for file, by_name in lines.items():
        message = f"Something else is expected in {listed([*by_name], _MOST_APART)}"
        yield file.note("expectation-changed", message, min(by_name.values()))


def _now(kind: str, file: ChangedFile, line: int, name: str, state: str) -> _Fate:
    """The fate of a test that is now in some state, such as "gone"."""
    return _Fate(kind, file, line, name, f"is {state}", f"are {state}")


def _loss(
    kind: str, tests: Comparison, old: Definition, lost: list[Assertion], noun: str
) -> _Fate:
    of_one, of_several = f"has lost {counted(len(lost), noun)}", f"have lost {noun}s"
    file = tests.file_of(old)
    return _Fate(kind, file, lost[0].line, old.name, of_one, of_several)


def _as_warnings(fates: Iterable[_Fate]) -> Iterator[Flag]:
    """A warning for each line where a test was weakened, or one for many in a file."""
    by_sort: dict[object, dict[int, list[_Fate]]] = defaultdict(dict)
    for each in fates:
        by_sort[each.file, each.of_several].setdefault(each.line, []).append(each)
    for by_line in by_sort.values():
        groups = [by_line[line] for line in sorted(by_line)]
        if len(groups) > _MOST_APART:
            groups = [[each for group in groups for each in group]]
        yield from map(_warning, groups)


def _warning(group: list[_Fate]) -> Flag:
    first = group[0]
    message = f"{first.name} {first.of_one}"
    if len(group) > 1:
        names = listed([each.name for each in group], _MOST_APART)
        message = f"{len(group):,} tests {first.of_several}: {names}"
    is_removed = first.kind != "test-skipped"
    return first.file.warning(first.kind, message, first.line, removed=is_removed)
