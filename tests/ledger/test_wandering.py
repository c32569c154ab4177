"""Random moves in git, against a model of where each event belongs."""

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.chains import SCALE
from tests.ledger.wanderer import Wanderer


@pytest.mark.parametrize(
    ("number", "examples"),
    [
        (1, 6),
        pytest.param(2, 30, marks=pytest.mark.full),
        pytest.param(3, 30, marks=pytest.mark.full),
    ],
)
def test_no_event_is_lost_or_turns_up_where_it_does_not_belong(
    templates, number, examples
):
    options = settings(
        max_examples=examples * SCALE,
        stateful_step_count=25,
        deadline=None,
        database=None,
        # Each example takes seconds, so shrinking one would take hours.
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    machine = seed(number)(lambda: Wanderer(templates))
    run_state_machine_as_test(machine, settings=options)
