"""Repositories and settings that are not the usual ones."""

import json
import shutil

import pytest

from tests.audit.support import LEDGER, audit, complete
from tests.support import REPOSITORY_KIND, Repo, write_call


def last_command(said):
    return said.splitlines()[-1]


def test_the_repository_is_of_the_kind_that_was_asked_for(repo):
    """Otherwise a git that ignores the setting would pass for one that was tested."""
    kinds = {
        "reftable": (repo / ".git/reftable").exists(),
        "sha256": len(repo.git("rev-parse", "HEAD")) == 64,
        "sparse": "S " in repo.git("ls-files", "-t"),
    }
    assert {kind for kind in kinds if kinds[kind]} == {REPOSITORY_KIND} - {None}


SPARSE = {
    "cone": ["--cone", "src"],
    "patterns": ["--no-cone", "/src/"],
    "all but the ledger": ["--no-cone", "/*", "!/.gzkit/ledger*"],
}


@pytest.mark.parametrize("patterns", SPARSE.values(), ids=SPARSE)
@pytest.mark.quick_cases("file-cone")
def test_a_sparse_checkout_that_hides_the_project_is_named_everywhere(either, patterns):
    complete(either, {"src/app.py": "x = 2\n"})
    events = either.events()
    either.git("sparse-checkout", "set", *patterns)

    for command in (
        ["init"],
        ["uninstall"],
        ["state"],
        ["start", "Tax", "--allow", "src"],
    ):
        error = either.gz(*command, "--json", code=1, cwd="src").json["error"]
        assert error["code"] == "SPARSE_CHECKOUT"
    assert "sparse-checkout add" in either.gz("doctor", code=1).out
    start = {"hook_event_name": "SessionStart", "cwd": str(either.root)}
    said = either.run("pipeline-resume.py", stdin=json.dumps(start)).out
    assert "sparse-checkout add" in said
    refusal = either.hook(write_call(either / "src/app.py"), code=2).err

    either.run("sh", "-c", last_command(refusal), cwd="src")
    assert (either.events(), either.git("diff", "HEAD")) == (events, "")
    complete(either, {"src/app.py": "x = 3\n"}, title="Tax")
    assert audit(either, "HEAD", "--require-complete") == ([], [])


def test_a_sparse_checkout_that_hides_the_briefs_verifies_nothing(project):
    obpi_id = project.start(verify=["false"])
    project.commit()
    project.git("sparse-checkout", "set", "--cone", "src", ".gzkit")

    project.run("sh", "-c", last_command(project.gz("verify", obpi_id, code=1).err))

    assert "false" in project.gz("verify", code=1).text


def test_a_sparse_linked_worktree_closes_the_gate_too(project, tmp_path):
    linked = project.worktree(tmp_path / "linked")
    linked.git("sparse-checkout", "set", "--cone", "src")
    assert "sparse-checkout add" in linked.hook(write_call(linked / "src/app.py")).err


def test_a_write_outside_any_project_starts_no_git(repo, tmp_path):
    env = {"GIT_TRACE": str(tmp_path / "trace")}
    assert repo.gate("src/app.py", env=env) == "pass"
    assert (tmp_path / "trace").exists() == (REPOSITORY_KIND == "sparse")


def test_a_sparse_checkout_with_no_project_is_not_ours(repo):
    repo.git("sparse-checkout", "set", "--cone", "src")
    assert repo.gate("src/app.py") == "pass"


def track_with_a_filter(project):
    """This is what `git lfs track` adds."""
    project.git("config", "filter.lfs.clean", "echo a pointer")
    rules = (project / ".gitattributes").read_text()
    project.write(".gitattributes", f"{rules}*.jsonl filter=lfs merge=lfs -text\n")


def convert_line_endings(project):
    project.git("config", "core.autocrlf", "true")
    project.git("config", "core.safecrlf", "true")


@pytest.mark.parametrize("spoil", [track_with_a_filter, convert_line_endings])
@pytest.mark.quick_cases("folder-convert_line_endings")
def test_our_files_are_exempt_and_doctor_checks_that(either, spoil):
    spoil(either)
    obpi_id = either.start()
    either.git("add", ".gzkit", "docs")
    assert obpi_id in either.git("grep", "--cached", "-h", "pipeline-started")
    either.gz("doctor")

    either.git("rm", "-qf", ".gzkit/.gitattributes")
    assert "Fix: gz init --upgrade" in either.gz("doctor", code=1).out
    either.gz("init", "--upgrade", "--no-git-hooks")
    either.gz("doctor")

    either.write(".git/info/attributes", "*.jsonl filter=lfs\n")
    assert "git check-attr" in either.gz("doctor", code=1).out


def test_the_set_up_can_be_added_where_git_refuses_bare_newlines(tmp_path):
    repo = Repo.create(tmp_path / "project", {"src/app.py": "x = 1\r\n"})
    convert_line_endings(repo)
    repo.gz("init")
    repo.commit()
    complete(repo, {"src/app.py": "x = 2\r\n"})
    assert repo.git("status", "--short") == ""
    assert "i/lf" in repo.git("ls-files", "--eol", LEDGER)


def test_a_revert_that_is_committed_by_hand_is_known_for_one(project):
    """In a reftable, REVERT_HEAD is no file."""
    project.write("src/app.py", "x = 2\n")
    project.commit()
    project.gz("init")
    project.git("revert", "-n", "HEAD")
    assert "revert: " in project.run("git", "commit", "--no-edit").err


def test_an_identity_that_depends_on_the_branch_follows_a_switch(project):
    project.write(".git/other", "[user]\nemail = two@example.com\n")
    project.git("config", "includeIf.onbranch:other.path", "other")
    project.start()
    assert [project.gate("src/app.py") for _ in range(2)] == ["pass"] * 2
    project.git("switch", "-qc", "other")
    assert project.gate("src/app.py") == "deny"


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="OpenSSH is not installed")
def test_signed_commits_that_git_shows_as_signed(project, tmp_path):
    project.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    settings = {"gpg.format": "ssh", "user.signingkey": tmp_path / "key"}
    for key in ("commit.gpgSign", "log.showSignature", *settings):
        project.git("config", key, settings.get(key, "true"))
    project.gz("init")
    project.start()
    project.write("src/app.py", "x = 2\n")
    project.gz("done", stdin="y\n")

    assert "gpgsig" in project.git("cat-file", "commit", "HEAD")
    assert "0 faults, 0 warnings" in project.gz("doctor").out
    assert audit(project, "HEAD", "--require-complete") == ([], [])


@pytest.mark.parametrize(
    "command",
    [
        "init",
        "uninstall",
        "doctor",
        "audit HEAD",
        "report HEAD",
        "verify",
        "done",
        "diff",
        "state --repair",
        "ledger repair",
        "start Tax --allow tests",
    ],
)
def test_git_gives_its_own_reason_for_refusing_a_repository(project, command):
    project.start()
    events = project.events()
    env = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}

    said = project.gz(*command.split(), env=env, code=1).text

    assert "dubious ownership" in said
    assert "safe.directory" in said
    assert project.events() == events
