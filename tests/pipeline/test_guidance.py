from typing import get_args

import pytest
from msgspec.structs import replace

from gzhooks.hints import Program
from gzhooks.pipeline import NextStep
from gzhooks.pipeline.commands import Start
from gzhooks.pipeline.guidance import human_action, next_step
from tests.chains import ABORT, BLOCK, CYCLE, FAIL, PASS, START, TERMS, VERIFY, Chain

EXCEPTION = Start(replace(TERMS, execution_mode="exception"))
STARTED = Chain(START)
CONFLICT = (STARTED.branch(BLOCK) + STARTED.branch(VERIFY, PASS)).obpi


def after(*commands, **changes):
    obpi = Chain(*commands).obpi
    return replace(obpi, run=replace(obpi.run, **changes)) if changes else obpi


# given this OBPI, then this step, and whether a human is asked to act
STEPS = [
    (after(), "start", False),
    (after(START, ABORT), "start", False),
    (after(START), "verify", False),
    (after(START, VERIFY), "verify", False),
    (after(START, VERIFY, FAIL), "verify", False),
    (after(START, VERIFY, PASS, verification=None), "verify", False),
    (after(START, VERIFY, PASS), "attest", True),
    (after(EXCEPTION, VERIFY, PASS), "self-close", False),
    (after(*CYCLE[:4]), "sync", False),
    (after(*CYCLE), "reopen", False),
    (after(START, VERIFY, PASS, BLOCK), "resume", False),
    (after(START, replace(BLOCK, action="Get a key")), "resume", True),
    (after(START, driver="other"), "verify", False),
    (after(START, BLOCK, driver="gzkit"), "gzkit", False),
    (after(START, VERIFY, PASS, driver="gzkit"), "gzkit", True),
    (after(START, BLOCK, needs_upgrade=True), "upgrade", True),
    (CONFLICT, "resolve", False),
]


@pytest.mark.parametrize(("obpi", "step", "needs_human"), STEPS)
def test_a_run_has_one_next_step(obpi, step, needs_human):
    assert next_step(obpi) == step
    assert bool(human_action(obpi, Program("gz"))) == needs_human


def test_the_table_reaches_every_step():
    assert {step for _, step, _ in STEPS} == set(get_args(NextStep))
