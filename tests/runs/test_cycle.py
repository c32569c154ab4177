"""Whole runs, through the commands."""

import json
import random
import shlex

import pytest

from tests.chains import seeded
from tests.support import AGENT, Repo

ADRS = "docs/design/adr"


@pytest.fixture
def verified(project):
    project.id = project.start(verify=["true"])
    project.write("src/app.py", "x = 2\n")
    project.advance(project.id, "verify")
    return project


@pytest.mark.parametrize("forgetful", [False, True])
def test_a_full_cycle_with_every_step_repeated_and_the_cache_deleted(
    project, forgetful
):
    obpi = project.gz(
        "obpi", "new", "Login", "--allow", "src", "--verify", "true", "--json"
    ).json["obpi_id"]
    project.write("src/app.py", "x = 2\n")
    steps = [
        (f"pipeline {obpi}", "started:r1"),
        ("block 0.1.0-01 --reason why", "blocked:r2"),
        ("unblock 0.1.0-01", "resumed:r3"),
        ("pipeline 0.1.0-01 --from=verify", "stage-entered:r6"),
        ("pipeline 0.1.0-01 --from=implement", "stage-entered:r7"),
        ("pipeline 0.1.0-01 --from=verify", "stage-entered:r10"),
        ("pipeline 0.1.0-01 --from=ceremony", "stage-entered:r10"),
        ("attest 0.1.0-01 --attestor Me --text Good", "stage-entered:r12"),
        ("pipeline 0.1.0-01 --from=sync --commit", "completed:r13"),
    ]
    for words, event in steps:
        for repeat in (False, True):
            if forgetful:
                project.forget()
            answer = project.gz("obpi", *words.split(), "--json").json
            assert answer["event_id"] == f"{obpi}:pipeline-{event}"
            assert not (repeat and answer["appended"])
    assert project.events()[-1]["sync_commit"] == project.git("rev-parse", "HEAD~")
    assert (project.markers(), project.git("status", "--short")) == ({}, "")
    project.gz("ledger", "validate")


def test_a_change_after_verification_is_stale_and_named(verified):
    verified.write("src/app.py", "x = 1\n")
    verified.write("src/new.py", "")
    error = verified.refusal(
        "obpi", "attest", verified.id, "--attestor", "Me", "--text", "Good"
    )
    assert (error["code"], error["message"].split(": ")[1]) == (
        "STALE_ARTIFACT",
        "src/app.py, src/new.py.",
    )


def test_sync_without_commit_waits_for_head(verified):
    verified.attest(verified.id)
    assert (
        verified.refusal("obpi", "pipeline", verified.id, "--from=sync")["code"]
        == "NOT_COMMITTED"
    )
    head = verified.commit()
    verified.advance(verified.id, "sync")
    assert (
        verified.events()[-1]["sync_commit"]
        == head
        == verified.git("rev-parse", "HEAD")
    )


def test_commit_takes_scope_brief_and_ledger_through_the_users_hooks(verified):
    verified.attest(verified.id)
    verified.write("README.md", "staged")
    verified.git("add", "README.md")
    verified.write(
        ".git/hooks/pre-commit", "#!/bin/sh\necho my hook spoke; test -f .git/pleased\n"
    ).chmod(0o755)
    assert (
        "my hook spoke"
        in verified.refusal("obpi", "pipeline", verified.id, "--from=sync", "--commit")[
            "message"
        ]
    )
    verified.write(".git/pleased", "")
    verified.advance(verified.id, "sync", "--commit")
    committed = verified.git("diff", "--name-only", "HEAD~2", "HEAD").split()
    assert committed == [
        ".gzkit/ledger.jsonl",
        f"{ADRS}/obpis/{verified.id}.md",
        "src/app.py",
    ]
    assert verified.git("status", "--short") == "M  README.md"


