"""What the audit must not pass, and that its hint repairs each of them."""

import pytest

from tests.audit.support import audit, complete, configure, guard_refusal, passes
from tests.change.support import (
    COMPLETE,
    F,
    G,
    everywhere,
    follow_hint,
    long,
    on_main,
    squash,
)
from tests.support import AGENT, Repo


def commit_in_a_dropped_run(project, files):
    """The commit itself passes, so only the chain of edits can tell."""
    obpi_id = project.start("Dropped", "src")
    for path, text in files.items():
        project.write(path, text)
    project.commit()
    project.gz("obpi", "abort", obpi_id, "--reason", "No")
    project.commit()


@pytest.mark.parametrize("then", ["nothing", "rebase", "merge"])
@pytest.mark.quick_cases("rebase")
def test_content_that_a_later_edit_replaced_must_be_attested_again(work, then):
    obpi_id = complete(work, {F: long(line1="first")})
    complete(work, {F: long(line1="second")}, obpi_id=obpi_id)
    commit_in_a_dropped_run(work, {F: long(line1="first")})
    if then != "nothing":
        on_main(work, {F: long(line30="theirs")})
        work.git(then, "-q", "main")
    assert everywhere(work)[0] == ["NOT_COMPLETED"]

    assert f"changed  {F}" in follow_hint(work)
    assert everywhere(work)[0] == []


def test_a_waiver_does_not_cover_the_unattested_work_beneath_it(work):
    commit_in_a_dropped_run(work, {F: long(line1="unseen")})
    work.write(F, long(line1="unseen", line30="hotfix"))
    work.commit("Hotfix\n\nOBPI-Waiver: it is down")
    assert everywhere(work) == (["NOT_COMPLETED"], ["waiver"])

    follow_hint(work)
    assert everywhere(work) == ([], ["waiver"])


def test_a_merge_that_drops_the_trunks_change_is_a_gap(work):
    complete(work, {G: "ours\n"})
    on_main(work, {F: long(line30="theirs")})
    work.git("merge", "-q", "--no-commit", "main")
    work.git("checkout", "HEAD", "--", F)
    work.commit()
    assert everywhere(work) == (["NOT_COMPLETED"], [])

    assert f"changed  {F}" in follow_hint(work)
    assert everywhere(work) == ([], [])


def test_a_commit_with_no_run_is_mended_in_a_new_one(work):
    work.write(F, long(line1="by hand"))
    work.commit()
    assert work.refusal("done", env=AGENT)["code"] == "HUMAN_REQUIRED"
    assert work.refusal("done", "--base", "main", env=AGENT)["code"] == "HUMAN_REQUIRED"

    assert f"changed  {F}" in follow_hint(work)
    assert everywhere(work) == ([], ["attested-later"])
    assert work.refusal("done", "--base", "main")["code"] == "NO_RUN"


def test_a_commit_with_no_run_that_was_undone_is_shown_as_restored(work):
    for text in (long(line1="a secret"), long()):
        work.write(F, text)
        work.commit()
    assert everywhere(work) == (["NO_RUN", "NO_RUN"], [])

    assert f"restored  {F}" in follow_hint(work)
    assert everywhere(work) == ([], ["attested-later", "attested-later"])


def test_a_whole_history_is_mended_from_its_set_up(work):
    work.git("switch", "-q", "main")
    commit_in_a_dropped_run(work, {F: long(line1="unseen")})
    complete(work, {"src/b/new.py": ""}, allow="src/b")
    assert everywhere(work, "HEAD") == (["NOT_COMPLETED"], [])

    assert "1 file changed in scope" in follow_hint(work, "HEAD")
    assert everywhere(work, "HEAD") == ([], [])


def test_a_copy_of_an_old_completion_completes_nothing(work):
    work.git("switch", "-q", "main")
    obpi_id = complete(work, {F: long(line1="once")})
    work.write(F, long())
    work.commit("Take it out\n\nOBPI-Waiver: it was wrong")
    ledger = work / f".gzkit/ledger/{obpi_id}.jsonl"
    ledger.write_text(ledger.read_text() * 2)
    work.write(F, long(line1="once"))
    work.commit()

    assert everywhere(work, "HEAD^..")[0] == ["NO_RUN", "NOT_COMPLETED"]


def test_a_branch_from_before_the_set_up_is_judged_by_the_bases_config(repo):
    repo.git("switch", "-qc", "old")
    repo.write("src/app.py", "x = 2\n")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.init()
    assert everywhere(repo, "main..old") == (["NO_RUN", "NOT_COMPLETED"], [])
    assert "Merge or restore it" in repo.gz("audit", "main..old", code=1).out

    repo.git("switch", "-q", "old")
    repo.git("merge", "-q", "--no-edit", "main")
    follow_hint(repo)
    assert everywhere(repo) == ([], ["attested-later"])


def test_work_that_was_committed_with_the_set_up_is_shown(repo):
    repo.git("switch", "-qc", "work")
    repo.gz("init", "--no-git-hooks")
    repo.start()
    repo.write("src/app.py", "x = 2\n")
    repo.write("src/early.py", "")
    repo.commit()
    repo.write("src/app.py", "x = 3\n")

    assert "2 files changed" in repo.gz("done", stdin="y\n").out
    assert everywhere(repo) == everywhere(repo, "HEAD") == ([], [])


def test_where_everything_is_guarded_the_pipelines_files_can_be_attested(work):
    work.git("switch", "-q", "main")
    configure(work, guarded='["**"]')
    work.git("switch", "-qC", "work")
    work.start("Everything", "**")
    work.write(".claude/commands/go.md", "Go\n")
    work.commit()

    said = work.gz("done", stdin="y\n").out
    assert "added  .claude/commands/go.md" in said
    assert (
        "this attests it too: docs/design/adr/obpis/OBPI-0.1.0-01-everything.md" in said
    )
    complete(work, {F: "ours\n"}, title="More", allow="**")
    assert everywhere(work) == ([], [])


