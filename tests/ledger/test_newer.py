"""An event whose hash is right but whose values we do not know is no damage."""

import json

import pytest

from gzhooks.ledger.fold import fold
from gzhooks.pipeline.commands import Block, Resolve
from gzhooks.pipeline.events import event_id, payload_hash
from gzhooks.project.config import load_project
from tests.chains import ABORT, BLOCK, CYCLE, START, Chain
from tests.delivery.support import Scripted
from tests.support import BIN, write_call

LEDGER = ".gzkit/ledger.jsonl"
ID = "OBPI-0.1.0-01-login"


def rewritten(rows, index, change):
    """The rows as a newer version would have written them, with every hash right."""
    rows = json.loads(json.dumps(rows))
    change(rows[index])
    for number in range(index, len(rows)):
        row = rows[number]
        row["prev"] = rows[number - 1]["payload_hash"] if number else None
        row["event_id"] = event_id(row["id"], row["event"], row["revision"])
        row["payload_hash"] = payload_hash(row)
    return rows


def rows_of(*commands):
    return [json.loads(line) for line in Chain(*commands).lines]


def save(project, rows):
    return project.write(LEDGER, "".join(json.dumps(row) + "\n" for row in rows))


def signed(row):
    row["evidence"]["attestation"] = "signed"


def setting(**fields):
    return lambda row: row.update(fields)


ACTIVE = {
    "a kind of attestation": rewritten(rows_of(*CYCLE[:4]), 4, signed),
    "a stage": rewritten(rows_of(*CYCLE[:2]), 1, setting(stage="review")),
    "a mode": rewritten(rows_of(START), 0, setting(execution_mode="paired")),
    "a type": rewritten(rows_of(START, BLOCK), 1, setting(blocker_reason=["a", "b"])),
    "a name": rewritten(rows_of(START, BLOCK), 1, setting(event="pipeline-paused")),
    "a name and a time": rewritten(
        rows_of(START, BLOCK), 1, setting(event="pipeline-paused", timestamp=7)
    ),
    "a schema": rewritten(rows_of(START, BLOCK), 1, setting(schema="gzkit.ledger.v2")),
}
every_kind = pytest.mark.parametrize("rows", ACTIVE.values(), ids=ACTIVE)


@every_kind
def test_it_is_kept_and_named(project, rows):
    stored = save(project, rows).read_bytes()

    report = project.gz("ledger", "validate", "--json").json
    assert (report["events"], len(report["newer"])) == (len(rows), 1)
    for command in ("ledger repair", "ledger validate", "state", f"obpi log {ID}"):
        assert "from a newer version" in project.gz(*command.split()).out, command
    assert (project / LEDGER).read_bytes() == stored
    assert not (project / ".gzkit/set-aside").exists()


@every_kind
def test_its_run_is_closed_to_writes_commits_and_commands(project, rows):
    project.write(f"docs/design/adr/{ID}.md", "## Allowed Paths\n- `src/**`\n")
    save(project, rows)
    project.write("src/app.py", "x = 2\n")
    project.git("add", "-A")

    denied = project.hook(write_call(project / "src/app.py"), code=2)
    assert "Upgrade gzhooks" in denied.err
    assert "Upgrade gzhooks" in project.run(BIN / "commit-gate.py", code=1).err
    for argv in (
        ("done",),
        ("obpi", "pipeline", ID),
        ("obpi", "pipeline", ID, "--from=implement"),
        ("obpi", "unblock", ID),
        ("obpi", "abort", ID, "--reason", "over", "--handoff"),
    ):
        error = project.refusal(*argv)
        assert (error["code"], error["hint"][:15]) == (
            "NEWER_VERSION",
            "Upgrade gzhooks",
        )
    assert not (project / ".gzkit/pipeline-handoffs").exists()


@every_kind
def test_every_step_of_a_read_and_any_order_gives_one_state(project, rows):
    for count in range(len(rows) + 1):
        save(project, rows[:count])
        grown = project.state()
    assert grown[ID]["gzhooks"]["needs_upgrade"]
    for order in (rows, rows[::-1] * 2):
        save(project, order)
        project.forget()
        assert project.state() == grown


@every_kind
def test_losing_it_is_an_error_that_repair_mends(project, rows):
    save(project, rows)
    base = project.commit()
    (newer,) = project.gz("ledger", "validate", "--json").json["newer"]
    save(project, [row for row in rows if row["event_id"] != newer])
    project.git("add", "-A")

    assert f"lost 1 event: {newer}" in project.run(BIN / "ledger-guard.py", code=1).err
    project.commit()
    report = project.gz("audit", f"{base}..HEAD", "--json", code=1).json
    assert [problem["code"] for problem in report["problems"]] == ["EVENT_DROPPED"]
    project.gz("ledger", "repair")
    assert project.gz("ledger", "validate", "--json").json["newer"] == [newer]


