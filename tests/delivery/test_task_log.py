import json

import pytest

from tests.delivery.support import LONG, PLAN, SPEC, Scripted, edit, evidence, mutants


def waiting_log(plan_dir):
    header = {
        "plan_dir": plan_dir,
        "plan_type": "phased",
        "status": "IN_PROGRESS",
        "date_started": "2030-01-01",
    }
    phases = [
        {
            "order": n,
            "file": f"phase-{n}.md",
            "status": "WAITING",
            "tasks": [{"id": f"T{n}", "name": "Ünï", "status": "WAITING"}],
        }
        for n in (1, 2)
    ]
    return {
        "header": {
            **header,
            "date_completed": None,
            "baseline_sha": None,
            "pipeline": 5,
        },
        "phases": phases,
    }


def saved(log):
    return json.dumps(log, indent=2, ensure_ascii=False) + "\n"


def phase(**fields):
    return lambda log: log["phases"][0].update(fields)


def task(**fields):
    return lambda log: log["phases"][0]["tasks"][0].update(fields)


def header(**fields):
    return lambda log: log["header"].update(fields)


def test_transitions_keep_the_lifecycles_fields_in_step_and_touch_no_other(plan):
    log = waiting_log(PLAN) | {"ours": {"nested": [1.5, {}, []]}}
    file = plan.repo.write(f"{PLAN}/log.json", saved(log))

    plan.advance("phase-complete", 2)
    log["phases"][1]["status"] = "REVIEW"
    assert file.read_text() == saved(log)

    plan.advance("plan-closed")
    log["header"].update(
        status="DONE", date_completed=plan.document["events"][1]["occurred_at"][:10]
    )
    log["phases"][0]["status"] = log["phases"][1]["status"] = "DONE"
    assert file.read_text() == saved(log)


def test_a_log_that_cannot_be_updated_does_not_undo_the_event(plan):
    plan.repo.write(f"{PLAN}/log.json", "{")

    argv = ("phase-complete", "--artifact", evidence(1), "--plan-dir", PLAN, "--json")
    error = plan.gz("transition", *argv, code=1).json["error"]

    assert error["code"] == "PROJECTION_REPAIR_REQUIRED"
    event_id = plan.document["events"][0]["event_id"]
    flags = {"lifecycle_committed": True, "dispatch_deferred": True}
    assert error["details"] == {"event_id": event_id, "revision": 1, **flags}


@pytest.mark.parametrize("plan_dir", [PLAN, "."])
def test_repair_rewrites_the_log_alone_and_only_when_it_differs(plan, plan_dir):
    plan.advance("phase-complete")
    adapter = Scripted(plan.repo)
    events = plan.file.read_bytes()
    log = waiting_log(plan_dir)
    phase(file=".\\phase-1.md", status="BLOCKED")(log)
    header(status="DONE", date_completed="2030-01-02")(log)
    file = plan.repo.write(
        f"{PLAN}/log.json", "\ufeff" + saved(log).replace("\n", "\r\n")
    )

    data = plan.repo.gz("lifecycle", "repair", ".", "--json", cwd=SPEC).json["data"]

    phase(status="REVIEW")(log)
    header(status="IN_PROGRESS", date_completed=None)(log)
    assert file.read_bytes() == saved(log).encode()
    assert (data["log_path"], data["revision"], data["journal_length"]) == (
        str(file),
        1,
        1,
    )
    assert (data["changed"], plan.data("repair")["changed"]) == (True, False)
    assert (plan.file.read_bytes(), adapter.ids) == (events, [])


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.clear(),
        lambda log: log["phases"].clear(),
        lambda log: log["phases"][0].pop("tasks"),
        phase(tasks=None, file="absent.md"),
        task(id="T9"),
        task(status="STARTED"),
        header(plan_dir=SPEC),
    ],
)
def test_repair_changes_nothing_when_task_state_cannot_be_trusted(plan, change):
    plan.advance("phase-complete")
    edit(plan.repo.write(f"{PLAN}/log.json", saved(waiting_log(PLAN))), change)
    assert plan.refused("repair")["code"] == "LIFECYCLE_REPAIR_STATE_UNRECOVERABLE"


