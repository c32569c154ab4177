"""A change counts whole: no part of what was attested may go missing unseen."""

import pytest

from tests.audit.support import complete
from tests.change.support import F, G, everywhere, follow_hint, long, on_main, squash

EDITOR = {"GIT_EDITOR": "true"}
BOTH = {F: long(line5="ours"), G: long(line0="g", line5="ours")}


def take_the_trunks_side(work, how, path=G):
    """Catch up with the trunk, and settle each conflict by dropping our part."""
    result = work.run("git", how, "main", code=1)
    while result.code:
        work.git("checkout", "--ours" if how == "rebase" else "--theirs", path)
        work.git("add", path)
        result = work.run("git", how, "--continue", env=EDITOR, code=None)


def reported(work):
    run, *_ = work.gz("report", "main..", "--json").json["runs"]
    return [file["path"] for file in run["files"]], run["dropped"]


@pytest.mark.parametrize("how", ["rebase", "merge"])
@pytest.mark.quick_cases("rebase")
def test_an_edit_that_a_conflict_dropped_fails_until_a_human_has_seen_that(work, how):
    complete(work, BOTH)
    on_main(work, {G: long(line0="g", line5="theirs")})
    take_the_trunks_side(work, how)

    assert everywhere(work)[0] == ["NOT_COMPLETED"]
    assert reported(work) == ([F], [G])

    said = work.gz("done", stdin="y\n").out
    assert f"AN ATTESTED EDIT WAS DROPPED, and this attests that: {G}" in said
    assert everywhere(work)[0] == []
    assert reported(work) == ([F], [G])

    # That stays valid when the trunk changes the file again.
    on_main(work, {G: long(line0="g", line5="theirs", line30="more")})
    work.git("merge", "--no-edit", "main")
    assert everywhere(work)[0] == []


@pytest.mark.parametrize("paths", [[G], [F, G]], ids=["part", "all"])
def test_so_does_one_that_an_amend_took_out(work, paths):
    complete(work, BOTH)
    work.git("checkout", "main", "--", *paths)
    squash(work)

    assert everywhere(work)[0] == ["NOT_COMPLETED"]
    follow_hint(work)
    assert everywhere(work)[0] == []


def test_and_one_that_a_later_run_put_back_without_a_human(work):
    complete(work, BOTH)
    work.start("Undo")
    work.git("checkout", "main", "--", G)
    work.commit()
    work.gz("abort")
    work.commit()

    assert everywhere(work)[0] == ["NOT_COMPLETED"]


def test_work_in_progress_on_top_of_an_edit_does_not_drop_it(work):
    complete(work, {G: long(line0="g", line5="ours")})
    work.start("More")
    work.write(G, long(line0="g", line5="ours", line30="more"))
    work.commit()

    assert everywhere(work)[0] == ["NOT_COMPLETED"]
    assert reported(work) == ([G], [])
    assert "DROPPED" not in work.gz("done", stdin="y\n").out
    assert everywhere(work)[0] == []


def test_work_in_place_of_an_edit_is_reviewed_from_the_trunks_version(work):
    complete(work, BOTH)
    work.git("checkout", "main", "--", G)
    squash(work)
    work.start("More")
    work.write(G, long(line0="g", line30="more"))
    work.commit()

    assert everywhere(work)[0] == ["NOT_COMPLETED"]
    said = work.gz("done", stdin="y\n").out
    assert "1 file changed in scope: +1 -1" in said
    assert "-ours" not in said
    assert everywhere(work)[0] == []


def test_a_later_edit_that_was_made_on_top_does_not_explain_it(work):
    complete(work, {G: long(line0="g", line5="ours")})
    complete(work, {G: long(line0="g", line5="ours", line30="more")}, title="More")
    on_main(work, {G: long(line0="g", line5="theirs")})
    take_the_trunks_side(work, "rebase")
    assert "more" in (work / G).read_text()

    assert everywhere(work)[0] == ["NOT_COMPLETED"]
    follow_hint(work)
    assert everywhere(work)[0] == []


@pytest.mark.parametrize(
    "trunks_versions",
    [
        [{}],
        [{"line30": "more"}],
        [{}, {"line5": "changed since"}],
    ],
    ids=["alone", "with more", "and then another"],
)
@pytest.mark.quick_cases("with more")
def test_an_edit_that_the_trunk_made_too_is_not_missed(work, trunks_versions):
    complete(work, BOTH)
    for lines in trunks_versions:
        on_main(work, {G: long(**{"line0": "g", "line5": "ours"} | lines)})
    work.git("rebase", "-Xours", "main")

    assert everywhere(work)[0] == []


def test_nor_are_two_edits_that_undo_each_other(work):
    complete(work, BOTH)
    complete(work, {G: long(line0="g")}, title="Undo")
    squash(work)
    on_main(work, {G: long(line0="g", line5="theirs")})
    work.git("rebase", "main")

    assert everywhere(work)[0] == []


@pytest.mark.parametrize("where", [".git/info/attributes", ".gitattributes"])
def test_an_attribute_makes_no_merge_gits_own(work, where):
    if where == ".gitattributes":
        work.git("switch", "-q", "main")
    with (work / where).open("a") as file:
        file.write("*.py merge=union\n")
    work.commit()
    work.git("switch", "-qC", "work")
    complete(work, {F: long(line5="ours")})
    on_main(work, {F: long(line5="theirs")})
    work.git("merge", "--no-edit", "main")

    assert everywhere(work)[0] == ["NO_RUN", "NOT_COMPLETED"]
