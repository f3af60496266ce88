"""Conversion between scikit-learn's parameter distributions and a `Space`, in both directions."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats
lazy import pandas as pd

from tunebench.exceptions import ConfigError
from tunebench.strategies.dimensions import Choice, Dimension, Draw, Int, Range
from tunebench.strategies.space import Space
from tunebench.strategies.supports import infer_dimension, is_scipy_distribution

SpaceLike = Space | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def to_space(space: SpaceLike) -> Space:
    """Convert the `param_distributions` of a `RandomizedSearchCV` to a `Space`.

    Args:
        space: A dict of distributions, lists and dimensions, or a list of such dicts. A `Space` is returned as it is.

    Raises:
        ConfigError: If `space` is empty or has another type, or a parameter's values are invalid.
    """
    if isinstance(space, Space):
        return space
    branches = [space] if isinstance(space, Mapping) else space
    if not (isinstance(branches, list | tuple) and all(isinstance(branch, Mapping) for branch in branches)):
        raise ConfigError(f"A space is a dict of distributions and lists, or a list of such dicts, not {space!r}.")
    if not any(branches):
        raise ConfigError("The space is empty. Give at least one parameter, such as {'C': loguniform(0.01, 100)}.")
    return Space(tuple({name: _to_dimension(name, values) for name, values in branch.items()} for branch in branches))


def remove_truncation(space: Space) -> Space:
    """Return a space whose random draws follow each prior beyond the bounds, as `RandomizedSearchCV`'s do."""
    return Space(
        tuple(
            {
                name: replace(dimension, prior=UnrestrictedPrior(dimension.prior, dimension))
                if dimension.prior is not None and isinstance(get_default_prior(dimension), TruncatedPrior)
                else dimension
                for name, dimension in branch.items()
            }
            for branch in space.branches
        )
    )


def _to_dimension(name: str, values: Any) -> Dimension:
    if isinstance(values, Range | Choice):
        return values
    try:
        if hasattr(values, "rvs"):
            return infer_dimension(values)
        if isinstance(values, Sequence | np.ndarray | pd.Series | pd.Index) and not isinstance(values, str | bytes):
            return Choice(tuple(values))
    except ConfigError as error:
        raise ConfigError(f"Parameter {name!r}: {error}") from None
    raise ConfigError(
        f"Parameter {name!r} is {values!r}. Expected a list of values or a distribution with an rvs method, "
        "such as loguniform(0.01, 100)."
    )


@dataclass(frozen=True)
class UnrestrictedPrior:
    """A prior whose every draw reaches the objective unchanged, whether or not `dimension` contains it."""

    prior: Any
    dimension: Dimension

    def rvs(self, random_state: np.random.RandomState) -> Any:
        """Draw one value. If it is one of a `Choice`'s values, return its index."""
        value = self.prior.rvs(random_state=random_state)
        if isinstance(self.dimension, Choice):
            with contextlib.suppress(LookupError):
                return self.dimension.get_index(value)
        return Draw(value)


@dataclass(frozen=True)
class TruncatedPrior:
    """A prior truncated to a range's bounds, with the `rvs` method that scikit-learn's searches call."""

    prior: Any
    dimension: Range

    def rvs(self, random_state: np.random.RandomState) -> float:
        """Draw one value from the prior. If it is out of bounds, redraw by inverse transform sampling."""
        value = self.prior.rvs(random_state=random_state)
        if self.dimension.low <= value <= self.dimension.high:
            return self.dimension.get_nearest_value(value)
        # The probability mass of an integer k lies between cdf(k - 1) and cdf(k).
        start = self.dimension.low - 1 if isinstance(self.dimension, Int) else self.dimension.low
        low_quantile, high_quantile = self.prior.cdf([start, self.dimension.high])
        return self.dimension.get_nearest_value(self.prior.ppf(random_state.uniform(low_quantile, high_quantile)))


def get_default_prior(dimension: Dimension) -> Any:
    """Return `dimension.prior`, or a uniform prior on the dimension's scale. Choices are drawn by index."""
    prior = dimension.prior
    if isinstance(dimension, Choice):
        return list(range(dimension.size)) if prior is None else UnrestrictedPrior(prior, dimension)
    if isinstance(prior, UnrestrictedPrior):
        return prior
    if prior is not None and not is_scipy_distribution(prior):
        return UnrestrictedPrior(prior, dimension)
    low, high = dimension.low, dimension.high
    if prior is not None:
        return prior if tuple(prior.support()) == (low, high) else TruncatedPrior(prior, dimension)
    if dimension.log:
        return stats.loguniform(*dimension.sampling_bounds)
    return stats.randint(low, high + 1) if isinstance(dimension, Int) else stats.uniform(low, high - low)


def get_exponential_prior(dimension: Range) -> Any:
    """Return an exponential prior truncated to the range. An existing exponential prior keeps its scale."""
    prior = dimension.prior.prior if isinstance(dimension.prior, UnrestrictedPrior) else dimension.prior
    if dimension.size == 1 or (is_scipy_distribution(prior) and prior.dist.name == "expon"):
        return get_default_prior(dimension)
    low, high = dimension.low, dimension.high
    scale = math.sqrt(low * high) if dimension.log else (high - low) / 4
    start, end = dimension.sampling_bounds
    return stats.truncexpon((end - start) / scale, loc=start, scale=scale)
