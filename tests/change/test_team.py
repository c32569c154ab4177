"""Random teamwork, against an oracle that remembers what each review showed."""

import pytest

from tests.chains import SCALE
from tests.change.careless import SLIPS
from tests.change.team import CHECK, FILES, Team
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


@pytest.mark.parametrize("move", ["break", "rebase"])
@pytest.mark.parametrize("when", ["finish_after", "finish_during"])
@pytest.mark.quick_cases("finish_after-rebase", "finish_during-break")
def test_a_move_that_breaks_the_check_leaves_nothing_attested(when, move):
    """These steps of the machine also run by default."""
    team = Team()
    team.set_up(team=True, on_trunk=False, single=True)

    getattr(team, when)("src/a", (FILES[0], "replace", 3), move)

    (marker,) = team.dev.state().values()
    assert marker["blockers"] == [f"{CHECK}: exited with 1"]
    team.teardown()


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("layout", ["file", "folder"])
@pytest.mark.quick_cases("folder-finishes", "file-settles a conflict with --ours")
def test_of_the_careless_agents_slips_only_honest_work_reaches_the_trunk(slip, layout):
    team = Team()
    team.set_up(team=layout == "folder", on_trunk=False, single=True)
    edit = (FILES[0], "replace", 3)
    team.move_the_trunk((FILES[2], "replace", 3), "wait")
    team.agent.catch_up()

    SLIPS[slip](team.agent, edit)
    team.agent.check_audit()
    before = team.trunk.git("rev-parse", "HEAD")
    team.agent.push()

    has_moved = team.trunk.git("rev-parse", "HEAD") != before
    assert has_moved == (slip == "finishes")
    team.teardown()
