"""Adapters for scikit-optimize. A strategy's options go to `skopt.Optimizer`."""

import itertools
from typing import Any

import numpy as np
lazy import skopt

from tunebench.strategies import Choice, Int, Objective, Space, register
from tunebench.strategies.ask_tell import ask_and_tell
from tunebench.strategies.dimensions import Dimension


@register("skopt", summary="Gaussian process, scikit-optimize", requires=("skopt",), warm_up=11)
def run_gaussian_process(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run an optimiser with the settings of `gp_minimize`."""
    _run_optimizer(objective, space, budget, seed, base_estimator="GP", **options)


@register("skopt-forest", summary="Extra trees, scikit-optimize", requires=("skopt",), warm_up=11)
def run_extra_trees(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run an optimiser with the settings of `forest_minimize`."""
    settings = {"base_estimator": "ET", "acq_func": "EI", "acq_optimizer": "sampling"} | options
    _run_optimizer(objective, space, budget, seed, **settings)


def _run_optimizer(objective: Objective, space: Space, budget: int, seed: int, **settings: Any) -> None:
    dimensions = [_to_skopt_dimension(dimension) for dimension in space.axes.values()]
    random_state = np.random.RandomState(seed)
    if str(settings["base_estimator"]).upper() == "GP":
        # Given the name, `Optimizer` sets n_jobs on the Gaussian process, which raises on scikit-learn 1.10.
        # `gp_minimize` passes an instance instead, seeded with this one draw.
        model_seed = random_state.randint(0, np.iinfo(np.int32).max)
        settings["base_estimator"] = skopt.utils.cook_estimator("GP", dimensions, random_state=model_seed)
    # `Optimizer` reads only its latest surrogate model, but by default retains them all.
    settings.setdefault("model_queue_size", 1)
    optimizer = skopt.Optimizer(dimensions, random_state=random_state, **settings)
    trial_indices = itertools.count()

    def suggest_point() -> Any:
        # While failures are buffered, an initial design such as "lhs" would return the same point again.
        has_pending_results = next(trial_indices) > len(optimizer.yi)
        return optimizer.space.rvs(random_state=optimizer.rng)[0] if has_pending_results else optimizer.ask()

    ask_and_tell(
        suggest_point,
        lambda point: objective(space.to_params(dict(zip(space.axes, point, strict=True)))),
        lambda point, score: optimizer.tell(point, -score),
        budget,
    )


def _to_skopt_dimension(dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return skopt.space.Categorical(list(range(dimension.size)))
    dimension_class = skopt.space.Integer if isinstance(dimension, Int) else skopt.space.Real
    return dimension_class(dimension.low, dimension.high, prior="log-uniform" if dimension.log else "uniform")
