"""The largest balanced full grid within a budget."""

import math
from typing import Any

from tunebench.strategies.dimensions import Choice
from tunebench.strategies.space import Branch, Space

Grid = dict[str, list[Any]]


def build_grids(space: Space, budget: int) -> list[Grid]:
    """Return one full grid per branch, with at most `budget` points in total.

    The budget is divided equally among the branches, and the remainder of a small branch goes to the larger ones.
    If `budget` is less than the number of branches, only the first `budget` branches get a point.
    """
    branches = space.branches[:budget]
    branch_sizes = [math.prod(dimension.size for dimension in branch.values()) for branch in branches]
    grids: dict[int, Grid] = {}
    for index in sorted(range(len(branches)), key=branch_sizes.__getitem__):
        grids[index] = _build_branch_grid(branches[index], budget // (len(branches) - len(grids)))
        budget -= count_points(grids[index])
    return [grids[index] for index in range(len(branches))]


def count_points(grid: Grid) -> int:
    """Return the size of the Cartesian product of the grid's values."""
    return math.prod(map(len, grid.values()))


def _build_branch_grid(branch: Branch, budget: int) -> Grid:
    # All choices are included if they fit the budget: omitting a kernel is worse than a coarse step in C.
    counts = {name: dimension.size if isinstance(dimension, Choice) else 1 for name, dimension in branch.items()}
    if math.prod(counts.values()) > budget:
        counts = dict.fromkeys(branch, 1)
    while refinable_names := [name for name in sorted(branch) if counts[name] < branch[name].size]:
        coarsest_name = min(refinable_names, key=counts.__getitem__)
        if math.prod(counts.values()) // counts[coarsest_name] * (counts[coarsest_name] + 1) > budget:
            break
        counts[coarsest_name] += 1
    return {name: dimension.get_grid_values(counts[name]) for name, dimension in branch.items()}
