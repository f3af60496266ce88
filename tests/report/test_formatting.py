import pytest

from tunebench.report.formatting import format_duration, format_list


@pytest.mark.parametrize(
    ("seconds", "expected", "expected_approximate"),
    [
        (0.000384, "384 µs", "0 s"),
        (0.0589, "58.9 ms", "0 s"),
        (0.9999, "1 s", "1 s"),
        (119, "119 s", "119 s"),
        (256, "4.27 min", "4 min"),
        (9900, "2.75 h", "3 h"),
        (3 * 86_400, "3 days", "3 days"),
    ],
)
def test_format_duration_selects_unit(seconds, expected, expected_approximate):
    assert format_duration(seconds) == expected
    assert format_duration(seconds, approximate=True) == expected_approximate


@pytest.mark.parametrize(
    ("items", "expected"),
    [("a", "a"), ("ab", "a and b"), ("abcdefg", "a, b, c, d, e, f and g"), ("abcdefgh", "a, b, c, d, e, f and 2 more")],
)
def test_format_list_joins_and_truncates(items, expected):
    assert format_list(items) == expected
