"""Adds to and removes from YAML as text, since loading and dumping it would lose comments and layout.

A node tells where its text is, so it is good for one edit: compose the result again for the next.
"""

import yaml
from yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode


def compose(text: str) -> Node | None:
    node: Node | None = yaml.compose(text, yaml.SafeLoader)
    return node


def child(node: Node | None, key: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else []
    return next((value for name, value in reversed(pairs) if name.value == key), None)


def items(node: Node | None) -> list[Node]:
    return node.value if isinstance(node, SequenceNode) else []


def block(value: object) -> str:
    """The value as people write YAML: one key a line, lists indented, lists of words in brackets."""
    if isinstance(value, dict):
        texts = {key: block(item) for key, item in value.items()}
        return "\n".join(
            f"{key}:\n  {_indented(text, 2)}"
            if text.startswith("- ")
            else f"{key}: {text}"
            for key, text in texts.items()
        )
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "\n".join(_bullet(item, 0) for item in value)
    return _flow(value)


def prepend_key(text: str, mapping: MappingNode, key: str, value: object) -> str:
    first = mapping.value[0][0].start_mark
    gap = ", " if mapping.flow_style else "\n" + " " * first.column
    return f"{text[: first.index]}{key}: {_flow(value)}{gap}{text[first.index :]}"


def append(text: str, sequence: Node, item: object) -> str:
    """`sequence` is a list, or the nothing after a bare key."""
    if not items(sequence):
        return _fill(text, sequence, item)
    assert isinstance(sequence, SequenceNode)
    end = _end(sequence.value[-1])
    if sequence.flow_style:
        return f"{text[:end]}, {_flow(item)}{text[end:]}"
    end = _line_end(text, end)
    return f"{text[:end]}\n{_bullet(item, _dash_column(text, sequence))}{text[end:]}"


def remove(text: str, sequence: SequenceNode, item: Node) -> str:
    index, start, end = sequence.value.index(item), item.start_mark.index, _end(item)
    if sequence.flow_style:
        if index:
            start = _end(sequence.value[index - 1])
        elif len(sequence.value) > 1:
            end = sequence.value[1].start_mark.index
        return text[:start] + text[end:]
    start, end = text.rfind("\n", 0, text.rfind("-", 0, start)), _line_end(text, end)
    if len(sequence.value) > 1:
        return text[:start] + text[end:]
    # A key with nothing after it would be null, not an empty list.
    return text[:start] + (" []" if text[start - 1] == ":" else "\n  []") + text[end:]


def _fill(text: str, empty: Node, item: object) -> str:
    start, end = empty.start_mark.index, empty.end_mark.index
    line_end = _line_end(text, end)
    if "{" in text[:start].lstrip()[:1] or text[end:line_end].strip()[:1] not in (
        "",
        "#",
    ):
        return f"{text[:start]}{_flow([item])}{text[end:]}"
    line = text[text.rfind("\n", 0, start) + 1 : start]
    column = len(line) - len(line.lstrip()) + 2
    return (
        text[:start].rstrip(" ")
        + text[end:line_end]
        + "\n"
        + _bullet(item, column)
        + text[line_end:]
    )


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


def _dash_column(text: str, sequence: SequenceNode) -> int:
    dash = text.rfind("-", 0, sequence.value[-1].start_mark.index)
    return dash - text.rfind("\n", 0, dash) - 1


def _end(node: Node) -> int:
    """Where the node's last word ends. A block's own end mark lies past the comments that follow it."""
    if isinstance(node, CollectionNode) and not node.flow_style:
        last = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
        # An alias has the marks of its anchor, which is elsewhere.
        key = node.value[-1][0] if isinstance(node, MappingNode) else node
        return max(_end(last), int(key.start_mark.index))
    ends_with_newline = (
        isinstance(node, ScalarNode)
        and node.style in ("|", ">")
        and not node.end_mark.column
    )
    return int(node.end_mark.index) - ends_with_newline


def _line_end(text: str, index: int) -> int:
    return (text + "\n").index("\n", index)
