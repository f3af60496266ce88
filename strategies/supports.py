"""Inference of a dimension from a distribution. A discrete distribution's dimension is a subset of its support."""

import copy
import math
from typing import Any

import numpy as np
from scipy import stats

from tunebench.exceptions import ConfigError, format_error
from tunebench.strategies.dimensions import Choice, Dimension, Discrete, Float, Int
from tunebench.strategies.values import ValueIndex, to_python_value

TAIL_PROBABILITY = 0.001
"""An unbounded prior is truncated at this probability in each tail."""

MIN_LOG_SCALE_RATIO = 100
"""An unbounded prior gets a log scale if its truncated bounds are positive and differ by at least this factor."""

SAMPLE_SIZE = 1000
"""The number of draws that approximate the support of a prior which does not declare one."""

MAX_CHOICE_COUNT = 16
"""Up to this many numbers are searched as a `Choice`, which samples them uniformly regardless of their spacing."""

MAX_ENUMERATED_COUNT = 100_000


def infer_dimension(prior: Any) -> Dimension:
    """Return the dimension for any object with an `rvs` method."""
    if isinstance(prior, stats.rv_continuous | stats.rv_discrete):
        if prior.numargs:
            raise ConfigError(f"{prior.name} needs its arguments. Give a frozen one: {prior.name}({prior.shapes}).")
        prior = prior()
    if not is_scipy_distribution(prior):
        return _build_from_values(draw_sample(prior, SAMPLE_SIZE), prior)
    low, high = map(float, prior.support())
    if math.isnan(low):
        raise ConfigError(f"scipy rejects the arguments of this {prior.dist.name} distribution.")
    if hasattr(prior.dist, "xk"):
        location = prior.args[0] if prior.args else prior.kwds.get("loc", 0)
        return _build_from_values((prior.dist.xk[prior.dist.pk > 0] + location).tolist(), prior)
    is_unbounded = math.isinf(low) or math.isinf(high)
    if is_unbounded:
        low, high = float(prior.ppf(TAIL_PROBABILITY)), float(prior.isf(TAIL_PROBABILITY))
    if isinstance(prior.dist, stats.rv_discrete):
        return _build_from_integers(low, high, prior)
    log = prior.dist.name in ("loguniform", "reciprocal") or (is_unbounded and high >= MIN_LOG_SCALE_RATIO * low)
    return Float(low, high, log=log and low > 0, prior=prior)


def is_scipy_distribution(prior: Any) -> bool:
    """Return whether `prior` is a frozen scipy distribution of one number."""
    is_frozen = isinstance(getattr(prior, "dist", None), stats.rv_continuous | stats.rv_discrete)
    return is_frozen and hasattr(prior, "support") and np.ndim(prior.support()[0]) == 0


def is_named_distribution(prior: Any) -> bool:
    """Return whether `prior` is one of scipy's own distributions, which its name and arguments determine."""
    return is_scipy_distribution(prior) and type(getattr(stats, prior.dist.name, None)) is type(prior.dist)


def draw_sample(prior: Any, sample_size: int) -> list[Any]:
    """Draw with a fixed seed, from a copy of `prior` in case it has state."""
    try:
        prior, random_state = copy.deepcopy(prior), np.random.RandomState(0)
        return [to_python_value(prior.rvs(random_state=random_state)) for _ in range(sample_size)]
    except Exception as error:
        raise ConfigError(f"rvs(random_state=...) of {prior!r} failed. {format_error(error)}") from error


def _build_from_integers(low: float, high: float, prior: Any) -> Dimension:
    if high - low < MAX_ENUMERATED_COUNT:
        values = np.arange(low, high + 1)
        return _build_from_values(values[prior.logpmf(values) > -np.inf].astype(int).tolist(), prior)
    # SciPy's built-in distributions have contiguous support, but a subclass may not.
    if is_named_distribution(prior):
        return Int(int(low), int(high), prior=prior)
    return _build_from_values(draw_sample(prior, SAMPLE_SIZE), prior)


def _build_from_values(values: list[Any], prior: Any) -> Dimension:
    types = set(map(type, values))
    if types not in ({int}, {float}) or not all(map(math.isfinite, values)):
        value_index = ValueIndex(values)
        unique_values = tuple(value for index, value in enumerate(values) if value_index.find_index(value) == index)
        return Choice(unique_values, prior=prior)
    numbers = tuple(sorted(set(values)))
    low, high = numbers[0], numbers[-1]
    if types == {int} and len(numbers) == high - low + 1:
        return Int(low, high, prior=prior)
    if len(numbers) <= MAX_CHOICE_COUNT:
        return Choice(numbers, prior=prior)
    # The median distinguishes a log-uniform sample from a uniform one that starts near zero.
    log = low > 0 and high >= MIN_LOG_SCALE_RATIO * low and np.median(values) < high / 4
    return Discrete(low, high, bool(log), prior, numbers)
