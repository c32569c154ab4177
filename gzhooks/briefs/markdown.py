"""The structure of a Markdown document: its front matter and its sections."""

import re
from collections.abc import Iterator
from itertools import pairwise

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
# A paragraph that serves as a heading: `**Allowed Paths**` or `Allowed Paths:`.
_LABEL = re.compile(r"\*\*[\w :()-]{1,60}\*\*:?|[\w ()-]{1,60}:")
# Such a label ranks below every real heading.
_LABEL_LEVEL = 7
# A label with its paths on the same line, which is moved to a line of its own.
_INLINE_LABEL = re.compile(
    r"^(\*\*[\w ]{1,30} paths:?\*\*:?)\s", re.IGNORECASE | re.MULTILINE
)
# The parser needs about a kilobyte for each block, however short.
_MOST_LINES = 100_000


def as_markdown(text: str) -> str:
    """The text, escaped so that `*` and `_` are no emphasis. See `from_markdown`."""
    inside_a_word = r"(?<=[^\W_])_+(?=[^\W_])"
    marks = r"[*_]|\\(?=[\\*_])"
    return re.sub(
        f"({inside_a_word})|{marks}", lambda found: found[1] or f"\\{found[0]}", text
    )


def from_markdown(text: str) -> str:
    return re.sub(r"\\([\\*_])", r"\1", text)


class MarkdownDocument:
    def __init__(self, text: str) -> None:
        """Parse the text. Raises ValueError if too long, or for bad front matter."""
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text.count("\n") > _MOST_LINES:
            raise ValueError(f"it is over the limit of {_MOST_LINES:,} lines")
        front_matter, body = "", text
        found = _FRONT_MATTER.match(text)
        if found:
            front_matter, body = found[1] or "", text[found.end() :]
        try:
            # BaseLoader keeps every value a string: `1.10` is no float and `no` no
            # boolean.
            fields = yaml.load(front_matter, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            problem = " ".join(str(error).split())
            raise ValueError(f"its front matter is not YAML ({problem})") from None
        if not isinstance(fields, dict):
            fields = {}
        self._fields = {str(key).lower(): value for key, value in fields.items()}
        self.body = _INLINE_LABEL.sub(r"\n\1\n\n", body)
        # Inline markup stays as typed: `src/**` and `__init__.py` are not emphasis.
        parser = MarkdownIt("commonmark").enable("table").disable("inline")
        self.tokens = parser.parse(self.body)

    def field(self, key: str) -> str:
        """A front matter value, or "" if it is missing or is not text."""
        value = self._fields.get(key)
        if not isinstance(value, str) or value in ("null", "~"):
            return ""
        return value.strip()

    def items(self, key: str) -> list[str]:
        """A front matter list. Raises ValueError if an item is not text."""
        value = self._fields.get(key, [])
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise ValueError(
                f"`{key}` in its front matter is not a list of strings; quote each item"
            )
        return [item.strip() for item in items if item.strip() not in ("", "null", "~")]

    def headings(self) -> Iterator[str]:
        return (title for _, level, title in self._titles() if level < _LABEL_LEVEL)

    def section(self, name: str, *, without: str) -> list[Token]:
        """The tokens under the headings that start with the pattern `name`.

        Subheadings that match `without` are left out, with all that is under them.
        """
        titles = [*self._titles(), (len(self.tokens), 0, "")]
        tokens: list[Token] = []
        # The levels of the heading that we are under and of the one being skipped.
        # Each is 0 while there is no such heading.
        inside = skipping = 0
        for (start, level, title), (end, _, _) in pairwise(titles):
            if level <= inside:
                inside = 0
            if level <= skipping:
                skipping = 0
            is_subheading = inside and not skipping and level < _LABEL_LEVEL
            if not inside and re.match(rf"[\W\d_]*{name}", title, re.IGNORECASE):
                inside = level
                start += 3  # The heading itself is three tokens.
            elif is_subheading and re.search(without, title, re.IGNORECASE):
                skipping = level
            if inside and not skipping:
                tokens += self.tokens[start:end]
        return tokens

    def _titles(self) -> Iterator[tuple[int, int, str]]:
        """Each heading or label, as its token's index, its level and its text."""
        for index, token in enumerate(self.tokens):
            if token.type in ("heading_open", "paragraph_open") and token.level == 0:
                title = " ".join(self.tokens[index + 1].content.split())
                if token.type == "heading_open":
                    yield index, int(token.tag[1]), title
                elif _LABEL.fullmatch(title):
                    yield index, _LABEL_LEVEL, title
