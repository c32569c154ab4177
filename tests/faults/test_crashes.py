"""After a fault no acknowledged event is lost, writes validate, the gate is right."""

import errno
import json
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gzhooks.ledger.files import append
from gzhooks.ledger.fold import fold
from gzhooks.ledger.validate import validate
from gzhooks.project.config import load_project
from tests.chains import BLOCK, PASS, SCALE, START, VERIFY, Chain
from tests.support import BIN, layouts

LEDGER = ".gzkit/ledger.jsonl"


def check_gate(project):
    """The gate, from whatever the cache holds, agrees with a full fold.

    Gives the run.
    """
    loaded = load_project(str(project.root))
    (obpi,) = fold(loaded).state.unfinished.values()
    assert project.judge("src/app.py") == (
        "pass" if obpi.run.stage in ("implement", "verify") else "deny"
    )
    return obpi.run


def reasons(run):
    return [blocker.reason for blocker in run.blockers]


@pytest.mark.parametrize("padding", [b"", b"\0" * 100], ids=["cut", "nul"])
@pytest.mark.full
def test_the_last_append_cut_at_every_byte(project, padding):
    loaded, before = load_project(str(project.root)), Chain(START, VERIFY)
    after = before.branch(PASS)
    acknowledged, last = b"".join(before.lines), b"".join(after.lines[2:])
    # What the next writer adds, by the number of events that it finds.
    following = {
        count: Chain(BLOCK, events=after.events[:count]).lines[count:]
        for count in (2, 3, 4)
    }
    for cut in range(len(last) + 1):
        project.write(LEDGER, acknowledged + last[:cut] + padding)
        whole = 2 + last[: cut + 1].count(b"\n")
        assert check_gate(project).stage == ("ceremony" if whole == 4 else "verify")
        append(loaded, before.id, following[whole])
        assert (project / LEDGER).read_bytes() == b"".join(
            after.lines[:whole] + following[whole]
        )
        assert not validate(loaded).problems


@layouts
@pytest.mark.parametrize(
    "number",
    [
        errno.ENOSPC,
        pytest.param(errno.EROFS, marks=pytest.mark.full),
        pytest.param(errno.EACCES, marks=pytest.mark.full),
    ],
)
@pytest.mark.quick_cases("28-folder")
def test_each_write_sync_and_rename_fails_in_turn(repo, monkeypatch, flags, number):
    obpi = repo.init(*flags).start()
    calls, failing, outcomes = [], [0], set()

    def faulty(name, real):
        def call(*args, **options):
            writes = name != "open" or set(
                str(args[1:2]) + options.get("mode", "")
            ) & set("wxa")
            if writes and "gzhooks" in sys._getframe(1).f_globals["__name__"]:
                calls.append(name)
                if len(calls) == failing[0]:
                    if name == "write":
                        real(args[0], args[1][:50])
                    raise OSError(number, os.strerror(number))
            return real(*args, **options)

        return call

    for name in ("write", "fsync", "replace", "utime", "makedirs", "unlink"):
        monkeypatch.setattr(os, name, faulty(name, getattr(os, name)))
    monkeypatch.setattr("builtins.open", faulty("open", open))
    for turn in range(1, 200):
        calls.clear()
        failing[0] = turn
        result = repo.gz("obpi", "block", obpi, "--reason", f"turn {turn}", code=None)
        reached, failing[0] = len(calls) >= turn, 0
        if not reached:
            break
        outcomes.add((calls[turn - 1], result.code))
        assert result.code == 0 or os.strerror(number) in result.err
        repo.gz("obpi", "block", obpi, "--reason", "next")
        assert reasons(check_gate(repo)) == [f"turn {turn}"] * (result.code == 0) + [
            "next"
        ]
        repo.gz("obpi", "unblock", obpi)
        repo.gz("ledger", "validate")
        repo.gz("state", "--check")
    assert {
        ("write", 1),
        ("fsync", 1),
        ("fsync", 0),
        ("replace", 0),
        ("open", 0),
    } <= outcomes


@pytest.mark.full
def test_writers_killed_at_random(repo):
    obpi = repo.init().start()
    script = Path(__file__).with_name("kill_writers.py")
    for batch in range(10 * SCALE):
        said = repo.run(sys.executable, script, obpi, batch, 50).out.splitlines()
        assert said.count("killed") == 50
        acknowledged = {line for line in said if line != "killed"}
        repo.gz("obpi", "block", obpi, "--reason", "after")
        recorded = [event.get("blocker_reason") for event in repo.events()]
        assert acknowledged
        assert all(recorded.count(reason) == 1 for reason in acknowledged)
        repo.gz("ledger", "validate")
        repo.gz("obpi", "unblock", obpi)
        repo.commit()


@layouts
@pytest.mark.full
def test_sixteen_writers_and_sixteen_gates_at_once(repo, flags):
    obpi = repo.init(*flags).start("Login", "src/auth/")

    def write(number):
        for turn in range(2 * SCALE):
            repo.spawn("obpi", "block", obpi, "--reason", f"{number}.{turn}")

    def ask(number):
        chance = random.Random(number)
        while not all(writer.done() for writer in writers):
            path, answer = chance.choice(
                [("src/auth/a.py", "pass"), ("src/app.py", "deny")]
            )
            assert repo.gate(path) == answer
            assert all(
                json.loads(marker)["obpi_id"] == obpi
                for marker in repo.markers().values()
            )

    with ThreadPoolExecutor(32) as pool:
        writers = [pool.submit(write, number) for number in range(16)]
        for task in [*(pool.submit(ask, number) for number in range(16)), *writers]:
            task.result()
    expected = [f"{number}.{turn}" for number in range(16) for turn in range(2 * SCALE)]
    assert sorted(event["blocker_reason"] for event in repo.events()[1:]) == sorted(
        expected
    )
    repo.gz("ledger", "validate")
    repo.gz("state", "--check")


def test_a_closed_pipe_is_no_crash(project):
    process = subprocess.Popen(
        [BIN / "gzhooks", "ledger", "schema"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) in ((b"", 1), (b"", -signal.SIGPIPE))
