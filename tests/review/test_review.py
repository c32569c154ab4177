"""What a run's change is, and that the review hides nothing."""

import pytest

from tests.audit.support import audit, complete
from tests.change.support import COMPLETE, F, G, everywhere, long, on_main, shown
from tests.support import REPOSITORY_KIND, Repo


@pytest.mark.parametrize("branch", ["work", "main"])
@pytest.mark.parametrize("left", [("abort",), ("block",)], ids=["aborted", "paused"])
@pytest.mark.quick_cases("aborted-main", "paused-work")
def test_what_a_failed_run_committed_is_shown_by_the_next(work, branch, left):
    work.git("switch", "-q", branch)
    base = work.git("rev-parse", "HEAD")
    failed = work.start("Fails", "src/a", verify=["false"])
    work.write(G, "never passed\n")
    work.advance(failed, "verify", code=1)
    work.commit()
    work.gz("obpi", *left, failed, "--reason", "No")
    obpi_id = work.start("Passes", "src/a")
    work.write(F, long(line1="ours"))

    assert shown(work, obpi_id)["changed"] == {F: "changed", G: "changed"}
    work.gz("done", obpi_id, stdin="y\n")
    assert everywhere(work, f"{base}..") == ([], [])
    assert shown(work, work.start("Third", "src/a"))["changed"] == {}


def test_what_a_failed_run_left_outside_the_next_scope_fails_the_audit(work):
    failed = work.start("Fails", "src/a")
    work.write(G, "never passed\n")
    work.commit()
    work.gz("obpi", "abort", failed, "--reason", "No")
    obpi_id = work.start("Passes", F)

    review = shown(work, obpi_id)

    assert review["outside_scope"] == [G]
    assert G in review["committed_outside"]
    work.gz("done", stdin="y\n")
    assert everywhere(work) == (["NOT_COMPLETED"], [])


def test_a_check_shows_its_tests_although_its_last_line_is_about_something_else(work):
    vitest = " Test Files  1 passed (1)\n      Tests  2 passed | 1 skipped (3)\n"
    work.write("src/said.txt", f"{vitest}   Duration  617ms\n")
    work.start(verify=["cat src/said.txt"])

    assert "cat src/said.txt  2 tests ran, 1 skipped" in work.gz("verify").out


def others_listed(work):
    """The committed files that the next review, and the report, call unattested."""
    report = work.gz("report", "main..", "--json").json
    in_review = shown(work, work.start("Next"))["committed_outside"]
    return in_review, [file["path"] for file in report["unattested"]]


def test_the_brief_of_an_aborted_or_reverted_run_is_no_unattested_work(work):
    work.start("Given up")
    work.gz("abort")
    work.commit()
    work.write(F, long(line5="regretted"))
    work.gz("done", "-m", "Regretted", stdin="y\n")
    work.git("revert", "--no-edit", "HEAD")

    assert others_listed(work) == ([], [])


def test_but_a_brief_with_no_run_is(work):
    brief = work.gz("obpi", "new", "Later", "--allow", "src", "--json").json["brief"]
    work.commit()

    assert others_listed(work) == ([brief], [brief])


@pytest.mark.parametrize("how", ["rebase", "merge"])
def test_what_came_from_the_trunk_is_not_shown(work, how):
    obpi_id = work.start("Ours", "src/a")
    work.write(F, long(line1="ours"))
    work.commit()
    on_main(work, {F: long(line30="theirs"), G: "theirs\n", "src/b/h.py": ""})
    work.git(how, "-q", "main")

    review = shown(work, obpi_id)

    assert review["changed"] == {F: "changed"}
    assert review["edits"][0]["before"].endswith(work.git("rev-parse", f"main:{F}"))
    assert review["outside_scope"] == review["committed_outside"] == []
    work.gz("done", stdin="y\n")
    assert everywhere(work) == ([], [])


def test_what_an_earlier_run_or_a_waiver_covers_is_not_shown(work):
    complete(work, {F: long(line1="first")}, title="First", allow=".")
    work.write(G, "hotfix\n")
    work.commit("Hotfix\n\nOBPI-Waiver: it is down")
    obpi_id = work.start("Second", ".")
    work.write("src/new.py", "")

    review = shown(work, obpi_id)

    assert review["changed"] == {"src/new.py": "added"}
    assert (review["other_files"], review["committed_outside"]) == ({}, [])


