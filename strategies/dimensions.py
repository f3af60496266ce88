"""The dimensions of a search space: a range of floats or integers, or a list of choices."""

import bisect
import math
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from tunebench.exceptions import ConfigError
from tunebench.strategies.values import ValueIndex, build_labels, is_same_value, to_python_value

RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Range:
    """Base class of the numeric dimensions: the closed interval from `low` to `high`."""

    low: float
    high: float
    log: bool = False
    prior: Any = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        is_finite = all(isinstance(bound, Real) and math.isfinite(bound) for bound in (self.low, self.high))
        if not (is_finite and self.low <= self.high):
            raise ConfigError(f"A range needs finite bounds with low <= high, not {self.low!r} and {self.high!r}.")
        if self.log and self.low <= 0:
            raise ConfigError(f"A range on a log scale must start above 0, not at {self.low}.")

    @property
    def size(self) -> float:
        """The number of distinct values."""
        return 1 if self.low == self.high else math.inf

    @property
    def sampling_bounds(self) -> tuple[float, float]:
        """The real interval to sample from before rounding with `get_nearest_value`."""
        return self.low, self.high

    def from_unit(self, position: float) -> float:
        """Map `position` in [0, 1] to a value of the range, uniformly on the range's scale."""
        low, high = self.sampling_bounds
        return self.get_nearest_value(low * (high / low) ** position if self.log else low + position * (high - low))

    def to_unit(self, value: float) -> float:
        """Map `value` to its position in [0, 1], on the range's scale."""
        low, high, scaled_value = map(math.log if self.log else float, (self.low, self.high, value))
        return (scaled_value - low) / (high - low) if high > low else 0.5

    def get_nearest_value(self, value: float) -> float:
        """Return the member of the range that is nearest to `value`, as a Python number."""
        # exp(log(high)) can exceed high by one unit in the last place.
        return float(min(max(float(value), self.low), self.high))

    def get_grid_values(self, count: int) -> list[float]:
        """Return `count` distinct, evenly spaced values that include both bounds, or the midpoint if `count` is 1."""
        if count == 1:
            return [self.from_unit(0.5)]
        values = np.geomspace(self.low, self.high, count) if self.log else np.linspace(self.low, self.high, count)
        return [float(value) for value in values]

    def to_native(self, value: Any) -> float:
        """Convert `value` to a Python number. Raise LookupError if it is not in the range, up to rounding error."""
        if isinstance(value, Real):
            number = float(value)
            nearest_value = self.get_nearest_value(number) if math.isfinite(number) else self.low
            magnitude = nearest_value if self.log else max(abs(self.low), abs(self.high))
            if abs(nearest_value - number) <= RELATIVE_TOLERANCE * magnitude:
                return nearest_value
        raise LookupError(value)

    def get_label(self, value: float) -> Any:
        """Return the JSON representation of `value`."""
        return value


class Float(Range):
    """A range of real numbers, such as `Float(1e-5, 1, log=True)`.

    Args:
        low: Lower bound, inclusive.
        high: Upper bound, inclusive. If it equals `low`, the parameter is fixed.
        log: Whether to search on a logarithmic scale.
        prior: The distribution that `random-cv`, `random-refine` and `halving-random` draw from. None is uniform on
            the range's scale. It is set when a space is given as distributions.

    Raises:
        ConfigError: If a bound is not a finite number, `low` exceeds `high`, or `log` is set and `low` is not positive.
    """


class Int(Range):
    """A range of integers, such as `Int(1, 16)`.

    Args:
        low: Lower bound, inclusive.
        high: Upper bound, inclusive, unlike that of `scipy.stats.randint`. If it equals `low`, the parameter is fixed.
        log: Whether to search on a logarithmic scale.
        prior: The distribution that the random searches draw from, as for `Float`.

    Raises:
        ConfigError: If a bound is not an integer, `low` exceeds `high`, or `log` is set and `low` is not positive.
    """

    low: int
    high: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low != int(self.low) or self.high != int(self.high):
            raise ConfigError(f"A range of integers needs integer bounds, not {self.low} and {self.high}.")
        object.__setattr__(self, "low", int(self.low))
        object.__setattr__(self, "high", int(self.high))

    @property
    def size(self) -> int:
        return self.high - self.low + 1

    @property
    def sampling_bounds(self) -> tuple[float, float]:
        # Without the extra 0.5, rounding would give each bound half the probability of an interior value.
        return self.low - 0.5, self.high + 0.5

    def get_nearest_value(self, value: float) -> int:
        return round(super().get_nearest_value(value))

    def get_grid_values(self, count: int) -> list[float]:
        values: list[float] = []
        for value in super().get_grid_values(count):
            # On a log scale, the first few values can round to the same integer.
            values.append(max(round(value), values[-1] + 1) if values else round(value))
        return values


