"""Parses source with tree-sitter, and answers questions about its nodes.

The types of node below are those that the grammars share, or name differently without
a clash. What is particular to one language is in `languages.py`.
"""

import time
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node, Parser

from gzhooks.shortcuts import load_grammar
from gzhooks.text import output_text

CONDITIONS = {
    *("if_statement", "if_expression", "if", "unless"),
    *("if_modifier", "unless_modifier"),
}
EXITS = {"return_statement", "return_expression", "return", "next"}
LISTS = {"list", "tuple", "array", "literal_value", "element_value_array_initializer"}
ASSIGNMENTS = {"assignment", "variable_declarator"}
HANDLERS = {"except_clause", "catch_clause", "catch_block", "rescue"}
_CASES = {"expression_case", "default_case", "communication_case", "match_arm"}
_LAMBDAS = {
    *("lambda", "arrow_function", "function_expression", "func_literal", "do_block"),
    *("closure_expression", "lambda_expression", "lambda_literal"),
}
_ARGUMENT_LISTS = {
    *("arguments", "argument_list", "value_arguments"),
    *("token_tree", "annotated_lambda"),
}

_MOST_SECONDS = 5
_CHUNK_BYTES = 16384
_load = cache(load_grammar)


class Parsed:
    """A parsed file. Making one raises ValueError if the parser takes too long."""

    def __init__(self, text: str, grammar: tuple[str, str]) -> None:
        self.data = text.encode(errors="replace")
        deadline = time.monotonic() + _MOST_SECONDS
        tree = Parser(_load(*grammar)).parse(
            lambda offset, _: self.data[offset : offset + _CHUNK_BYTES],
            progress_callback=lambda *_: time.monotonic() > deadline,
        )
        self.root = tree.root_node

    def text(self, node: Node, end: int | None = None) -> str:
        """The node's text, or its part before the byte `end`."""
        return output_text(self.data[node.start_byte : end or node.end_byte])

    def callee(self, call: Node) -> str:
        """What stands before a call's arguments or its block."""
        if call.type == "infix_expression":
            return self.text(call.children[1])
        starts = [
            child.start_byte
            for child in call.children
            if child.type in _ARGUMENT_LISTS or is_lambda(child)
        ]
        return self.text(call, min(starts, default=None)).strip()

    def errors(self) -> list[range]:
        """The lines of each part that the grammar could not read."""
        found, pending = [], [self.root] if self.root.has_error else []
        while pending:
            node = pending.pop()
            broken = [each for each in node.children if each.has_error]
            if node.is_error or not broken:
                found.append(range(line_of(node), node.end_point[0] + 2))
            else:
                pending += broken
        return found

    def is_code(self, start: int) -> bool:
        """Whether the byte at this offset is outside all comments and strings."""
        node = self.root.descendant_for_byte_range(start, start + 1) or self.root
        # After a syntax error, the parser may take code for a string.
        is_string = "string" in node.type and not self.root.has_error
        return not (is_string or "comment" in node.type)


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def is_lambda(node: Node) -> bool:
    """Whether the node is a function with no name, or a block that a call is given."""
    if node.type == "block":
        return node.parent is not None and node.parent.type == "call"
    return node.type in _LAMBDAS


def has_else(condition: Node) -> bool:
    return any(
        each.type.endswith(("else", "else_clause")) for each in condition.children
    )


def arguments_of(call: Node) -> list[Node]:
    """A call's arguments, and the block that follows them."""
    found = []
    # In Kotlin, `test("title") { }` is one call around another.
    if call.child_count == 2 and call.children[1].type == "annotated_lambda":
        found += arguments_of(call.children[0])
    for child in call.named_children:
        if child.type in _ARGUMENT_LISTS:
            found += child.named_children
        elif is_lambda(child):
            found.append(child)
    return [
        each.children[-1] if each.type == "value_argument" else each
        for each in found
        if "comment" not in each.type
    ]


def ancestors(node: Node, top: Node) -> Iterator[Node]:
    """The nodes between this one and `top`, innermost first."""
    parent = node.parent if node != top else None
    while parent and parent != top:
        yield parent
        parent = parent.parent


def branches_around(node: Node, top: Node) -> list[Node]:
    """Each `if`, `case` or `catch` between the node and `top`, innermost first."""
    kinds = CONDITIONS | _CASES | HANDLERS
    return [each for each in ancestors(node, top) if each.type in kinds]


def condition_of(branch: Node) -> Node:
    """What decides whether a branch is taken."""
    condition = branch.child_by_field_name("condition")
    return condition or next(iter(branch.named_children), branch)
