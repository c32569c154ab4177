"""Finds what became of each test, across all the files of a change.

A test is followed by its text or its name where one of those stays. The rest are
followed by their words, so that a move, a rename, a split or a new table-driven form is
no loss. A word weighs more the fewer of the file's tests have it, since what they all
share says nothing about one of them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from functools import cached_property
from math import fsum, sqrt
from typing import NamedTuple

from gzhooks.flags.bodies import words_of
from gzhooks.flags.files import ChangedFile
from gzhooks.flags.languages import is_test_file, language_of, may_hold_tests
from gzhooks.flags.suite import Definition, Suite
from gzhooks.pipeline.events import Flag

# A new test is an old one renamed if it has this share of the old one's words.
_RENAMED = 0.8
# Each of these makes up for some of that share.
_IN_THE_SAME_FILE = 0.2
_IN_THE_SAME_POSITION = 0.25
_UNDER_THE_SAME_NAME = 0.5
# A test that serves several old ones must have more of each, and some of that anew.
_MERGED = 0.8
_MERGED_INTO_A_TABLE = 0.5
_ANEW = 0.25
_LITERAL_WEIGHT = 2
# A name of so many words is one test's alone, in whichever file it turns up.
_WORDS_IN_A_UNIQUE_NAME = 5
_COMMENT_STARTS = ("# ", "//", "/*", "*")


class Pair(NamedTuple):
    old: Definition
    new: Definition

    @property
    def is_same_text(self) -> bool:
        return self.old.text == self.new.text


class Comparison:
    """The tests and helpers of some changed files, before and after."""

    def __init__(self, files: list[ChangedFile]) -> None:
        # The notes for the files that could not be parsed.
        self.unread: list[Flag] = []
        self.before: dict[ChangedFile, Suite] = {}
        self.after: dict[ChangedFile, Suite] = {}
        self._files: dict[Suite, ChangedFile] = {}
        for file in files:
            self._parse(file)

        before, after = self.before.values(), self.after.values()
        self.old_tests = [test for suite in before for test in suite.tests]
        self.new_tests = [test for suite in after for test in suite.tests]
        self.new_helpers = [helper for suite in after for helper in suite.helpers]
        self.old_helpers = [helper for suite in before for helper in suite.helpers]
        self.helper_pairs = self._pair_by_name(self.old_helpers, self.new_helpers)
        self.test_pairs = self._pair_by_name(self.old_tests, self.new_tests)
        self.test_pairs += self._pair_by_words()

    def file_of(self, definition: Definition) -> ChangedFile:
        return self._files[definition.suite]

    @property
    def added_tests(self) -> list[Definition]:
        """The tests that no old one became."""
        return _without(self.new_tests, (pair.new for pair in self.test_pairs))

    @property
    def unpaired_tests(self) -> list[Definition]:
        """The old tests that were not paired with a new one."""
        return _without(self.old_tests, (pair.old for pair in self.test_pairs))

    def lost_tests(self) -> Iterator[tuple[Definition, Definition | None]]:
        """Each test that no longer runs, with the unused helper that it became."""
        texts = {test.text for test in self.new_tests}
        for old in self.unpaired_tests:
            if old.text in texts or self._is_split_up(old):
                continue
            weights = _weights(old, old.body.words - old.name_words)
            heirs = [new for new in self._reworked if self._takes_in(new, old, weights)]
            if not any(map(self._is_run, heirs)):
                yield old, next(iter(heirs), None)

    @cached_property
    def gained_assertions(self) -> Counter[str]:
        """The assertions that tests and their helpers have gained, by their text."""
        gained: Counter[str] = Counter()
        for new, old in self._reworked.items():
            if self._is_run(new):
                gained += new.assertions - (old.assertions if old else Counter())
        return gained

    @cached_property
    def added_words(self) -> set[str]:
        """The words of all the lines of code that the files have gained."""
        return _words_in(line for file in self.after for line in _added_lines(file))

    def count_added_cases(self) -> int:
        """How many tests a runner may count for the tests and cases that are new."""
        added = sum(max(1, test.count_cases()) for test in self.added_tests)
        changed = (pair for pair in self.test_pairs if not pair.is_same_text)
        grown = (new.count_cases() - old.count_cases() for old, new in changed)
        return added + sum(count for count in grown if count > 0)

    def _parse(self, file: ChangedFile) -> None:
        try:
            old = _suite(file.old_path, file.before)
            new = _suite(file.path, file.after)
        except (ValueError, RecursionError):
            self.unread.append(file.not_read("it is too hard to parse"))
            return
        for side, suite in ((self.before, old), (self.after, new)):
            if suite:
                side[file], self._files[suite] = suite, file
        new_errors = _errors_that_matter(new, file.added_lines)
        if new_errors or _errors_that_matter(old, file.removed_lines):
            line = min(new_errors, default=None)
            self.unread.append(file.not_read("part of it cannot be parsed", line))
        elif old and not old.tests and file.removed_lines and is_test_file(file.path):
            self.unread.append(file.not_read("its tests are of no kind that we know"))

    # Pairing one old test with one new test

    def _pair_by_name(
        self, olds: list[Definition], news: list[Definition]
    ) -> list[Pair]:
        keys: list[Callable[[Definition], Hashable]] = [
            lambda each: (self.file_of(each), each.full_name, each.text),
            lambda each: (self.file_of(each), each.full_name),
            lambda each: each.text,
            lambda each: (self.file_of(each), each.name),
            lambda each: each.name if _has_unique_name(each) else each,
        ]
        pairs: list[Pair] = []
        for key in keys:
            waiting = defaultdict(list)
            for new in reversed(news):
                waiting[key(new)].append(new)
            for old in olds:
                if waiting[key(old)]:
                    pairs.append(Pair(old, waiting[key(old)].pop()))
            olds = _without(olds, (pair.old for pair in pairs))
            news = _without(news, (pair.new for pair in pairs))
        return pairs

    def _pair_by_words(self) -> list[Pair]:
        """Pair the tests that were renamed or moved, the most alike first."""
        news, positions = self.added_tests, self._positions()
        scores = {}
        for old in self.unpaired_tests if news else []:
            weights = _weights(old, old.body.words)
            for new in news:
                score = _share(weights, new.body.words)
                score += _IN_THE_SAME_FILE * (self.file_of(old) is self.file_of(new))
                score += _IN_THE_SAME_POSITION * (positions[old] == positions[new])
                score += _UNDER_THE_SAME_NAME * _name_likeness(old, new)
                if score >= _RENAMED:
                    scores[Pair(old, new)] = score
        pairs: list[Pair] = []
        taken: set[Definition] = set()
        for pair in sorted(scores, key=scores.__getitem__, reverse=True):
            if taken.isdisjoint(pair):
                pairs.append(pair)
                taken.update(pair)
        return pairs

    def _positions(self) -> dict[Definition, Hashable]:
        """Where each test stands: in its file, after the last test that has a pair."""
        pairs = {test: pair for pair in self.test_pairs for test in pair}
        positions: dict[Definition, Hashable] = {}
        for suite, file in self._files.items():
            last = None
            for test in suite.tests:
                last = pairs.get(test, last)
                positions[test] = file, last
        return positions

    # Finding tests that were merged or split

    @cached_property
    def _reworked(self) -> dict[Definition, Definition | None]:
        """Each test or helper that is new or changed, with what it was."""
        olds = {new: old for old, new in (*self.test_pairs, *self.helper_pairs)}
        return {
            new: olds.get(new)
            for new in (*self.new_tests, *self.new_helpers)
            if new not in olds or olds[new].text != new.text
        }

    def _takes_in(
        self, new: Definition, old: Definition, weights: dict[str, float]
    ) -> bool:
        """Whether a new or changed definition now does what the old test did."""
        words, was = self._words_at_hand[new], self._reworked[new]
        share = _share(weights, words)
        has_its_values = old.body.literals - old.name_words <= words
        if has_its_values and new.count_cases() > (was.count_cases() if was else 0):
            return share >= _MERGED_INTO_A_TABLE
        if share < _MERGED:
            return False
        had = _share(weights, was.body.words) if was and was not in self._renamed else 0
        return share - had >= _ANEW

    @cached_property
    def _renamed(self) -> set[Definition]:
        return {old for old, new in self.test_pairs if old.name != new.name}

    def _is_split_up(self, old: Definition) -> bool:
        """Whether other tests have gained all of its assertions."""
        asserted = old.assertions.keys()
        return bool(asserted) and asserted <= self.gained_assertions.keys()

    def _is_run(self, new: Definition) -> bool:
        return new not in self._unused_helpers

    @cached_property
    def _unused_helpers(self) -> set[Definition]:
        """The new or changed helpers whose names occur nowhere else in the change."""
        code = b"\n".join(suite.source.data for suite in self.after.values())
        reworked = self._reworked.keys() & set(self.new_helpers)
        return {each for each in reworked if code.count(each.name.encode()) == 1}

    @cached_property
    def _words_at_hand(self) -> dict[Definition, set[str]]:
        """Each reworked definition's words, and those its file gained outside tests."""
        outside = {
            suite: _words_in(_added_lines(file) & set(suite.lines_outside_tests))
            for file, suite in self.after.items()
        }
        return {new: new.body.words | outside[new.suite] for new in self._reworked}


