"""The repository's own hooks have their say before the human is asked."""

import json

import pytest

from tests.audit.support import LEDGER, audit, configure
from tests.signing.support import settings
from tests.support import BIN, npm_install, stages

CONVENTIONAL = """grep -Eq '^(feat|fix|chore): ' "$1" || { echo 'No type'; exit 1; }"""
TICKETS = {
    "in the subject": """head -n1 "$1" | grep -Eq '^PROJ-[0-9]+ '""",
    "in a trailer": """grep -Eq '^Refs: PROJ-[0-9]+$' "$1" """,
}
TICKETED = "PROJ-7 Log in\n\nRefs: PROJ-7"


def work(project, title="Login"):
    obpi_id = project.start(title)
    project.write("src/app.py", "x = 2\n")
    return obpi_id


def is_finished(project):
    assert project.git("status", "--short") == ""
    return audit(project, "HEAD", "--require-complete")[0] == [] and not project.state()


def attestations(project):
    return [row for row in project.events() if "attestor" in row.get("evidence", {})]


def test_a_hook_that_demands_a_type_takes_every_commit(any_commits):
    any_commits.git_hook("commit-msg", CONVENTIONAL)
    obpi_id = work(any_commits, "feat: x")

    any_commits.gz("done", stdin="y\n")

    count = any_commits.commits_per_run
    expected = ["feat: x", f"chore: complete {obpi_id}"][:count]
    assert any_commits.subjects(f"HEAD~{count}..") == expected
    assert is_finished(any_commits)


@pytest.mark.parametrize("ticket", TICKETS)
@pytest.mark.parametrize("committed", [False, True], ids=["in the tree", "committed"])
@pytest.mark.quick_cases(
    "one commit-in the tree-in a trailer", "two commits-committed-in the subject"
)
def test_a_hook_that_demands_a_ticket_takes_every_commit(
    any_commits, ticket, committed
):
    any_commits.git_hook("commit-msg", TICKETS[ticket])
    work(any_commits)
    if committed:
        any_commits.commit(TICKETED)

    any_commits.gz("done", *([] if committed else ["-m", TICKETED]), stdin="y\n")

    assert is_finished(any_commits)


@pytest.mark.full
def test_the_real_commitlint_takes_every_commit(any_commits, tmp_path):
    tools = tmp_path / "tools"
    packages = ("@commitlint/cli@19", "@commitlint/config-conventional@19")
    programs = npm_install(tools, *packages)
    config = tools / "commitlint.config.cjs"
    config.write_text("module.exports = {extends: ['@commitlint/config-conventional']}")
    lint = f"{programs}/commitlint --config {config} --edit"
    any_commits.git_hook("commit-msg", lint)
    work(any_commits, "A title that is long enough to fill the whole of the slug")

    said = any_commits.gz("done", stdin="e\nfeat: log in\ny\n")

    assert "type may not be empty" in said.out
    assert is_finished(any_commits)


def test_a_rejected_message_is_retyped_and_a_yes_is_never_taken_for_one(any_commits):
    any_commits.git_hook("commit-msg", CONVENTIONAL)
    work(any_commits)
    stopped = any_commits.gz("done", "-m", "Log in", "-m", "Why.", stdin="y\n", code=1)
    assert "THE commit-msg HOOK REFUSES THE MESSAGE:\n  | No type\n" in stopped.out
    assert stopped.err.endswith(" -m MESSAGE\n")
    assert attestations(any_commits) == []

    any_commits.gz("done", stdin="y\nstill wrong\ne\nfeat: log in\ny\n")

    assert "feat: log in\n\nWhy.\n\nOBPI: " in any_commits.git("log", "--format=%B")
    assert is_finished(any_commits)


def test_a_hook_that_fills_the_message_in_counts(project):
    project.git_hook("prepare-commit-msg", """sed -i.old '1s/^/PROJ-7 /' "$1" """)
    project.git_hook("commit-msg", TICKETS["in the subject"])
    work(project)
    project.gz("done", stdin="y\n")
    assert project.subjects("HEAD^..") == ["PROJ-7 Login"]


