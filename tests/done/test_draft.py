"""Commenting in the editor forgives, and loses nothing that was typed."""

import pytest

from tests.change.support import F, G, long
from tests.done.support import H, editor, ready_for_review, rejections, under
from tests.support import stages
from tests.terminal import at_a_terminal, without_escapes

DRAFTS = ".gzkit/cache/comments"
COMMENT = under("+wrong", "Why?")
ON_WRONG = [(F, 6, "Why?")]


@pytest.fixture
def ready(work):
    return ready_for_review(work)


def sent(repo):
    """The last rejection's reason and comments. A removed line's number is negative."""
    words = rejections(repo)[-1]
    found = [(None, None, words["text"])] if "text" in words else []
    for each in words.get("comments", []):
        line = -each["line"] if "removed_from" in each else each.get("line")
        found.append((each["path"], line, each["text"]))
    return found


def rewriting(expression):
    """An editor's last act, which saves other bytes in place of the text `t`."""
    return f"file.write_bytes((lambda t: {expression})(file.read_text())) and 0"


CLEAR = {
    "a reason": ([("overall:\n", "overall:\nToo much\n")], [(None, None, "Too much")]),
    "above it all": ([("# Type", "No\n# Type")], [(None, None, "No")]),
    "a removed line": ([under("-5", "Keep")], [(F, -6, "Keep")]),
    "an unchanged line": ([under(" 7", "And this")], [(F, 8, "And this")]),
    "a file's header": ([under(f"+++ b/{G}", "All")], [(G, None, "All")]),
    "inside the header": ([under(f"--- a/{G}", "All")], [(G, None, "All")]),
    "a hunk's header": (
        [("@@ -3,7 +3,7 @@\n", "@@ -3,7 +3,7 @@\nSo\n")],
        [(F, 3, "So")],
    ),
    "the last line": ([("+new\n", "+new\nEnd")], [(H, 1, "End")]),
    "like a diff": (
        [under("+wrong", "- one\n+ two\n\n# three\n    four")],
        [(F, 6, "- one\n+ two\n\n# three\n    four")],
    ),
    "a part deleted": ([(" 2\n 3\n", ""), COMMENT], ON_WRONG),
}


@pytest.mark.parametrize("where", CLEAR)
@pytest.mark.quick_cases("a reason", "like a diff")
def test_what_is_typed_belongs_to_the_line_above(ready, where):
    edits, expected = CLEAR[where]
    at_a_terminal(ready, "done", keys=["r"], env=editor(*edits))
    assert sent(ready) == expected
    assert not list(ready.root.glob(f"{DRAFTS}/*"))


