"""Finds the tests in one version of a file, and what skips them from outside.

It does not look inside a test, since most in a changed file are as they were.
`Definition.body` does that, and is asked only for those that changed.
"""

import re
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from gzhooks.flags.bodies import (
    ALWAYS,
    Body,
    Skip,
    conditions_on,
    in_some_cases,
    is_bare_exit,
    is_table,
    read_skip,
    weight_of,
    without_strings,
    words_of,
)
from gzhooks.flags.languages import Language, ending_of
from gzhooks.flags.syntax import (
    ASSIGNMENTS,
    CONDITIONS,
    LISTS,
    Parsed,
    arguments_of,
    has_else,
    is_lambda,
    line_of,
)
from gzhooks.text import output_text

# Enough of a node's start to tell what it is.
_START_BYTES = 400


class _Nesting(NamedTuple):
    """The classes, groups and conditions that the reader is inside."""

    names: tuple[str, ...]
    # A list for each of them. It still grows, as a skip may stand below its tests.
    skips: tuple[list[Skip], ...]
    # Whether one of them has `.only`.
    is_focused: bool = False

    def inside(self, skips: list[Skip]) -> "_Nesting":
        return self._replace(skips=(*self.skips, skips))

    def named(self, name: str) -> "_Nesting":
        return self._replace(names=(*self.names, name))


class Definition:
    """A test, or a helper: any other function of a test file, or a table of cases."""

    def __init__(
        self, suite: "Suite", node: Node, marks: list[Node], level: _Nesting
    ) -> None:
        self.suite, self._node, self._marks, self._level = suite, node, marks, level
        # The names of the classes and groups around it, and then its own.
        self.full_name = level.names
        self.name = level.names[-1]
        self.start = min(each.start_byte for each in (node, *marks))
        self.end = node.end_byte
        self.text = suite.source.data[self.start : self.end]
        # Whether it runs before each test, so that its skips are theirs.
        self.is_set_up = False

    @property
    def line(self) -> int:
        """The line that has its name."""
        return line_of(self._node.child_by_field_name("name") or self._node)

    @property
    def lines(self) -> range:
        first = min(map(line_of, (self._node, *self._marks)))
        return range(first, self._node.end_point[0] + 2)

    @property
    def skip_weight(self) -> int:
        return weight_of(self.outer_skips)

    @property
    def outer_skips(self) -> list[Skip]:
        """The skips of its marks, of the groups around it, and of its file."""
        skips = [skip for each in self._level.skips for skip in each]
        if self.suite.only and not self._level.is_focused:
            skips.append(self.suite.only)
        return skips

    @cached_property
    def body(self) -> Body:
        return Body(self.suite.source, self.suite.language, self._node, self._marks)

    def count_cases(self) -> int:
        return sum(each.is_case for each in self.body.assertions)

    @cached_property
    def name_words(self) -> set[str]:
        return words_of(self.name)

    @cached_property
    def assertions(self) -> Counter[str]:
        """How often it makes each assertion, by its text."""
        return Counter(each.text for each in self.body.assertions)


