import math

import numpy as np
import pytest
from scipy.optimize import minimize
from skopt import benchmarks

from tunebench.datasets.functions import FUNCTIONS, branin, hartmann6, mixed
from tunebench.strategies.priors import to_space


def sample_params(name, count):
    space, rng = to_space(FUNCTIONS[name].space), np.random.default_rng(0)
    return [space.sample(rng) for _ in range(count)]


@pytest.mark.parametrize("name", ["branin", "hartmann6"])
def test_function_values_equal_scikit_optimize(name):
    reference = {"branin": benchmarks.branin, "hartmann6": benchmarks.hart6}[name]
    for params in sample_params(name, 100):
        assert FUNCTIONS[name].function(**params) == pytest.approx(reference(list(params.values())), rel=1e-12)


@pytest.mark.parametrize("point", [(-math.pi, 12.275), (math.pi, 2.275), (3 * math.pi, 2.475)])
def test_branin_has_three_global_minima(point):
    assert branin(*point) == FUNCTIONS["branin"].minimum == pytest.approx(0.397887, abs=1e-6)


def test_hartmann6_minimum_is_tight_lower_bound():
    published_minimizer = [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573]
    numerical_minimum = minimize(lambda x: hartmann6(*x), published_minimizer, method="Nelder-Mead", tol=1e-15).fun
    assert FUNCTIONS["hartmann6"].minimum == pytest.approx(-3.32237, abs=1e-5)
    assert 0 <= numerical_minimum - FUNCTIONS["hartmann6"].minimum < 1e-13


def test_mixed_minimum_is_inside_space():
    best_params, _ = to_space(FUNCTIONS["mixed"].space).validate_params(
        {"depth": 7, "kind": "c", "rate": 10**-1.7, "share": 0.35}
    )
    assert mixed(**best_params) == pytest.approx(FUNCTIONS["mixed"].minimum, abs=1e-20)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_regret_is_non_negative(name):
    assert min(FUNCTIONS[name].function(**params) for params in sample_params(name, 2000)) >= FUNCTIONS[name].minimum