def test_a_file_that_was_untracked_stays_out_of_the_commit(project):
    project.start()
    project.git("rm", "-q", "--cached", "src/app.py")
    project.write("src/.gitignore", "app.py\n")
    project.write("src/app.py", "SECRET = 1\n")
    project.gz("done", stdin="y\n")
    assert project.git("ls-tree", "--name-only", "HEAD", "src/") == "src/.gitignore"


def test_what_evidence_cannot_cover_is_not_committed(project):
    project.start("Everything", "**")
    project.write(".gzkit/hooks.toml", "gate = 'off'")
    assert (
        "a nested repository: .gzkit/hooks.toml" in project.gz("done", stdin="y\n").err
    )
    assert project.git("status", "--short") == "M .gzkit/hooks.toml"


def test_commit_does_not_conclude_a_merge(verified):
    verified.attest(verified.id)
    verified.write(".git/MERGE_HEAD", verified.git("rev-parse", "HEAD~"))
    assert (
        "merge"
        in verified.refusal("obpi", "pipeline", verified.id, "--from=sync", "--commit")[
            "message"
        ]
    )


def test_a_renamed_brief_is_named_with_the_way_back(verified):
    (brief,) = verified.root.rglob("OBPI-*.md")
    brief.rename(brief.with_name("OBPI-0.1.0-01-sign-in.md"))
    verified.run(
        "sh",
        "-c",
        verified.refusal("done", cwd="src")["hint"].splitlines()[-1],
        cwd="src",
    )
    verified.gz("done", stdin="y\n")


def test_done_does_not_ask_about_a_blocked_run(verified):
    verified.gz("obpi", "block", verified.id, "--reason", "why")
    assert "[y/N]" not in verified.gz("done", code=1).err


def test_a_hook_that_rewrites_the_commit_cannot_complete_the_run(verified):
    verified.attest(verified.id)
    verified.write(
        ".git/hooks/pre-commit", "#!/bin/sh\necho >> src/app.py; git add src/app.py\n"
    ).chmod(0o755)
    assert (
        verified.refusal("obpi", "pipeline", verified.id, "--from=sync", "--commit")[
            "code"
        ]
        == "STALE_ARTIFACT"
    )


