"""Random moves in git, against a model of where each event belongs."""

import pytest

from tests.chains import SCALE
from tests.ledger.wanderer import Wanderer
from tests.machines import run_machine


@pytest.mark.parametrize(
    ("number", "examples"),
    [
        (1, 6),
        pytest.param(2, 30, marks=pytest.mark.full),
        pytest.param(3, 30, marks=pytest.mark.full),
    ],
)
@pytest.mark.quick_cases()
def test_no_event_is_lost_or_turns_up_where_it_does_not_belong(
    templates, number, examples
):
    run_machine(
        lambda: Wanderer(templates), number, examples=examples * SCALE, steps=25
    )
