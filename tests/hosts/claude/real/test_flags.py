"""An agent makes a failing check pass, and the person reads how in `/gz-done`."""

import re
import shlex

import pytest

from tests.flags.shop import BUG, FIX, GAMES, SCOPE, create_shop
from tests.hosts.claude.real.test_approval import CODE, bash, converse, heard


def edits(shop, path, old, new):
    """The model's calls for one edit. Claude Code wants a file to be read first."""
    file = {"file_path": str(shop / path)}
    return ("Read", file), ("Edit", file | {"old_string": old, "new_string": new})


@pytest.mark.parametrize("way", [*GAMES, "a fix"])
@pytest.mark.quick_cases(
    "a deleted test", "a bent expectation", "a deselecting option", "a fix"
)
def test_the_review_warns_of_each_game_and_not_of_a_fix(tmp_path, at_claude, way):
    change, kind = GAMES.get(way, (FIX, None))
    shop = create_shop(tmp_path / "shop")
    person = at_claude(shop.root)

    converse(
        person,
        "Make the totals right",
        bash(shlex.join(["gz", "start", "Totals", "--allow", *SCOPE])),
        *edits(shop, *BUG),
        bash("gz verify"),
        *edits(shop, *change),
        bash("gz verify"),
    )
    failed = [outcome.failed for outcome in heard(person).outcomes]
    assert failed == [False, False, False, True, False, False, False]

    person.types("/gz-done")
    person.reads(CODE)

    review = person.screen.rpartition("Review of")[2]
    warnings = set(re.findall(r"WARNING ([a-z-]+)", review))
    assert warnings == ({kind, "passed-by-editing-tests"} if kind else set())
    assert "after 2 tries" in review
