"""Random teamwork, against an oracle that remembers what each review showed."""

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.chains import SCALE
from tests.change.team import Team


@pytest.mark.parametrize(
    ("number", "examples"),
    [
        (1, 3),
        pytest.param(2, 6, marks=pytest.mark.full),
        pytest.param(3, 30, marks=pytest.mark.full),
        pytest.param(4, 30, marks=pytest.mark.full),
    ],
)
def test_the_audit_passes_only_what_was_shown_and_its_hints_mend_the_rest(
    number, examples
):
    options = settings(
        max_examples=examples * SCALE,
        stateful_step_count=20,
        deadline=None,
        database=None,
        # Each example takes seconds, so shrinking one would take hours.
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(lambda: Team()), settings=options)
