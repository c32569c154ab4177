"""Adds to and removes from YAML as text.

Loading and dumping would rewrite the user's file. Even ruamel.yaml, which keeps
comments, re-indents lists that differ in depth and respaces those in brackets.

A node tells where its text is, so it is good for one edit. Compose the result again
for the next.
"""

import yaml
from yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode


def compose(text: str) -> Node | None:
    node: Node | None = yaml.compose(text, yaml.SafeLoader)
    return node


def child(node: Node | None, key: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else []
    return next((value for name, value in reversed(pairs) if name.value == key), None)


def items(node: Node | None) -> list[Node]:
    return node.value if isinstance(node, SequenceNode) else []


def block(value: object) -> str:
    """The value as people write YAML: a key a line, and lists of words in brackets."""
    if isinstance(value, dict):
        return "\n".join(_keyed(key, block(item)) for key, item in value.items())
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "\n".join(_bullet(item, 0) for item in value)
    if isinstance(value, str) and _is_plain(value):
        return value
    return _flow(value)


def _is_plain(text: str) -> bool:
    """Whether it needs no quotes outside brackets. Formatters disagree on quotes."""
    return yaml.safe_dump([text], allow_unicode=True, width=1e9) == f"- {text}\n"


def _keyed(key: str, text: str) -> str:
    if text.startswith("- "):
        return f"{key}:\n  {_indented(text, 2)}"
    return f"{key}: {text}"


def prepend_key(text: str, mapping: MappingNode, key: str, value: object) -> str:
    first = mapping.value[0][0].start_mark
    gap = ", " if mapping.flow_style else "\n" + " " * first.column
    return f"{text[: first.index]}{key}: {_flow(value)}{gap}{text[first.index :]}"


def remove_key(text: str, mapping: MappingNode, key: str) -> str:
    index = next(i for i, (name, _) in enumerate(mapping.value) if name.value == key)
    name, value = mapping.value[index]
    start = name.start_mark.index
    if not mapping.flow_style:
        line_start = text.rfind("\n", 0, start) + 1
        return text[:line_start] + text[_line_end(text, _end(value)) + 1 :]
    if mapping.value[index + 1 :]:
        return text[:start] + text[mapping.value[index + 1][0].start_mark.index :]
    return text[:start] + text[_end(value) :]


def append(text: str, sequence: Node, item: object) -> str:
    """The text with one more item in a list. A key with no value gets a list."""
    if not items(sequence):
        return _fill(text, sequence, item)
    assert isinstance(sequence, SequenceNode)
    end = _end(sequence.value[-1])
    if sequence.flow_style:
        return f"{text[:end]}, {_flow(item)}{text[end:]}"
    end = _line_end(text, end)
    dash = text.rfind("-", 0, sequence.value[-1].start_mark.index)
    column = dash - text.rfind("\n", 0, dash) - 1
    return f"{text[:end]}\n{_bullet(item, column)}{text[end:]}"


def remove(text: str, sequence: SequenceNode, item: Node) -> str:
    index = sequence.value.index(item)
    start, end = item.start_mark.index, _end(item)
    is_alone = len(sequence.value) == 1
    if sequence.flow_style:
        # One of the commas beside the item goes with it.
        if index:
            start = _end(sequence.value[index - 1])
        elif not is_alone:
            end = sequence.value[1].start_mark.index
        return text[:start] + text[end:]

    dash = text.rfind("-", 0, start)
    before = text[: text.rfind("\n", 0, dash)]
    after = text[_line_end(text, end) :]
    if not is_alone:
        return before + after
    # A key with nothing after it would be null, not an empty list.
    empty = " []" if before.endswith(":") else "\n  []"
    return before + empty + after


def _fill(text: str, empty: Node, item: object) -> str:
    """Put a list of one item in place of an empty list, or of nothing."""
    start, end = empty.start_mark.index, empty.end_mark.index
    line_end = _line_end(text, end)
    before, rest_of_line = text[:start], text[end:line_end]
    in_braces = before.lstrip().startswith("{")
    shares_its_line = rest_of_line.strip()[:1] not in ("", "#")
    if in_braces or shares_its_line:
        return before + _flow([item]) + text[end:]
    line = before.rpartition("\n")[2]
    bullet = _bullet(item, len(line) - len(line.lstrip()) + 2)
    return before.rstrip(" ") + rest_of_line + "\n" + bullet + text[line_end:]


def _bullet(item: object, column: int) -> str:
    return " " * column + "- " + _indented(block(item), column + 2)


def _flow(value: object) -> str:
    # Inside brackets, so that a lone word gets no document marker.
    dumped = yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=1e9
    )
    return dumped.strip()[1:-1]


def _indented(text: str, columns: int) -> str:
    return text.replace("\n", "\n" + " " * columns)


def _end(node: Node) -> int:
    """Where the node's last word ends.

    A block's own end mark lies past the comments that follow it. An alias has the
    marks of its anchor, which is elsewhere, so a block ends no earlier than it starts.
    """
    if isinstance(node, MappingNode) and not node.flow_style:
        key, value = node.value[-1]
        return max(_end(value), int(key.start_mark.index))
    if isinstance(node, SequenceNode) and not node.flow_style:
        return max(_end(node.value[-1]), int(node.start_mark.index))
    end = int(node.end_mark.index)
    is_block_of_text = isinstance(node, ScalarNode) and node.style in ("|", ">")
    if is_block_of_text and node.end_mark.column == 0:
        return end - 1  # The mark is past its last newline.
    return end


def _line_end(text: str, index: int) -> int:
    return (text + "\n").index("\n", index)
