import json

import numpy as np
import pytest
from sklearn.svm import SVC

from tunebench.strategies import Choice, Float, Int
from tunebench.strategies.dimensions import Draw
from tunebench.strategies.priors import to_space
from tunebench.strategies.space import BRANCH

LONG_ARRAYS = [np.where(np.arange(2000) == index, 1, 0) for index in (500, 501, 502)]
KERNEL_SPACE = to_space(
    [
        {"kernel": ["linear"], "C": Float(1, 10)},
        {"kernel": ["rbf"], "C": Float(1, 10), "gamma": Float(0, 1)},
        {"kernel": ["poly"], "C": Float(1, 2), "degree": Int(2, 4)},
    ]
)


def test_space_axes_merge_equal_dimensions_and_omit_fixed_ones():
    assert list(KERNEL_SPACE.axes) == [BRANCH, "C", "gamma", "C@2", "degree"]


def test_space_from_unit_returns_parameters_of_one_branch():
    assert KERNEL_SPACE.from_unit([0.5, 1, 0.25, 0, 0]) == {"kernel": "rbf", "C": 10, "gamma": 0.25}
    assert KERNEL_SPACE.from_unit([1, 1, 0.25, 0, 1]) == {"kernel": "poly", "C": 1, "degree": 4}


def test_space_with_single_point_has_branch_axis():
    assert to_space({"x": [None]}).axes == {BRANCH: Choice([0])}


def test_space_sample_is_valid_and_reaches_every_branch():
    rng = np.random.default_rng(0)
    samples = [KERNEL_SPACE.sample(rng) for _ in range(100)]
    assert [KERNEL_SPACE.validate_params(params)[0] for params in samples] == samples
    assert {params["kernel"] for params in samples} == {"linear", "rbf", "poly"}


def test_validate_params_json_is_independent_of_order_and_type():
    _, text = KERNEL_SPACE.validate_params({"degree": np.float64(3), "kernel": np.str_("poly"), "C": 2})
    assert text == '{"C": 2.0, "degree": 3, "kernel": "poly"}'


@pytest.mark.parametrize("value", [1, 1.0, True])
def test_validate_params_prefers_branch_that_preserves_type(value):
    space = to_space([{"max_features": Float(0.1, 1)}, {"max_features": Int(1, 5)}, {"max_features": [True]}])
    assert repr(space.validate_params({"max_features": value})[0]["max_features"]) == repr(value)


@pytest.mark.parametrize(
    "params", [{"kernel": "linear"}, {"kernel": "linear", "C": 1, "gamma": 1}, {"kernel": "poly", "C": 5, "degree": 2}]
)
def test_validate_params_rejects_parameters_outside_space(params):
    with pytest.raises(ValueError, match="not in the search space"):
        KERNEL_SPACE.validate_params(params)


@pytest.mark.parametrize(
    "values",
    [[lambda: 0, lambda: 1, lambda: 2], LONG_ARRAYS, [{0: 1}, {"0": 1}, "{'0': 1} #2"], [(1, 2), [1, 2]]],
    ids=["lambdas", "arrays", "dicts", "sequences"],
)
def test_space_labels_are_unique_across_branches(values):
    space = to_space([{"a": [value], "b": Float(0, 1)} for value in values])
    assert len({space.validate_params({"a": value, "b": 0.5})[1] for value in values}) == len(values)


@pytest.mark.parametrize("other_dimensions", [{"b": ["x"]}, {"c": ["y"]}, {"b": Float(0, 1)}])
def test_space_keeps_labels_of_distinguishable_branches(other_dimensions):
    space = to_space([{"a": [SVC()], "b": ["y"]}, {"a": [SVC()], **other_dimensions}])
    assert [branch["a"].labels for branch in space.branches] == [("SVC()",), ("SVC()",)]


def test_choice_labels_do_not_collide_with_numbered_labels():
    assert len(set(map(json.dumps, Choice(["a", "a", "a #2"]).labels))) == 3


def test_space_labels_of_drawn_objects_are_unique():
    space = to_space({"a": Choice([None], prior=object())})
    assert len({space.validate_params({"a": Draw(array)})[1] for array in LONG_ARRAYS}) == 3
