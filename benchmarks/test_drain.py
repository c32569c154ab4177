"""What the outbox adds to the cost of running an adapter."""

import json
import subprocess
import sys

import pytest

from tests.delivery.pipeline import chain, record

EVENTS = 1000
# Each does the least that an adapter can, which leaves the outbox's share as large as
# it can be.
PYTHON = """import json, sys
event_id = json.load(open(sys.argv[1]))["event_id"]
print(json.dumps({"event_id": event_id, "status": "succeeded"}))"""
SHELL = (
    r"""exec sed -n 's/^{"event_id": *\("[^"]*"\).*/"""
    r"""{"event_id":\1,"status":"succeeded"}/p' "$1" """
)


@pytest.mark.parametrize(
    ("name", "rounds", "argv"),
    [
        ("Python", 3, [sys.executable, "-c", PYTHON]),
        ("shell", 7, ["sh", "-c", SHELL, "sh"]),
    ],
    ids=["python", "shell"],
)
def test_draining_costs_little_more_than_the_adapter_alone(
    repo, race, ratio, budget, name, rounds, argv
):
    record(
        repo, *(event for number in range(EVENTS // 10) for event in chain(number, 10))
    )
    repo.gz("adapter", "add", "--", *argv)
    event_file = repo.write(
        "event.json", json.dumps({"event_id": "OBPI-0.1.0-01-work:pipeline-started:r1"})
    )

    def drain():
        (repo / "sent").unlink(missing_ok=True)
        assert (
            repo.spawn("ledger", "drain", "--state", "sent").out
            == f"Delivered {EVENTS:,} events.\n"
        )

    def loop():
        for _ in range(EVENTS):
            subprocess.run(
                [*argv, event_file, "--json", "--contract", "3"],
                stdout=subprocess.PIPE,
                check=True,
            )

    times = race(drain, rounds=rounds, loop=loop)
    detail = f"{min(times['subject']):.1f} s against {min(times['loop']):.1f} s"
    budget(
        f"drain {EVENTS:,} events, {name} adapter",
        ratio(times["subject"], times["loop"]),
        at_most=1.5,
        detail=detail,
    )
