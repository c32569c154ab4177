"""Real commits, merges and pushes, with gzhooks installed by the real pre-commit."""

import json
import shlex

import pytest

from gzhooks.hosts import git
from tests.audit.support import LEDGER, attested, audit, complete, configure
from tests.support import AGENT, BIN, Repo

CONFIG = ".pre-commit-config.yaml"
# Each stage costs a start of pre-commit, so a test's preparations go around the hooks.
QUIETLY = ("-c", "core.hooksPath=/dev/null")


def quietly(repo, *argv):
    return repo.git(*QUIETLY, *argv)


def commit_quietly(repo, message="Work"):
    repo.git("add", "-A")
    quietly(repo, "commit", "-qm", message)


def refused(repo, *argv, **options):
    head = repo.git("rev-parse", "HEAD")
    said = repo.run("git", *argv, code=1, **options).text
    assert repo.git("rev-parse", "HEAD") == head
    return said


def message(repo):
    return repo.git("log", "-1", "--format=%B")


def own_hook(name, command):
    hook = f"id: {name}\n    name: {name}\n    language: system\n    entry: {command}"
    return f"repos:\n- repo: local\n  hooks:\n  - {hook}\n"


def set_up(repo, origin, *flags):
    repo.run("pre-commit", "install")
    repo.gz("init", "--repo", origin, *flags)
    commit_quietly(repo, "Set up gzhooks")
    return repo


def add_remote(repo, folder):
    repo.git("init", "-q", "--bare", folder)
    repo.git("remote", "add", "origin", folder)


@pytest.fixture
def hooked(repo, origin):
    return set_up(repo, origin)


def test_a_first_commit_a_full_cycle_and_a_first_push(tmp_path, origin):
    repo = Repo(tmp_path / "project")
    repo.write("src/app.py", "x = 1\n")
    repo.git("init", "-q")
    repo.gz("init", "--repo", origin)
    repo.commit("First")

    obpi_id = complete(repo, {"src/app.py": "x = 2\n"})
    add_remote(repo, tmp_path / "remote")

    assert (
        "Audited 3 commits: no problems."
        in repo.run("git", "push", "origin", "main").text
    )
    assert (
        repo.git("log", "--format=%(trailers:key=OBPI)").split("\n\n")
        == [f"OBPI: {obpi_id}"] * 2
    )
    assert (repo.git("status", "--porcelain"), repo.state()) == ("", {})


def test_commit_all_then_amend(hooked):
    hooked.write("src/app.py", "x = 2\n")
    assert "no run is active: src/app.py" in refused(hooked, "commit", "-am", "Work")

    obpi_id = hooked.start()
    hooked.git("commit", "-am", "Work")
    hooked.write("src/app.py", "x = 3\n")
    hooked.git("commit", "-a", "--amend", "--no-edit")

    assert message(hooked) == f"Work\n\nOBPI: {obpi_id}"


def test_amending_the_commit_that_completed_a_run(hooked):
    obpi_id = complete(hooked, {"src/app.py": "x = 2\n"})
    hooked.git("commit", "--amend", "-m", "Reworded")
    hooked.write("src/app.py", "x = 3\n")
    amend = ("commit", "-a", "--amend", "--no-edit")
    assert "gz reopen" in refused(hooked, *amend, env=AGENT)

    hooked.advance(obpi_id, "implement")
    hooked.git("commit", "-a", "--amend", "--no-edit")
    assert audit(hooked, "HEAD") == ([], [])


def test_partial_staging_is_judged_by_what_is_staged(hooked):
    attested(hooked, {"src/app.py": "x = 2\n"})
    hooked.git("add", "src")
    hooked.write("src/app.py", "x = 3\n")
    hooked.write("tests/test_app.py", "not staged\n")
    events = hooked.events()

    assert f"git add {LEDGER}" in refused(hooked, "commit", "-m", "Work")
    hooked.git("add", LEDGER)
    hooked.git("commit", "-m", "Work")

    assert hooked.git("diff", "--name-only").split() == [
        "src/app.py",
        "tests/test_app.py",
    ]
    assert hooked.events() == events


