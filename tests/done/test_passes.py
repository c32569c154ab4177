"""A pass is valid only for the content that it ran on, in the clone where it ran."""

import json
import shutil

import pytest

from tests.audit.support import CONFIG, configure
from tests.change.support import F, G, on_main
from tests.support import AGENT, Repo

OUTSIDE = "src/b/h.py"
# It reads files outside the scope, and one that git ignores. Each run leaves a line.
CHECK = "echo >>$HOME/runs; ! grep -rqs BUG src settings.cfg notes local"
ATTEST = ("obpi", "attest", "login", "--attestor", "Me", "--text", "Good")


@pytest.fixture
def verified(work):
    work.write(".gitignore", (work / ".gitignore").read_text() + "/local\n")
    configure(work, verify=json.dumps([CHECK]))
    work.git("branch", "-f", "main")
    work.id = work.start("Login", "src/a/**", env=AGENT)
    work.write(F, "ours\n")
    work.write("settings.cfg", "on\n")
    work.gz("verify", env=AGENT)
    return work


@pytest.fixture
def runs(home):
    """How often the check has run."""
    return lambda: len((home / "runs").read_text())


def rebase_over_a_bug(repo):
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.write(OUTSIDE, "BUG\n")
    repo.commit()
    repo.git("rebase", "-q", "main", "work")


def edit_a_file_that_git_overlooks(repo):
    repo.commit()
    repo.git("update-index", "--assume-unchanged", "settings.cfg")
    repo.write("settings.cfg", "BUG\n")


BREAKS = {
    "a rebase": rebase_over_a_bug,
    "a file that had changed": lambda repo: repo.write("settings.cfg", "BUG\n"),
    "a new file": lambda repo: repo.write("notes", "BUG\n"),
    "an overlooked file": edit_a_file_that_git_overlooks,
}


@pytest.mark.parametrize("how", BREAKS)
def test_any_other_content_is_checked_again(verified, how):
    BREAKS[how](verified)

    shown = verified.advance(verified.id, "ceremony", "--json").json["evidence"]
    assert (shown["stale"], shown["others_moved"]) == ("content", True)
    assert "Checks that passed" not in verified.advance(verified.id, "ceremony").out
    assert verified.refusal(*ATTEST)["code"] == "STALE_ARTIFACT"
    assert "failed verification" in verified.gz("done", stdin="y\n", code=1).err


def put_back(repo):
    repo.write("settings.cfg", "BUG\n")
    repo.write("settings.cfg", "on\n")


SAME_CONTENT = {
    "a commit": lambda repo: repo.commit(),
    "staging": lambda repo: repo.git("add", "-A"),
    "another branch": lambda repo: repo.git("switch", "-qc", "other"),
    "an edit that is put back": put_back,
    "an ignored file": lambda repo: repo.write("local", ""),
    "a lost cache": lambda repo: repo.forget(),
    "more events": lambda repo: (repo.gz("pause"), repo.gz("resume")),
    "a wider scope": lambda repo: repo.gz("allow", "settings.cfg"),
    "a base": lambda repo: repo.gz("verify", "--base", "main"),
}


@pytest.mark.parametrize("how", SAME_CONTENT)
def test_the_same_content_is_not(verified, runs, how):
    SAME_CONTENT[how](verified)
    assert "Checks that passed" in verified.gz("done", stdin="y\n").out
    assert runs() == 1


def test_the_content_is_the_id_of_the_tree_without_our_own_files(verified):
    verified.write("notes/deep/new é.txt", "")
    (verified / G).unlink()
    (verified / "src/a/link").symlink_to("f.py")
    verified.gz("verify")

    verified.git("add", "-A")
    verified.git("rm", "-rq", "--cached", ".gzkit/ledger*", "docs")

    assert verified.events()[-2]["evidence"]["content"] == verified.git("write-tree")


def test_other_files_are_hashed_but_never_stored(verified):
    secret = verified.write("notes", "a password\n")
    verified.gz("verify")
    verified.git("cat-file", "-e", verified.git("hash-object", secret), code=1)


def test_an_edit_inside_a_submodule_outside_the_scope_counts(verified, runs, tmp_path):
    library = Repo.create(tmp_path / "library")
    add = ("-c", "protocol.file.allow=always", "submodule", "add", "-q")
    verified.git(*add, library.root, "src/lib")
    verified.write("src/lib/README.md", "Edited\n")
    verified.gz("verify")
    verified.gz("verify")
    assert runs() == 2

    verified.write("src/lib/README.md", "BUG\n")

    verified.gz("done", stdin="y\n", code=1)
    assert runs() == 3


@pytest.mark.parametrize("where", ["clone", "copy", "worktree"])
def test_a_pass_from_elsewhere_is_run_again(verified, tmp_path, where):
    verified.commit()
    folder = tmp_path / "elsewhere"
    if where == "clone":
        here = verified.clone(folder)
    elif where == "copy":
        here = Repo(shutil.copytree(verified.root, folder))
    else:
        here = verified.worktree(folder, "-b", "side")
    here.write("local", "BUG\n")

    assert "in another clone" in here.refusal(*ATTEST)["message"]
    for command in (["done"], ["obpi", "pipeline", "login", "--from=verify"]):
        assert "failed verification" in here.gz(*command, stdin="y\n", code=1).err


