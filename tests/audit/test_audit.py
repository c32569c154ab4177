import pytest

from tests.audit.support import CONFIG, attested, audit, complete, configure, numbered
from tests.support import Repo

CLEAN = ([], [])
COMPLETE = "--require-complete"


@pytest.fixture
def long_file(tmp_path):
    return Repo.create(tmp_path / "project", {"src/app.py": numbered()}).init("--team")


def test_a_full_cycle_and_the_commits_from_before_the_set_up_pass(either):
    complete(either, {"src/app.py": "x = 2\n"})
    assert audit(either, "HEAD", COMPLETE) == CLEAN
    assert either.gz("audit", "HEAD~2..").out == "Audited 2 commits: no problems.\n"
    assert either.gz("audit", "HEAD..HEAD").out == "Audited 0 commits: no problems.\n"


def test_a_commit_that_skipped_the_hooks_is_named(either):
    either.write("src/app.py", "x = 2\n")
    skipped = either.commit()
    complete(either, {"src/app.py": "x = 3\n"})

    (problem,) = either.gz("audit", "HEAD~3..HEAD", "--json", code=1, cwd="src").json[
        "problems"
    ]

    assert (problem["commit"], problem["code"], problem["paths"]) == (
        skipped,
        "NO_RUN",
        ["src/app.py"],
    )


def test_start_commit_abort_gets_through_only_without_require_complete(either):
    obpi_id = either.start()
    either.write("src/app.py", "x = 2\n")
    either.commit()
    either.gz("obpi", "abort", obpi_id, "--reason", "No")
    either.commit()

    assert audit(either, "HEAD~2..") == CLEAN
    assert audit(either, "HEAD~2..", COMPLETE) == (["NOT_COMPLETED"], [])
    assert audit(either, "HEAD", COMPLETE) == (["NOT_COMPLETED"], [])


def test_a_change_after_the_completion_is_not_complete(project):
    obpi_id = complete(project, {"src/app.py": "x = 2\n"})
    project.advance(obpi_id, "implement")
    project.write("src/app.py", "x = 3\n")
    project.commit()
    assert audit(project, "HEAD~3..", COMPLETE) == (["NOT_COMPLETED"], [])


def test_work_from_an_aborted_run_is_attested_even_once_its_base_is_gone(
    project, tmp_path
):
    project.git("switch", "-qc", "work")
    obpi_id = project.start()
    project.write("src/early.py", "")
    project.commit()
    project.gz("obpi", "abort", obpi_id, "--reason", "Later")
    base = project.commit()
    complete(project, {"src/app.py": "x = 2\n"}, obpi_id=obpi_id)
    assert audit(project, "main..", COMPLETE) == CLEAN

    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--squash", "work")
    project.commit()
    clone = project.clone(tmp_path / "clone", "--single-branch")
    clone.git("cat-file", "-e", base, code=1)
    assert audit(clone, "HEAD^..", COMPLETE) == CLEAN

    clone.write("src/early.py", "slipped in\n")
    clone.git("commit", "-qa", "--amend", "--no-edit")
    assert audit(clone, "HEAD^..", COMPLETE) == (["NOT_ATTESTED", "NOT_COMPLETED"], [])


def test_gits_own_merge_of_a_file_passes_and_a_change_slipped_into_a_merge_does_not(
    long_file,
):
    project = long_file
    project.git("switch", "-qc", "side")
    complete(project, {"src/app.py": numbered(line0="side")}, title="Side")
    project.git("switch", "-q", "main")
    complete(project, {"src/app.py": numbered(line19="main")}, title="Main")
    project.git("merge", "-q", "side")
    assert audit(project, "HEAD") == CLEAN

    project.write(
        "src/app.py", numbered(line0="side", line9="slipped in", line19="main")
    )
    project.git("commit", "-qa", "--amend", "--no-edit")
    assert audit(project, "HEAD") == (["NO_RUN"], [])


