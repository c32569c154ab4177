import hashlib
import json
import re

import pytest

from tests.delivery.support import PLAN, R1, SPEC, Scripted, capped, edit, evidence

SPEC_HASH = hashlib.sha256(b"spec content\n").hexdigest()


def test_an_approval_is_committed_with_its_state_in_pockettos_envelope(plan):
    result = plan.gz(
        "transition",
        "spec-approved",
        f"--artifact=spec:doc:spec.md:{SPEC_HASH}",
        "--json",
        "--contract",
        "3",
    )

    assert result.out.count("\n") == 1
    assert list(result.json) == [
        "ok",
        "command",
        "cliVersion",
        "contract",
        "data",
        "error",
    ]
    assert [result.json[key] for key in ("ok", "command", "contract", "error")] == [
        True,
        "lifecycle transition",
        3,
        None,
    ]
    assert result.json["data"] == {
        "event_id": R1,
        "plan_id": "demo",
        "type": "spec-approved",
        "revision": 1,
        "status": "pending",
        "plan_dir": None,
        "dispatch": {
            "attempted": False,
            "deferred": True,
            "reason": "no-adapter-registration",
        },
    }
    assert plan.document["plan"] == {
        "plan_id": "demo",
        "spec_dir": SPEC,
        "plan_dir": None,
        "branch": None,
        "state": {"approval": "APPROVED", "phase_status": {}, "status": "IN_PROGRESS"},
        "revision": 1,
    }
    (event,) = plan.document["events"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", event["occurred_at"])
    assert event["delivery"] == {"status": "pending", "attempts": 0}


def test_a_transition_never_calls_the_adapter(plan):
    adapter = Scripted(plan.repo)
    assert (plan.approve()["dispatch"]["reason"], adapter.ids) == (
        "adapter-registered",
        [],
    )


def test_a_repeat_writes_nothing_and_gives_the_original_id_even_after_closure(plan):
    plan.finish()
    before = plan.file.stat().st_ino, plan.snapshot()

    repeat = plan.data(
        "transition", "spec-approved", "--artifact", f"spec:spec:spec.md:{SPEC_HASH}"
    )

    assert (repeat["event_id"], (plan.file.stat().st_ino, plan.snapshot())) == (
        R1,
        before,
    )


@pytest.mark.parametrize(
    ("artifact", "code"),
    [
        ("spec:k:/etc/hostname", "BAD_ARTIFACT_PATH"),
        (f"spec:k:C:\\spec.md:{SPEC_HASH}", "BAD_ARTIFACT_PATH"),
        ("spec:k:\\\\server\\share\\spec.md", "BAD_ARTIFACT_PATH"),
        ("spec:k:../demo/spec.md", "BAD_ARTIFACT_PATH"),
        ("spec:k:a\\..\\spec.md", "BAD_ARTIFACT_PATH"),
        ("spec:k:./", "BAD_ARTIFACT_PATH"),
        ("spec:k:", "BAD_ARTIFACT_PATH"),
        ("spec:k:outside.md", "ARTIFACT_ESCAPE"),
        ("spec:k:absent.md", "ARTIFACT_MISSING"),
        ("spec:k:folder", "ARTIFACT_MISSING"),
        ("repo:k:spec.md", "BAD_ARTIFACT_ROOT"),
        ("plan:k:phase-1.md", "BAD_ARTIFACT_ROOT"),
        ("spec::spec.md", "BAD_ARTIFACT"),
        (f"spec:k:spec.md:{SPEC_HASH.upper()}", "BAD_ARTIFACT_HASH"),
        (f"spec:k:spec.md:{'0' * 64}", "ARTIFACT_STALE"),
    ],
)
def test_a_bad_artifact_is_refused_before_anything_is_written(plan, artifact, code):
    (plan.repo / SPEC / "outside.md").symlink_to(plan.repo / "README.md")
    (plan.repo / SPEC / "folder").mkdir()
    error = plan.refused(
        "transition", "spec-approved", "--artifact", artifact, "--plan-dir", PLAN
    )
    assert error["code"] == f"LIFECYCLE_{code}"


@pytest.mark.parametrize("path", ["..notes/spec.md", "at 10:30.md", "spéc 😀.md"])
def test_unusual_names_are_kept_as_typed(plan, path):
    plan.repo.write(f"{SPEC}/{path}", "spec content\n")

    plan.gz("transition", "spec-approved", "--artifact", f"spec:k:{path}:")

    assert (
        f'"path": "{path}",\n          "sha256": "{SPEC_HASH}"' in plan.file.read_text()
    )


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        (["approved", "--artifact", "spec:k:spec.md"], "UNKNOWN_TYPE"),
        (["spec-approved"], "BAD_ARTIFACT"),
        (["spec-approved", "--artifact", "spec:other-kind:spec.md"], "BAD_STATE"),
        (["phase-complete", "--artifact", evidence(1)], "PLAN_DIR_REQUIRED"),
        (["plan-closed", "--artifact", "spec:k:spec.md"], "PLAN_DIR_REQUIRED"),
        (
            ["phase-complete", "--artifact", evidence(1), "--plan-dir", "absent"],
            "ARTIFACT_MISSING",
        ),
        (
            ["phase-complete", "--artifact", "spec:k:spec.md", "--plan-dir", PLAN],
            "PHASE_KEY_REQUIRED",
        ),
        (
            ["phase-closed", "--artifact", evidence(1), "--plan-dir", PLAN],
            "SCHEMA_UNSUPPORTED",
        ),
        (
            [
                "phase-closed",
                "--artifact",
                evidence(1),
                "--plan-dir",
                PLAN,
                "--stacked",
            ],
            "BAD_STATE",
        ),
    ],
)
def test_an_illegal_transition_is_refused(plan, argv, code):
    plan.approve()
    assert plan.refused("transition", *argv)["code"] == f"LIFECYCLE_{code}"