def test_a_repository_without_a_commit_goes_all_the_way(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q")
    repo.gz("init", "--no-git-hooks")
    repo.start()
    repo.write("src/app.py", "")
    repo.gz("done", stdin="yes\n")
    assert "src/app.py" in repo.git("ls-tree", "-r", "HEAD")


def test_done_needs_a_humans_yes(verified):
    assert verified.refusal("done", env=AGENT, stdin="y\n")["code"] == "HUMAN_REQUIRED"
    assert (
        verified.refusal("done", env={"AI_AGENT": "other"}, stdin="y\n")["code"]
        == "HUMAN_REQUIRED"
    )
    for reply in ("n\n", ""):
        assert verified.refusal("done", stdin=reply)["code"] == "NOT_ATTESTED"
    assert "changed  src/app.py" in verified.gz("done", stdin="Y\n").out
    assert verified.events()[-3]["evidence"]["attestor"] == "Dev One"
    assert verified.gz("done", verified.id, "--json").json["appended"] == []


def test_a_completed_obpi_reopens_as_a_new_run(verified):
    verified.gz("done", stdin="y\n")
    assert verified.refusal("obpi", "pipeline", verified.id)["hint"].endswith(
        f"gz reopen {verified.id}"
    )
    verified.advance(verified.id, "implement")
    assert (
        verified.refusal("obpi", "pipeline", verified.id, "--from=sync")["code"]
        == "BAD_STAGE"
    )
    assert [
        run["outcome"] for run in verified.gz("obpi", "log", "--json").json["runs"]
    ] == [
        "implement",
        "completed",
    ]


def test_a_new_session_is_recorded_once(project):
    obpi = project.start(env=AGENT)
    for _ in range(2):
        project.gz(
            "obpi",
            "pipeline",
            obpi,
            env=AGENT | {"CLAUDE_CODE_SESSION_ID": "session-2"},
        )
    _, resumed = project.events()
    assert (resumed["previous_session"], resumed["actor"]["session"]) == (
        "session-1",
        "session-2",
    )


def test_the_next_start_points_to_the_handoff(verified):
    reason = "```\n# Not a heading"
    path = verified.gz(
        "obpi", "abort", verified.id, "--reason", reason, "--handoff", "--json"
    ).json["handoff"]
    handoff = (verified / path).read_text()
    assert f"````\n{reason}\n````" in handoff
    assert "src/app.py" in handoff
    assert verified.events()[-1]["handoff_created"] is True
    assert path in verified.gz("obpi", "pipeline", verified.id).out


@pytest.mark.parametrize(
    ("name", "receipt", "state"),
    [
        ("-OBPI-0.1.0-01", '{"obpi_id": "OBPI-0.1.0-01", "verdict": "PASS"}', "pass"),
        ("", '{"obpi_id": "OBPI-0.1.0-02", "verdict": "FAIL"}', "other_obpi"),
        ("-OBPI-0.1.0-01-login", "[1]", "invalid"),
        ("-OBPI-0.1.0-02", "{}", "missing"),
    ],
)
def test_the_plan_audit_is_recorded(project, name, receipt, state):
    project.write(f".claude/plans/.plan-audit-receipt{name}.json", receipt)
    project.start()
    assert project.events()[0]["receipt_state"] == state


def test_a_failed_plan_audit_stops_the_start_and_leaves_no_brief(project):
    project.write(
        ".claude/plans/.plan-audit-receipt.json",
        '{"obpi_id": "OBPI-0.1.0-01", "verdict": "FAIL"}',
    )
    assert (
        project.refusal("start", "Login", "--allow", "src")["code"]
        == "PLAN_AUDIT_FAILED"
    )
    assert not list(project.root.rglob("OBPI-*"))


def test_exception_runs_go_side_by_side_and_close_themselves(project):
    project.write(
        f"{ADRS}/ADR-0.2.0-batch.md", "# Batch\n\n## Execution Mode: Exception\n"
    )
    project.commit()
    start = ("start", "--parent", "ADR-0.2.0", "Part", "--allow")
    parts = {
        name: project.gz(*start, f"src/{name}/", "--json", env=AGENT).json["obpi_id"]
        for name in "ab"
    }
    message = project.refusal(*start, "src/*/x.py")["message"]
    assert "src/*/x.py" in message
    assert "src/a/" in message
    for name in parts:
        project.write(f"src/{name}/x.py", name)
    for obpi in parts.values():
        for stage in (["verify"], ["ceremony"], ["sync", "--commit"]):
            project.advance(obpi, *stage, env=AGENT)
    words = [event.get("evidence", {}).get("attestation") for event in project.events()]
    assert (words.count("self-close-exception"), project.state()) == (2, {})


@pytest.mark.parametrize("folder", ["src/App.Core/", "src/App.Web"])
def test_a_folder_with_a_dot_in_its_name_overlaps_the_files_in_it(project, folder):
    project.write("src/App.Web/Program.cs", "")
    project.write(
        f"{ADRS}/ADR-0.2.0-batch.md", "# Batch\n\n## Execution Mode: Exception\n"
    )
    project.commit()
    start = ("start", "--parent", "ADR-0.2.0", "Part", "--allow")
    project.gz(*start, folder)
    assert project.refusal(*start, "**/*.cs")["code"] == "SCOPE_OVERLAP"


def test_the_log_says_who_when_and_why(verified):
    verified.gz(
        "obpi",
        "block",
        verified.id,
        "--reason",
        "needs a key",
        "--action",
        "ask ops",
        env=AGENT,
    )
    (run,) = verified.gz("obpi", "log", verified.id, "--json").json["runs"]
    assert [step["event_id"] for step in run["events"]] == [
        event["event_id"] for event in verified.events()
    ]
    assert list(run["seconds"]) == ["implement", "verify", "ceremony"]
    shown = verified.gz("obpi", "log", verified.id).out
    assert "Dev One via claude-code  blocked: needs a key (needs: ask ops)" in shown
    assert "\u2588" * 32 in shown


def test_users_text_stays_text(project):
    nasty = "[bold]x[/] \x1b[2J\x9b\u202e $(touch pwned) `touch pwned`'\nNext:\r"
    obpi = project.start(nasty, verify=[r"printf '\033]0;title\a'; test -f src/ok"])
    shown = [project.advance(obpi, "verify", code=1)]
    project.write("src/ok", "")
    project.write("src/\x1b[2J.py", "")
    shown.append(
        project.gz("obpi", "block", obpi, "--reason", nasty, "--action", nasty)
    )
    shown += [
        project.gz("state"),
        project.gz("obpi", "log", obpi),
        project.advance(obpi, "verify", code=1),
    ]
    project.gz("obpi", "unblock", obpi)
    shown.append(project.gz("done", stdin="y\n"))
    for result in shown:
        assert not set(result.text) & set("\x1b\x9b\u202e\r\a")
    assert "[bold]x[/]" in shown[2].out
    assert shown[2].out.count("\nNext:") == 0
    assert json.dumps(nasty.strip()) in json.dumps(project.events())
    assert not (project / "pwned").exists()


@seeded(6, quick=2)
@pytest.mark.quick_cases("0")
def test_no_order_of_commands_completes_what_was_not_verified_and_attested(
    project, tmp_path, seed
):
    """Against our own record of what the check passed and what the test attested."""
    chance, log = random.Random(seed), tmp_path / "passed"
    log.touch()
    obpi = project.start(
        verify=[
            f"! grep -q bad src/app.py && cat src/app.py >> {shlex.quote(str(log))}"
        ]
    )
    forward = [
        "pipeline ID --from=verify",
        "attest ID --attestor Me --text Good",
        "pipeline ID --from=sync --commit",
    ]
    anything = [
        *forward,
        "pipeline ID",
        "pipeline ID --from=implement",
        "pipeline ID --from=ceremony",
    ]
    anything += [
        "pipeline ID --from=sync",
        "block ID --reason r",
        "unblock ID",
        "unblock ID",
        "abort ID --reason r",
    ]
    attested, completions, stage = None, 0, "implement"
    for _ in range(90):
        if (luck := chance.random()) < 0.2:
            project.write(
                "src/app.py",
                chance.choice(["x = 1\n", "x = 2\n", "x = 3\n", "x = 4\n", "bad\n"]),
            )
        elif luck < 0.3:
            project.commit() if luck < 0.26 else project.forget()
        # Mostly onwards, or no walk would reach the end.
        onwards = {
            "ceremony": forward[1],
            "sync": forward[2],
            "completed": "pipeline ID --from=implement",
        }
        words = (
            onwards.get(stage, forward[0])
            if chance.random() < 0.5
            else chance.choice(anything)
        )
        agent, before = chance.random() < 0.2, project.events()
        result = project.gz(
            "obpi",
            *words.replace("ID", obpi).split(),
            "--json",
            code=None,
            env=AGENT if agent else {},
        )
        new = [event["event"] for event in project.events()[len(before) :]]
        if result.code:
            error = result.json["error"]
            assert (result.code, error["hint"].splitlines()[-1][:5]) == (1, "  gz ")
            assert not new or error["code"] == "VERIFICATION_FAILED"
        stage = result.json.get("stage") or ("verify" if new else stage)
        if "pipeline-started" in new or (new and stage in ("implement", "verify")):
            attested = None
        if new and words.startswith("attest") and not agent:
            attested = (project / "src/app.py").read_text()
        if "pipeline-completed" in new:
            committed = project.git(
                "show", f"{project.events()[-1]['sync_commit']}:src/app.py"
            )
            assert f"{committed}\n" == attested
            assert committed == log.read_text().splitlines()[-1]
            completions += 1
    project.gz("ledger", "validate")
    assert completions or seed >= 6
