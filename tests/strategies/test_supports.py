import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import ParameterSampler

from tunebench.strategies import registry
from tunebench.strategies.priors import to_space
from tunebench.testing import record_search


class CustomDistribution:
    def __init__(self, draw):
        self.draw = draw

    def rvs(self, random_state=None):
        return self.draw(random_state)


class EvenNumbers(stats.rv_discrete):
    def _pmf(self, k):
        return (k % 2 == 0) / 3


SPARSE_VALUES = stats.rv_discrete(values=([1, 5, 7, 25], [0.2, 0.5, 0, 0.3]))
ODD_NUMBERS = CustomDistribution(lambda rng: 2 * rng.randint(40) + 1)
DISTRIBUTIONS = {
    "unfrozen discrete": SPARSE_VALUES,
    "shifted discrete": SPARSE_VALUES(loc=3),
    "fractions": stats.rv_discrete(values=([0.1, 0.25], [0.5, 0.5])),
    "pmf with gaps": EvenNumbers(a=0, b=4),
    "unfrozen continuous": stats.uniform,
    "histogram": stats.rv_histogram(([1, 3], [0, 1, 2])),
    "odd numbers": ODD_NUMBERS,
    "constant": CustomDistribution(lambda rng: rng.randint(9) // 9),
    "floats": CustomDistribution(lambda rng: 10 ** rng.normal()),
    "mixed types": CustomDistribution(lambda rng: [None, 1, 1.0, "auto"][rng.randint(4)]),
    "tuples": CustomDistribution(lambda rng: tuple(rng.randint(1, 500, size=rng.randint(1, 4)).tolist())),
}


def run_strategy(name, space, budget):
    return record_search(registry.strategy(name), lambda **params: 0.0, space, budget, seed=3).params


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_random_cv_draws_equal_parameter_sampler(name):
    space = {"a": DISTRIBUTIONS[name], "b": [1, 2, 3]}
    expected = [
        (np.asarray(params["a"]).tolist(), params["b"]) for params in ParameterSampler(space, 20, random_state=3)
    ]
    actual = [(np.asarray(params["a"]).tolist(), params["b"]) for params in run_strategy("random-cv", space, 20)]
    assert repr(actual) == repr(expected)


@pytest.mark.usefixtures("low_effort_optimizers")
@pytest.mark.parametrize("name", registry.list_installed())
def test_strategy_stays_in_discrete_support(name):
    trials = run_strategy(name, {"a": SPARSE_VALUES, "b": ODD_NUMBERS, "c": EvenNumbers(a=0, b=4)}, 6)
    assert trials
    for params in trials:
        assert set(map(type, params.values())) == {int}
        assert params["a"] in (1, 5, 25)
        assert params["b"] in range(1, 80, 2)
        assert params["c"] in (0, 2, 4)


def test_validate_params_rejects_value_outside_support():
    with pytest.raises(ValueError, match="not in the search space"):
        to_space({"a": ODD_NUMBERS}).validate_params({"a": 4})