def _added_lines(file: ChangedFile) -> set[str]:
    return {line.strip() for line in file.added_lines.values()}


def _words_in(lines: Iterable[str]) -> set[str]:
    code = [line for line in lines if not line.startswith(_COMMENT_STARTS)]
    return words_of(" ".join(code))


def _suite(path: str, text: str | None) -> Suite | None:
    language = language_of(path)
    if language and text and may_hold_tests(path, text):
        return Suite(path, text, language)
    return None


def _errors_that_matter(suite: Suite | None, changed: Container[int]) -> list[int]:
    """The first line of each syntax error that could hide a change to a test."""
    errors = suite.source.errors() if suite else []
    return [lines[0] for lines in errors if len(lines) > 1 or lines[0] in changed]


def _weights(test: Definition, words: set[str]) -> dict[str, float]:
    """What each of these words of a test weighs. Together they weigh 1."""
    counts, literals = test.suite.word_counts, test.body.literals
    weights = {
        word: (_LITERAL_WEIGHT if word in literals else 1) / sqrt(counts[word])
        for word in sorted(words)
    }
    total = sum(weights.values())
    return {word: weight / total for word, weight in weights.items()}


def _share(weights: dict[str, float], words: set[str]) -> float:
    """How much of the weight these words have. `fsum` does not depend on order."""
    return fsum(map(weights.__getitem__, words.intersection(weights)))


def _has_unique_name(definition: Definition) -> bool:
    return len(definition.name_words) >= _WORDS_IN_A_UNIQUE_NAME


def _name_likeness(old: Definition, new: Definition) -> float:
    """How alike the names are, from 0 to 1. Squared, as siblings share many words."""
    shared = old.name_words & new.name_words - {"test"}
    either = (old.name_words | new.name_words) - {"test"}
    return (len(shared) / len(either)) ** 2 if either else 0


def _without(items: list[Definition], others: Iterable[Definition]) -> list[Definition]:
    taken = set(others)
    return [each for each in items if each not in taken]