def test_every_other_file_that_the_checks_could_see_is_listed_and_counted(work):
    obpi_id = work.start("Ours", "src/a", verify=["grep on settings.cfg"])
    work.write(F, long(line1="ours"))
    work.write("settings.cfg", "on\n")
    work.write("notes/new.txt", "")
    Repo.create(work / "src/a/lib")
    others = {
        "notes/new.txt": "added",
        "settings.cfg": "changed",
        "src/a/lib/": "repository",
    }

    assert shown(work, obpi_id)["other_files"] == others
    said = work.gz("done", stdin="y\n").out

    for path, status in others.items():
        assert f"  {status:<10}  {path}\n" in said
    assert work.events()[-3]["evidence"]["left_out"] == 3
    assert work.git("diff", "--name-only", "main", "HEAD", "--", "src", "*.cfg") == F


def test_a_file_outside_a_project_in_a_subfolder_is_listed(repo):
    repo.write("svc/src/app.py", "")
    service = Repo(repo.init("svc") / "svc")
    obpi_id = service.start("Everything", "**")
    repo.write("README.md", "Changed\n")

    review = shown(service, obpi_id)

    assert (review["changed"], review["other_files"]) == (
        {},
        {"../README.md": "changed"},
    )


def test_a_file_that_the_checks_saw_cannot_slip_away_before_the_review(work):
    obpi_id = work.start("Ours", "src/a", verify=["test -f crutch"])
    work.write("crutch", "")
    work.advance(obpi_id, "verify")
    (work / "crutch").unlink()

    assert "NO LONGER COUNT" in work.advance(obpi_id, "ceremony").out
    assert "failed verification" in work.gz("done", stdin="y\n", code=1).err


@pytest.mark.parametrize("flag", ["skip-worktree", "assume-unchanged"])
def test_a_file_that_git_overlooks_is_shown_committed_and_still_overlooked(work, flag):
    if (flag, REPOSITORY_KIND) == ("skip-worktree", "sparse"):
        pytest.skip("in a sparse checkout, git itself clears this flag")
    work.git("update-index", f"--{flag}", G, "settings.cfg")
    flags = work.git("ls-files", "-v", G, "settings.cfg")
    work.start()
    for path in (F, G, "settings.cfg"):
        work.write(path, "ours\n")

    said = work.gz("done", stdin="y\n").out

    assert f"git was told to overlook them: {G}\n" in said
    assert "changed  settings.cfg\n" in said
    assert work.git("show", f"HEAD:{G}") == "ours"
    assert work.git("ls-files", "-v", G, "settings.cfg") == flags
    assert everywhere(work) == ([], [])


def test_files_that_a_sparse_checkout_leaves_out_are_not_deleted(work):
    on_main(work, {"src/b/h.py": ""})
    work.git("merge", "-q", "main")
    work.git("sparse-checkout", "set", "--sparse-index", ".gzkit", "docs", "src/a")
    obpi_id = work.start()
    work.write(F, "ours\n")

    assert shown(work, obpi_id)["changed"] == {F: "changed"}
    work.gz("done", stdin="y\n")
    assert everywhere(work) == ([], [])


def test_a_staged_edit_outside_a_sparse_checkout_is_committed_as_it_is(work):
    on_main(work, {"src/b/h.py": "1\n"})
    work.git("merge", "-q", "main")
    work.write("src/b/h.py", "2\n")
    work.write("src/b/new.py", "")
    work.commit()
    work.git("sparse-checkout", "set", ".gzkit", "docs", "src/a")
    work.git("reset", "-q", "--soft", "HEAD^")

    review = shown(work, work.start())

    assert review["changed"] == {"src/b/h.py": "changed", "src/b/new.py": "added"}
    work.gz("done", stdin="y\n")
    assert (work.git("show", "HEAD:src/b/h.py"), work.git("status", "-s")) == ("2", "")


def test_a_repository_in_the_place_of_a_file_is_listed(work):
    (work / F).unlink()
    work.git("init", "-q", F)

    review = shown(work, work.start())

    assert (review["changed"], review["other_files"]) == (
        {F: "deleted"},
        {f"{F}/": "repository"},
    )


def test_done_asks_nothing_in_the_middle_of_a_merge(work):
    work.start()
    work.commit()
    on_main(work, {G: "theirs\n"})
    work.git("merge", "-q", "--no-commit", "main")

    assert "middle of a merge" in work.refusal("done", stdin="y\n")["message"]


@pytest.mark.parametrize("path", [F, G], ids=["edited", "untouched"])
def test_a_mode_that_changes_after_verification_is_stale(work, path):
    obpi_id = work.start()
    work.write(F, "ours\n")
    work.advance(obpi_id, "verify")
    (work / path).chmod(0o755)

    assert f"was verified: {path}." in work.attest(obpi_id, code=1).err


def test_done_verifies_again_when_the_change_has_grown_under_the_same_files(work):
    work.write(G, "committed on the trunk\n")
    work.commit()
    work.git("branch", "-f", "main")
    obpi_id = work.start()
    assert shown(work, obpi_id)["changed"] == {}
    work.git("branch", "-f", "main", "HEAD^")

    assert f"changed  {G}" in work.gz("done", stdin="y\n").out


