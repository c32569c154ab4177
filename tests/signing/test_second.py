"""A reviewer's attestation of a run that is completed."""

import shlex

import pytest

from gzhooks.ledger.fold import fold
from gzhooks.project.config import load_project
from tests.change.support import long, squash
from tests.delivery.support import Scripted
from tests.signing.support import (
    codes,
    follow_hint,
    problems,
    second,
    sign_off,
    trust,
    type_git_lines,
)
from tests.support import AGENT

CHANGE = {"src/app.py": "x = 2\n"}
TWO_PEOPLE = ("--signers", "2")


@pytest.fixture
def obpi(branch, keys):
    return sign_off(branch, keys.one, CHANGE)


def test_two_signers_takes_a_second_person(branch, keys, obpi):
    assert codes(branch, *TWO_PEOPLE) == ["TOO_FEW_SIGNERS"]

    said = second(branch, keys.two, obpi, cwd="src").out
    assert "changed  src/app.py  +1 -1" in said
    type_git_lines(branch, said, cwd="src")

    assert codes(branch, *TWO_PEOPLE) == []
    assert codes(branch, "--signers", "3") == ["TOO_FEW_SIGNERS"]
    last = branch.events()[-1]
    assert (last["event"], last["cause"]) == ("pipeline-resumed", "session")
    report = branch.gz("report", "main..HEAD").out
    assert "attested by `Dev One`, `Dev Two`" in report
    for person in (keys.one, keys.two):
        assert f"Signed by `{person.email}`, with a key that records no touch" in report


def test_it_leaves_the_run_completed_without_decoding_it_at_each_fold(
    branch, keys, obpi
):
    second(branch, keys.two, obpi)
    folded = fold(load_project(str(branch.root)))
    assert (folded.state.ended[obpi].ending, folded.histories) == ("completed", {})
    assert branch.state() == {}


def test_without_the_flag_it_says_that_nothing_was_recorded(branch, keys, obpi):
    before = branch.events()
    said = branch.attest(obpi, env=keys.two.env).out
    assert "Nothing was recorded" in said
    assert f"gz obpi attest {obpi} --second" in said
    assert branch.events() == before


def test_a_repeat_records_nothing(branch, keys, obpi):
    second(branch, keys.two, obpi)
    second(branch, keys.three, obpi)
    before = branch.events()
    for person in (keys.one, keys.two, keys.three):
        assert "Nothing was recorded" in second(branch, person, obpi).out
    assert branch.events() == before


def test_an_unsigned_second_is_shown_and_does_not_count(branch, keys, obpi):
    assert "NOT SIGNED" in second(branch, keys.three, obpi).out
    branch.commit()
    assert codes(branch, *TWO_PEOPLE) == ["NOT_SIGNED"]
    assert "**Not signed** by `Dev Three`" in branch.gz("report", "main..HEAD").out


def test_it_needs_a_human_and_a_completed_run(branch, keys, obpi):
    def refusal(*flags, **options):
        answer = second(branch, keys.two, obpi, "--json", *flags, code=1, **options)
        return answer.json["error"]["code"]

    assert refusal(env=keys.two.env | AGENT) == "HUMAN_REQUIRED"
    assert refusal("--change", "no-such") == "NO_RUN"
    branch.gz("reopen")
    assert refusal() == "BAD_STAGE"
    assert branch.events()[-1]["event"] == "pipeline-started"


def test_two_reviewers_never_conflict_and_neither_is_lost(project, keys):
    trust(project, keys.one, keys.two, keys.three)
    adapter = Scripted(project)
    project.commit()
    project.git("switch", "-qc", "work")
    obpi = sign_off(project, keys.one, CHANGE)
    for name, person in (("second", keys.two), ("third", keys.three)):
        project.git("switch", "-qc", name, "work")
        second(project, person, obpi)
        project.commit(name)
    project.git("switch", "-q", "work")
    project.gz("reopen", env=keys.one.env)
    project.commit()
    for name in ("second", "third"):
        project.git("merge", "-q", "--no-edit", name)

    assert codes(project, "--signers", "3") == []
    assert project.gz("ledger", "validate", "--json").json["valid"]
    assert project.state()[obpi]["gzhooks"]["owners"] == [keys.one.email]
    log = project.gz("log", obpi, "--json").json
    summaries = [event["summary"] for event in log["runs"][0]["events"]]
    assert summaries[-2:] == [
        f"also attested by {person.name}, signed as {person.email}: Agreed"
        for person in (keys.two, keys.three)
    ]
    assert log["other_events"] == []
    project.gz("ledger", "drain")
    delivered = {call["event"]["payload_hash"] for call in adapter.calls}
    assert delivered == {event["payload_hash"] for event in project.events()}


def test_each_run_on_the_branch_takes_its_own_and_the_next_is_named(branch, keys, obpi):
    sign_off(branch, keys.one, {"src/app.py": "x = 3\n"}, obpi=obpi)

    *_, advice, command, _, _ = second(branch, keys.two, obpi).out.splitlines()
    branch.commit()

    (problem,) = problems(branch, *TWO_PEOPLE)
    assert problem["hint"].endswith(command)
    patch = branch.gz(*shlex.split(advice.split("`")[1])[1:]).out
    assert "-x = 1\n+x = 2\n" in patch
    assert "another" not in branch.gz(*shlex.split(command)[1:], env=keys.two.env).out
    branch.commit()
    assert codes(branch, *TWO_PEOPLE) == []


def test_nobody_attests_what_their_clone_cannot_show(branch, keys, obpi, tmp_path):
    sign_off(branch, keys.one, {"src/app.py": long()}, obpi=obpi)
    squash(branch)
    branch.git("switch", "-q", "main")
    clone = branch.clone(tmp_path / "clone", "--branch=work")

    error = second(clone, keys.two, obpi, "--json", code=1).json["error"]

    assert "cannot show you" in error["message"]
    command = error["hint"].splitlines()[-1]
    afresh = clone.gz(*command.split()[1:], "--json", stdin="y\n", env=keys.one.env)
    (problem,) = problems(clone, *TWO_PEOPLE, span="origin/main..HEAD")
    assert afresh.json["obpi_id"] in problem["hint"]
    follow_hint(clone, problem, keys.two)
    assert codes(clone, *TWO_PEOPLE, span="origin/main..HEAD") == []


def test_a_reviewer_whom_only_the_trunk_lists_yet_signs(branch, keys, obpi):
    branch.git("switch", "-q", "main")
    trust(branch, keys.three)
    branch.git("switch", "-q", "work")

    follow_hint(branch, problems(branch, *TWO_PEOPLE)[0], keys.three)

    assert codes(branch, *TWO_PEOPLE) == []