def test_names_with_spaces_accents_and_newlines(hooked):
    names = ["src/two words.py", "src/café.py", "src/new\nline.py", 'src/"quoted" *.py']
    for name in names:
        hooked.write(name, "")
    hooked.git("add", "-A")
    said = refused(hooked, "commit", "-m", "Work")
    assert all(name.replace("\n", "\\n") in said for name in names)

    complete(hooked, {})
    assert set(names) < set(
        hooked.git("ls-tree", "-rz", "--name-only", "HEAD").split("\0")
    )
    assert audit(hooked, "HEAD", "--require-complete") == ([], [])


def test_a_formatter_hook_stops_the_sync_until_it_is_listed_under_prepare(repo, origin):
    repo.write("format.sh", "echo 'x = 2' > src/app.py\n")
    repo.write(CONFIG, own_hook("format", "sh format.sh") + "    files: ^src/\n")
    obpi_id = attested(set_up(repo, origin), {"src/app.py": "x=2\n"})
    said = repo.advance(obpi_id, "sync", "--commit", code=1).err
    assert "changed attested files: src/app.py. Listing it under `prepare`" in said
    assert said.endswith(f"done {obpi_id}\n")

    repo.write(".gzkit/hooks.toml", 'prepare = ["sh format.sh"]\n')
    complete(repo, {"src/app.py": "x=2\n"}, obpi_id=obpi_id)

    assert (repo.git("show", "HEAD:src/app.py"), repo.state()) == ("x = 2", {})


def test_an_event_that_pre_commit_rolls_back_is_restored(repo, origin):
    block = shlex.join(
        [str(BIN / "gzhooks"), "obpi", "block", "0.1.0-01", "--reason", "Meanwhile"]
    )
    repo.write(CONFIG, own_hook("meanwhile", block) + "    pass_filenames: false\n")
    set_up(repo, origin).start()
    repo.write("README.md", "# Better\n")
    repo.git("add", "README.md")

    assert "Rolling back fixes" in refused(repo, "commit", "-m", "Work")
    assert [event["event"] for event in repo.events()] == ["pipeline-started"]

    assert "Restored 1 uncommitted event" in repo.gz("state", "--repair").err
    assert [event["event"] for event in repo.events()] == [
        "pipeline-started",
        "pipeline-blocked",
    ]


def test_a_push_catches_no_verify_and_a_reverts_dropped_events(hooked, tmp_path):
    add_remote(hooked, tmp_path / "remote")
    hooked.start()
    hooked.write("src/app.py", "x = 2\n")
    commit_quietly(hooked)
    quietly(hooked, "push", "-q", "origin", "main")

    hooked.git("revert", "--no-edit", "HEAD")
    assert "gz ledger repair" in refused(hooked, "push", "origin", "main")
    hooked.gz("ledger", "repair")
    hooked.commit("Restore the events")
    assert " revert: " in hooked.run("git", "push", "origin", "main").text

    hooked.write("tests/test_app.py", "")
    hooked.git("commit", "--no-verify", "-am", "Skipped")
    assert "Outside the scope" in refused(
        hooked, "push", "origin", "HEAD:refs/heads/new"
    )


def test_a_push_does_not_answer_for_what_the_remote_has_already(hooked, tmp_path):
    add_remote(hooked, tmp_path / "remote")
    hooked.git("branch", "work")
    hooked.write("src/app.py", "x = 2\n")
    commit_quietly(hooked)
    quietly(hooked, "push", "-q", "origin", "main", "work")
    quietly(hooked, "switch", "-q", "work")
    quietly(hooked, "merge", "-q", "--no-ff", "--no-edit", "main")

    assert (
        "Audited 1 commit: no problems."
        in hooked.run("git", "push", "origin", "work").text
    )


def test_a_waiver_is_a_humans_and_an_agent_may_only_replay_it(hooked):
    hooked.write("src/app.py", "x = 2\n")
    refused(hooked, "commit", "-am", "Fix")
    command = "SKIP=pipeline-gate git commit --trailer 'OBPI-Waiver: down' -am Hotfix"

    assert (
        "Only a human"
        in hooked.run("sh", "-c", command + " --no-verify", env=AGENT, code=1).text
    )
    hooked.run("sh", "-c", command)
    quietly(hooked, "switch", "-qc", "release", "HEAD^")
    hooked.git("cherry-pick", "main", env=AGENT)

    assert audit(hooked, "HEAD^..", "--require-complete") == ([], ["waiver"])


