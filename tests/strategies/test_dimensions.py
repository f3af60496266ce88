import json
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from tunebench.exceptions import ConfigError
from tunebench.strategies import Choice, Float, Int
from tunebench.strategies.values import is_same_value

deterministic_settings = settings(derandomize=True, deadline=None, database=None)


@deterministic_settings
@given(st.floats(1e-9, 1e3), st.floats(1.001, 1e9), st.booleans(), st.floats(0, 1))
def test_float_from_unit_is_within_bounds_and_invertible(low, ratio, log, position):
    dimension = Float(low, low * ratio, log)
    value = dimension.from_unit(position)
    assert low <= value <= low * ratio
    assert dimension.to_unit(value) == pytest.approx(position, abs=1e-9)


@deterministic_settings
@given(st.integers(1, 50), st.integers(1, 200), st.integers(2, 200), st.booleans())
def test_int_grid_values_are_distinct_and_include_bounds(low, width, count, log):
    count = min(count, width + 1)
    values = Int(low, low + width, log).get_grid_values(count)
    assert values == sorted(set(values))
    assert (values[0], values[-1], len(values)) == (low, low + width, count)


@pytest.mark.parametrize("dimension", [Int(1, 4), Choice([1, 2, 3, 4])])
def test_from_unit_maps_equal_intervals_to_each_value(dimension):
    assert Counter(dimension.from_unit((step + 0.5) / 100) for step in range(100)) == dict.fromkeys([1, 2, 3, 4], 25)
    assert (dimension.from_unit(0), dimension.from_unit(1)) == (1, 4)


def test_to_native_tolerates_rounding_and_converts_numpy_scalars():
    assert Float(1, 100, log=True).to_native(math.exp(math.log(100))) == 100
    assert repr(Int(1.0, 5.0).to_native(np.float64(3))) == "3"
    assert repr(Choice(np.array(["a", "b"])).to_native(np.str_("b"))) == "'b'"


@pytest.mark.parametrize("value", [0, 6, 2.5, math.nan, math.inf, "3", None])
def test_to_native_rejects_value_outside_range(value):
    with pytest.raises(LookupError):
        Int(1, 5).to_native(value)


@pytest.mark.parametrize(
    ("dimension_class", "arguments"),
    [
        (Float, (2, 1)),
        (Float, (0, math.inf)),
        (Float, ("0", 1)),
        (Float, (0, 1, True)),
        (Int, (0.5, 3)),
        (Choice, ([],)),
        (Choice, ("rbf",)),
        (Choice, ({"rbf", "poly"},)),
        (Choice, (3,)),
    ],
)
def test_dimension_rejects_invalid_arguments(dimension_class, arguments):
    with pytest.raises(ConfigError):
        dimension_class(*arguments)


def test_choice_indices_and_labels_are_unique_after_pickling():
    values = [0, False, 0.0, None, "0", (1,), [1], (True,), math.nan, {0: 1}, {0: 2}, len, frozenset("ab")]
    values += [StandardScaler(), StandardScaler(), np.zeros(2000), np.zeros(2000), {0: np.zeros(2)}, {0: np.zeros(2)}]
    choice = Choice(values)
    for instance in (choice, pickle.loads(pickle.dumps((choice, choice.get_index(0))))[0]):
        assert [instance.get_index(value) for value in instance.values] == list(range(len(values)))
        assert len({json.dumps(label, allow_nan=False) for label in instance.labels}) == len(values)


def test_choice_labels_are_process_independent():
    assert Choice([object(), frozenset("cab")]).labels == ("<object object>", ["a", "b", "c"])


@pytest.mark.parametrize("values", [range(10_000), [(size, size) for size in range(10_000)]])
def test_choice_get_index_avoids_linear_scan(values, monkeypatch):
    comparisons = []

    def record_comparison(first, second):
        comparisons.append(first)
        return is_same_value(first, second)

    monkeypatch.setattr("tunebench.strategies.values.is_same_value", record_comparison)
    assert Choice(values).get_index(values[-1]) == 9_999
    assert len(comparisons) == 1