SAVED_AS = {
    "CRLF and a BOM": "t.replace('\\n', '\\r\\n').encode('utf-8-sig')",
    "without spaces": "t.replace('\\n ', '\\n').replace('\\n\\n', '\\n').encode()",
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_an_editors_own_changes_are_no_comment(ready, how):
    env = editor(COMMENT, then=rewriting(SAVED_AS[how]))
    at_a_terminal(ready, "done", keys=["r"], env=env)
    assert sent(ready) == ON_WRONG


DOUBTFUL = {
    "on the same line": ([("+wrong\n", "+wrong  Why?\n")], ON_WRONG),
    "before it": ([("+wrong\n", "Why? +wrong\n")], ON_WRONG),
    "a slip": ([("+wrong\n", "+wrjong\nWhy?\n")], [(F, 6, "+wrjong\nWhy?")]),
    "a copied line": ([under("+ugly", "+ugly")], [(G, 31, "+ugly")]),
}


@pytest.mark.parametrize("what", DOUBTFUL)
@pytest.mark.quick_cases("on the same line")
def test_an_edit_of_the_diff_itself_is_shown_before_it_is_sent(ready, what):
    edits, expected = DOUBTFUL[what]
    screen = at_a_terminal(ready, "done", keys=["r", "y"], env=editor(*edits)).out
    assert "the diff itself were changed" in screen
    assert sent(ready) == expected


def test_a_list_stays_on_its_line_when_the_rest_of_the_diff_is_deleted(work):
    work.write(G, "\nold\n")
    work.commit()
    work.git("branch", "-f", "main")
    ready_for_review(work, {F: long(line5="wrong"), G: "new\n"})
    cut = rewriting("(t.partition('+wrong')[0] + '+wrong\\n- one\\n').encode()")

    at_a_terminal(work, "done", keys=["r", "y"], env=editor(then=cut))

    assert sent(work) == [(F, 6, "- one")]


def test_comments_outlast_damage_to_our_copy_of_the_diff(ready):
    env = editor(COMMENT, then="1")
    at_a_terminal(ready, "done", keys=["r", "n"], env=env, code=1)
    ready.write(f"{DRAFTS}/{ready.id}/diff.json", "[[")
    at_a_terminal(ready, "done", keys=["r", "y"], env=editor())
    assert sent(ready) == ON_WRONG


def test_lines_of_a_renamed_file_and_of_one_with_hidden_characters(work):
    (work / F).unlink()
    moved = long(line5="a\u202eb\x0cc").replace("\n", "\r\n", 1).replace("\n9\n", "\n")
    ready_for_review(work, {H: moved})
    env = editor(under("+a<U+202E>b\x0cc", "Odd"), under("-9", "Keep"))

    screen = at_a_terminal(work, "done", keys=["r"], env=env).out

    assert sent(work) == [(H, 6, "Odd"), (H, -10, "Keep")]
    assert "| 9\n" in without_escapes(screen)


def test_with_nothing_typed_nothing_is_sent(ready):
    screen = at_a_terminal(ready, "done", keys=["r", "y"], env=editor()).out
    assert "nothing is sent back" in screen
    assert (rejections(ready), stages(ready)) == ([], {})
    assert not list(ready.root.glob(f"{DRAFTS}/*"))


@pytest.mark.parametrize("how", ["fails", "is killed with gz"])
@pytest.mark.quick_cases("fails")
def test_comments_outlast_an_editor_that_is_quit(ready, how):
    if how == "fails":
        env = editor(COMMENT, then="1")
        at_a_terminal(ready, "done", keys=["r", "n"], env=env, code=1)
    else:
        env = editor(COMMENT, then="os.killpg(0, 9)")
        at_a_terminal(ready, "done", keys=["r"], env=env, code=None)
    assert rejections(ready) == []

    screen = at_a_terminal(ready, "done", keys=["r", "y"], env=editor()).out

    assert "comments that are not sent" in screen
    assert sent(ready) == ON_WRONG


def test_comments_move_to_the_new_diff_if_files_change_meanwhile(ready):
    edits = COMMENT, under("+ugly", "Pretty"), under("+new", "Gone")
    changes = (
        f"[pathlib.Path({F!r}).write_text({'top' + chr(10) + long(line5='wrong')!r}),"
        f" pathlib.Path({G!r}).write_text({long(line0='g', line30='other')!r}),"
        f" os.unlink({H!r})] and 0"
    )
    env = editor(*edits, then=changes)
    screen = at_a_terminal(ready, "done", keys=["r", "n"], env=env, code=1).out
    assert "Your answer does not count" in screen
    assert rejections(ready) == []

    at_a_terminal(ready, "done", keys=["r", "y"], env=editor())

    assert sent(ready) == [
        (None, None, f"On line 1, as it was, of {H}: Gone"),
        (F, 7, "Why?"),
        (G, None, "On line 31, as it was: Pretty"),
    ]


def test_they_are_named_if_the_run_is_aborted_meanwhile(ready):
    env = editor(COMMENT, then="os.system('gz abort')")
    screen = at_a_terminal(ready, "done", keys=["r"], env=env, code=1).out
    (kept,) = ready.root.glob(f"{DRAFTS}/*/review.diff")
    assert (f"kept in {kept}" in screen, "Why?" in kept.read_text()) == (True, True)


def test_with_no_editor_chosen_a_reason_is_asked_for_and_kept(ready):
    def type_while_a_file_changes():
        ready.write(H, "newer\n")
        return "Not like that"

    keys = ["r", type_while_a_file_changes, "n"]
    at_a_terminal(ready, "done", keys=keys, code=1)
    at_a_terminal(ready, "done", keys=["r", "y"], env=editor())

    assert sent(ready) == [(None, None, "Not like that")]


def test_uninstalling_removes_a_draft_with_the_lines_that_it_holds(ready):
    env = editor(COMMENT, then="1")
    at_a_terminal(ready, "done", keys=["r", "n"], env=env, code=1)
    assert (ready / DRAFTS).exists()
    ready.gz("uninstall")
    assert not (ready / DRAFTS).exists()
