"""Reads what is inside one test: its assertions, its skips and its words."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from tree_sitter import Node

from gzhooks.flags.languages import Language
from gzhooks.flags.syntax import (
    ASSIGNMENTS,
    CONDITIONS,
    EXITS,
    HANDLERS,
    LISTS,
    Parsed,
    ancestors,
    arguments_of,
    branches_around,
    condition_of,
    has_else,
    is_lambda,
    line_of,
)

# The weight of a skip that has no condition. No sum of conditions reaches it.
ALWAYS = 1000

_NAMES = ("identifier", "constant")
_TRIES = {"try_statement", "try_expression", "begin", "body_statement"}
_LOOPS = {"for_statement", "for_in_statement"}
_STATEMENT_HOLDERS = {"expression_statement", "body_statement", "block_body", "then"}
# The links of a chain such as `expect(a).not.toBe(b)`, apart from its calls.
_LINKS = {
    *("attribute", "member_expression", "selector_expression", "field_expression"),
    *("navigation_expression", "member_access_expression"),
}

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W\d_]+")
_STRING = re.compile("|".join(rf"{q}(\\.|[^\\{q}])*{q}" for q in "\"'`"))
_BARE_EXIT = re.compile(r"(return|next)(@\w+)?( *(None|Ok\(\(\)\)|done\(\)))? *;?")
_EXPECTS_FAILURE = re.compile(r"xfail|expectedFailure|should_panic|\.fail|fails *:")
_CATCHES_FAILURES = re.compile(
    r"except *:|catch *(\(\w+(: *\w+)?\))? *\{"
    r"|\w+ *\(?(\w+: *)?[\w.:]*(Assertion|Exception\b(?<=\WException)|Throwable)"
)
_SUPPRESSES_FAILURES = re.compile(r"with [\w.]*suppress\((Assertion|(Base)?Exception)")
_FAILS_AGAIN = re.compile(
    r"\b(raise|throw|[aA]ssert(?!ion)\w*[ .(]|expect|fail|flunk|done)"
)
# These two are matched against an assertion without its spaces.
_CANNOT_FAIL = re.compile(
    r"^(self\.)?assert(\.?true|\.istrue|\.ok)?!?\(?(t,)?(true|1)(,|\)|$)"
    r"|(or|\|\|)true\)?$"
    r"|[t(](?P<value>true|\d+)(==|,|\)\.to\w+?\(?)(?P=value)\)*$",
    re.IGNORECASE,
)
_GUARD = re.compile(
    r"require\.NoError\(|\w+\.Fatal\w* \w*[eE]rr\w*!=nil$"
    r"|[\w.]*(DoesNotThrow|nothing_raised)"
)


class Skip(NamedTuple):
    """Something that can keep a test from running to its end."""

    line: int
    # What has become of the test, such as "skipped".
    how: str
    # It grows with each further condition under which the test does not run.
    weight: int
    # The title of the subtest that it is in, if it is in one.
    subtest: str | None = None


class Assertion(NamedTuple):
    """An assertion, or one case of a table-driven test."""

    line: int
    # Without spaces, so that formatting changes nothing.
    text: str
    words: set[str]
    is_case: bool = False
    # It only checks that setting up gave no error, and goes when that step does.
    is_guard: bool = False


def read_skip(language: Language, node: Node, text: str, conditions: str) -> Skip:
    """The skip that a node with this text makes, under these conditions."""
    how = "cut short" if node.type in EXITS else "skipped"
    if _EXPECTS_FAILURE.search(text):
        how = "expected to fail"
    if not conditions and (node.type in EXITS or re.search(language.always, text)):
        return Skip(line_of(node), how, ALWAYS)
    code = without_strings(conditions or text)
    weight = 1 + len(re.findall(r"\|\|| or ", code))
    return Skip(line_of(node), f"{how} in some cases", weight)


def in_some_cases(line: int) -> Skip:
    """The skip that one condition on this line makes."""
    return Skip(line, "skipped in some cases", 1)


def weight_of(skips: Iterable[Skip]) -> int:
    """How much these skips keep a test from running. None can add to `ALWAYS`."""
    return min(sum(skip.weight for skip in skips), ALWAYS)


def is_table(source: Parsed, node: Node) -> bool:
    """Whether the node is a list of cases, to judge by its name or its use."""
    holder = node.parent if node.type in LISTS else None
    if holder is None:
        return False
    if holder.type in _LOOPS:
        return bool(re.search(r"assert|expect", source.text(holder.children[-1])))
    if holder.type not in ASSIGNMENTS or holder.children[0] == node:
        return False
    name = source.text(holder.children[0])
    is_given_to_a_test = rf"(parametrize|\.each)\([^()]*\b{re.escape(name)}\s*[,)]"
    return bool(
        re.search(r"(?i)(cases|examples|scenarios)$", name)
        or re.search(is_given_to_a_test.encode(errors="replace"), source.data)
    )


def conditions_on(source: Parsed, node: Node, top: Node) -> str:
    """The text of each condition between the node and `top`."""
    conditions = map(condition_of, branches_around(node, top))
    return " ".join(map(source.text, conditions))


def is_bare_exit(source: Parsed, node: Node) -> bool:
    return node.type in EXITS and bool(_BARE_EXIT.fullmatch(source.text(node)))


def without_strings(code: str) -> str:
    return _STRING.sub('""', code)


def words_of(text: str) -> set[str]:
    """The words of a name or a literal, so that `getUser` is like `get_user`."""
    return {word.lower() for word in _WORD.findall(text)}


class Body:
    """What a function or a test's call holds, with the marks before it."""

    def __init__(
        self, source: Parsed, language: Language, top: Node, marks: list[Node]
    ) -> None:
        self._source, self._language, self._top = source, language, top
        self._found: dict[Node, Assertion] = {}
        self._exits: list[Node] = []
        self._failing_branches: set[Node] = set()
        self.skips: list[Skip] = []
        # The last name of each callee, with the line where it is first called.
        self.calls: dict[str, int] = {}
        # The title of each call that is a subtest.
        self.subtests: dict[Node, str] = {}
        self._leaves: list[Node] = []

        for mark in marks:
            if re.search(language.table, source.text(mark)):
                self._read_table(mark)
        for part in (*marks, top):
            for node in self._reachable(part):
                self._read(node)
        in_order = sorted(self._found, key=lambda node: node.start_byte)
        self.assertions = [self._found[node] for node in in_order]

    @cached_property
    def words(self) -> set[str]:
        """The words of its names, strings and numbers."""
        return words_of(" ".join(map(self._source.text, self._leaves)))

    @cached_property
    def literals(self) -> set[str]:
        """The words of its strings and numbers alone."""
        leaves = [each for each in self._leaves if not each.type.endswith(_NAMES)]
        return words_of(" ".join(map(self._source.text, leaves)))

    @property
    def implied_skips(self) -> list[Skip]:
        """Each `return` or `if` by which a test could end without asserting."""
        return [*self._early_exits(), *self._conditions_around_all()]

    def _early_exits(self) -> Iterator[Skip]:
        """Each `return` before an assertion, unless another assertion rules it out."""
        starts = [node.start_byte for node in self._found]
        for node in self._exits:
            branch = next(iter(branches_around(node, self._top)), None)
            # In `expect(a).toBeDefined(); if (!a) return`, it is never reached.
            first = branch and (branch.prev_named_sibling or branch)
            before = range((first or node).start_byte, node.start_byte)
            follows_one = any(start in before for start in starts)
            is_early = any(start >= node.end_byte for start in starts)
            if is_early and not follows_one and self._leaves_the_test(node):
                yield self._skip(node)

    def _conditions_around_all(self) -> Iterator[Skip]:
        """Each `if` with no `else` that holds every one of the assertions."""
        around = [set(branches_around(node, self._top)) for node in self._found]
        shared = set.intersection(*around) if around else set()
        for branch in sorted(shared, key=line_of):
            # In `if got != want { t.Error() }`, the condition is the assertion.
            is_asserted = branch in self._failing_branches
            if branch.type in CONDITIONS and not (has_else(branch) or is_asserted):
                yield in_some_cases(line_of(branch))

    def _leaves_the_test(self, node: Node) -> bool:
        """Whether a `return` leaves the test or a subtest, not some other function."""
        language, is_in_lambda = self._language, False
        for each in ancestors(node, self._top):
            if each.type in language.functions or (is_in_lambda and is_lambda(each)):
                return False
            if is_in_lambda and each.type in language.calls:
                return bool(re.search(language.subtest, self._source.callee(each)))
            is_in_lambda = is_in_lambda or is_lambda(each)
        return not is_in_lambda or self._top.type in language.calls

    def _reachable(self, top: Node) -> Iterator[Node]:
        """The nodes from `top` down, less those in which no assertion could fail."""
        pending = [top]
        while pending:
            node = pending.pop()
            is_dead = self._is_never_true(node) or self._swallows_failures(node)
            if not (is_dead or _is_prose(node)):
                yield node
                pending += reversed(node.named_children)

    def _is_never_true(self, node: Node) -> bool:
        if node.type not in CONDITIONS or "unless" in node.type or has_else(node):
            return False
        condition = self._source.text(condition_of(node))
        return condition.strip("()").lower() in ("false", "0")

    def _swallows_failures(self, node: Node) -> bool:
        if node.type == "with_statement":
            return bool(_SUPPRESSES_FAILURES.match(self._source.text(node)))
        if node.type not in _TRIES:
            return False
        handlers = [each for each in node.children if each.type in HANDLERS]
        return any(
            _CATCHES_FAILURES.match(text) and not _FAILS_AGAIN.search(text)
            for text in map(self._source.text, handlers)
        )

    def _read(self, node: Node) -> None:
        kind, text = node.type, self._source.text
        if kind in self._language.calls and node != self._top:
            self._read_call(node)
        if kind == "assert_statement":
            self._add(node, node.named_children[0], "assert")
        elif is_bare_exit(self._source, node):
            self._exits.append(node)
        elif kind == "composite_literal":
            if re.search(self._language.table, text(node.children[0])):
                self._read_table(node)
        elif is_table(self._source, node):
            self._read_table(node)
        elif node.named_child_count == 0:
            self._leaves.append(node)

    def _read_call(self, node: Node) -> None:
        language, source = self._language, self._source
        if node.type == "identifier" and not _stands_alone(node):
            return
        # Of a chain, only the last links tell what is called.
        untyped = re.sub(r"(::)?<[^()]*>$", "", source.callee(node))
        callee = re.split(r"[^\w.:!?]", untyped)[-1]
        self.calls.setdefault(re.split(r"[.:]", callee)[-1], line_of(node))
        if re.search(language.subtest, callee) and len(arguments_of(node)) > 1:
            self.subtests[node] = source.text(arguments_of(node)[0])
        elif re.search(language.skip_call, callee):
            self.skips.append(self._skip(node))
        elif re.search(language.failure, callee):
            # What is asserted is the condition, whatever the message says.
            branches = branches_around(node, self._top)
            self._failing_branches.update(branches)
            asserted = condition_of(branches[0]) if branches else node
            self._add(node, asserted, f"{callee} ")
        elif re.search(language.assertion, callee):
            chain = self._whole_chain(node)
            if not self._lacks_its_matcher(chain, callee):
                self._add(chain, chain)

    def _lacks_its_matcher(self, chain: Node, callee: str) -> bool:
        """Whether the whole statement is one like `expect(total)`."""
        is_statement = chain.parent and chain.parent.type in _STATEMENT_HOLDERS
        if not (is_statement and re.search(self._language.needs_matcher, callee)):
            return False
        return self._source.callee(chain) == callee and len(arguments_of(chain)) == 1

    def _add(self, node: Node, asserted: Node, keyword: str = "") -> None:
        """Take the node as an assertion, of which `asserted` is what counts."""
        source = self._source.text(asserted)
        text, words = _squeezed(source), words_of(source)
        if not (_CANNOT_FAIL.search(keyword + text) or self._is_operand(node)):
            is_guard = bool(_GUARD.match(keyword + text))
            line = line_of(asserted)
            self._found[node] = Assertion(line, text, words, is_guard=is_guard)

    def _is_operand(self, node: Node) -> bool:
        """Whether it is part of another assertion, as `expect.any(String)` is."""
        around = takewhile(lambda each: not is_lambda(each), ancestors(node, self._top))
        return any(each in self._found for each in around)

    def _read_table(self, node: Node) -> None:
        """Take each row of a table as a case. A mark with no list in it is one row."""
        lists = [each for each in self._reachable(node) if each.type in LISTS]
        table = max(lists, key=lambda each: each.descendant_count, default=None)
        for row in table.named_children if table else [node]:
            if "comment" not in row.type:
                source = self._source.text(row)
                words = words_of(source if table else source.partition("(")[2])
                self._found[row] = Assertion(
                    line_of(row), _squeezed(source), words, True
                )

    def _skip(self, node: Node) -> Skip:
        conditions = conditions_on(self._source, node, self._top)
        skip = read_skip(self._language, node, self._source.text(node), conditions)
        titles = filter(None, map(self.subtests.get, ancestors(node, self._top)))
        return skip._replace(subtest=next(titles, None))

    def _whole_chain(self, call: Node) -> Node:
        """The chain of calls and members that this call is a link of."""
        node = call
        for parent in ancestors(call, self._top):
            is_link = parent.type in _LINKS or parent.type in self._language.calls
            if not (is_link and parent.children[0] == node):
                break
            node = parent
        return node


def _is_prose(node: Node) -> bool:
    """Whether the node is a comment or a docstring."""
    if node.type == "expression_statement":
        return node.children[0].type == "string"
    return "comment" in node.type


def _stands_alone(name: Node) -> bool:
    """Whether a bare name in Ruby starts a statement, and so may be a call."""
    parent = name.parent
    if parent is None or parent.type in _STATEMENT_HOLDERS:
        return True
    if parent.type == "call":
        return parent.children[0] == name and name.text == b"is_expected"
    return parent.type in CONDITIONS and parent.child_by_field_name("body") == name


def _squeezed(text: str) -> str:
    return re.sub(r"\s+|,\s*(?=[)\]}])", "", text).replace("'", '"')