@dataclass(frozen=True)
class Discrete(Range):
    """A sorted set of numbers. Libraries search the enclosing interval, and proposals are rounded to `values`."""

    values: tuple[float, ...] = field(default=(), repr=False)

    @property
    def size(self) -> int:
        return len(self.values)

    def get_nearest_value(self, value: float) -> float:
        number = float(value)
        index = bisect.bisect(self.values, number)
        return min(self.values[max(index - 1, 0) : index + 1], key=lambda neighbour: abs(neighbour - number))

    def get_grid_values(self, count: int) -> list[float]:
        return Choice(self.values).get_grid_values(count)


@dataclass(frozen=True, eq=False)
class Choice:
    """An unordered list of values of any type, such as `Choice(["rbf", "linear"])`.

    Tuning libraries receive only indices, so values such as `None`, `False`, tuples and estimators reach the model
    unchanged. NumPy scalars are converted to Python scalars.

    Args:
        values: The values, as a list or another ordered iterable. A single value fixes the parameter.
        prior: The distribution that the random searches draw from. None is uniform over `values`.
        custom_labels: The JSON value that identifies each of `values` in stored trials. By default a label is the
            value itself, or its `repr` if JSON cannot represent it.

    Raises:
        ConfigError: If `values` is empty, a string, a set, or not iterable.
    """

    values: tuple[Any, ...]
    prior: Any = field(default=None, repr=False, kw_only=True)
    custom_labels: tuple[Any, ...] = field(default=(), repr=False, kw_only=True)

    def __post_init__(self) -> None:
        # A set's iteration order differs between processes, so a seed would not determine the trials.
        if isinstance(self.values, str | Set) or not isinstance(self.values, Iterable):
            raise ConfigError(f"Choice values must be a list, such as ['rbf', 'linear'], not {self.values!r}.")
        object.__setattr__(self, "values", tuple(map(to_python_value, self.values)))
        if not self.values:
            raise ConfigError("A list of choices needs at least one value.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Choice) and is_same_value(self.values, other.values)

    @property
    def size(self) -> int:
        """The number of values."""
        return len(self.values)

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """The JSON representation of each value. Duplicates get a numeric suffix, so that labels are unique."""
        return self.custom_labels or build_labels(self.values)

    def from_unit(self, position: float) -> Any:
        """Map `position` in [0, 1] to a value. Each value has a subinterval of equal length."""
        return self.values[min(int(position * self.size), self.size - 1)]

    def get_grid_values(self, count: int) -> list[Any]:
        """Return `count` values at evenly spaced indices."""
        return [self.values[int(index)] for index in Int(0, self.size - 1).get_grid_values(count)]

    def get_index(self, value: Any) -> int:
        """Return the index of `value`, distinguishing 0 from False. Raise LookupError if it is not a choice."""
        return self._value_index.find_index(value)

    def to_native(self, value: Any) -> Any:
        """Return the choice that equals `value`."""
        return self.values[self.get_index(value)]

    def get_label(self, value: Any) -> Any:
        """Return the JSON representation of `value`."""
        return self.labels[self.get_index(value)]

    @cached_property
    def _value_index(self) -> ValueIndex:
        return ValueIndex(self.values)


Dimension = Range | Choice


@dataclass(frozen=True)
class Draw:
    """A value drawn from a dimension's prior. It is in the space even if the dimension's bounds or values omit it."""

    value: Any

    def __float__(self) -> float:
        return float(self.value)
