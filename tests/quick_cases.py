"""Gives `@pytest.mark.quick_cases(ID, ...)` its meaning.

It names the cases of a slow test that run by default, which may be none. The others are
marked `full`, and also `variant`, by which .ci/full adds them to its other runs.
"""

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem():
    cases = yield
    if isinstance(cases, list) and cases:
        marker = cases[0].get_closest_marker("quick_cases")
        if marker:
            _put_off_all_but(set(marker.args), cases)
    return cases


def _put_off_all_but(quick_ids, cases):
    by_id = {_id_of(case): case for case in cases}
    # Otherwise a case that was renamed would leave the default run unnoticed.
    unknown = quick_ids - by_id.keys()
    assert not unknown, f"{cases[0].originalname} has no case {sorted(unknown)}"
    for case_id, case in by_id.items():
        if case_id not in quick_ids and not case.get_closest_marker("full"):
            case.add_marker(pytest.mark.full)
            case.add_marker(pytest.mark.variant)


def _id_of(case):
    return case.name.partition("[")[2].removesuffix("]")
