import textwrap

import pytest

from gzhooks.git.trailers import waived_tokens, waiver_reason, waivers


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


@pytest.mark.parametrize("width", [16, 20, 28, 45, 72])
def test_a_bound_waiver_stays_bound_however_it_is_wrapped(width):
    tokens = [digit * 16 for digit in "123"]
    line = f"OBPI-Waiver: by hand (edits {' '.join(tokens)})"
    wrapped = textwrap.fill(line, width, break_on_hyphens=False, break_long_words=False)
    message = f"Squashed\n\n* Typo\n\n{wrapped}\nOBPI: {'4' * 16}\n\n* More\n"

    assert (waiver_reason(message), waived_tokens(message)) == (None, set(tokens))


@pytest.mark.parametrize("cut", ["by hand (edits", "by hand (edits 3f2a9c..."])
def test_one_that_is_cut_short_excuses_nothing(cut):
    message = f"Typo\n\nOBPI-Waiver: {cut}\n"
    assert (waiver_reason(message), waived_tokens(message)) == (None, set())