@pytest.mark.parametrize(
    "declared", ["### Task 3: More", "| T3 | More |", "- **T3:** More"]
)
def test_repair_sees_each_way_of_declaring_a_task(plan, declared):
    plan.advance("phase-complete")
    plan.repo.write(f"{PLAN}/log.json", saved(waiting_log(PLAN)))
    plan.repo.write(f"{PLAN}/phase-2.md", f"\ufeff### Task 2: Build\r\n{declared}\r\n")
    assert "has the tasks T2, T3" in plan.refused("repair")["message"]


def test_repair_never_makes_up_a_log(plan):
    plan.approve()
    assert plan.refused("repair")["code"] == "LIFECYCLE_PLAN_DIR_REQUIRED"
    plan.advance("phase-complete")
    assert plan.refused("repair")["code"] == "LIFECYCLE_REPAIR_STATE_UNRECOVERABLE"


def test_a_real_pristine_plan_is_migrated_and_carried_on(plan, corpus):
    log = plan.repo.write(
        f"{SPEC}/log.json", (corpus / "lifecycle/v3-pristine.log.json").read_bytes()
    )
    expected = log.read_text().replace('"WAITING"', '"REVIEW"', 1)
    plan.repo.write(f"{SPEC}/execution-plan/phase-1.md", "| T1 | a |\n| T2 | b |\n")

    plan.gz("migrate", "--from", "v3")
    plan.gz(
        "transition",
        "phase-complete",
        "--artifact",
        "plan:phase-evidence:execution-plan/phase-1.md",
    )

    assert log.read_text() == expected


def test_migrate_writes_an_empty_lifecycle_once(plan):
    log = plan.repo.write(f"{SPEC}/log.json", saved(waiting_log(".")))

    first, second = (
        plan.data("migrate", "--from", "v3"),
        plan.data("migrate", "--from=v3"),
    )

    assert first == {
        "plan_id": "demo",
        "revision": 0,
        "event_count": 0,
        "created": True,
        "idempotent": False,
    }
    assert second == {**first, "created": False, "idempotent": True}
    assert (plan.document["events"], plan.document["plan"]["plan_dir"]) == (
        [],
        str(plan.repo / SPEC),
    )
    assert log.read_text() == saved(waiting_log("."))
    plan.approve()
    assert plan.refused("migrate", "--from", "v3")["code"] == "LIFECYCLE_ALREADY_EXISTS"


@pytest.mark.parametrize(
    "change",
    [
        header(status="DONE"),
        header(phase_branches="stacked"),
        header(plan_dir="absent"),
        phase(status="REVIEW"),
        phase(corrections=[{"sha": "a", "files": []}]),
        phase(branch="work"),
        task(status="DONE"),
        task(done_sha="a"),
        task(note="half done"),
    ],
)
def test_migrate_refuses_a_plan_that_is_not_pristine(plan, change):
    edit(plan.repo.write(f"{SPEC}/log.json", saved(waiting_log("."))), change)
    assert plan.refused("migrate", "--from", "v3")["code"] == "PIN_V3_REQUIRED"


def test_migrate_needs_a_v3_log(plan):
    assert plan.refused("migrate")["code"] == "LIFECYCLE_MIGRATION_SOURCE_UNSUPPORTED"
    assert (
        plan.refused("migrate", "--from", "v3")["code"]
        == "LIFECYCLE_V3_SNAPSHOT_NOT_FOUND"
    )
    plan.repo.write(f"{SPEC}/log.json", "{")
    assert (
        plan.refused("migrate", "--from", "v3")["code"]
        == "LIFECYCLE_V3_SNAPSHOT_INVALID"
    )


def test_a_damaged_log_is_used_or_refused_but_never_crashes(plan):
    plan.advance("phase-complete")
    commands = [(PLAN, ["repair"]), (SPEC, ["migrate", "--from", "v3"])]
    for data in mutants(saved(waiting_log(".")).encode(), 10_000 if LONG else 80):
        for folder, command in commands:
            file = plan.repo.write(f"{folder}/log.json", data)
            if error := plan.gz(*command, "--json", code=None).json["error"]:
                assert error["code"] != "INTERNAL_ERROR", data
                assert file.read_bytes() == data
