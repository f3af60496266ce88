"""Adapter for SciPy."""

from typing import Any

lazy from scipy.optimize import differential_evolution

from tunebench.strategies import Objective, Space, register


@register("differential-evolution", summary="Differential evolution, scipy", requires=("scipy",), warm_up=1)
def run_differential_evolution(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run `differential_evolution(**options)` over the unit cube."""
    # By default SciPy converges once the scores are within 1% of each other, as accuracies soon are, and then spends
    # trials on numerical gradients, which a cross-validated score does not have.
    # The criterion is std(scores) <= atol + tol * abs(mean), so only a negative atol disables it for tied scores.
    tolerances = {} if "tol" in options else {"tol": 0, "atol": -1}
    settings = {"maxiter": budget, "polish": False} | tolerances | options
    bounds = [(0.0, 1.0)] * len(space.axes)
    differential_evolution(lambda point: -objective(space.from_unit(point)), bounds, rng=seed, **settings)