def test_a_linter_refuses_before_the_question_and_the_files_open_for_the_fix(project):
    project.git_hook("pre-commit", "! git show :src/app.py | grep 'x = 2'")
    obpi_id = work(project)

    said = project.gz("done", stdin="y\n", code=1)

    assert "x = 2" in said.err
    assert "Attest" not in said.text
    assert attestations(project) == []
    assert project.git("diff", "--cached") == ""
    assert "pre-commit hook" in project.state()[obpi_id]["blockers"][0]
    assert project.judge("src/app.py") == "pass"
    project.write("src/app.py", "x = 3\n")
    project.gz("done", stdin="y\n")
    assert is_finished(project)


def test_what_a_hook_formats_is_verified_and_shown(any_commits):
    fix = "sed -i.old 's/x = 2/x = 22 /' src/app.py; rm src/app.py.old; exit 1"
    any_commits.git_hook("pre-commit", f"grep -q 22 src/app.py || {{ {fix}; }}")
    work(any_commits)

    assert "+x = 22" in any_commits.gz("done", stdin="d\ny\n").out

    assert len(attestations(any_commits)) == 1
    assert is_finished(any_commits)


def test_a_hook_may_not_slip_a_guarded_file_into_the_commit(any_commits):
    any_commits.git_hook("pre-commit", "git add -u")
    work(any_commits)
    any_commits.write("tests/test_app.py", "changed\n")

    said = any_commits.gz("done", stdin="y\n", code=1).out
    assert "does not hold: tests/test_app.py" in said
    assert attestations(any_commits) == []

    any_commits.gz("done", stdin="a\ny\n")
    assert is_finished(any_commits)


def test_an_unguarded_file_that_a_hook_adds_is_named_before_and_after(any_commits):
    any_commits.git_hook("pre-commit", "git rev-parse HEAD >stamp.md; git add stamp.md")
    work(any_commits)

    said = any_commits.gz("done", stdin="y\n")

    assert "WILL ALSO COMMIT, NOT ATTESTED: stamp" in said.out
    assert "nobody attested: stamp" in said.err
    assert is_finished(any_commits)


def test_a_hook_that_never_settles_is_a_refusal(project):
    project.git_hook("pre-commit", "echo more >>src/app.py")
    work(project)
    assert "Each time" in project.gz("done", stdin="y\n", code=1).err
    assert attestations(project) == []


@pytest.mark.parametrize("keys", ["y\n", "a\ny\n"], ids=["by the hint", "by the key"])
@pytest.mark.quick_cases("one commit-by the key")
def test_a_staged_pre_commit_config_outside_the_scope(any_commits, keys):
    any_commits.write(".pre-commit-config.yaml", "repos: []\n")
    any_commits.gz("done", "-m", "Use pre-commit", stdin="y\n")
    any_commits.run(BIN / "pre-commit", "install")
    obpi_id = work(any_commits)
    any_commits.write(".pre-commit-config.yaml", "repos: []  # None yet.\n")
    any_commits.git("add", ".pre-commit-config.yaml")

    said = any_commits.gz("done", stdin=keys, code=None)

    if keys == "y\n":
        assert f"`gz allow --id {obpi_id} PATH`" in said.err
        any_commits.gz("allow", "--id", obpi_id, ".pre-commit-config.yaml")
        any_commits.gz("done", obpi_id, stdin="y\n")
    assert is_finished(any_commits)


def test_a_completion_whose_commit_failed_is_committed_by_the_next_done(project):
    configure(project, single_commit="false")
    project.git_hook("pre-commit", "git diff --cached --name-only | grep -q src")
    work(project)
    project.gz("done", stdin="y\n", code=1)
    assert stages(project) == {}

    project.git_hook("pre-commit", "true")
    project.gz("done")

    assert is_finished(project)