def test_switching_the_check_off_and_on_again_is_listed_and_frees_nothing(project):
    configure(project, gate='"off"')
    project.write("src/app.py", "x = 2\n")
    project.commit()
    configure(project, gate='"always"')

    said = project.gz("audit", "HEAD~3..", code=1).out
    assert "config: gate changes from always to off" in said
    assert audit(project, "HEAD~3..") == (["NO_RUN"], ["config", "config"])
    # A whole history follows the config, but still needs every change attested.
    assert audit(project, "HEAD") == ([], ["config", "config"])
    assert audit(project, "HEAD", COMPLETE)[0] == ["NOT_COMPLETED"]


def test_removing_the_project_for_a_while_is_listed_and_is_not_complete(project):
    project.git("rm", "-qr", ".gzkit")
    project.git("commit", "-qm", "Remove")
    project.write("src/app.py", "x = 2\n")
    project.git("commit", "-qam", "Change")
    project.git("checkout", "HEAD~2", "--", ".gzkit")
    project.commit()
    assert audit(project, "HEAD~3..", COMPLETE) == (["NOT_COMPLETED"], ["config"])


def test_the_commit_that_loosens_the_config_is_judged_by_the_old_one(project):
    project.write(CONFIG, "guarded = []\n")
    project.write("src/app.py", "x = 2\n")
    project.commit()
    assert audit(project, "HEAD^..") == (["NO_RUN"], ["config"])


def test_under_warn_problems_are_only_listed(project):
    configure(project, gate='"warn"')
    project.write("src/app.py", "x = 2\n")
    project.commit()
    assert audit(project, "HEAD^..") == ([], ["warning"])


def test_a_waiver_needs_a_reason_and_is_listed_with_it(project):
    project.write("src/app.py", "x = 2\n")
    project.commit("Hotfix\n\nOBPI-Waiver:\nOther: text")
    assert audit(project, "HEAD^..") == (["NO_RUN"], [])

    project.git(
        "commit",
        "-q",
        "--amend",
        "-m",
        "Hotfix\n\nOBPI-Waiver: $(the site) is down \x1b[2J",
    )
    assert (
        "waiver: $(the site) is down \\x1b[2J\n"
        in project.gz("audit", "HEAD^..", COMPLETE).out
    )


def test_an_exempt_author_is_listed(project):
    configure(project, exempt_authors='["bot@example.com"]')
    project.write("src/app.py", "x = 2\n")
    project.git("commit", "-qam", "Update", "--author", "Updater <Bot@example.com>")
    assert audit(project, "HEAD^..", COMPLETE) == ([], ["exempt-author"])


def test_a_revert_is_listed_and_its_dropped_events_must_be_restored(either):
    complete(either, {"src/app.py": "x = 2\n"})
    events = either.events()
    either.git("revert", "--no-edit", "HEAD", "HEAD^")
    assert either.events() == []
    assert audit(either, "HEAD~2..") == (["EVENT_DROPPED"], ["revert"])
    # The events were never in the base, so only the commits between show that they are
    # gone.
    assert audit(either, "HEAD~4..") == (["EVENT_DROPPED"], ["revert"])

    assert f"Restored {len(events)} events" in either.gz("ledger", "repair").out
    either.commit()

    assert either.events() == events
    assert audit(either, "HEAD~3..", COMPLETE) == ([], ["revert"])


def test_a_revert_under_later_changes_is_exact_if_git_would_make_it(long_file):
    project = long_file
    project.write("src/app.py", numbered(line0="bad"))
    bad = project.commit()
    project.write("src/app.py", numbered(line0="bad", line19="good"))
    project.commit()
    project.git("revert", "--no-edit", bad)
    assert audit(project, "HEAD^..", COMPLETE) == ([], ["revert"])

    project.write("src/app.py", numbered(line9="slipped in", line19="good"))
    project.git("commit", "-qa", "--amend", "--no-edit")
    assert audit(project, "HEAD^..") == (["NO_RUN"], [])


def test_reverting_a_commit_that_is_no_ancestor_is_no_exception(project):
    project.git("switch", "-qc", "side")
    project.write("src/new.py", "anything\n")
    project.commit()
    project.git("rm", "-q", "src/new.py")
    project.commit()
    project.git("switch", "-q", "main")
    project.git("revert", "--no-edit", "side")
    assert audit(project, "HEAD^..") == (["NO_RUN"], [])