def test_merges_keep_events(hooked):
    obpi_id = hooked.start()
    commit_quietly(hooked)
    for branch in ("side", "other"):
        quietly(hooked, "switch", "-qc", branch, "main")
        hooked.gz("obpi", "block", obpi_id, "--reason", branch)
        commit_quietly(hooked)

    assert "lost 1 event" in refused(hooked, "merge", "--strategy=ours", "side")
    hooked.git("merge", "--abort")

    hooked.git("merge", "--no-edit", "side")
    assert message(hooked) == "Merge branch 'side' into other"
    assert f"gz obpi resolve {obpi_id}" in hooked.gz("state").out


def test_a_checkout_is_silent_and_the_next_read_brings_the_markers(hooked):
    hooked.git("switch", "-qc", "work")
    hooked.start()
    commit_quietly(hooked)
    markers = hooked.markers()

    assert hooked.run("git", "switch", "-q", "--detach", "HEAD~2").text == ""
    hooked.forget()
    assert hooked.run("git", "switch", "-q", "work").text == ""

    assert (hooked.gate("src/app.py"), hooked.markers()) == ("pass", markers)


def test_a_subfolder_project_in_the_team_layout_in_a_worktree(repo, origin, tmp_path):
    repo.write("app/src/main.py", "")
    repo.commit()
    set_up(repo, origin, "app", "--team").git(
        "worktree", "add", "--detach", tmp_path / "other"
    )
    app = Repo(tmp_path / "other/app")
    obpi_id = app.start()
    app.git("add", ".gzkit")
    quietly(app, "commit", "-qm", "Start")
    app.gz("obpi", "abort", obpi_id, "--reason", "Again")
    quietly(app, "commit", "-qam", "Abort")
    app.advance(obpi_id, "implement")
    app.write("src/main.py", "x = 2\n")
    brief = f"app/docs/design/adr/obpis/{obpi_id}.md"
    assert f"git add app/.gzkit/ledger {brief}\n" in refused(
        app, "commit", "-m", "Work", "src"
    )

    complete(app, {}, obpi_id=obpi_id)
    assert audit(app, "main..", "--require-complete") == ([], [])


def editor(script):
    return {"GIT_EDITOR": shlex.join(["sh", "-c", script, "editor"])}


TYPING = editor('{ printf Typed; cat "$1"; } > "$1.new" && mv "$1.new" "$1"')


@pytest.mark.parametrize(
    "flags",
    [[], ["--no-verify"], ["-s", "-v"], ["-t", "README.md"], ["-m", ""]],
    ids=str,
)
@pytest.mark.quick_cases("[]", "['-s', '-v']")
def test_leaving_the_editor_with_no_message_cancels_the_commit(project, flags):
    project.gz("init")
    project.write("README.md", "Say what changed\n")
    obpi_id = project.start()
    said = refused(project, "commit", "-a", *flags, env=editor("true"))
    assert "Aborting commit" in said

    project.git("commit", "-a", env=TYPING)
    assert message(project) == f"Typed\n\nOBPI: {obpi_id}"


def test_deleting_a_given_message_cancels_the_commit(project):
    project.gz("init")
    project.start()
    deleting = editor('sed -i.old 1d "$1"')
    assert "Aborting" in refused(project, "commit", "-ae", "-m", "No", env=deleting)


def test_a_typed_message_gets_a_humans_waiver_and_an_agent_cannot_type_one(project):
    project.gz("init")
    configure(project, waive_humans="true")
    project.write("src/app.py", "x = 2\n")
    project.git("commit", "-a", env=TYPING)
    assert audit(project, "HEAD^..", "--require-complete") == ([], ["waiver"])

    waiving = editor('printf "Fix\\n\\nOBPI-Waiver: why\\n" > "$1"')
    project.write("README.md", "Changed\n")
    assert "Only a human" in refused(project, "commit", "-a", env=waiving | AGENT)


def test_a_warning_is_shown_though_the_hook_passes(hooked):
    configure(hooked, gate='"warn"')
    hooked.write("src/app.py", "x = 2\n")
    assert "warning: Guarded" in hooked.run("git", "commit", "-am", "Work").text


SINGLE_HOOKS = [hook.id for hook in git.SINGLE_HOOKS]


