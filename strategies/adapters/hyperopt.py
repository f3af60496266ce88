"""Adapter for Hyperopt."""

import math
from functools import partial
from typing import Any

import numpy as np
lazy from hyperopt import fmin, hp, tpe

from tunebench.strategies import Choice, Int, Objective, Space, register
from tunebench.strategies.dimensions import Dimension
from tunebench.strategies.space import BRANCH


@register(
    "hyperopt",
    summary="Tree-structured Parzen estimator, Hyperopt",
    requires=("hyperopt",),
    extra="hyperopt",
    warm_up=21,
)
def run_tpe(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run `fmin` with `tpe.suggest(**options)`."""
    expressions = {axis: _to_expression(axis, dimension) for axis, dimension in space.axes.items()}
    branches = [
        {BRANCH: index} | {axis: expressions[axis] for axis in axes.values()}
        for index, axes in enumerate(space.branch_axes)
    ]
    fmin(
        lambda point: -objective(space.to_params(point)),
        hp.choice(BRANCH, branches) if BRANCH in expressions else expressions,
        algo=partial(tpe.suggest, **options),
        max_evals=budget,
        rstate=np.random.default_rng(seed),
        verbose=False,
    )


def _to_expression(axis: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return hp.randint(axis, dimension.size)
    low, high = dimension.sampling_bounds
    if dimension.log:
        low, high = math.log(low), math.log(high)
    if isinstance(dimension, Int):
        return (hp.qloguniform if dimension.log else hp.quniform)(axis, low, high, 1)
    return (hp.loguniform if dimension.log else hp.uniform)(axis, low, high)