def test_a_file_that_changes_under_the_checks_is_checked_once_more(work):
    meanwhile = "! grep BUG settings.cfg && echo BUG >settings.cfg"
    work.start("Login", "src/a/**", verify=[meanwhile])
    assert "run once more: settings.cfg" in work.gz("verify", code=1).err


def test_a_tracked_file_that_changes_under_both_rounds_fails(work):
    work.start("Login", "src/a/**", verify=["echo saved >>settings.cfg"])
    assert "both rounds of checks: settings.cfg" in work.gz("verify", code=1).err


def test_a_large_file_counts_without_being_read(verified, runs):
    with (verified / "data").open("wb") as data:
        data.truncate(2**40)  # Reading this would take an hour.
    verified.gz("verify")
    verified.gz("verify")
    assert runs() == 2

    (verified / "data").touch()

    verified.gz("verify")
    assert runs() == 3


def test_a_nested_repository_counts_but_not_another_worktree(verified, runs):
    nested, side = Repo.create(verified / "notes"), verified.worktree("side")
    verified.gz("verify")
    side.write(F, "other work\n")
    verified.gz("verify")
    assert runs() == 2

    nested.write("README.md", "BUG\n")

    assert "failed verification" in verified.gz("done", stdin="y\n", code=1).err


def test_a_file_that_the_checks_write_each_time_is_their_output(work):
    work.start("Login", "src/a/**", verify=["echo run >>report.txt"])
    work.gz("verify")
    work.gz("done", stdin="y\n")
    assert (work / "report.txt").read_text() == "run\nrun\n"


def test_an_uncommitted_config_drops_no_check(work):
    configure(work, verify='["false"]')
    work.start()
    work.write(CONFIG, (work / CONFIG).read_text().replace('"false"', '"true"'))

    said = work.gz("done", stdin="y\n", code=1).err

    assert "$ true\n" in said
    assert "failed verification: false: exited with 1" in said
    assert f"counts until a human commits the change to {CONFIG}" in said
    work.commit()
    assert "$ false" not in work.gz("done", stdin="y\n").err


def test_the_review_names_a_check_that_only_the_committed_config_has(verified):
    verified.write(CONFIG, "verify = []\n")
    assert f"is not committed: {CHECK}\n" in verified.gz("done", code=1).out


def test_an_attestation_stands_although_other_files_change(verified, runs):
    verified.gz(*ATTEST)
    verified.commit()
    on_main(verified, {OUTSIDE: "theirs\n"})
    verified.git("rebase", "-q", "main")
    before = runs()

    assert "Attest" not in verified.gz("done").text
    assert (runs(), verified.state()) == (before, {})


THEIRS = "touch $HOME/ran"


@pytest.fixture
def reviewer(work, home, tmp_path):
    """Dev Two's clone of a run that Dev One verified, whose brief has a check."""
    configure(work, verify='["echo ours"]')
    work.git("branch", "-f", "main")
    work.start("Login", "src/a/**", verify=[THEIRS])
    work.write(F, "theirs\n")
    work.gz("verify")
    work.commit()
    (home / "ran").unlink()
    clone = work.clone(tmp_path / "reviewer", who="two")
    clone.has_run_theirs = (home / "ran").exists
    return clone


def test_done_runs_only_the_configs_checks_of_another_persons_run(reviewer):
    reviewer.write("notes", "")

    said = reviewer.gz("done", "login", stdin="a\ny\n")

    assert "$ echo ours\n" in said.err
    assert f"  {THEIRS}  passed for Dev One at 20" in said.out
    assert not reviewer.has_run_theirs()
    attested = reviewer.gz("report", "origin/main..", "--json").json["runs"][0]
    assert [check["command"] for check in attested["checks"]] == ["echo ours"]


def test_nor_does_it_run_them_when_it_reopens_that_run(reviewer):
    reviewer.gz("done", "login", stdin="y\n")
    reviewer.write(F, "fixed by hand\n")

    assert "on other content" in reviewer.gz("done", stdin="n\n", code=1).out
    reviewer.gz("done", stdin="y\n")

    assert not reviewer.has_run_theirs()


@pytest.mark.parametrize("command", ["verify", "resume"])
def test_they_run_once_the_reviewer_verifies_the_run_or_takes_it_up(reviewer, command):
    reviewer.gz(command, "login")
    assert "NOT RUN HERE" not in reviewer.gz("done", "login", stdin="y\n").out
    assert reviewer.has_run_theirs()


def test_one_of_theirs_that_failed_is_shown_as_failed(work, tmp_path):
    work.start("Login", "src/a/**", verify=["false", "true"])
    work.gz("verify", code=1)
    work.commit()

    said = work.clone(tmp_path / "two", who="two").gz("done", "login", code=1).out

    assert "  false  FAILED for Dev One at " in said
    assert "  true   nobody has run it\n" in said