@pytest.mark.parametrize("kind", ["phase-complete", "phase-closed", "plan-closed"])
def test_nothing_new_follows_plan_closed(plan, kind):
    plan.finish()
    assert (
        plan.refused("transition", kind, "--artifact", evidence(2))["code"]
        == "LIFECYCLE_BAD_STATE"
    )


def test_a_reused_id_with_another_payload_is_an_integrity_conflict(plan):
    plan.approve()
    edit(plan.file, lambda document: document["plan"].update(revision=0))
    error = plan.refused(
        "transition", "spec-approved", "--artifact", "spec:other-kind:spec.md"
    )
    assert error["code"] == "LIFECYCLE_INTEGRITY_CONFLICT"


def test_a_phase_is_named_not_counted(plan):
    plan.advance("phase-complete", 2)
    plan.repo.write(f"{PLAN}/phase-2.md", "reviewed again")
    plan.advance("phase-complete", 2)
    plan.gz(
        "transition",
        "phase-complete",
        "--artifact",
        "spec:notes:spec.md",
        "--phase",
        "5",
    )

    assert plan.document["plan"]["state"]["phase_status"] == {
        "phase-2": "COMPLETE",
        "phase-5": "COMPLETE",
    }
    error = plan.refused(
        "transition",
        "phase-complete",
        "--artifact",
        "spec:notes:spec.md",
        "--phase",
        "6",
    )
    assert error["code"] == "LIFECYCLE_BAD_STATE"


def test_the_plan_directory_is_remembered_from_the_project_root(plan):
    argv = ["lifecycle", "transition", "spec/demo/", "phase-complete", "--artifact"]
    plan.repo.gz(*argv, evidence(1), "--plan-dir", "plans/demo", cwd="docs")
    plan.repo.gz(*argv, evidence(2), cwd="docs")

    stored = plan.document["plan"]
    assert (
        stored["spec_dir"],
        stored["plan_dir"],
        stored["branch"],
        stored["revision"],
    ) == (
        SPEC,
        PLAN,
        "main",
        2,
    )


