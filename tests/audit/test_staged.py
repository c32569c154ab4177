import json

import pytest

from tests.audit.support import (
    CONFIG,
    attested,
    audit,
    complete,
    configure,
    gate_refusal,
    numbered,
    passes,
)
from tests.support import AGENT, Repo

CHANGES = {
    "edit": lambda repo: repo.write("src/app.py", "x = 2\n"),
    "add": lambda repo: repo.write("src/new.py", ""),
    "delete": lambda repo: repo.git("rm", "-q", "src/app.py"),
    "rename out": lambda repo: repo.git("mv", "src/app.py", "app.md"),
    "rename in": lambda repo: repo.git("mv", "README.md", "src/README.txt"),
    "chmod": lambda repo: (repo / "src/app.py").chmod(0o755),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_guarded_change_needs_a_run(project, change):
    change(project)
    assert "no run is active: src/" in gate_refusal(project)

    project.start()
    assert passes(project) == ""


def test_an_unguarded_change_needs_none(project):
    project.write("README.md", "# Better\n")
    assert passes(project) == ""


def test_a_change_outside_the_scope_is_named_with_the_way_to_widen_it(either):
    obpi_id = either.start("Login", "src/auth/**")
    either.write("src/auth/login.py", "")
    either.write("src/app.py", "x = 2\n")

    said = gate_refusal(either, env=AGENT)

    assert f"Outside the scope of {obpi_id} (src/auth/**): src/app.py." in said
    either.run("sh", "-c", said.splitlines()[-1])
    assert passes(either) == ""


def test_unstaged_events_are_answered_with_the_command_that_stages_them(either):
    either.start()
    either.write("src/app.py", "x = 2\n")

    command = next(
        line for line in gate_refusal(either, ["src"]).splitlines() if "git add" in line
    )
    either.run("sh", "-c", command)

    assert passes(either, add=()) == ""


@pytest.mark.parametrize("run", ["none", "paused", "at work", "attested"])
def test_a_human_is_told_the_one_command_that_gets_a_commit_in(project, run):
    if run == "attested":
        attested(project, {"src/app.py": "x = 'attested'\n"})
    elif run != "none":
        project.start("Login", "src/auth/**")
    if run == "paused":
        project.gz("pause")
    project.write("src/app.py", "x = 2\n")
    assert "gz done" not in gate_refusal(project, env=AGENT)

    said = gate_refusal(project).splitlines()
    (command,) = [line for line in said if line.startswith("  ")]
    project.run("sh", "-c", command, stdin="y\n")

    assert project.git("show", "HEAD:src/app.py") == "x = 2"
    assert audit(project, "HEAD", "--require-complete") == ([], [])


def test_a_merge_that_is_refused_is_pointed_to_the_waiver(project):
    project.git("switch", "-qc", "side")
    project.write("README.md", "# Side\n")
    project.commit()
    project.git("switch", "-q", "main")
    project.git("merge", "--no-ff", "--no-commit", "side")
    project.write("src/app.py", "x = 2\n")
    assert "OBPI-Waiver" in gate_refusal(project)
    assert "OBPI-Waiver" not in gate_refusal(project, env=AGENT)


@pytest.mark.parametrize("path", ["src/app.py", "src/unlisted.py"])
def test_at_sync_only_the_attested_content_passes(either, path):
    obpi_id = attested(either, {"src/app.py": "x = 2\n"})
    assert passes(either) == ""

    either.write(path, "x = 3\n")
    assert f"not the content that was attested for {obpi_id}: {path}." in gate_refusal(
        either
    )


def test_at_sync_a_file_cannot_be_deleted(project):
    attested(project, {"src/new.py": ""})
    project.git("rm", "-q", "src/app.py")
    assert "not the content that was attested" in gate_refusal(project)


def test_a_file_put_back_as_it_was_is_attested_through_the_base_commit(project):
    obpi_id = project.start()
    project.write("src/app.py", "x = 2\n")
    project.commit()
    attested(project, {"src/app.py": "x = 1\n"}, obpi_id=obpi_id)

    assert passes(project) == ""


def test_a_run_started_worked_and_completed_in_one_commit(either):
    base = either.git("rev-parse", "HEAD")
    complete(either, {"src/app.py": "x = 2\n"})
    either.git("reset", "-q", "--soft", base)
    assert passes(either) == ""

    either.write("src/app.py", "x = 3\n")
    assert "not the content that was attested" in gate_refusal(either)


def test_a_run_that_began_in_an_earlier_commit_and_is_completed_by_this_one(either):
    obpi_id = either.start()
    started = either.commit()
    complete(either, {"src/app.py": "x = 2\n"}, obpi_id=obpi_id)
    either.git("reset", "-q", "--soft", started)

    assert passes(either) == ""


def test_a_run_completed_by_an_earlier_commit_opens_nothing(either):
    complete(either, {"src/app.py": "x = 2\n"})
    either.write("src/app.py", "x = 3\n")
    assert "no run is active" in gate_refusal(either)


def test_a_run_started_and_aborted_in_one_commit_opens_nothing(either):
    obpi_id = either.start()
    either.write("src/app.py", "x = 2\n")
    either.gz("obpi", "abort", obpi_id, "--reason", "No")
    assert "no run is active" in gate_refusal(either)


def test_a_run_in_conflict_closes_its_scope(project):
    obpi_id = project.start()
    project.commit()
    for branch, reason in (("side", "One"), ("other", "Two")):
        project.git("switch", "-qc", branch, "main")
        project.gz("obpi", "block", obpi_id, "--reason", reason)
        project.commit()
    project.git("merge", "-q", "side")
    project.write("src/app.py", "x = 2\n")

    assert f"gz obpi resolve {obpi_id}" in gate_refusal(project)


def test_warn_says_it_and_off_says_nothing(project):
    configure(project, gate='"warn"')
    project.write("src/app.py", "x = 2\n")
    assert "warning: Guarded, and no run is active: src/app.py" in passes(project)

    configure(project, gate='"off"')
    project.write("src/app.py", "x = 3\n")
    assert passes(project) == ""


@pytest.mark.parametrize(
    "config", ['gate = "off"', "guarded = []", 'exempt_authors = ["Dev One"]']
)
def test_a_commit_cannot_switch_its_own_check_off(project, config):
    project.write(CONFIG, config)
    project.write("src/app.py", "x = 2\n")
    assert "no run is active" in gate_refusal(
        project, env={"GIT_AUTHOR_NAME": "Dev One"}
    )


def test_nor_can_it_hide_behind_a_new_nested_project(project):
    project.write(f"src/{CONFIG}", 'gate = "off"')
    project.write("src/app.py", "x = 2\n")
    assert "src/app.py" in gate_refusal(project)


def test_the_pipelines_own_files_need_no_scope_even_if_everything_is_guarded(project):
    configure(project, guarded='["**"]')
    attested(project, {"src/app.py": "x = 2\n"})
    assert passes(project) == ""


def test_planned_guards_only_what_an_audited_plan_covers(project):
    configure(project, gate='"planned"')
    obpi_id = project.gz(
        "obpi", "new", "Login", "--allow", "src/auth/**", "--json"
    ).json["obpi_id"]
    project.write("src/auth/login.py", "")
    assert passes(project) == ""

    project.write(
        ".claude/plans/.plan-audit-receipt.json",
        json.dumps({"obpi_id": obpi_id, "verdict": "PASS"}),
    )
    project.write("src/app.py", "x = 2\n")
    assert "no run has started: src/auth/login.py." in gate_refusal(project)

    project.gz("obpi", "pipeline", obpi_id)
    assert passes(project) == ""


def test_a_run_that_gzkit_drives_takes_its_scope_from_the_brief(repo):
    repo.write(".gzkit/manifest.json", "{}")
    repo.write(CONFIG, 'gate = "always"\n')
    base = repo.commit()
    obpi_id = "OBPI-0.1.0-01-login"
    repo.write(
        f"design/adr/obpis/{obpi_id}.md",
        "# Login\n\n## Allowed Paths\n\n- `src/auth/**`\n",
    )
    launch = {
        "event": "pipeline_launched",
        "id": obpi_id,
        "ts": "2026-01-01T00:00:00+00:00",
    }
    repo.write(".gzkit/ledger.jsonl", json.dumps(launch) + "\n")
    repo.write("src/auth/login.py", "")
    assert passes(repo) == ""

    repo.write("src/app.py", "x = 2\n")
    assert f"Outside the scope of {obpi_id} (src/auth/**): src/app.py." in gate_refusal(
        repo
    )

    # gzkit records the completion first, and then commits everything at once.
    repo.write("src/app.py", "x = 1\n")
    receipt = {
        "event": "obpi_receipt_emitted",
        "receipt_event": "completed",
        "ts": "2026-01-02T00:00:00+00:00",
    }
    repo.write(
        ".gzkit/ledger.jsonl", f"{json.dumps(launch)}\n{json.dumps(launch | receipt)}\n"
    )
    assert passes(repo) == ""
    repo.commit()
    assert audit(repo, f"{base}..", "--require-complete") == ([], [])

    repo.write("src/auth/login.py", "later\n")
    assert "no run is active" in gate_refusal(repo)


def test_a_run_of_ours_that_gzkit_completes_covers_the_commit_that_records_it(repo):
    repo.write(".gzkit/manifest.json", "{}")
    repo.write(CONFIG, 'gate = "always"\n')
    obpi_id = repo.init().start()
    repo.write("src/app.py", "x = 2\n")
    receipt = {
        "event": "obpi_receipt_emitted",
        "id": obpi_id,
        "receipt_event": "completed",
    }
    repo.write(
        ".gzkit/ledger.jsonl",
        json.dumps(receipt | {"ts": "2999-01-01T00:00:00+00:00"}) + "\n",
    )

    assert (repo.state(), passes(repo)) == ({}, "")


def test_a_merge_answers_only_for_what_neither_parent_had(tmp_path):
    project = Repo.create(tmp_path / "project", {"src/app.py": numbered()}).init(
        "--team"
    )
    project.git("switch", "-qc", "side")
    complete(
        project, {"src/app.py": numbered(line0="side"), "src/side.py": ""}, title="Side"
    )
    project.git("switch", "-q", "main")
    complete(project, {"src/app.py": numbered(line19="main")}, title="Main")
    project.git("merge", "-q", "--no-commit", "side")
    assert passes(project) == ""

    project.write("src/side.py", "slipped in\n")
    assert "no run is active: src/side.py." in gate_refusal(project)


def test_a_revert_that_is_committed_by_hand_needs_no_run_while_it_is_exact(project):
    project.write("src/app.py", "x = 2\n")
    project.commit()
    project.git("revert", "--no-commit", "HEAD")
    assert "revert: " in passes(project)

    project.write("src/app.py", "x = 3\n")
    assert "no run is active" in gate_refusal(project)


def test_an_exempt_author_needs_no_run(project):
    configure(project, exempt_authors='["updater[bot]"]')
    project.write("src/app.py", "x = 2\n")
    assert "exempt-author: Updater[bot]" in passes(
        project, env={"GIT_AUTHOR_NAME": "Updater[bot]"}
    )
    assert "no run is active" in gate_refusal(
        project, env={"GIT_AUTHOR_NAME": "updaterb"}
    )


def test_an_unreadable_ledger_closes_guarded_files(project):
    project.write(".gzkit/ledger.jsonl", "not json\n")
    project.write("src/app.py", "x = 2\n")
    assert ".gzkit/ledger.jsonl:1: not a JSON object" in gate_refusal(project)


def test_each_project_in_a_repository_answers_for_its_own_folder(repo):
    for folder in ("one", "two words"):
        repo.write(f"{folder}/src/app.py", "")
        repo.commit()
        repo.gz("init", folder, "--no-git-hooks")
    repo.commit()
    repo.start(cwd="one")
    for path in ("src/app.py", "one/src/app.py", "two words/src/app.py"):
        repo.write(path, "x = 2\n")

    said = gate_refusal(repo, env=AGENT)

    assert "no run is active: two words/src/app.py." in said
    repo.run("sh", "-c", next(line for line in said.splitlines() if "gz start" in line))
    assert passes(repo) == ""


def test_a_repository_with_sha256_ids(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    project = Repo.create(tmp_path / "project").init()
    complete(project, {"src/app.py": "x = 2\n"})

    assert len(project.git("rev-parse", "HEAD")) == 64
    assert audit(project, "HEAD", "--require-complete") == ([], [])
