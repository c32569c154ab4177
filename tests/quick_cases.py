"""Gives `@pytest.mark.quick_cases(ID, ...)` its meaning.

It names the cases of a slow matrix that run by default. The others are marked `full`.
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
    # Otherwise a case that was renamed would leave the default run unnoticed.
    unknown = quick_ids - {case.callspec.id for case in cases}
    assert not unknown, f"{cases[0].originalname} has no case {sorted(unknown)}"
    for case in cases:
        if case.callspec.id not in quick_ids:
            case.add_marker(pytest.mark.full)
