import json

import pytest

from tests.delivery.support import R1, R2, REGISTRATION, SPEC, Scripted, edit


def changed(**fields):
    return lambda path: edit(path, lambda registration: registration.update(fields))


def trusted(repo):
    return [
        adapter["trusted"]
        for adapter in repo.gz("adapter", "list", "--json").json["adapters"]
    ]


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda path: path.unlink(), "NOT_REGISTERED"),
        (lambda path: path.write_text("{"), "REGISTRATION_MALFORMED"),
        (changed(argv=[]), "REGISTRATION_INVALID"),
        (changed(timeout_ms=600_001), "REGISTRATION_INVALID"),
        (changed(events=["spec_approved"]), "REGISTRATION_INVALID"),
        (changed(adapter_contract=3), "CONTRACT_MISMATCH"),
        (changed(events=["pipeline-started"]), "NOT_SUBSCRIBED"),
        (changed(argv=["./absent"]), "NOT_EXECUTABLE"),
        (
            changed(argv=["@pocketto-runtime-argv-v1", "@pocketto-node"]),
            "NOT_EXECUTABLE",
        ),
        (changed(push_consent={"force": False}), "UNTRUSTED"),
    ],
)
def test_without_a_usable_adapter_nothing_is_called_written_or_spent(plan, spoil, code):
    plan.finish()
    adapter = Scripted(plan.repo)
    spoil(plan.repo / REGISTRATION)
    before = plan.snapshot()

    (report,) = plan.drain("--wait")

    assert (report["event_id"], report["status"], report["reason"]) == (
        R1,
        "pending",
        "adapter-unavailable",
    )
    assert (report["error"]["code"], report["error"]["retryable"]) == (
        f"ADAPTER_{code}",
        True,
    )
    assert report["next_step"]
    assert (adapter.ids, plan.snapshot()) == ([], before)


def test_a_registration_that_came_through_git_runs_only_once_trusted(plan, tmp_path):
    plan.approve()
    adapter = Scripted(plan.repo)
    plan.repo.commit()
    clone = plan.repo.clone(tmp_path / "clone")

    assert "gz adapter trust" in clone.gz("lifecycle", "drain", SPEC).text
    assert (trusted(plan.repo), trusted(clone), adapter.ids) == ([True], [False], [])
    clone.gz("adapter", "trust", cwd="docs")
    clone.gz("lifecycle", "drain", SPEC)

    assert adapter.ids == [R1]


def test_the_trust_flag_is_for_one_drain(plan):
    plan.approve()
    adapter = Scripted(plan.repo)
    changed(timeout_ms=20_000)(plan.repo / REGISTRATION)

    plan.drain("--trust")

    assert (adapter.ids, trusted(plan.repo)) == ([R1], [False])


def test_trust_survives_an_editor_that_changes_only_the_layout(repo):
    Scripted(repo)
    text = json.dumps(
        json.loads((repo / REGISTRATION).read_text()), indent=8, sort_keys=True
    )
    repo.write(REGISTRATION, "\ufeff" + text.replace("\n", "\r\n"))
    assert trusted(repo) == [True]


def test_a_contract_1_adapter_is_not_sent_phase_closed(plan):
    plan.approve()
    plan.advance("phase-complete")
    plan.advance("phase-closed", 1, "--stacked")
    adapter = Scripted(plan.repo)
    changed(adapter_contract=1)(plan.repo / REGISTRATION)

    plan.drain("--trust")

    assert (adapter.ids, plan.statuses) == ([R1, R2], ["succeeded"] * 3)


def test_add_keeps_each_word_as_typed_and_overwrites_only_on_request(repo):
    assert trusted(repo) == []
    argv = ["echo", "$(touch x); y", "--", "--help"]
    repo.gz("adapter", "add", "--event", "plan-closed", "--", *argv, cwd="src")
    repo.gz("adapter", "add", "--event", "plan-closed", "--", *argv)

    assert "--replace" in repo.gz("adapter", "add", "--", "true", code=1).err

    expected = {
        "schema": 1,
        "adapter_contract": 2,
        "argv": argv,
        "events": ["plan-closed"],
        "timeout_ms": 30000,
    }
    assert (repo / REGISTRATION).read_text() == json.dumps(expected, indent=2) + "\n"


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        (["add"], 2),
        (["add", "--", "true", ""], 2),
        (["add", "--timeout-ms", "0", "--", "true"], 2),
        (["add", "--event", "nope", "--", "true"], 2),
        (["list", "--", "true"], 2),
        (["add", "--", "./absent"], 1),
        (["trust"], 1),
    ],
)
def test_a_bad_command_registers_nothing(repo, argv, code):
    repo.gz("adapter", *argv, code=code)
    assert not (repo / REGISTRATION).exists()