def test_doctor_warns_of_it_and_finds_no_fault(project):
    save(project, ACTIVE["a stage"])
    project.state()
    findings = project.gz("doctor", "--json").json["findings"]
    (warning,) = [each for each in findings if "newer version" in each["message"]]
    assert (warning["status"], warning["fix"][:15]) == ("warning", "Upgrade gzhooks")


def test_other_work_goes_on(project):
    save(project, ACTIVE["a stage"])
    other = project.start("Tests", "tests/**")
    assert (project.judge("tests/a.py"), project.judge("src/app.py")) == (
        "pass",
        "deny",
    )
    project.write("tests/a.py", "")
    assert project.gz("done", "--json", stdin="y\n").json["obpi_id"] == other


@pytest.mark.parametrize(
    ("index", "change"), [(4, signed), (6, setting(final_stage="ship"))]
)
def test_a_completed_run_stays_completed_but_vouches_for_nothing(
    project, index, change
):
    base = project.git("rev-parse", "HEAD")
    project.start()
    project.write("src/app.py", "x = 2\n")
    project.gz("done", stdin="y\n")
    rows = rewritten(project.events(), index, change)
    project.git("reset", "-q", "--soft", base)
    for order in (rows, rows[::-1]):
        save(project, order)
        assert project.state() == {}
    project.commit()

    report = project.gz("audit", f"{base}..HEAD", "--json", code=1).json
    assert [problem["code"] for problem in report["problems"]] == ["NEWER_VERSION"]
    assert report["problems"][0]["hint"].startswith("Upgrade gzhooks")


def test_it_is_delivered_as_it_stands(project):
    save(project, ACTIVE["a kind of attestation"])
    adapter = Scripted(project)
    project.gz("ledger", "drain")
    sent = [call["event"]["event"] for call in adapter.calls]
    assert sent == ACTIVE["a kind of attestation"]


@pytest.mark.parametrize(
    "change",
    [setting(stage="review"), setting(actor=7), setting(timestamp=7)],
    ids=["hashed", "actor", "timestamp"],
)
def test_a_value_that_no_right_hash_covers_is_still_damage(project, change):
    rows = rows_of(*CYCLE[:2])
    change(rows[1])
    save(project, rows)
    assert project.refusal("state")["code"] == "LEDGER_DAMAGED"


def test_another_tools_row_with_a_name_like_ours_closes_nothing(project):
    start, theirs = rows_of(START, BLOCK)
    save(project, [start, theirs | {"event": "pipeline-deployed"}])
    assert project.judge("src/app.py") == "pass"
    assert project.gz("ledger", "validate", "--json").json["newer"] == []


def test_a_teammate_is_told_to_upgrade_and_not_to_take_the_run_up(project):
    save(project, ACTIVE["a stage"])
    project.git("config", "user.email", "two@example.com")
    start = json.dumps({"hook_event_name": "SessionStart", "cwd": str(project.root)})

    denial = project.hook(write_call(project / "src/app.py"), code=2).err
    briefing = project.run(BIN / "pipeline-resume.py", stdin=start).out

    for said in (denial, briefing):
        assert "Upgrade gzhooks" in said
        assert "take it up" not in said


def test_a_run_that_it_revived_ends_the_same_in_any_order_of_lines(project):
    rows = rewritten(
        rows_of(START, ABORT, START, BLOCK), 2, setting(event="pipeline-revived")
    )
    rows = rewritten(rows, 3, setting(event="pipeline-completed"))
    for order in (rows, rows[::-1]):
        save(project, order)
        assert fold(load_project(str(project.root))).state.finished == {ID}


def test_a_conflict_that_it_may_have_settled_asks_only_for_the_upgrade(project):
    kept = Chain(START, BLOCK)
    merged = kept + Chain(Block("other"), events=kept.events[:1])
    merged.then(Resolve(kept.obpi.head))
    *rows, resolution = (json.loads(line) for line in merged.lines)
    resolution["cause"] = "voted"
    save(project, [*rows, resolution | {"payload_hash": payload_hash(resolution)}])
    project.write("src/app.py", "x = 2\n")
    project.git("add", "-A")

    project.gz("ledger", "validate")
    assert project.refusal("obpi", "resolve", ID)["code"] == "NEWER_VERSION"
    assert "Upgrade gzhooks" in project.run(BIN / "commit-gate.py", code=1).err


def test_another_tools_later_start_does_not_open_its_run(project):
    theirs = {"event": "pipeline-started", "id": ID, "ts": "2030-01-01T00:00:00Z"}
    save(project, [*ACTIVE["a name"], theirs])
    assert project.judge("src/app.py") == "deny"
