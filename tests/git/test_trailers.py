import pytest

from gzhooks.git.trailers import waiver_reason, waivers


@pytest.mark.parametrize(
    ("message", "found", "reason"),
    [
        ("Fix\n\nOBPI-Waiver: outage\n", ["outage"], "outage"),
        ("Fix\r\n\r\nobpi-waiver:outage \r\nMore", ["outage"], "outage"),
        ("Fix\n\nOBPI-Waiver:\nNot a reason", [""], None),
        ("OBPI-Waiver: \nOBPI-Waiver: outage", ["", "outage"], "outage"),
        ("Explain the OBPI-Waiver: trailer", [], None),
    ],
)
def test_a_waiver_starts_a_line_and_excuses_only_with_a_reason(message, found, reason):
    assert (waivers(message), waiver_reason(message)) == (found, reason)