def test_a_revert_does_not_launder_unattested_work_of_the_same_range(project):
    obpi_id = project.start()
    for text in ("x = 2\n", "x = 3\n"):
        project.write("src/app.py", text)
        project.commit()
    project.git("revert", "--no-edit", "HEAD")
    project.gz("obpi", "abort", obpi_id, "--reason", "No")
    project.commit()
    assert audit(project, "HEAD~4..", COMPLETE) == (["NOT_COMPLETED"], ["revert"])


def test_damage_fails_at_the_tip_and_not_once_it_is_repaired(project):
    project.write(".gzkit/ledger.jsonl", "=======\n")
    project.commit()
    assert audit(project, "HEAD^..") == (["LEDGER_DAMAGED"], [])

    project.gz("ledger", "repair")
    project.commit()
    assert audit(project, "HEAD~2..") == CLEAN


@pytest.mark.parametrize("squash", [False, True], ids=["merge", "squash"])
@pytest.mark.parametrize("reopened", [False, True], ids=["approved", "reopened"])
@pytest.mark.quick_cases("approved-squash", "reopened-merge")
def test_two_pull_requests_merge_in_a_bare_clone_and_pass(
    repo, tmp_path, squash, reopened
):
    project = repo.init("--team")
    base = project.git("rev-parse", "HEAD")
    for name in ("one", "two"):
        project.git("switch", "-qc", name, "main")
        files = {f"src/{name}/a.py": "a\n", f"src/{name}/b.py": "b\n"}
        obpi_id = complete(project, files, title=name, allow="src/**")
    if reopened:
        complete(project, {"src/two/b.py": "as the review asked\n"}, obpi_id=obpi_id)
    server = project.clone(tmp_path / "server", "--bare")

    for name in ("one", "two"):
        assert audit(server, f"main..{name}", COMPLETE) == CLEAN
        tree = server.git("merge-tree", "--write-tree", "main", name)
        parents = ["-p", "main"] if squash else ["-p", "main", "-p", name]
        server.git(
            "update-ref",
            "refs/heads/main",
            server.git("commit-tree", tree, *parents, "-m", name),
        )

    result = server.clone(tmp_path / "result", "--single-branch", "--branch=main")
    assert audit(result, f"{base}..main", COMPLETE) == CLEAN
    assert len({event["id"] for event in result.events()}) == 2
    assert result.state() == {}


@pytest.mark.parametrize("span", ["HEAD", "HEAD~3..HEAD"])
def test_a_shallow_clone_says_what_to_fetch_unless_it_holds_the_range(
    project, tmp_path, span
):
    complete(project, {"src/app.py": "x = 2\n"})
    clone = project.clone(tmp_path / "clone", "--depth=3")
    assert audit(clone, "HEAD~2..", COMPLETE) == CLEAN

    error = clone.refusal("audit", span)

    assert error["code"] == "HISTORY_MISSING"
    clone.run("sh", "-c", error["hint"].splitlines()[-1])
    assert audit(clone, span) == CLEAN


def test_a_subfolder_project_in_a_detached_worktree(repo, tmp_path):
    repo.write("app/src/main.py", "")
    repo.commit()
    repo.init("app").git("worktree", "add", "-q", "--detach", tmp_path / "other")
    app = Repo(tmp_path / "other/app")
    obpi_id = attested(app, {"src/main.py": "x = 2\n"})
    app.advance(obpi_id, "sync", "--commit")
    assert audit(app, "main..", COMPLETE) == CLEAN

    app.write("src/main.py", "x = 3\n")
    app.commit()
    assert app.gz("audit", "main..", "--json", code=1).json["problems"][0]["paths"] == [
        "app/src/main.py"
    ]


def test_a_bad_range_is_explained(project, tmp_path):
    assert project.refusal("audit", "nowhere..HEAD")["code"] == "UNKNOWN_COMMIT"
    assert project.refusal("audit", "HEAD..--all")["code"] == "UNKNOWN_COMMIT"
    assert "two dots" in project.gz("audit", "main...HEAD", code=2).err
    assert Repo(tmp_path).refusal("audit", "HEAD")["code"] == "NO_REPOSITORY"
