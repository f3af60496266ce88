import pytest

from tunebench.exceptions import ConfigError, use_command_line_names
from tunebench.records import Budget
from tunebench.search.budget import parse_budget


@pytest.mark.parametrize(
    ("value", "amount", "unit"),
    [(30, 30, "trials"), ("1 trial", 1, "trials"), ("90fits", 90, "fits"), (" 0.5S", 0.5, "seconds")],
)
def test_parse_budget_units(value, amount, unit):
    expected = Budget(amount=amount, unit=unit)
    assert parse_budget(value) == parse_budget(str(expected)) == expected


@pytest.mark.parametrize("value", [0, -1, 2.5, True, None, "0s", "1.5fits", "3m", 100_001, "1000001s"])
def test_parse_budget_rejects_invalid_value(value):
    with pytest.raises(ConfigError, match=r"^budget cannot be"):
        parse_budget(value)


def test_parse_budget_names_the_flag_on_the_command_line():
    with use_command_line_names(), pytest.raises(ConfigError, match=r"^--budget cannot be '0'"):
        parse_budget("0")
