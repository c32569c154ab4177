"""A fold that skips the files of finished OBPIs answers as one that reads them all."""

import random
from contextlib import suppress

import pytest
from msgspec.structs import replace

from gzhooks.errors import GzError
from gzhooks.ledger.files import every_line, list_ledger
from gzhooks.ledger.fold import fold
from gzhooks.pipeline.commands import Start
from gzhooks.project.config import load_project
from gzhooks.runs.session import Session
from tests.audit.support import gate_refusal, guard_refusal, passes
from tests.chains import ABORT, CYCLE, REOPEN, START, TERMS, Chain, seeded

OBPI = "OBPI-0.1.0-01-login"
FILE = f".gzkit/ledger/{OBPI}.jsonl"


@pytest.fixture
def team(repo):
    return repo.init("--team")


def both_folds(repo):
    """The state with and without the last lines' help."""
    project = load_project(str(repo.root))
    whole = every_line(project)
    quick, slow = fold(project).state, fold(project, files=lambda: whole).state
    quick.ended = {key: replace(each, ts="") for key, each in quick.ended.items()}
    return quick, slow


@seeded(20, quick=2)
def test_with_forks_repeats_and_lines_in_any_file_and_order(team, seed):
    chance, seen = random.Random(seed), set()
    for _ in range(60):
        chain = Chain(*CYCLE[: chance.choice([2, 5, 5, 5])])
        for command in chance.choice([(), (), (ABORT,), (REOPEN,), (REOPEN, ABORT)]):
            with suppress(GzError):
                chain.then(command)
        lines = chain.lines
        if chance.random() < 0.3:
            lines = Chain(ABORT, events=chain.events[:1]).lines[1:] + lines
        if chance.random() < 0.2:
            lines = chance.sample(lines, len(lines)) + chance.choices(lines, k=1)
        moved = chance.choice([0, 0, 0, 1, 3])
        team.write(".gzkit/ledger.jsonl", b"".join(lines[:moved]))
        team.write(FILE, b"".join(lines[moved:]))

        quick, slow = both_folds(team)

        assert quick == slow
        seen.add(bool(list_ledger(load_project(str(team.root))).finished))
    assert seen == {True, False}


def test_a_second_attestation_leaves_a_file_finished(team):
    team.start()
    team.write("src/app.py", "x = 2\n")
    team.gz("done", stdin="y\n")
    second = ("obpi", "attest", OBPI, "--second", "--attestor", "Two", "--text", "Good")
    team.gz(*second, env={"GIT_AUTHOR_EMAIL": "two@example.com"})

    assert team.events()[-1]["event"] == "pipeline-resumed"
    assert list(list_ledger(load_project(str(team.root))).finished) == [OBPI]
    quick, slow = both_folds(team)
    assert quick == slow


@pytest.mark.parametrize("damage", [b"<<<<<<< HEAD\n", b"{]\n"])
@pytest.mark.parametrize("at", [0, 3, 7])
def test_a_damaged_line_in_a_finished_file_still_stops_a_writer(team, damage, at):
    lines = Chain(*CYCLE).lines
    team.write(FILE, b"".join([*lines[:at], damage, *lines[at:]]))
    assert f"{FILE}:{at + 1}: " in team.gz("start", "New", "--allow", "src", code=1).err


def test_a_line_that_was_replaced_is_found_by_the_commit_check_and_by_a_repair(team):
    lines = Chain(*CYCLE).lines
    team.write(FILE, b"".join(lines))
    team.commit()
    team.write(FILE, b"".join([lines[0], b"{]\n", *lines[2:]]))

    assert f"{FILE}:2: " in guard_refusal(team)
    assert f"{FILE}:2: " in team.gz("state", "--repair", code=1).err
    assert f"{FILE}:2: " in team.gz("ledger", "validate", code=1).out


@pytest.mark.parametrize("by", ["git", "another command"])
def test_a_writer_sees_a_finished_run_that_is_reopened_while_it_works(team, by):
    team.start()
    team.gz("done", stdin="y\n")
    if by == "git":
        team.git("switch", "-qc", "reopened")
        team.gz("reopen")
        team.commit()
        team.git("switch", "-q", "main")

    with Session(load_project(str(team.root)), print) as session:
        assert not session.state.unfinished
        team.git("switch", "-q", "reopened") if by == "git" else team.gz("reopen")

        with pytest.raises(GzError, match=f"{OBPI} is still active"):
            session.record("OBPI-0.1.0-02-other", Start(TERMS))


def test_the_commit_check_reads_what_is_staged_where_the_disk_differs(team):
    chain = Chain(*CYCLE)
    team.write(FILE, b"".join(chain.lines))
    team.commit()
    team.write("src/app.py", "x = 2\n")
    team.write(FILE, b"".join(chain.then(REOPEN).lines))
    assert "its events are not staged" in gate_refusal(team, add=("src",))

    team.git("add", "-A")
    team.write(FILE, b"".join(chain.then(ABORT).lines))
    assert passes(team, add=()) == ""


def test_a_trailer_is_never_taken_from_another_commits_check(team):
    team.gz("init")
    team.write(FILE, b"".join(Chain(START).lines))
    team.write("src/app.py", "x = 2\n")
    team.commit()
    assert (team / ".gzkit/cache/staged").exists()
    team.git("reset", "-q", "--hard", "HEAD^")
    team.write("src/app.py", "x = 3\n")

    team.git("commit", "-qam", "Sneak", "--no-verify")

    assert team.git("log", "-1", "--format=%B") == "Sneak"
