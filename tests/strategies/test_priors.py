import math

import numpy as np
import pytest
from scipy import stats

from tunebench.exceptions import ConfigError
from tunebench.strategies import Choice, Float, Int
from tunebench.strategies.priors import get_default_prior, get_exponential_prior, to_space


def to_dimension(values):
    return to_space({"x": values}).branches[0]["x"]


def draw_values(prior):
    random_state = np.random.RandomState(0)
    return np.array([prior.rvs(random_state=random_state) for _ in range(500)])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (stats.uniform(2, 5), Float(2, 7)),
        (stats.randint(2, 5), Int(2, 4)),
        (stats.loguniform(0.01, 100), Float(0.01, 100, log=True)),
        (stats.reciprocal(0.01, 100), Float(0.01, 100, log=True)),
        ([16, 32], Choice([16, 32])),
        ((True, False), Choice([True, False])),
        (np.arange(3), Choice([0, 1, 2])),
    ],
)
def test_to_space_converts_distributions_and_lists(values, expected):
    assert to_dimension(values) == expected


@pytest.mark.parametrize(
    ("prior", "low", "high", "log"),
    [
        (stats.expon(scale=10), -10 * math.log(0.999), 10 * math.log(1000), True),
        (stats.expon(100), 100 - math.log(0.999), 100 + math.log(1000), False),
        (stats.norm(), -3.090232, 3.090232, False),
        (stats.geom(0.5), 1, 10, False),
    ],
)
def test_to_space_truncates_unbounded_prior_at_tail_quantiles(prior, low, high, log):
    dimension = to_dimension(prior)
    assert (dimension.low, dimension.high, dimension.log) == (pytest.approx(low), pytest.approx(high), log)


def test_default_prior_keeps_shape_when_truncated():
    values = draw_values(get_default_prior(Float(0.5, 2, prior=stats.norm())))
    assert stats.kstest(values, stats.truncnorm(0.5, 2).cdf).pvalue > 0.01


def test_default_prior_keeps_integer_probabilities_when_truncated():
    values = draw_values(get_default_prior(Int(3, 4, prior=stats.geom(0.5))))
    assert set(values) == {3, 4}
    assert np.mean(values == 3) == pytest.approx(2 / 3, abs=0.06)


@pytest.mark.parametrize(("dimension", "scale"), [(Float(0.01, 400, log=True), 2), (Float(2, 10), 2)])
def test_exponential_prior_has_documented_scale_and_range_bounds(dimension, scale):
    prior = get_exponential_prior(dimension)
    assert prior.support() == pytest.approx((dimension.low, dimension.high))
    assert prior.pdf(3) / prior.pdf(3 + scale) == pytest.approx(math.e)


def test_exponential_prior_keeps_scale_of_given_distribution():
    assert draw_values(get_exponential_prior(to_dimension(stats.expon(scale=7)))).mean() == pytest.approx(7, rel=0.1)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({}, "empty"),
        ("C", "dict of distributions"),
        ({"C": 1.0}, "'C' is 1.0"),
        ({"C": "rbf"}, "'C' is 'rbf'"),
        ({"C": stats.loguniform}, "frozen"),
        ({"C": []}, "'C'.*at least one"),
        ({"C": stats.loguniform(0, 1)}, "'C'.*scipy rejects"),
    ],
)
def test_to_space_rejects_invalid_space(space, message):
    with pytest.raises(ConfigError, match=message):
        to_space(space)
