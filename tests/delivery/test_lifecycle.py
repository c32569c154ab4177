import json

import msgspec
import pytest

from gzhooks.delivery import jsonfile, lifecycle
from tests.delivery.support import (
    LONG,
    R1,
    R2,
    R3,
    SPEC,
    Scripted,
    capped,
    edit,
    evidence,
    mutants,
)


@pytest.mark.parametrize("name", ["camel", "ce"])
def test_a_real_file_loads_verifies_and_saves_byte_for_byte(corpus, name):
    data = (corpus / f"lifecycle/{name}.lifecycle.json").read_bytes()
    assert jsonfile.pretty(lifecycle.parse_document(data, name)) == data


def test_the_hash_vectors_match(corpus):
    vectors = json.loads((corpus / "lifecycle/vectors.json").read_bytes())
    rest = {
        "event_id": "",
        "revision": 1,
        "occurred_at": "",
        "delivery": {"status": "pending", "attempts": 0},
    }
    for vector in vectors:
        key = vector["payload"].pop("phase_key", None)
        event = msgspec.convert(
            {**vector["payload"], **rest, "payload_hash": "0" * 64}, lifecycle.PlanEvent
        )
        assert lifecycle.canonical_payload(event, key).decode() == vector["canonical"]
        assert lifecycle.payload_hash(event, key) == vector["payload_hash"]
    assert vectors


def test_a_real_plan_is_carried_on_to_plan_closed(corpus, repo):
    data = (corpus / "lifecycle/ce.lifecycle.json").read_bytes()
    before = json.loads(data)
    spec, folder = before["plan"]["spec_dir"], before["plan"]["plan_dir"]
    file = repo.write(f"{spec}/lifecycle.json", data)
    repo.write(f"{folder}/execution-plan/phase-2.md", "Phase 2")
    repo.write(f"{folder}/reviews/closeout-phase-1.md", "Closed")
    phase_2 = ("--artifact", "plan:phase-evidence:execution-plan/phase-2.md")
    closeout = (
        "--artifact",
        "plan:closeout-snapshot:reviews/closeout-phase-1.md",
        "--phase",
        "1",
    )

    repo.gz("lifecycle", "transition", spec, "phase-closed", *closeout, "--stacked")
    repo.gz("lifecycle", "transition", spec, "phase-complete", *phase_2)
    repo.gz("lifecycle", "transition", spec, "plan-closed", *phase_2)

    after = json.loads(file.read_bytes())
    assert after["events"][:2] == before["events"]
    assert (
        after["events"][4]["event_id"] == f"{before['plan']['plan_id']}:plan-closed:r5"
    )
    phases = {"phase-1": "COMPLETE", "phase-2": "COMPLETE"}
    assert after["plan"]["state"] == {
        "approval": "APPROVED",
        "phase_status": phases,
        "status": "DONE",
    }
    assert after["plan"]["plan_dir"] == folder


def first(**fields):
    return lambda value: value["events"][0].update(fields)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (
            lambda value: value["events"][0]["artifact_refs"][0].update(
                sha256="0" * 64
            ),
            "BAD_PAYLOAD_HASH",
        ),
        (
            lambda value: value["plan"]["state"].update(
                phase_status={"phase-2": "COMPLETE"}
            ),
            "BAD_PAYLOAD_HASH",
        ),
        (lambda value: value.update(schema=3), "SCHEMA_UNSUPPORTED"),
        (lambda value: value["plan"].update(plan_id="other"), "PLAN_MISMATCH"),
        (
            lambda value: value["events"].append(value["events"][0]),
            "INTEGRITY_CONFLICT",
        ),
        (lambda value: value["events"].append(7), "NOT_OBJECT"),
        (lambda value: value["events"][0].pop("proof_ref"), "MISSING_FIELD"),
        (first(note="lost on saving"), "UNKNOWN_FIELD"),
        (first(type="spec-rejected"), "UNKNOWN_TYPE"),
        (first(revision=0), "BAD_REVISION"),
        (first(revision=9), "BAD_EVENT_ID"),
        (first(occurred_at="yesterday"), "BAD_TIMESTAMP"),
        (first(artifact_refs=[]), "BAD_ARTIFACT"),
        (first(proof_ref=1), "BAD_PROOF"),
        (first(delivery={"status": "skipped", "attempts": 0}), "BAD_DELIVERY"),
        (
            first(
                delivery={
                    "status": "retryable",
                    "attempts": 1,
                    "next_attempt_at": "soon",
                }
            ),
            "BAD_DELIVERY",
        ),
    ],
)
def test_an_edited_document_is_refused_on_load(plan, change, code):
    plan.advance("phase-complete")
    plan.advance("phase-closed", 1, "--stacked")
    edit(plan.file, change)
    assert plan.refused("drain")["code"] == f"LIFECYCLE_{code}"


def test_a_document_as_windows_saves_it_reads_the_same(plan):
    plan.finish()
    plan.file.write_bytes(
        b"\xef\xbb\xbf" + plan.file.read_bytes().replace(b"\n", b"\r\n").rstrip()
    )
    adapter = Scripted(plan.repo)
    plan.drain()
    assert adapter.ids == [R1, R2, R3]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.encode("utf-16"), "not UTF-8"),
        (
            lambda text: f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> other\n".encode(),
            "conflict markers",
        ),
        (lambda text: b"", "truncated"),
    ],
)
def test_an_unreadable_document_is_refused_with_the_cause(plan, spoil, cause):
    plan.approve()
    plan.file.write_bytes(spoil(plan.file.read_text()))
    error = plan.refused(
        "transition", "spec-approved", "--artifact", "spec:spec:spec.md"
    )
    assert error["code"] == "LIFECYCLE_CORRUPT"
    assert cause in error["message"]


def test_sizes_past_the_limits_are_refused_in_little_memory(plan):
    plan.approve()
    edit(plan.file, first(proof_ref="x" * 15 * 2**20))
    assert (
        "limit of 64 KiB" in capped(plan.repo, "lifecycle", "drain", SPEC, code=1).err
    )
    with plan.file.open("ab") as file:
        file.truncate(2**31)
    assert (
        "limit of 16 MiB" in capped(plan.repo, "lifecycle", "drain", SPEC, code=1).err
    )
    plan.file.unlink()


def test_a_damaged_document_is_used_or_refused_but_never_crashes(plan):
    plan.advance("phase-complete", 1, "--stacked")
    plan.advance("phase-closed")
    plan.repo.gz("adapter", "add", "--", "false")
    plan.drain()
    commands = [
        ("drain",),
        ("transition", "plan-closed", "--artifact", evidence(1)),
        ("repair",),
    ]
    outcomes = set()
    for number, data in enumerate(
        mutants(plan.file.read_bytes(), 30_000 if LONG else 300)
    ):
        plan.file.write_bytes(data)
        error = plan.gz(*commands[number % 3], "--json", code=None).json["error"]
        if error:
            assert error["code"].startswith("LIFECYCLE_"), (error, data)
            assert plan.file.read_bytes() == data
        outcomes.add(error and error["code"])
    assert {None, "LIFECYCLE_CORRUPT", "LIFECYCLE_BAD_DELIVERY"} <= outcomes
