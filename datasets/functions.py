"""Test functions with a known minimum, so that a search's regret can be measured."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import loguniform, randint, uniform


@dataclass(frozen=True)
class TestFunction:
    """`function(**params)` is minimised over `space`, where its global minimum is `minimum`."""

    __test__ = False  # pytest would collect it by its name

    function: Callable[..., float]
    space: Mapping[str, Any]
    minimum: float
    summary: str


BRANIN_MINIMUM = 5 / (4 * math.pi)


def branin(x1: float, x2: float) -> float:
    """Evaluate the Branin-Hoo function."""
    residual = x2 - 5.1 / (4 * math.pi**2) * x1**2 + 5 / math.pi * x1 - 6
    # The usual form, rearranged as the minimum plus two terms that rounding cannot make negative.
    return BRANIN_MINIMUM + residual**2 + (10 - BRANIN_MINIMUM) * (1 + math.cos(x1))


HARTMANN_WEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN_PRECISIONS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN_CENTRES = np.array(
    [
        [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
        [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
        [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650],
        [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
    ]
)
HARTMANN_MINIMUM = -3.32236801141552
"""Computed numerically, and rounded down in the last digit."""


def hartmann6(x1: float, x2: float, x3: float, x4: float, x5: float, x6: float) -> float:
    """Evaluate the six-dimensional Hartmann function, a negated sum of four Gaussians."""
    offsets = np.array([x1, x2, x3, x4, x5, x6]) - HARTMANN_CENTRES
    return -float(HARTMANN_WEIGHTS @ np.exp(-(HARTMANN_PRECISIONS * offsets**2).sum(axis=1)))


MIXED_OPTIMA = {"a": (0.5, -3.5), "b": (1.0, -0.5), "c": (0.0, -1.7), "d": (0.25, -2.8)}
"""For each `kind`, the minimum value and the log10 of the optimal `rate`."""


def mixed(depth: int, kind: str, rate: float, share: float) -> float:
    """Evaluate a quadratic whose optimal `rate` depends on `kind`, and whose optimal `share` depends on `depth`."""
    minimum, best_log_rate = MIXED_OPTIMA[kind]
    return minimum + (math.log10(rate) - best_log_rate) ** 2 + ((depth - 7) / 4) ** 2 + 4 * (share - depth / 20) ** 2


FUNCTIONS = {
    "branin": TestFunction(
        branin,
        {"x1": uniform(-5, 15), "x2": uniform(0, 15)},
        BRANIN_MINIMUM,
        "Two floats, three equal minima",
    ),
    "hartmann6": TestFunction(
        hartmann6,
        {f"x{index}": uniform(0, 1) for index in range(1, 7)},
        HARTMANN_MINIMUM,
        "Six floats, several local minima",
    ),
    "mixed": TestFunction(
        mixed,
        {"depth": randint(1, 17), "kind": list(MIXED_OPTIMA), "rate": loguniform(1e-4, 1), "share": uniform(0, 1)},
        0.0,
        "Two floats, an integer and a category that interact",
    ),
}
