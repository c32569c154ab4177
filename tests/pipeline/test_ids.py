import pytest

from gzhooks.errors import GzError
from gzhooks.pipeline import ids


@pytest.mark.parametrize(
    "typed", ["OBPI-0.1.0-01-login", "obpi-0.1.0-01", "0.1.0-01", "0.1.0-01-LOGIN"]
)
def test_short_forms_name_the_full_id(typed):
    assert (
        ids.pick(typed, ["OBPI-0.1.0-01-login", "OBPI-0.1.0-011-other"])
        == "OBPI-0.1.0-01-login"
    )


def test_an_ambiguous_short_form_names_its_readings():
    with pytest.raises(GzError, match=r"OBPI-0\.1\.0-01-a, OBPI-0\.1\.0-01-b"):
        ids.pick("0.1.0-01", ["OBPI-0.1.0-01-a", "OBPI-0.1.0-01-b"])
