"""What is new since a run was sent back, and whose lines it touches."""

import pytest

from tests.audit.support import audit
from tests.change.support import F, G, long, on_main
from tests.done.support import H, editor, ready_for_review, review_of, statuses, under
from tests.support import AGENT
from tests.terminal import at_a_terminal


@pytest.fixture
def sent_back(work):
    ready_for_review(work)
    work.gz("reject", "--at", f"{F}:6", "Fix", "--at", G, "Hmm")
    return work


def changed_lines(repo):
    patch = repo.gz("diff", "--since-review").out
    lines = [line for line in patch.splitlines() if line[:1] in "+-"]
    return [line for line in lines if line[:3] not in ("+++", "---")]


def bring_in(repo, files, how="rebase", *options):
    repo.commit()
    on_main(repo, files)
    repo.git(how, "-q", *options, "main")


@pytest.mark.parametrize("how", ["rebase", "merge"])
def test_what_the_trunk_brought_is_not_new(sent_back, how):
    theirs = {F: "top\n" + long(line20="theirs"), G: long(line0="g", line9="theirs")}
    bring_in(sent_back, theirs | {"src/other.py": "theirs\n"}, how)
    assert changed_lines(sent_back) == []
    assert statuses(review_of(sent_back)) == ["untouched", "untouched"]
    assert "NOTHING HAS CHANGED" in sent_back.gz("verify").out

    sent_back.write(F, "top\n" + long(line5="right", line20="theirs"))

    assert changed_lines(sent_back) == ["-wrong", "+right"]
    review = review_of(sent_back)
    assert [file["path"] for file in review["since"]["files"]] == [F]
    assert statuses(review) == ["changed", "untouched"]


def test_but_to_undo_it_is(sent_back):
    bring_in(sent_back, {F: long(line20="theirs")})
    sent_back.write(F, long(line5="wrong"))
    assert changed_lines(sent_back) == ["-theirs", "+20"]


def test_after_a_conflict_it_cannot_tell_and_shows_the_whole(sent_back):
    bring_in(sent_back, {F: long(line5="theirs")}, "rebase", "-Xtheirs")

    said, patch = sent_back.gz("verify").out, sent_back.gz("diff", "--since-review")

    assert f"IS NEW: what was reviewed conflicts with later commits in {F}" in said
    assert "3 files changed in scope" in said
    assert "This is the whole change" in patch.err
    assert patch.out == sent_back.gz("diff").out


def test_what_was_reviewed_outlasts_more_verifications_and_gc(sent_back):
    for text in ("nearly", "right"):
        sent_back.write(F, long(line5=text))
        sent_back.gz("verify")
    sent_back.git("gc", "-q", "--prune=now")
    assert changed_lines(sent_back) == ["-wrong", "+right"]


def test_a_clone_that_never_had_what_was_reviewed_says_so(sent_back, tmp_path):
    sent_back.write(F, long(line5="right"))
    sent_back.commit()
    clone = sent_back.clone(tmp_path / "clone")
    clone.id = sent_back.id

    review = review_of(clone)

    assert f"never had {F}" in review["since"]["cannot_tell"]
    assert statuses(review) == ["unknown", "untouched"]
    assert "+ugly" in clone.gz("done", stdin="n\n", code=1).out
    clone.git("fsck", "--no-dangling")


def test_another_reviewer_is_shown_the_whole(sent_back):
    two = {"GIT_AUTHOR_NAME": "Dev Two", "GIT_AUTHOR_EMAIL": "two@example.com"}
    said = sent_back.gz("done", "login", env=two, code=1).out
    assert ("> Fix" in said, "+ugly" in said) == (True, True)


def test_a_file_that_is_added_dropped_or_put_back_is_new(sent_back):
    (sent_back / H).unlink()
    sent_back.git("restore", G)
    sent_back.write("src/more.py", "more\n")
    assert changed_lines(sent_back) == ["-ugly", "+30", "-new", "+more"]