def test_formatters_get_only_the_changed_files_and_their_names_stay_text(project):
    formatters = ['printf "%s\\n" {changed:*.py} >>../given', "false {changed:*.go}"]
    configure(project, prepare=json.dumps(formatters))
    project.start("Login", "src/**", "tests/**")
    project.write("src/committed.py", "")
    project.commit()
    for path in ("src/$(touch pwned) a.py", "src/notes.txt", "outside.py"):
        project.write(path, "")
    (project / "tests/test_app.py").unlink()
    (project / "src/link.py").symlink_to("../outside.py")

    project.gz("verify")

    given = (project / "../given").read_text().splitlines()
    assert given == ["./src/$(touch pwned) a.py", "./src/committed.py"]


def test_each_hook_runs_once_for_a_commit_and_keeps_its_edits(any_commits, tmp_path):
    project, log = any_commits, tmp_path / "log"
    stages = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"]
    edits = {
        "prepare-commit-msg": 'text=$(cat "$1"); echo "T-1 $text" >"$1"',
        "commit-msg": 'echo "Change-Id: I1" >>"$1"',
        "post-commit": f"git config core.hooksPath >>{log}",
    }
    for stage in stages:
        project.git_hook(stage, f'basename "$0" >>{log}\n{edits.get(stage, "")}')
    obpi_id = project.start()
    project.write("src/app.py", "x = 2\n")

    project.gz("done", stdin="y\n")

    assert sorted(log.read_text().split()) == sorted(stages * project.commits_per_run)
    message = project.git("log", "-1", "--format=%B", "--", "src")
    assert message == f"T-1 Login\n\nOBPI: {obpi_id}\nChange-Id: I1"


def test_a_hooks_background_job_is_not_waited_for(project, tmp_path):
    job = f"(until [ -e {tmp_path}/go ]; do sleep 0.1; done; touch {tmp_path}/ended) &"
    project.git_hook("post-commit", job)
    project.write("src/app.py", "x = 2\n")
    try:
        project.spawn("done", "-m", "Fix", stdin="y\n")
        assert not (tmp_path / "ended").exists()
    finally:
        (tmp_path / "go").touch()


@pytest.fixture
def hooked(project):
    """With our own git hooks, and work to finish."""
    project.gz("init")
    work(project)
    return project


def test_our_own_hooks_check_the_commit_without_being_started(hooked):
    assert "Asking git's" not in hooked.gz("done", stdin="y\n").err
    hooked.write("src/app.py", "x = 3\n")
    hooked.write(LEDGER, "")

    said = hooked.gz("done", "-m", "Fix", stdin="y\n", code=1)

    assert "The ledger has lost" in said.err
    assert "Attest" not in said.text


def test_only_the_started_hook_leaves_its_state_for_the_trailers(hooked):
    hooked.gz("done", stdin="y\n")
    hooked.gz("init", "--team")
    hooked.git("add", "--all")
    hooked.git("commit", "-qnm", "Use a ledger folder")
    left = hooked / ".gzkit/cache/staged"
    hooked.start("Logout")
    hooked.write("src/app.py", "x = 3\n")

    hooked.gz("done", stdin="y\n")

    assert not left.exists()
    obpi_id = hooked.start("Sign up")
    hooked.write("src/app.py", "x = 4\n")
    hooked.commit()
    assert left.exists()
    assert f"OBPI: {obpi_id}" in hooked.git("log", "-1", "--format=%B")


@pytest.mark.parametrize("place", [2, 99], ids=["inserted", "appended"])
def test_a_line_that_the_user_adds_to_our_hook_runs(hooked, place):
    hook = hooked / ".git/hooks/pre-commit"
    lines = hook.read_text().splitlines()
    lines.insert(place, "echo Mine; exit 1")
    hook.write_text("\n".join(lines))

    assert "Mine" in hooked.gz("done", stdin="y\n", code=1).err


