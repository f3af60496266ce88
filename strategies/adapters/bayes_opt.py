"""Adapter for the bayesian-optimization package."""

from functools import partial
from typing import Any

lazy from bayes_opt import BayesianOptimization, acquisition

from tunebench.exceptions import create_unknown_name_error
from tunebench.strategies import Objective, Space, register
from tunebench.strategies.ask_tell import ask_and_tell

CUBE_SIDE_LENGTH = 10.0
"""The library initialises its kernel's length scale to 1, and finds worse optima if that spans the whole cube."""


@register("bayes-opt", summary="Gaussian process, bayesian-optimization", requires=("bayes_opt",), warm_up=6)
def run_gaussian_process(
    objective: Objective,
    space: Space,
    budget: int,
    seed: int,
    init_points: int = 5,
    acquisition: str = "ucb",
    **options: Any,
) -> None:
    """Run `BayesianOptimization` after `init_points` random trials. `options` go to the acquisition function."""
    # The library has no log scale and does not normalise its inputs, so it searches a cube.
    bounds = {str(index): (0.0, CUBE_SIDE_LENGTH) for index in range(len(space.axes))}
    acquisition_function = _create_acquisition_function(acquisition, options)
    optimizer = BayesianOptimization(None, bounds, acquisition_function, random_state=seed, verbose=0)
    initial_points = optimizer.random_sample(init_points)

    def register_result(point: dict[str, Any], score: float) -> None:
        if optimizer.space.params_to_array(point) not in optimizer.space:
            optimizer.register(point, score)

    ask_and_tell(
        lambda: initial_points.pop(0) if initial_points else optimizer.suggest(),
        lambda point: objective(space.from_unit([float(point[key]) / CUBE_SIDE_LENGTH for key in bounds])),
        register_result,
        budget,
    )


def _create_acquisition_function(name: str, options: dict[str, Any]) -> Any:
    # `xi` has no default. The library passes 0.01 where it selects expected improvement itself.
    factories: dict[str, Any] = {
        "ucb": acquisition.UpperConfidenceBound,
        "ei": partial(acquisition.ExpectedImprovement, xi=0.01),
        "poi": partial(acquisition.ProbabilityOfImprovement, xi=0.01),
    }
    if name not in factories:
        raise create_unknown_name_error("acquisition", name, factories)
    return factories[name](**options)