def test_the_second_round_is_compared_with_the_second_review(sent_back):
    sent_back.write(F, long(line5="nearly"))
    sent_back.gz("done", stdin="r\nCloser\n")
    sent_back.write(F, long(line5="right"))
    assert changed_lines(sent_back) == ["-nearly", "+right"]


def test_what_the_agent_did_after_the_last_review_is_new_too(work):
    ready_for_review(work).gz("done", stdin="n\n", code=1)
    work.gz("reopen", env=AGENT)
    work.write(H, "new\nunseen\n")
    work.gz("verify", env=AGENT)

    work.gz("reject", "-m", "Still wrong")

    assert changed_lines(work) == ["+unseen"]


def test_a_comment_stays_untouched_through_later_rounds(sent_back):
    bring_in(sent_back, {G: long(line0="g", line9="theirs")})
    sent_back.git("mv", F, "src/moved.py")
    for _ in range(2):
        assert statuses(review_of(sent_back)) == ["untouched", "untouched"]
        sent_back.gz("reject", "-m", "Again")


@pytest.mark.parametrize("files", [1, 400], ids=["in the event", "in a file"])
def test_with_no_review_it_is_since_the_work_as_it_was_sent_back(work, files):
    work.id = work.start()
    assert work.refusal("diff", "--since-review")["code"] == "NOT_SENT_BACK"
    for number in range(files):
        work.write(f"src/new{number}.py", f"{number}\n")
    work.gz("verify", env=AGENT)
    work.write(F, long(line5="wrong"))
    work.gz("reject", "-m", "No")
    work.write(F, long(line5="right"))

    assert changed_lines(work) == ["-wrong", "+right"]
    assert "1 file changed since" in work.gz("done", stdin="y\n").out
    assert work.git("status", "--short") == ""
    assert audit(work, "main..HEAD", "--require-complete") == ([], [])


WRONG = long(line5="wrong")
FATES = {
    "lines above it": ({F: "a\nb\n" + WRONG}, "untouched"),
    "the next line": ({F: long(line5="wrong", line6="six")}, "untouched"),
    "its last line": ({F: long(line5="right")}, "changed"),
    "a line inside": ({F: WRONG.replace("4\nwrong", "4\nnew\nwrong")}, "changed"),
    "a line just above": ({F: WRONG.replace("\n4\n", "\nnew\n4\n")}, "changed"),
    "a line just below": ({F: WRONG.replace("wrong", "wrong\nnew")}, "changed"),
    "a line further on": ({F: WRONG.replace("\n6\n", "\n6\nnew\n")}, "untouched"),
    "a rename": ({F: None, "src/moved.py": WRONG}, "untouched"),
    "a deletion": ({F: None}, "changed"),
    "no text": ({F: "\0"}, "changed"),
}


@pytest.mark.parametrize("what", FATES)
def test_a_comment_is_untouched_until_its_lines_change_or_gain_a_neighbour(work, what):
    ready_for_review(work).gz("reject", "--at", f"{F}:5-6", "Fix")
    files, expected = FATES[what]
    for path, text in files.items():
        work.write(path, text) if text else (work / path).unlink()
    assert statuses(review_of(work)) == [expected]


def test_a_comment_on_a_removed_line_is_about_what_took_its_place(work):
    def without_20(**changed):
        return long(**changed).replace("\n20\n", "\n")

    ready_for_review(work, {F: without_20(line5="wrong")})
    env = editor(under("-5", "Was fine"), under("-20", "Keep"))
    at_a_terminal(work, "done", keys=["r"], env=env)

    for text, expected in {
        without_20(line5="wrong", line6="six", line19="x"): ["untouched", "untouched"],
        without_20(line5="right"): ["changed", "untouched"],
        long(line5="wrong"): ["untouched", "changed"],
    }.items():
        work.write(F, text)
        assert statuses(review_of(work)) == expected