class Suite:
    """The tests and the helpers in one version of a file."""

    def __init__(self, path: str, text: str, language: Language) -> None:
        self.language = language
        self.source = Parsed(text, language.grammars[ending_of(path)])
        self.tests: list[Definition] = []
        self.helpers: list[Definition] = []
        # What `.only` does to each test that it is not on.
        self.only: Skip | None = None
        self._names_count = bool(re.search(language.names_count_with, text))
        # The skips of the latest function with each name, in each block.
        self._defined: dict[tuple[Node | None, str], list[Skip]] = {}
        skips = []
        if not re.search(language.collected, path):
            skips.append(Skip(1, "in a file whose name is not a test's", ALWAYS))
        self._read_children(self.source.root, _Nesting((), (skips,)))

    @cached_property
    def word_counts(self) -> Counter[str]:
        """How many of its tests have each word."""
        return Counter(word for test in self.tests for word in test.body.words)

    @cached_property
    def lines_outside_tests(self) -> list[str]:
        """The lines between its tests, without indents or blank ones."""
        starts = [0, *(test.end for test in self.tests)]
        ends = [*(test.start for test in self.tests), len(self.source.data)]
        between = (self.source.data[a:b] for a, b in zip(starts, ends, strict=True))
        lines = map(str.strip, output_text(b"\n".join(between)).split("\n"))
        return list(filter(None, lines))

    def _read_children(self, parent: Node, level: _Nesting) -> None:
        marks: list[Node] = []
        levels = [level]
        for node in parent.named_children:
            if node.type in self.language.marks:
                marks.append(node)
            # The grammar puts what lies between `#if` and `#endif` beside them.
            elif node.type == "preproc_if":
                levels.append(levels[-1].inside([in_some_cases(line_of(node))]))
            elif node.type == "preproc_endif":
                levels = levels[:-1] or levels
            elif not (marks and "comment" in node.type):
                self._read(node, marks, levels[-1])
                marks = []

    def _read(self, node: Node, marks: list[Node], level: _Nesting) -> None:
        language, kind = self.language, node.type
        if "import" in kind or "string" in kind or kind in LISTS:
            return
        if kind in language.functions:
            self._read_function(node, [*marks, *self._marks_in(node)], level)
        elif kind in language.classes:
            self._read_class(node, [*marks, *self._marks_in(node)], level)
        elif kind in language.calls:
            self._read_call(node, level)
        elif kind in CONDITIONS and not has_else(node):
            self._read_condition(node, level)
        elif is_lambda(node):
            self._read_lambda(node, level)
        elif self._is_skip_statement(node):
            level.skips[-1].append(self._skip(node))
        elif kind in ASSIGNMENTS and is_table(self.source, node.children[-1]):
            inside = level.named(self.source.text(node.children[0]))
            self.helpers.append(Definition(self, node, [], inside))
        else:
            self._read_children(node, level)

    def _read_function(self, node: Node, marks: list[Node], level: _Nesting) -> None:
        language, name = self.language, self._name_of(node)
        texts = [self.source.text(mark) for mark in marks]
        is_test = any(re.search(language.test_mark, text) for text in texts)
        if self._names_count and re.search(language.test_name, name):
            is_test = not any(re.search(language.no_test_mark, text) for text in texts)
        inside = self._under(marks, level).named(name)
        definition = Definition(self, node, marks, inside)
        if language.can_redefine:
            self._define(node.parent if marks else node, name, inside.skips[-1])
        if is_test:
            self.tests.append(definition)
            return
        self.helpers.append(definition)
        if re.search(language.set_up, " ".join([*texts, name])):
            definition.is_set_up = True
            level.skips[-1].extend(definition.body.skips)

    def _define(self, statement: Node | None, name: str, skips: list[Skip]) -> None:
        """Note a function with its skips, and skip any earlier one that it replaces."""
        assert statement
        key = statement.parent, name
        if key in self._defined:
            how = "replaced by a later one of that name"
            self._defined[key].append(Skip(line_of(statement), how, ALWAYS))
        self._defined[key] = skips

    def _read_class(self, node: Node, marks: list[Node], level: _Nesting) -> None:
        name = self._name_of(node)
        # A class that others inherit from is collected through them.
        is_named_once = self.source.data.count(name.encode()) == 1
        heading = [*marks, node] if is_named_once else marks
        self._read_children(node, self._under(heading, level).named(name))

    def _read_call(self, node: Node, level: _Nesting) -> None:
        language, callee = self.language, self.source.callee(node)
        arguments = arguments_of(node)
        lambdas = list(filter(is_lambda, arguments))
        title = next((each for each in arguments[:1] if each not in lambdas), None)
        # RSpec's one-liners have no title, and go by their text.
        name = self.source.text(title or node).strip("'\"`").partition("\n")[0]
        has_title = title is not None and "string" in title.type
        if re.search(language.group_call, callee):
            inside = self._under([node], level).named(name)
            for each in lambdas:
                self._read_children(each, inside)
        elif re.search(language.test_call, callee) and (lambdas or has_title):
            inside = self._under([node], level).named(name)
            self.tests.append(Definition(self, node, node.children[:1], inside))
        elif re.search(language.set_up, callee) and lambdas:
            set_up = Definition(self, node, [], level.named(callee))
            level.skips[-1].extend(set_up.body.skips)
        elif re.search(language.skip_call, callee):
            level.skips[-1].append(self._skip(node))
        else:
            self._read_children(node, level)

    def _read_condition(self, node: Node, level: _Nesting) -> None:
        """Read what an `if` holds. Its tests are skipped when it is false."""
        skips: list[Skip] = []
        self._read_children(node, level.inside(skips))
        # A skip in there is for the tests around the `if`.
        level.skips[-1].extend(skips)
        skips[:] = [in_some_cases(line_of(node))]

    def _read_lambda(self, node: Node, level: _Nesting) -> None:
        """Read a function that may define tests in a loop, or may be a helper."""
        count = len(self.tests)
        self._read_children(node, level.inside([]))
        name = node.parent and node.parent.child_by_field_name("name")
        if name and len(self.tests) == count:
            inside = level.named(self.source.text(name))
            self.helpers.append(Definition(self, node, [], inside))

    def _under(self, heading: list[Node], level: _Nesting) -> _Nesting:
        """The nesting inside a test or a group, with its heading's skips."""
        skips = []
        for node in heading:
            text = self._heading_text(node)
            if re.search(self.language.skip_mark, text):
                skips.append(read_skip(self.language, node, text, ""))
            if re.search(self.language.only, text):
                self.only = Skip(line_of(node), "shut out by the one in focus", ALWAYS)
                level = level._replace(is_focused=True)
        return level.inside(skips)

    def _heading_text(self, node: Node) -> str:
        """A mark, or a class or a call up to its body, with its strings emptied."""
        end = None
        if node.type in self.language.classes:
            end = node.children[-1].start_byte
        elif node.type in self.language.calls:
            lambdas = filter(is_lambda, arguments_of(node))
            end = next((each.start_byte for each in lambdas), None)
        return without_strings(self.source.text(node, end))

    def _is_skip_statement(self, node: Node) -> bool:
        end = min(node.end_byte, node.start_byte + _START_BYTES)
        is_skip = re.search(self.language.skip_statement, self.source.text(node, end))
        is_statement = not node.type.endswith("block")
        return bool(is_skip and is_statement) or is_bare_exit(self.source, node)

    def _skip(self, node: Node) -> Skip:
        conditions = conditions_on(self.source, node, self.source.root)
        return read_skip(self.language, node, self.source.text(node), conditions)

    def _name_of(self, node: Node) -> str:
        name = node.child_by_field_name("name")
        return self.source.text(name) if name else ""

    def _marks_in(self, node: Node) -> list[Node]:
        """The marks that the grammar puts inside what they mark."""
        marks = []
        for child in node.named_children:
            inside = child.named_children if child.type == "modifiers" else [child]
            marks += [each for each in inside if each.type in self.language.marks]
        return marks
