"""An unchanged patch keeps its attestation, and anything else is attested again."""

import pytest

from gzhooks.pipeline.slugs import slug
from tests.audit.support import attested, audit, complete, gate_refusal, passes
from tests.change.support import (
    COMPLETE,
    F,
    G,
    everywhere,
    follow_hint,
    long,
    on_main,
    shown,
    squash,
)


def cherry_pick(project):
    project.git("switch", "-qc", "copy", "main")
    project.git("cherry-pick", "main..work")


def merge_and_squash(project):
    project.git("merge", "-q", "--no-edit", "main")
    squash(project)


CATCH_UP = {
    "rebase": lambda project: project.git("rebase", "-q", "main"),
    "merge": lambda project: project.git("merge", "-q", "--no-edit", "main"),
    "cherry-pick": cherry_pick,
    "squash": merge_and_squash,
}
catching_up = pytest.mark.parametrize("catch_up", CATCH_UP.values(), ids=CATCH_UP)


@catching_up
def test_the_same_patch_on_new_content_is_carried(work, catch_up):
    complete(work, {F: long(line10="ours")})
    on_main(work, {F: "above\n" + long(line30="theirs")})

    catch_up(work)

    assert everywhere(work) == ([], ["carried"])
    assert audit(work, "main..")[0] == []
    assert audit(work, "HEAD", COMPLETE) == ([], ["carried"])
    assert work.refusal("done")["code"] == "NO_RUN"


@catching_up
@pytest.mark.quick_cases("rebase", "squash")
def test_work_in_progress_and_a_second_run_are_carried_too(work, catch_up):
    obpi_id = work.start()
    work.write(F, long(line1="halfway"))
    work.commit()
    complete(work, {F: long(line1="ours")}, obpi_id=obpi_id)
    complete(work, {F: long(line1="ours", line10="fix")}, obpi_id=obpi_id)
    on_main(work, {F: long(line30="theirs")})

    catch_up(work)

    problems, exceptions = everywhere(work)
    assert (problems, set(exceptions)) == ([], {"carried"})


@catching_up
@pytest.mark.quick_cases("rebase", "merge")
def test_a_patch_with_new_context_needs_only_its_file_attested_again(work, catch_up):
    complete(work, {F: long(line10="ours"), G: long(line0="g", line1="ours")})
    on_main(work, {F: long(line13="theirs"), G: long(line0="g", line30="theirs")})
    catch_up(work)
    assert everywhere(work)[0][-1] == "NOT_COMPLETED"

    said = work.gz("done", stdin="y\n").out

    assert "1 file changed in scope" in said
    assert f"CHANGED SINCE THE LAST ATTESTATION: {F}\n" in said
    assert everywhere(work)[0] == []


def test_after_a_conflict_done_reopens_each_run_that_is_needed(work):
    runs = [
        complete(work, {path: long(line5="ours")}, title=path, allow=path)
        for path in (F, G)
    ]
    on_main(work, {F: long(line5="theirs"), G: long(line5="theirs")})
    work.git("rebase", "-q", "-Xtheirs", "main")
    assert everywhere(work) == (["NOT_COMPLETED"], [])

    said = work.gz("done", stdin="y\ny\n").err

    assert all(f"Attest {slug(obpi_id)} " in said for obpi_id in runs)
    assert everywhere(work) == ([], [])


def test_done_on_the_trunk_mends_what_a_pull_altered(work, tmp_path):
    work.git("switch", "-q", "main")
    clone = work.clone(tmp_path / "clone")
    complete(clone, {F: long(line10="ours")})
    on_main(work, {F: long(line12="theirs")})
    clone.git("pull", "-q", "--rebase")

    assert f"changed  {F}" in clone.gz("done", stdin="y\n").out
    assert audit(clone, "origin/main..", COMPLETE) == ([], ["attested-later"])


def test_two_rebases_around_a_reopening_give_one_answer(work):
    ours = {F: long(line1="ours"), G: long(line0="g", line1="ours")}
    obpi_id = complete(work, ours)
    on_main(work, {F: long(line30="theirs")})
    work.git("rebase", "-q", "main")
    work.advance(obpi_id, "implement")
    work.gz("done", stdin="y\n")
    on_main(work, {G: long(line0="g", line30="theirs")})
    work.git("rebase", "-q", "main")

    assert everywhere(work) == ([], ["carried"])


def test_a_fix_after_a_rebase_shows_only_the_fix_and_survives_a_squash(work):
    obpi_id = complete(work, {F: long(line1="ours")})
    on_main(work, {F: long(line30="theirs")})
    work.git("rebase", "-q", "main")
    work.advance(obpi_id, "implement")
    work.write(F, long(line1="ours", line15="fix", line30="theirs"))

    (edit,) = shown(work, obpi_id)["edits"]

    assert edit["before"] == "100644 " + work.git("rev-parse", f"HEAD:{F}")
    assert edit["whole_patch"] not in (None, edit["patch"])
    work.gz("done", stdin="y\n")
    squash(work)
    assert everywhere(work) == ([], ["carried"])


ALTERED = {
    "another line": long(line1="ours", line15="slipped in", line30="theirs"),
    "white space": long(line1="ours ", line30="theirs"),
    "a line ending": long(line1="ours\r", line30="theirs"),
    "the last newline": long(line1="ours", line30="theirs").rstrip(),
}


