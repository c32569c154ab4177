import json
import re

import pytest

from tests.gzkit.rows import (
    FIRST,
    LATEST,
    NONCE,
    SECOND,
    append,
    as_gzkit_project,
    completion,
    marker_path,
    row,
    write_brief,
    write_marker,
)
from tests.support import CHECKOUT, stages


@pytest.fixture
def briefed(project):
    write_brief(project)
    write_brief(project, SECOND, "src/second/**")
    return project


def adopt(repo):
    return repo.gz("state", "--adopt", "--json").json["adopted"]


def test_a_marker_left_by_a_switch_of_branch_is_not_adopted(project):
    project.git("switch", "-qc", "work")
    project.start()
    project.commit()
    project.git("switch", "-q", "main")
    project.gz("init", "--no-git-hooks")
    assert (adopt(project), project.events()) == ([], [])


def test_a_marker_becomes_a_run_at_its_stage_once(briefed):
    original = write_marker(
        briefed, current_stage="verify", blockers=["lint"], nonce=NONCE
    ).read_bytes()
    write_marker(briefed, path=LATEST)
    assert briefed.judge("src/first/a.py") == "deny"
    assert (adopt(briefed), adopt(briefed)) == ([FIRST], [])

    briefed.forget()
    (event,), run = briefed.events(), briefed.state()[FIRST]
    assert (event["event"], event["adopted"]) == ("pipeline-started", True)
    assert (run["current_stage"], run["blockers"], "nonce" in run) == (
        "verify",
        ["lint"],
        False,
    )
    assert (briefed.judge("src/first/a.py"), briefed.judge("src/app.py")) == (
        "pass",
        "deny",
    )
    assert original not in briefed.markers().values()


def test_a_run_with_only_the_shared_marker_is_adopted_beside_others(briefed):
    write_marker(briefed)
    original = write_marker(
        briefed, "OBPI-0.1.0-02", LATEST, current_stage="ceremony"
    ).read_bytes()
    assert adopt(briefed) == [FIRST, SECOND]
    assert stages(briefed) == {FIRST: "implement", SECOND: "ceremony"}
    assert (
        briefed / ".gzkit/cache/orphans/.pipeline-active.json"
    ).read_bytes() == original
    briefed.gz("state", "--check")


@pytest.mark.parametrize("stage", ["ceremony", "sync"])
def test_adoption_is_not_evidence(briefed, stage):
    write_marker(briefed, current_stage=stage)
    adopt(briefed)
    assert briefed.state()[FIRST]["next_command"].endswith("--from=verify")
    attest = ("obpi", "attest", FIRST, "--attestor", "Dev One", "--text", "Good")
    assert briefed.refusal(*attest)["code"] == "NOT_VERIFIED"
    briefed.refusal("obpi", "pipeline", FIRST, "--from=sync", "--commit")
    briefed.advance(FIRST, "verify")
    assert (
        briefed.refusal("obpi", "pipeline", FIRST, "--from=sync")["code"]
        == "NOT_ATTESTED"
    )
    briefed.attest(FIRST)
    assert (
        briefed.advance(FIRST, "sync", "--commit", "--json").json["stage"]
        == "completed"
    )


def test_an_operators_blocker_holds_until_it_is_cleared(briefed):
    write_marker(briefed, blockers=["No key"])
    adopt(briefed)
    assert (
        briefed.refusal("obpi", "pipeline", FIRST, "--from=verify")["code"] == "BLOCKED"
    )


def test_init_adopts_only_while_the_ledger_has_no_runs(repo):
    write_marker(repo)
    assert "has no brief" in repo.gz("init", "--no-git-hooks").err
    write_marker(repo, SECOND)
    repo.gz("init", "--no-git-hooks")
    assert list(stages(repo)) == [FIRST]


def test_short_and_long_ids_without_a_brief_are_one_run(project):
    write_marker(project)
    write_marker(project, "OBPI-0.1.0-01", LATEST)
    assert adopt(project) == [FIRST]


def test_an_unknown_stage_is_reported(briefed):
    write_marker(briefed, current_stage="blocked")
    assert "'blocked' is not a stage" in briefed.gz("state", "--adopt").err
    assert stages(briefed) == {FIRST: "implement"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1]", "Expected `object`"),
        ("{}", "obpi_id"),
        ('{"obpi_id": "../x"}', "not an OBPI id"),
        (json.dumps({"obpi_id": FIRST, "blockers": "No key"}), "blockers"),
    ],
)
def test_a_bad_marker_is_named_kept_and_stops_no_other(briefed, text, cause):
    bad = briefed.write(marker_path(), text)
    write_marker(briefed, SECOND)
    told = briefed.gz("state", "--adopt").err
    assert marker_path() in told and cause in told
    assert (list(stages(briefed)), bad.read_text()) == ([SECOND], text)


def test_a_bad_brief_stops_no_other_marker(briefed):
    write_brief(briefed).write_bytes(b"\xff")
    write_marker(briefed)
    write_marker(briefed, SECOND)
    assert adopt(briefed) == [SECOND]
    write_brief(briefed)
    assert adopt(briefed) == [FIRST]


def test_a_marker_as_windows_saves_it_is_adopted(briefed):
    text = json.dumps({"obpi_id": FIRST, "current_stage": "verify"}, indent=2)
    briefed.write(marker_path(), text.replace("\n", "\r\n").encode("utf-8-sig"))
    adopt(briefed)
    assert stages(briefed) == {FIRST: "verify"}


def test_leftovers_and_audit_markers_are_not_runs(repo):
    as_gzkit_project(repo)
    append(repo, completion())
    write_brief(repo, SECOND, status="Completed")
    write_marker(repo)
    write_marker(repo, SECOND)
    write_marker(repo, "ADR-0.1.0-demo", entry="audit", current_stage="audit")
    before = repo.markers()
    assert repo.gz("init", "--no-git-hooks").err.count("which is finished") == 2
    assert (repo.state(), repo.markers()) == ({}, before)


def test_the_marker_of_a_renamed_obpi_waits_for_adoption(repo):
    as_gzkit_project(repo)
    append(repo, row("artifact_renamed", "OBPI-0.1.0-01", new_id=FIRST))
    write_marker(repo)
    repo.judge("src/app.py")
    assert adopt(repo) == [FIRST]


def test_the_manuals_migration_commands_put_the_runs_in_a_clone(repo, tmp_path):
    write_brief(repo)
    write_marker(repo, current_stage="verify")
    repo.commit("With a marker")
    page = (CHECKOUT / "docs/integration/gzkit.md").read_text()
    section = page.split("## Migrating from markers\n")[1]
    steps = re.findall(r"(?s)```sh\n(.*?)```", section)
    assert len(steps) == 4
    for step in steps:
        repo.run("sh", "-ec", f'gz() {{ gzhooks "$@"; }}\n{step}')
    clone = repo.clone(tmp_path / "clone")
    assert clone.markers() == {}
    assert stages(clone) == {FIRST: "verify"}
