"""Grid search without a tuning library."""

import itertools

from tunebench.strategies import Objective, Space, register
from tunebench.strategies.grid import build_grids


@register("grid-loop", summary="Nested for-loops over a grid", plans_ahead=True, blind=True)
def run_grid_loop(objective: Objective, space: Space, budget: int, seed: int) -> None:
    """Evaluate every point of the largest balanced grid within `budget`."""
    for grid in build_grids(space, budget):
        for values in itertools.product(*grid.values()):
            objective(dict(zip(grid, values, strict=True)))