def test_the_verified_blobs_outlive_the_work_and_a_garbage_collection(work):
    obpi_id = work.start()
    work.write(F, "abandoned\n")
    (edit,) = shown(work, obpi_id)["edits"]
    work.git("checkout", "--", F)
    work.git("gc", "-q", "--prune=now")

    assert work.git("cat-file", "blob", edit["after"].split()[1]) == "abandoned"
    work.git("fsck", "--strict")


def test_verifying_writes_no_object_where_gits_folder_is_read_only(work, monkeypatch):
    # Permissions do not bind root, so the answer is given in place of the mode.
    monkeypatch.setattr("gzhooks.git.repository.Repository.can_store", False)
    obpi_id = work.start()
    work.write(F, "ours\n")
    objects = work.git("count-objects")

    (edit,) = shown(work, obpi_id)["edits"]

    assert edit["patch"]
    assert work.git("count-objects") == objects


@pytest.mark.parametrize("branch", ["work", "main"])
def test_a_clone_that_is_too_shallow_names_the_fetch(work, tmp_path, branch):
    work.git("switch", "-q", branch)
    obpi_id = work.start()
    work.git("rm", "-q", G)
    work.commit()
    clone = work.clone(tmp_path / "clone", "--depth=1", "--no-single-branch")
    clone.git("remote", "set-head", "origin", "main")

    refusal = clone.refusal("done", stdin="y\n")

    assert refusal["code"] == "HISTORY_MISSING"
    clone.run("sh", "-c", refusal["hint"].splitlines()[-1])
    assert shown(clone, obpi_id)["changed"] == {G: "deleted"}


def test_on_the_trunk_a_clone_finds_the_start_of_a_run_that_was_rebased(work, tmp_path):
    work.git("switch", "-q", "main")
    work.write("README.md", "Before the run\n")
    work.commit()
    obpi_id = work.start()
    work.write(F, "ours\n")
    work.commit()
    work.git("rebase", "-q", "--onto", "HEAD~2", "HEAD^")
    clone = work.clone(tmp_path / "clone")

    assert shown(work, obpi_id)["changed"] == {F: "changed"}
    assert shown(clone, obpi_id)["changed"] == {F: "changed"}


@pytest.fixture
def stacked(work):
    """`work` is cut from `release`, which is ahead of `main`."""
    work.write(G, "only in the release\n")
    work.commit()
    work.git("branch", "release")
    work.write(F, "ours\n")
    work.commit()
    return work


def test_the_trunk_can_be_named_in_gits_config(stacked):
    obpi_id = stacked.start()
    assert list(shown(stacked, obpi_id)["changed"]) == [F, G]

    stacked.git("config", "gzhooks.trunk", "release")
    stacked.advance(obpi_id, "implement")
    assert list(shown(stacked, obpi_id)["changed"]) == [F]

    stacked.git("config", "gzhooks.trunk", "nowhere")
    assert "gzhooks.trunk names no branch" in stacked.refusal("done")["message"]


@pytest.mark.parametrize("given_to", ["start", "pipeline", "implement", "verify"])
def test_a_run_remembers_its_base(stacked, given_to):
    flags = ("--base", "release")
    at_start = flags if given_to == "start" else ()
    obpi_id = stacked.gz("start", "Ours", "--allow", "src", *at_start, "--json").json[
        "obpi_id"
    ]
    if given_to == "pipeline":
        stacked.gz("obpi", "pipeline", obpi_id, *flags)
    elif given_to != "start":
        stacked.advance(obpi_id, "verify")
        stacked.advance(obpi_id, given_to, *flags)

    assert "1 file changed" in stacked.gz("done", stdin="y\n").out
    assert audit(stacked, "release..", COMPLETE) == ([], ["attested-later"])


def test_a_base_that_is_a_branch_is_followed_as_it_moves(stacked):
    obpi_id = stacked.start()
    stacked.advance(obpi_id, "implement", "--base", "release")
    stacked.commit()
    stacked.git("switch", "-q", "release")
    stacked.write("src/a/more.py", "")
    stacked.commit()
    stacked.git("rebase", "-q", "release", "work")

    assert list(shown(stacked, obpi_id)["changed"]) == [F]


def test_a_base_that_names_nothing_is_refused(work):
    obpi_id = work.start()
    assert work.refusal("done", "--base", "nowhere")["code"] == "UNKNOWN_COMMIT"
    assert (
        "--base goes with" in work.advance(obpi_id, "sync", "--base=main", code=2).err
    )
