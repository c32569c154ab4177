"""Adding to a brief's Allowed Paths."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gzhooks.briefs.allowed_paths import allowed_paths, with_patterns
from gzhooks.briefs.markdown import MarkdownDocument
from gzhooks.pipeline.scope import compile_scope, pattern_for

BRIEF = "---\nlane: Lite\n---\n# Work\n\n## Allowed Paths\n\n{}\n\n## Notes\n\nText.\n"


def read(text):
    return allowed_paths(MarkdownDocument(text.removeprefix("\ufeff")))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_bullet_joins_the_list_and_all_else_stays(newline):
    def saved(bullets):
        return "\ufeff" + BRIEF.format(bullets).replace("\n", newline)

    widened = with_patterns(saved("* `src/` - the\n  feature"), ("a.py",))

    assert widened == saved("* `src/` - the\n  feature\n* `a.py`")


@pytest.mark.parametrize(
    "text",
    [
        BRIEF.format("| Path | Why |\n|---|---|\n| `src/` | The feature |"),
        BRIEF.format("```\nsrc/\n```"),
        BRIEF.format("- `src/`\n\nDenied:\n\n- `src/db/`"),
        BRIEF.format("- `src/` and `src/db/a.py`, except `src/db/`"),
        BRIEF.format("Only what is in src/auth/ may change."),
        "---\nallowlist: [src/]\n---\n# Work",
    ],
)
def test_any_way_of_listing_paths_can_be_widened(text):
    widened = with_patterns(text, ("src/db/a.py",))

    assert read(widened)[:-1] == read(text)
    assert compile_scope(read(widened)).covers("src/db/a.py")


names = st.text(" ab.*?[]{},()<>`~!-#:\\|_'\n\t\u202e\xa0é", min_size=1, max_size=8)


@given(
    st.lists(names.filter(lambda name: name not in (".", "..")), min_size=1, max_size=3)
)
def test_the_pattern_for_any_path_reads_back_and_covers_it(parts):
    path = "/".join(parts)
    widened = with_patterns(BRIEF.format("- `src/`"), (pattern_for(path),))
    assert compile_scope(read(widened)).covers(path)
    assert not compile_scope(read(widened)).covers("secret/key.py")
