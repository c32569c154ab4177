import random
from contextlib import suppress

import pytest
from msgspec.structs import replace

from gzhooks.errors import GzError
from gzhooks.pipeline.commands import Block, Resolve, Unblock
from tests.chains import (
    ABORT,
    AGENT,
    ATTEST,
    BLOCK,
    CYCLE,
    FAIL,
    ONE,
    PASS,
    REOPEN,
    SCALE,
    START,
    SYNC,
    TWO,
    VERIFY,
    Chain,
)  # fmt: skip


def rivals():
    base = Chain(START)
    return base.branch(BLOCK), base.branch(VERIFY, PASS)


def keep(side):
    return Resolve(side.obpi.head)


def test_the_earliest_copy_speaks_for_an_event_but_both_starters_own_the_run():
    first, second = Chain().then(START, actor=TWO), Chain(START)
    assert (second + first).obpi.run == replace(
        first.obpi.run, owners=(ONE.email, TWO.email)
    )


def test_two_advances_from_one_event_are_a_conflict_that_refuses_commands():
    merged = sum(rivals(), Chain())
    assert {side.run.stage for side in merged.obpi.sides} == {"implement", "ceremony"}
    for command, code in (
        (ABORT, "CONFLICT"),
        (Resolve(), "CHOOSE_SIDE"),
        (Resolve("nonsense"), "CHOOSE_SIDE"),
    ):
        with pytest.raises(GzError) as caught:
            merged.decide(command)
        assert caught.value.code == code


def test_a_side_that_only_resumed_yields_and_keeps_its_owner():
    base = Chain(START)
    merged = base.branch(START, actor=TWO).then(START, actor=AGENT) + base.branch(
        VERIFY
    )
    assert not merged.obpi.sides
    assert (merged.obpi.run.stage, merged.obpi.run.owners) == (
        "verify",
        (ONE.email, TWO.email),
    )


def test_a_resolution_leaves_the_kept_state_and_ignores_what_follows_the_discarded():
    blocked, verified = rivals()
    settled = (blocked + verified).then(keep(blocked), actor=TWO)
    resolution = settled.events[-1]
    assert (resolution.revision, resolution.prev) == (5, blocked.obpi.head)
    assert resolution.discards == (verified.obpi.head,)
    assert (settled + verified.branch(ATTEST, SYNC)).obpi == settled.obpi
    assert settled.obpi.run == blocked.obpi.run


def test_a_completed_side_is_the_default():
    base = Chain(START)
    merged = base.branch(BLOCK, Unblock(), *[REOPEN, VERIFY] * 4) + base.branch(
        *CYCLE[1:]
    )
    assert merged.then(Resolve()).obpi.run.ending == "completed"


def test_two_people_who_resolve_alike_write_one_event():
    blocked, verified = rivals()
    (mine,), (yours,) = (
        (blocked + verified).decide(keep(blocked), actor) for actor in (AGENT, TWO)
    )
    assert mine.payload_hash == yours.payload_hash


def test_opposite_resolutions_are_a_conflict_again_which_can_be_settled():
    blocked, verified = rivals()
    mine, yours = (
        (blocked + verified).then(keep(side)) for side in (blocked, verified)
    )
    assert len((mine + yours).obpi.sides) == 2
    settled = (mine + yours).then(keep(yours)).obpi
    assert (settled.sides, settled.run.stage) == ((), "ceremony")


def test_the_kept_side_may_have_moved_on_meanwhile():
    blocked, verified = rivals()
    merged = (blocked + verified).then(keep(verified)) + verified.branch(ATTEST, SYNC)
    assert (merged.obpi.sides, merged.obpi.run.ending) == ((), "completed")


def test_a_missing_predecessor_is_reported_and_is_no_evidence():
    events = Chain(*CYCLE[:4]).events
    gap = Chain(events=events[:2] + events[3:])
    assert gap.obpi.missing == (events[2].payload_hash,)
    assert (gap.obpi.run.stage, gap.obpi.run.attested) == ("sync", None)
    assert Chain(events=events[1:]).obpi.run is None


def test_a_cycle_of_prevs_ends():
    first, second = Chain(START, BLOCK).events
    assert Chain(events=[replace(first, prev=second.payload_hash), second]).obpi.missing


@pytest.mark.parametrize("seed", range(40 * SCALE))
def test_any_branching_history_is_one_state_in_any_order_and_one_resolution_settles_it(
    seed,
):
    chance = random.Random(seed)
    branches = [Chain(), Chain(), Chain()]
    for _ in range(60):
        index = chance.randrange(3)
        branch = branches[index]
        if chance.random() < 0.25:
            branches[index] = branch + chance.choice(branches)
            branches[index].events = list(
                {(e.payload_hash, e.ts): e for e in branches[index].events}.values()
            )
        elif sides := branch.obpi.sides:
            side = chance.choice(sides)
            assert (branch.then(Resolve(side.head)).obpi.sides, branch.obpi.run) == (
                (),
                side.run,
            )
        else:
            command = chance.choice(
                [
                    START,
                    REOPEN,
                    VERIFY,
                    PASS,
                    FAIL,
                    ATTEST,
                    SYNC,
                    ABORT,
                    Block(str(index)),
                    Unblock(),
                ]
            )
            with suppress(GzError):
                branch.then(command, actor=chance.choice([ONE, TWO, AGENT]))
    merged = sum(branches, Chain())
    shuffled = Chain(events=chance.sample(merged.events * 2, 2 * len(merged.events)))
    assert shuffled.obpi == merged.obpi
    assert not merged.obpi.missing