def test_our_checks_in_process_know_a_project_inside_this_one(hooked):
    hooked.write("src/inner/src/app.py", "")
    hooked.gz("init", "src/inner")
    hooked.git("add", "src/inner")
    hooked.git("commit", "-qnm", "An inner project")
    hooked.write("src/inner/src/app.py", "changed\n")

    assert "no run is active" in hooked.gz("done", stdin="y\n", code=1).text


def test_a_hook_that_writes_another_file_each_time_is_asked_once(project):
    project.git_hook("pre-commit", "echo run >>hook.log")
    work(project)
    project.gz("done", stdin="y\n")
    assert (project / "hook.log").read_text() == "run\n"


def test_the_commit_is_what_git_commit_would_make(any_commits, tmp_path):
    """Its id covers the tree, the parent, the people, the times and the message."""
    project = any_commits
    project.git("update-index", "--refresh")
    work(project)
    project.write("src/é \n.py", "")
    project.write("src/run", "").chmod(0o755)
    (project / "src/link").symlink_to("run")
    project.write(".git/SQUASH_MSG", "Squashed")
    message = "\n# Not a comment \n\n\n\nBody\t\r\n\nOBPI: OBPI-0.1.0-01-login"
    dates = {
        f"GIT_{role}_DATE": "2020-01-01T00:00Z" for role in ("AUTHOR", "COMMITTER")
    }

    project.gz("done", "-m", message, stdin="y\n", env=dates)

    # Plumbing finds the index fresh, and so does a script that asks it.
    project.git("diff-index", "--quiet", "HEAD")
    assert not (project / ".git/SQUASH_MSG").exists()
    project.git("reset", "-q", "--hard", f"HEAD~{project.commits_per_run - 1}")
    ours = project.git("rev-parse", "HEAD")
    assert "commit: # Not a comment" in project.git("reflog", "--format=%gs")
    project.git("reset", "-q", "--soft", "HEAD^")
    project.git("commit", "-q", "--cleanup=whitespace", "-m", message, env=dates)
    assert project.git("rev-parse", "HEAD") == ours


def test_a_switch_of_branch_while_the_commit_is_signed_commits_nothing(project, keys):
    script = '#!/bin/sh\ngit switch -qc elsewhere\nssh-keygen "$@"\n'
    project.write(".git/signer", script).chmod(0o755)
    signing = {
        "commit.gpgsign": "yes",
        "gpg.format": "ssh",
        "gpg.ssh.program": project / ".git/signer",
        "user.signingkey": keys.one.private,
    }
    work(project)

    said = project.gz("done", stdin="y\n", env=settings(signing), code=1).err

    assert "HEAD has moved" in said
    assert (project.subjects("main.."), project.git("diff", "--cached")) == ([], "")


def test_the_review_shows_the_message_as_the_hooks_left_it(project):
    project.git_hook("prepare-commit-msg", 'echo "Quite another" >"$1"')
    work(project)
    assert "Commit message: Quite another\n" in project.gz("done", stdin="y\n").out


@pytest.mark.parametrize(
    "hook", ["git reset -q HEAD -- src", "git update-index --chmod=+x src/app.py"]
)
def test_a_hook_that_alters_the_work_in_the_index_alone_is_not_overruled(project, hook):
    project.git_hook("pre-commit", hook)
    work(project)
    said = project.gz("done", stdin="y\n", code=1).err
    assert "other content than the work tree has: src/app.py" in said


def test_work_that_a_squash_merge_put_aside_comes_back(any_commits):
    project = any_commits
    project.git("switch", "-qc", "side")
    project.write("src/app.py", "x = 2\n")
    project.commit()
    project.git("switch", "-q", "main")
    project.commit("Diverge")
    project.write("README.md", "Mine\n")
    project.git("merge", "--squash", "--autostash", "side")

    project.gz("done", "-m", "Squash", stdin="y\n")

    assert project.git("status", "--short") == "M README.md"
    assert project.git("stash", "list") == ""
