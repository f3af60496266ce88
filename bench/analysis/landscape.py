"""The distribution of trials in the search space, and the score surface over two parameters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from tunebench.analysis.positions import get_tuned_axes, normalize_params
from tunebench.analysis.results import TaskResults
from tunebench.records import Axis
from tunebench.stats.intervals import FloatArray

BIN_COUNT = 20
CELLS_PER_AXIS = 48
MAX_NEIGHBOUR_COUNT = 4
TRIALS_PER_NEIGHBOUR = 50
"""With few trials, a mean over several neighbours would oversmooth the surface."""
MAX_POINT_COUNT = 300
FLOOR_QUANTILE = 0.25


@dataclass(frozen=True, eq=False)
class Landscape:
    """Stored scores over the plane of two axes, with the points that each strategy evaluated.

    Attributes:
        surface: Scores of equal cells, indexed [y, x] from the lower bounds.
        floor: Scores below this value need not be distinguished in a figure.
        points: Normalised (x, y) positions, by strategy.
    """

    x: Axis
    y: Axis
    surface: FloatArray
    floor: float
    points: dict[str, FloatArray]


@dataclass(frozen=True, eq=False)
class TrialHistogram:
    """The fraction of each strategy's trials (rows) in each equal bin of an axis (columns)."""

    axis: Axis
    fractions: pd.DataFrame


def estimate_landscape(results: TaskResults) -> Landscape | None:
    """Estimate the score surface by nearest-neighbour regression on the successful trials.

    Returns:
        The landscape, with up to `MAX_POINT_COUNT` points of each strategy's first run. It is None without a
        successful trial, or unless the space has one branch and two tuned parameters.
    """
    axes = get_tuned_axes(results.task)
    if len(axes) != 2 or len(results.task.space) != 1:
        return None
    positions = normalize_params(axes, results.compared_trials["params"]).dropna()
    trials = results.compared_trials.loc[positions.index]
    is_ok = trials["status"] == "ok"
    if not is_ok.any():
        return None
    point_scores = trials.loc[is_ok, "score"].groupby([positions.loc[is_ok, axis.name] for axis in axes]).mean()
    centres = (np.arange(CELLS_PER_AXIS) + 0.5) / CELLS_PER_AXIS
    cells = np.stack(np.meshgrid(centres, centres), axis=-1)
    neighbour_count = max(min(MAX_NEIGHBOUR_COUNT, len(point_scores) // TRIALS_PER_NEIGHBOUR), 1)
    _, neighbour_indices = KDTree(point_scores.index.to_list()).query(cells, k=list(range(1, neighbour_count + 1)))
    surface = point_scores.to_numpy(float)[neighbour_indices].mean(axis=-1)

    shuffled = positions[trials["repeat"] == trials["repeat"].min()].sample(frac=1, random_state=0)
    labels = trials.loc[shuffled.index, "strategy"]
    points = {name: shuffled[labels == name].to_numpy(float)[:MAX_POINT_COUNT] for name in results.compared_strategies}
    return Landscape(axes[0], axes[1], surface, float(np.quantile(surface, FLOOR_QUANTILE)), points)


def compute_trial_histograms(results: TaskResults) -> list[TrialHistogram]:
    """Return a histogram of the compared trials for each tuned parameter."""
    axes, trials, strategies = get_tuned_axes(results.task), results.compared_trials, results.compared_strategies
    positions = normalize_params(axes, trials["params"])
    histograms = []
    for axis in axes:
        bin_count = len(axis.choices) or BIN_COUNT
        samples = [positions.loc[trials["strategy"] == name, axis.name].dropna() for name in strategies]
        fractions = [np.histogram(sample, bin_count, range=(0, 1))[0] / max(len(sample), 1) for sample in samples]
        histograms.append(TrialHistogram(axis, pd.DataFrame(fractions, index=strategies)))
    return histograms