@pytest.fixture
def single_hooks(project, origin):
    """A project that lists each of the five hook ids itself."""
    rev = project.git("ls-remote", origin, "HEAD").split()[0]
    hooks = [{"id": name} for name in SINGLE_HOOKS]
    config = {"files": "^src/", "repos": [{"repo": origin, "rev": rev, "hooks": hooks}]}
    project.write(CONFIG, json.dumps(config))
    project.gz("done", "-m", "List the hooks", stdin="y\n")
    stages = {stage for hook in git.SINGLE_HOOKS for stage in hook.stages}
    project.run("pre-commit", "install", *(f"-t{stage}" for stage in stages))
    return project


def test_each_of_the_five_hook_ids_works_by_itself(single_hooks, tmp_path):
    repo = single_hooks
    add_remote(repo, tmp_path / "remote")
    repo.write("src/app.py", "x = 2\n")
    assert "no run is active" in refused(repo, "commit", "-am", "Work")
    obpi_id = repo.start()
    repo.git("commit", "-a", env=TYPING)
    assert message(repo) == f"Typed\n\nOBPI: {obpi_id}"
    repo.forget()
    repo.git("switch", "-c", "work")
    assert len(repo.markers()) == 2
    assert "no problems" in repo.run("git", "push", "origin", "work").text
    repo.write(LEDGER, "")
    assert "has lost" in refused(repo, "commit", "-am", "Lose")


@pytest.mark.parametrize(
    "runner", ["pre-commit", pytest.param("prek", marks=pytest.mark.full)]
)
def test_a_range_given_to_the_runner_is_audited(single_hooks, tmp_path, runner):
    repo = single_hooks
    repo.write("src/app.py", "x = 2\n")
    commit_quietly(repo)
    add_remote(repo, tmp_path / "remote")
    run = (runner, "run", "--hook-stage", "pre-push")
    assert "1 problem" in repo.run(*run, code=1).text

    # In CI, the range is on the remote already.
    quietly(repo, "push", "-q", "origin", "main")
    said = repo.run(*run, "--from-ref", "HEAD^", "--to-ref", "HEAD", code=1).text
    assert "Audited 1 commit: 1 problem" in said
    repo.run(*run, "--from-ref", "HEAD~2", "--to-ref", "HEAD^")


def test_a_refusal_says_how_to_install_if_only_pre_commit_has_us(hooked, bare_path):
    hooked.write("src/app.py", "x = 2\n")
    assert "uv tool install" not in refused(hooked, "commit", "-am", "Work")
    said = refused(hooked, "commit", "-am", "Work", env={"PATH": bare_path})
    assert said.count("uv tool install") == 1


def test_an_aborted_obpi_is_named_only_by_a_commit_that_records_nothing_else(hooked):
    given_up = hooked.start("Given up")
    hooked.gz("obpi", "abort", given_up, "--reason", "Wrong scope")
    hooked.commit("Abort")
    assert message(hooked) == f"Abort\n\nOBPI: {given_up}"

    hooked.gz("obpi", "abort", hooked.start("Another try"), "--reason", "Wrong scope")
    obpi_id = hooked.start()
    hooked.write("src/app.py", "x = 2\n")
    hooked.commit("Work")
    assert message(hooked) == f"Work\n\nOBPI: {obpi_id}"


def test_an_agent_may_not_push_work_in_progress_to_the_trunk(hooked, tmp_path):
    add_remote(hooked, tmp_path / "remote")
    quietly(hooked, "push", "origin", "main")
    hooked.start()
    hooked.write("src/app.py", "x = 2\n")
    commit_quietly(hooked)

    hooked.git("branch", "feature")
    for refs in (["main"], ["feature", "main"]):
        assert "to a trunk" in refused(hooked, "push", "origin", *refs, env=AGENT)
    assert "warning" in hooked.run("git", "push", "origin", "main").text


def test_a_humans_commit_and_its_amendment_get_a_bound_waiver(hooked):
    configure(hooked, waive_humans="true")
    for text, flags in (("2", ["-m", "Fix"]), ("3", ["--amend", "--no-edit"])):
        hooked.write("src/app.py", f"x = {text}\n")
        hooked.git("commit", "-a", *flags)
        assert audit(hooked, "HEAD^..", "--require-complete") == ([], ["waiver"])