def test_a_phase_closes_once_in_a_stacked_plan(plan):
    plan.advance("phase-complete", 1, "--stacked")
    plan.advance("phase-complete", 2)
    closed = plan.advance("phase-closed", 2)

    assert plan.advance("phase-closed", 2) == closed
    again = (
        "transition",
        "phase-closed",
        "--artifact",
        evidence(2),
        "--artifact",
        "spec:k:spec.md",
    )
    assert "closes only once" in plan.refused(*again)["message"]
    assert plan.advance("phase-closed", 1)["event_id"] == "demo:phase-closed:r4"
    document = plan.document
    base = {"branch": "main", "sha": plan.repo.git("rev-parse", "HEAD")}
    assert (document["schema"], document["plan"]["phase_branches"]) == (
        2,
        {"mode": "stacked", "root_base": base},
    )
    assert document["plan"]["phases"] == {
        "phase-1": {"branch": "pocket/demo/phase-1", "base_branch": "main"},
        "phase-2": {
            "branch": "pocket/demo/phase-2",
            "base_branch": "pocket/demo/phase-1",
        },
    }


def test_stacking_needs_a_branch(plan):
    plan.repo.git("switch", "--detach", "-q")
    error = plan.refused(
        "transition", "spec-approved", "--artifact", "spec:k:spec.md", "--stacked"
    )
    assert error["code"] == "LIFECYCLE_BRANCH_REQUIRED"


def test_an_event_may_fill_64_kib_and_no_more(plan):
    plan.approve()
    room = (
        65_536
        - len(json.dumps(plan.document["events"][0], separators=(",", ":")))
        + len("spec")
    )
    plan.file.unlink()
    argv = ("lifecycle", "transition", SPEC, "spec-approved", "--artifact")

    assert (
        "limit of 64 KiB"
        in capped(plan.repo, *argv, f"spec:{'k' * (room + 1)}:spec.md", code=1).err
    )
    assert not plan.file.exists()
    plan.repo.gz(*argv, f"spec:{'k' * room}:spec.md")
    Scripted(plan.repo, {"proof_ref": "issue:1"})
    assert plan.drain()[0]["status"] == "succeeded"


def test_a_write_that_fails_leaves_the_old_document(plan):
    plan.approve()
    before = plan.snapshot()
    argv = [
        "gzhooks",
        "lifecycle",
        "transition",
        SPEC,
        "plan-closed",
        "--plan-dir",
        PLAN,
        "--json",
    ]

    result = plan.repo.run(
        "sh",
        "-c",
        'ulimit -f 1; exec "$@"',
        "sh",
        *argv,
        "--artifact",
        evidence(1),
        code=1,
    )

    assert (result.json["error"]["code"], plan.snapshot()) == (
        "LIFECYCLE_PERSISTENCE",
        before,
    )


@pytest.mark.parametrize(
    ("argv", "command", "code"),
    [
        ([], "lifecycle", "USAGE"),
        (["drain"], "lifecycle", "USAGE"),
        (["dance", SPEC], "lifecycle", "UNKNOWN_SUBCOMMAND"),
        (["drain", SPEC, "--fast"], "cli", "UNKNOWN_FLAG"),
        (["transition", SPEC, "spec-approved", "--artifact"], "cli", "MISSING_VALUE"),
        (
            ["transition", SPEC, "spec-approved", "--artifact", "spec.md"],
            "lifecycle",
            "USAGE",
        ),
        (["transition", SPEC, "plan-closed", "--phase", "1"], "lifecycle", "USAGE"),
        (["drain", SPEC, "--contract", "three"], "cli", "BAD_CONTRACT"),
        (["--contract=2", "drain", SPEC], "lifecycle", "CONTRACT_MISMATCH"),
        (["drain", "absent"], "lifecycle", "LIFECYCLE_BAD_SPEC_DIR"),
        (["drain", ".git"], "lifecycle", "LIFECYCLE_BAD_PLAN_ID"),
        (["drain", SPEC], "lifecycle", "LIFECYCLE_NOT_FOUND"),
    ],
)
def test_every_failure_exits_1_with_pockettos_code(plan, argv, command, code):
    envelope = plan.repo.gz("lifecycle", *argv, "--json", code=1).json
    assert [envelope[key] for key in ("ok", "command", "data")] == [
        False,
        command,
        None,
    ]
    assert envelope["error"]["code"] == code
    assert plan.repo.gz("lifecycle", *argv, code=1).out == ""
