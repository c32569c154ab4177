"""Random teamwork, against an oracle that remembers what each review showed."""

import pytest

from tests.chains import SCALE
from tests.change.team import Team
from tests.machines import run_machine


@pytest.mark.parametrize(
    ("number", "examples"),
    [
        (1, 3),
        pytest.param(2, 6, marks=pytest.mark.full),
        pytest.param(3, 30, marks=pytest.mark.full),
        pytest.param(4, 30, marks=pytest.mark.full),
    ],
)
@pytest.mark.quick_cases()
def test_the_audit_passes_only_what_was_shown_and_its_hints_mend_the_rest(
    number, examples
):
    run_machine(lambda: Team(), number, examples=examples * SCALE, steps=20)