def test_a_revert_may_name_its_commit_by_an_abbreviated_id(work):
    work.write(F, long(line1="hotfix"))
    base = work.commit("Hotfix\n\nOBPI-Waiver: it is down")
    work.git("revert", "--reference", "--no-edit", "HEAD")

    assert base not in work.git("log", "-1", "--format=%B")
    assert everywhere(work, "HEAD^..") == ([], ["revert"])


@pytest.mark.parametrize("landing", ["squash", "merge"])
def test_a_revert_of_a_whole_run_takes_its_events_and_repair_restores_them(
    work, landing
):
    complete(work, {F: long(line1="ours")})
    events = work.events()
    if landing == "squash":
        squash(work)
    work.git("switch", "-q", "main")
    work.git("merge", "-q", "--ff" if landing == "squash" else "--no-ff", "work")
    work.git("revert", "--no-commit", "-m1", "HEAD")
    assert "revert: " in passes(work)
    work.git("commit", "-q", "--no-edit")
    assert work.events() == []
    assert everywhere(work, "HEAD^..") == everywhere(work, "HEAD") == ([], ["revert"])

    work.gz("ledger", "repair")
    work.commit()

    assert work.events() == events
    assert everywhere(work, "HEAD~2..") == ([], ["revert"])


def test_a_revert_that_takes_the_events_and_keeps_the_work_loses_them(work):
    complete(work, {F: long(line1="ours")})
    squash(work)
    work.git("revert", "--no-commit", "HEAD")
    work.git("checkout", "HEAD", "--", F)
    assert "lost 7 events" in guard_refusal(work)

    work.git("commit", "-q", "--no-edit")
    assert audit(work, "HEAD^..") == (["EVENT_DROPPED"], [])


@pytest.fixture
def service(tmp_path):
    repo = Repo.create(tmp_path / "top", {"svc/src/app.py": "x = 1\n"}).init("svc")
    complete(Repo(repo / "svc"), {"src/app.py": "x = 2\n"})
    return repo


def test_a_project_may_move(service):
    service.git("mv", "svc", "service")
    service.commit("Move\n\nOBPI-Waiver: a new name")
    complete(Repo(service / "service"), {"src/app.py": "x = 3\n"}, title="More")

    for span in ("HEAD~3..", "HEAD~5..", "HEAD"):
        assert audit(service, span, COMPLETE) == ([], ["config", "waiver"])


def test_removing_a_project_is_the_config_exception(service):
    service.git("rm", "-qr", "svc/.gzkit")
    assert passes(service, add=()) == ""
    service.git("commit", "-qm", "Remove")

    for span in ("HEAD^..", "HEAD"):
        assert audit(service, span, COMPLETE) == ([], ["config"])


def test_a_project_that_comes_back_must_bring_its_events(service):
    service.git("rm", "-qr", "svc/.gzkit")
    service.git("commit", "-qm", "Remove")
    service.init("svc")

    assert audit(service, "HEAD~2..") == (["EVENT_DROPPED"], ["config"])


def test_a_branch_that_outlives_its_squash_cannot_bring_back_what_was_removed(work):
    complete(work, {F: long(line1="later removed")})
    work.git("switch", "-q", "main")
    work.git("merge", "-q", "--squash", "work")
    work.commit("Squashed")
    complete(work, {F: long()}, title="Remove")
    work.git("switch", "-q", "work")
    work.git("merge", "-q", "--no-edit", "main")
    assert "later removed" in (work / F).read_text()

    for span in ("main..HEAD", "HEAD"):
        assert everywhere(work, span) == (["NOT_COMPLETED"], [])
    assert f"changed  {F}" in follow_hint(work)
    assert everywhere(work) == everywhere(work, "HEAD") == ([], [])


def test_a_whole_history_guards_a_file_only_while_the_config_did(work):
    configure(work, guarded='["src/**"]')
    work.write("lib/x.py", "free\n")
    work.commit()
    configure(work, guarded='["src/**", "lib/**"]')
    complete(work, {"lib/x.py": "attested\n"}, allow="lib")
    assert everywhere(work, "HEAD") == ([], ["config", "config"])

    work.start("Never finished", "lib")
    work.write("lib/x.py", "unseen\n")
    work.commit()
    work.gz("abort")
    work.commit()
    configure(work, guarded='["src/**"]')
    assert everywhere(work, "HEAD")[0] == ["NOT_COMPLETED"]

    assert "lib/x.py" in follow_hint(work, "HEAD")
    assert everywhere(work, "HEAD")[0] == []


def test_another_projects_history_that_is_merged_into_a_folder_is_not_judged(
    work, tmp_path
):
    configure(work, guarded='["src/**"]')
    work.git("branch", "-f", "main")
    library = Repo.create(tmp_path / "library")
    work.git("fetch", "-q", library.root, "main")
    work.git(
        "merge", "-sours", "--no-commit", "--allow-unrelated-histories", "FETCH_HEAD"
    )
    work.git("read-tree", "-u", "--prefix=vendor/", "FETCH_HEAD")
    work.commit()

    assert everywhere(work) == ([], [])


def test_the_branch_that_sets_the_project_up_may_merge_the_trunk(repo):
    repo.git("switch", "-qc", "work")
    repo.init().git("switch", "-q", "main")
    repo.write("src/app.py", "x = 2\n")
    repo.git("commit", "-qam", "Before gzhooks")
    repo.git("switch", "-q", "work")
    repo.git("merge", "-q", "--no-edit", "main")

    assert everywhere(repo) == ([], [])
