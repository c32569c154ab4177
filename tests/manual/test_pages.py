"""The manual's links lead somewhere, and it stays short."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.manual.support import PAGES
from tests.support import CHECKOUT


def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    """Where the page's links and pictures lead, apart from other sites."""
    inline = [child for token in parse(page) for child in token.children or []]
    targets = [each.attrs.get("href") or each.attrs.get("src") for each in inline]
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """The names that a forge gives to the page's headings."""
    tokens = parse(page)
    headings = [
        tokens[index + 1].content
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def words(*pages):
    return sum(len(page.read_text().split()) for page in pages)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_to_every_page():
    readme = CHECKOUT / "README.md"
    linked = {CHECKOUT / link.partition("#")[0] for link in links(readme)}
    assert set(PAGES) - linked == {readme}


def test_the_manual_stays_short():
    assert words(CHECKOUT / "README.md") < 900
    # Ten minutes, at 200 words a minute.
    assert words(CHECKOUT / "docs/guide.md") < 2_000
    assert words(*PAGES) < 21_000