@pytest.mark.parametrize("content", ALTERED.values(), ids=ALTERED)
def test_a_patch_that_differs_at_all_is_not_carried(work, content):
    complete(work, {F: long(line1="ours")})
    on_main(work, {F: long(line30="theirs")})
    merge_and_squash(work)
    work.write(F, content)
    work.git("commit", "-qa", "--amend", "--no-edit")

    assert everywhere(work) == (["NOT_ATTESTED", "NOT_COMPLETED"], [])


def test_a_mode_is_part_of_the_patch(work):
    complete(work, {F: long(line1="ours")})
    squash(work)
    (work / F).chmod(0o755)
    work.git("commit", "-qa", "--amend", "--no-edit")
    assert everywhere(work)[0] == ["NOT_ATTESTED", "NOT_COMPLETED"]

    assert f"changed  {F}  +1 -1  +- (mode 100644 to 100755)" in follow_hint(work)
    assert everywhere(work)[0] == []


def test_a_binary_file_is_never_carried(work):
    work.git("switch", "-q", "main")
    work.write(".gitattributes", "*.py diff merge=text\n")
    work.commit()
    on_main(work, {F: long(line20="\0")})
    work.git("switch", "-qC", "work")
    complete(work, {F: long(line1="ours", line20="\0")})
    on_main(work, {F: long(line20="\0", line30="theirs")})
    work.git("merge", "-q", "--no-edit", "-Xours", "main")
    work.write(F, long(line1="ours", line20="\0", line30="theirs"))
    work.git("commit", "-qa", "--amend", "--no-edit")

    assert everywhere(work)[0][-1] == "NOT_COMPLETED"


@pytest.mark.parametrize("keeps_the_first", [True, False], ids=["twice", "moved"])
def test_an_attested_patch_does_not_count_in_another_place(work, keeps_the_first):
    block = "a\nb\nc\nd\ne\nf\n"
    patched = block.replace("d", "ours\nd")
    on_main(work, {F: block + long() + block})
    work.git("merge", "-q", "main")
    complete(work, {F: patched + long() + block})
    work.write(F, (patched if keeps_the_first else block) + long() + patched)
    work.commit()
    assert everywhere(work) == (["NO_RUN", "NOT_COMPLETED"], [])

    squash(work)
    assert everywhere(work) == (["NOT_ATTESTED", "NOT_COMPLETED"], [])


def test_a_waived_patch_is_carried_through_a_merge(work):
    work.write(F, long(line1="hotfix"))
    work.commit("Hotfix\n\nOBPI-Waiver: it is down")
    on_main(work, {F: long(line30="theirs")})
    work.git("merge", "-q", "--no-edit", "main")

    assert everywhere(work) == ([], ["waiver", "carried"])


def test_the_commit_check_carries_a_squash_and_nothing_more(work):
    complete(work, {F: long(line1="ours")})
    on_main(work, {F: long(line30="theirs")})
    work.git("switch", "-q", "main")
    work.git("merge", "-q", "--squash", "work")
    assert passes(work) == ""

    work.write(F, long(line1="ours", line15="slipped in", line30="theirs"))
    assert "not the content that was attested" in gate_refusal(work)


def test_a_run_that_is_rebased_before_it_completes_can_be_pushed(work):
    attested(work, {F: long(line1="ours")})
    work.commit()
    on_main(work, {F: long(line30="theirs")})
    work.git("rebase", "-q", "main")

    assert audit(work, "main..") == ([], ["carried"])


def joined(work, *branches):
    """Squash each branch of `main` into `work`. Each is a list of runs' files."""
    for number, runs in enumerate(branches):
        work.git("switch", "-qc", "topic", "main")
        for run, files in enumerate(runs):
            complete(work, files, title=f"Topic {number} {run}")
        work.git("switch", "-q", "work")
        work.git("merge", "-q", "--squash", "topic")
        work.commit()
        work.git("branch", "-qD", "topic")


def test_attested_branches_that_git_joins_close_together_are_carried(work):
    twice = [{F: long(line12="b")}, {F: long(line12="b", line14="c")}]
    joined(work, [{F: long(line10="a")}], twice, [{F: long(line8="d")}])
    complete(work, {G: long(line0="g", line1="later")})

    assert everywhere(work) == ([], ["carried", "carried"])
    assert work.refusal("done")["code"] == "NO_RUN"


JOINED_WRONGLY = {
    "another line": long(line10="a", line12="b", line30="slipped in"),
    "another word": long(line10="a", line12="b "),
    "elsewhere": long(line10="a", line22="b"),
}


@pytest.mark.parametrize("content", JOINED_WRONGLY.values(), ids=JOINED_WRONGLY)
@pytest.mark.quick_cases("another word")
def test_a_join_counts_only_if_it_is_gits_own(work, content):
    joined(work, [{F: long(line10="a")}], [{F: long(line12="b")}])
    work.write(F, content)
    work.git("commit", "-qa", "--amend", "--no-edit")

    assert everywhere(work) == (["NOT_ATTESTED", "NOT_COMPLETED"], [])
