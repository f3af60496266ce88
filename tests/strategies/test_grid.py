import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tunebench.strategies import Float, Int
from tunebench.strategies.grid import build_grids, count_points
from tunebench.strategies.priors import to_space

UNIT_RANGE = Float(0, 1)


def get_grid_shapes(space, budget):
    return [[len(values) for values in grid.values()] for grid in build_grids(to_space(space), budget)]


@pytest.mark.parametrize(
    ("space", "budget", "expected"),
    [
        ({"a": UNIT_RANGE, "b": UNIT_RANGE}, 30, [[6, 5]]),
        ({"a": UNIT_RANGE, "b": UNIT_RANGE}, 35, [[6, 5]]),
        ({"a": UNIT_RANGE, "b": UNIT_RANGE, "c": UNIT_RANGE}, 30, [[3, 3, 3]]),
        ({"a": UNIT_RANGE, "b": Int(1, 2)}, 30, [[15, 2]]),
        ({"a": UNIT_RANGE, "b": list(range(10))}, 30, [[3, 10]]),
        ({"a": UNIT_RANGE, "b": list(range(10_000))}, 30, [[6, 5]]),
        ([{"a": UNIT_RANGE}, {"b": [1, 2]}], 30, [[28], [2]]),
        ([{"a": UNIT_RANGE}, {"b": UNIT_RANGE}], 1, [[1]]),
    ],
)
def test_build_grids_shape(space, budget, expected):
    assert get_grid_shapes(space, budget) == expected


def test_build_grids_spaces_values_on_dimension_scale():
    space = to_space({"C": Float(0.01, 100, log=True)})
    assert build_grids(space, 5)[0]["C"] == pytest.approx([0.01, 0.1, 1, 10, 100])
    assert build_grids(space, 1)[0]["C"] == pytest.approx([1])


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(1, 6), st.integers(1, 2000))
def test_build_grids_is_balanced_and_maximal_within_budget(dimension_count, budget):
    (grid,) = build_grids(to_space({f"x{index}": UNIT_RANGE for index in range(dimension_count)}), budget)
    counts = [len(set(values)) for values in grid.values()]
    assert max(counts) - min(counts) <= 1
    assert count_points(grid) <= budget < count_points(grid) // min(counts) * (min(counts) + 1)
