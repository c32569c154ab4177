"""Parses YAML, TOML, INI, JSON and JavaScript configs into one plain form.

Every scalar is a string, so YAML's `on` and `3.10` stay as they were written. The
functions that read a document take a value of the wrong type for an absent one.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from tree_sitter import Node

Setting: TypeAlias = "str | list[Setting] | dict[str, Setting]"
Settings: TypeAlias = dict[str, Setting]

# A value that starts with this is only known when the config is run.
COMPUTED = "$"

_DEEPEST = 60
_MOST_VALUES = 200_000
_JSON_STRING = r'("(?:[^"\\\n]|\\.)*"?)'


def parse(text: str, syntax: str) -> Settings:
    """The document in the text. Raises ValueError with a reason for the reader."""
    name, load = _SYNTAXES[syntax]
    # The parsers refuse the surrogates that stand for bytes that are not UTF-8.
    text = text.encode(errors="replace").decode()
    try:
        document = _plain(load(text), iter(range(_MOST_VALUES)))
    except (RecursionError, OverflowError):
        raise ValueError("it is too large or too deeply nested") from None
    except ValueError:
        raise ValueError(f"it cannot be parsed as {name}") from None
    if not isinstance(document, dict):
        raise ValueError(f"its {name} is not a table of settings")
    return document


def table(value: "Setting | None", *keys: str) -> Settings:
    """The table that these keys lead to, or an empty one."""
    for key in keys:
        value = table(value).get(key)
    return value if isinstance(value, dict) else {}


def tables(value: "Setting | None") -> list[Settings]:
    """The tables in a list, or the table itself."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]


def string(value: "Setting | None") -> str:
    return value if isinstance(value, str) else ""


def strings(value: "Setting | None") -> list[str]:
    """Every string in the value, at any depth, apart from keys and empty ones."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [each for item in value for each in strings(item)]
    return [value] if value else []


def leaves(value: Setting, key: str = "") -> Iterator[tuple[str, list[str]]]:
    """Yield each dotted key with its strings. Positions in lists are left out."""
    if isinstance(value, str):
        yield key, [value]
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, f"{key}.{name}" if key else name)
    else:
        yield key, [item for item in value if isinstance(item, str)]
        for item in value:
            if not isinstance(item, str):
                yield from leaves(item, key)


def _plain(value: object, budget: Iterator[int], depth: int = 0) -> Setting:
    """A copy with strings for scalars. The budget stops YAML's nested aliases."""
    if depth > _DEEPEST or next(budget, None) is None:
        raise OverflowError
    if isinstance(value, dict):
        return {str(k): _plain(item, budget, depth + 1) for k, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, budget, depth + 1) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _load_yaml(text: str) -> object:
    """The last document of the text, built from the parser's events.

    The C loader's own builder crashes the process on deep nesting, and knows neither
    GitLab's `!reference` nor which scalars to leave alone.
    """
    import yaml

    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    anchors: dict[str | None, object] = {}

    def build_all() -> Iterator[object]:
        for event in events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            if isinstance(event, yaml.AliasEvent):
                yield anchors[event.anchor]
            elif isinstance(event, yaml.NodeEvent):
                anchors[event.anchor] = value = build(event)
                yield value

    def build(event: yaml.NodeEvent) -> object:
        if isinstance(event, yaml.ScalarEvent):
            return event.value
        items = list(build_all())
        if isinstance(event, yaml.SequenceStartEvent):
            return {"!reference": items} if event.tag == "!reference" else items
        return _merged(dict(zip(items[::2], items[1::2], strict=True)))

    try:
        documents = [document for document in build_all() if document]
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise ValueError from error
    return documents[-1] if documents else {}


def _merged(own: dict[object, object]) -> dict[object, object]:
    """A YAML table with the keys that its `<<` brings in."""
    bases = own.pop("<<", [])
    for base in bases if isinstance(bases, list) else [bases]:
        if isinstance(base, dict):
            own = base | own
    return own


def _load_ini(text: str) -> object:
    import configparser

    parser = configparser.RawConfigParser(
        strict=False, allow_no_value=True, inline_comment_prefixes="#"
    )
    try:
        # Its time grows with the square of a run of blanks.
        parser.read_string(re.sub(r"[^\S\n]{100,}", " ", text))
    # The second is for an indented line under a key with no value.
    except (configparser.Error, AttributeError) as error:
        raise ValueError from error
    return {name: dict(parser[name]) for name in parser.sections()}


def _load_json(text: str) -> object:
    """JSON that may have comments and trailing commas, as `tsconfig.json` does."""
    text = re.sub(rf"{_JSON_STRING}|//.*|/\*(?s:.*?)(?:\*/|\Z)", r"\1", text)
    text = re.sub(rf"{_JSON_STRING}|,(?=\s*[\]}}])", r"\1", text)
    return json.loads(text.strip() or "{}", parse_float=str)


def _load_script(text: str) -> object:
    """Every outermost object literal of a JavaScript or TypeScript file, as one."""
    from gzhooks.flags.syntax import Parsed

    root = Parsed(text, ("tree_sitter_typescript", "language_typescript")).root
    if root.has_error:
        raise ValueError
    joined: dict[str, list[object]] = {}
    for literal in _objects_in(root):
        for key, value in literal.items():
            joined.setdefault(key, []).append(value)
    return joined


def _objects_in(node: "Node") -> Iterator[dict[str, object]]:
    if node.type != "object":
        for child in node.named_children:
            yield from _objects_in(child)
        return
    members: dict[str, object] = {}
    for member in node.named_children:
        key = member.child_by_field_name("key")
        value = member.child_by_field_name("value")
        if key and value:
            members[_source(key).strip("'\"")] = _literal(value)
        elif member.type != "comment":
            members[_source(member)] = COMPUTED
    yield members


def _literal(node: "Node") -> object:
    """The value of a JavaScript expression, as far as its text tells."""
    if node.type in ("string", "template_string"):
        return _source(node)[1:-1].replace("\\\\", "\\")
    if node.type in ("number", "true", "false", "regex"):
        return _source(node)
    if node.type == "array":
        return [_literal(each) for each in node.named_children if not each.is_extra]
    return list(_objects_in(node)) or COMPUTED + _source(node)


def _source(node: "Node") -> str:
    return (node.text or b"").decode()


_SYNTAXES: dict[str, tuple[str, Callable[[str], object]]] = {
    "yaml": ("YAML", _load_yaml),
    "toml": ("TOML", tomllib.loads),
    "ini": ("INI", _load_ini),
    "json": ("JSON", _load_json),
    "script": ("JavaScript or TypeScript", _load_script),
}
