"""Adapters for scikit-learn. Its own search classes run, on a proxy estimator and one dummy split."""

import importlib
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy from scipy.stats import truncnorm
lazy from sklearn import model_selection
lazy from sklearn.utils import Tags, TargetTags

from tunebench.exceptions import ConfigError
from tunebench.strategies import Choice, Objective, Space, register
from tunebench.strategies.dimensions import Dimension, Range
from tunebench.strategies.grid import build_grids, count_points
from tunebench.strategies.halving import HalvingSchedule, plan_halving
from tunebench.strategies.random_state import create_random_state
from tunebench.strategies.space import BRANCH
lazy from tunebench.strategies.priors import get_default_prior, get_exponential_prior

SearchSpace = list[dict[str, Any]]
"""A `param_grid` or `param_distributions`: one dict per branch, with choices given by index."""

DRAW_BATCH_SIZE = 100
RESOURCE_NAME = "(rows)"
BEST_CHOICE_PROBABILITY = 0.5
"""The probability that `random-refine` reuses the best choice instead of drawing from all choices."""


@register("grid-cv", summary="GridSearchCV", requires=("sklearn",), warm_up=1, plans_ahead=True, blind=True)
def run_grid_search(objective: Objective, space: Space, budget: int, seed: int) -> None:
    """Run `GridSearchCV` over the largest balanced grid within `budget`."""
    _fit_search(model_selection.GridSearchCV, ProxyEstimator(objective, space), _build_param_grid(space, budget))


@register("random-cv", summary="RandomizedSearchCV, reciprocal priors", requires=("sklearn",), warm_up=1, blind=True)
def run_random_search(objective: Objective, space: Space, budget: int, seed: int) -> None:
    """Run `RandomizedSearchCV` over the space's own priors."""
    distributions = _build_distributions(space, get_default_prior)
    _fit_randomized_search(objective, space, distributions, budget, create_random_state(seed))


@register(
    "random-cv-expon", summary="RandomizedSearchCV, exponential priors", requires=("sklearn",), warm_up=1, blind=True
)
def run_exponential_search(objective: Objective, space: Space, budget: int, seed: int) -> None:
    """Run `RandomizedSearchCV` over exponential priors."""
    distributions = _build_distributions(space, get_exponential_prior)
    _fit_randomized_search(objective, space, distributions, budget, np.random.RandomState(seed))


@register(
    "random-refine",
    summary="RandomizedSearchCV, then again around the best",
    requires=("sklearn",),
    warm_up=2,
    plans_ahead=True,
)
def run_refined_search(objective: Objective, space: Space, budget: int, seed: int, width: float = 0.1) -> None:
    """Run `RandomizedSearchCV` with half the budget, then again with priors centred on the best trial."""
    if not width > 0:
        raise ConfigError(f"width is a fraction of each range and must be above 0, such as 0.1, not {width}.")
    random_state = np.random.RandomState(seed)
    distributions = _build_distributions(space, get_default_prior)
    first_search = _fit_search(
        model_selection.RandomizedSearchCV,
        ProxyEstimator(objective, space),
        distributions,
        n_iter=budget - budget // 2,
        random_state=random_state,
    )
    if math.isfinite(first_search.best_score_):
        best_params = dict(first_search.best_params_)
        branch_index = best_params.pop(BRANCH)
        branch = space.branches[branch_index]
        local_priors = {name: LocalPrior(branch[name], value, width) for name, value in best_params.items()}
        distributions = [{BRANCH: [branch_index]} | local_priors]
    _fit_randomized_search(objective, space, distributions, budget // 2, random_state)


@register("halving-grid", summary="HalvingGridSearchCV", requires=("sklearn",), warm_up=1, plans_ahead=True)
def run_halving_grid_search(objective: Objective, space: Space, budget: int, seed: int, factor: int = 3) -> None:
    """Run `HalvingGridSearchCV`, with the fraction of training rows as its resource."""
    schedule = plan_halving(
        budget, objective.min_rows, factor, lambda max_count: sum(map(count_points, build_grids(space, max_count)))
    )
    param_grid = _build_param_grid(space, schedule.max_candidate_count)
    _fit_halving_search("HalvingGridSearchCV", objective, space, param_grid, schedule)


@register("halving-random", summary="HalvingRandomSearchCV", requires=("sklearn",), warm_up=1, plans_ahead=True)
def run_halving_random_search(objective: Objective, space: Space, budget: int, seed: int, factor: int = 3) -> None:
    """Run `HalvingRandomSearchCV` over the space's own priors, with the fraction of training rows as its resource."""
    distributions = _build_distributions(space, get_default_prior)
    schedule = plan_halving(
        budget,
        objective.min_rows,
        factor,
        lambda max_count: len(model_selection.ParameterSampler(distributions, max_count)),
    )
    options = {"n_candidates": schedule.max_candidate_count, "random_state": seed}
    _fit_halving_search("HalvingRandomSearchCV", objective, space, distributions, schedule, **options)


class ProxyEstimator:
    """An estimator whose parameters are those of `space`, with choices by index, and whose `fit` runs a trial.

    A halving search also sets `RESOURCE_NAME`, an integer of which `max_resource` stands for all training rows.
    The class implements the estimator protocol itself, because `BaseEstimator` as a base class would load
    scikit-learn when the strategies are listed.
    """

    def __init__(self, objective: Objective, space: Space, max_resource: int = 1) -> None:
        self.objective = objective
        self.space = space
        self.max_resource = max_resource
        self.warning_filters = warnings.filters

    def __sklearn_clone__(self) -> ProxyEstimator:
        # The default would deep-copy the objective, including its budget.
        return ProxyEstimator(self.objective, self.space, self.max_resource)

    def __sklearn_tags__(self) -> Tags:
        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the resource parameter, which a halving search requires."""
        return {RESOURCE_NAME: self.max_resource}

    def set_params(self, **candidate: Any) -> Self:
        """Store the candidate to evaluate."""
        self.row_fraction = candidate.pop(RESOURCE_NAME, self.max_resource) / self.max_resource
        self.candidate = candidate
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Run the candidate's trial."""
        # The search calls this inside `catch_warnings`, which swaps the filters of every thread for a copy. Restore
        # those from when it cloned this proxy, or the filters that other threads add during the trial would be lost.
        warnings.filters = self.warning_filters
        axes = self.space.branch_axes[self.candidate[BRANCH]]
        point = {axes.get(name, name): value for name, value in self.candidate.items()}
        self.score_ = self.objective(self.space.to_params(point), rows=self.row_fraction)
        return self

    def score(self, X: Any, y: Any = None) -> float:
        """Return the trial's score."""
        return self.score_


@dataclass(frozen=True)
class LocalPrior:
    """A truncated normal around `best_value` on the range's scale, with standard deviation `width` of the range."""

    dimension: Dimension
    best_value: Any
    width: float

    def rvs(self, random_state: np.random.RandomState) -> Any:
        """Draw one value, or the index of one choice."""
        if isinstance(self.dimension, Choice):
            reuse_best = random_state.uniform() < BEST_CHOICE_PROBABILITY
            return self.best_value if reuse_best else random_state.randint(self.dimension.size)
        center = self.dimension.to_unit(self.dimension.get_nearest_value(self.best_value))
        low, high = -center / self.width, (1 - center) / self.width
        return self.dimension.from_unit(truncnorm.rvs(low, high, center, self.width, random_state=random_state))


def _fit_search(search_class: Any, proxy: ProxyEstimator, search_space: SearchSpace, **options: Any) -> Any:
    dummy_cv = [(np.array([0]), np.array([1]))]
    # n_jobs=1 overrides the user's joblib configuration: the objective exists only in this process.
    search = search_class(proxy, search_space, cv=dummy_cv, refit=False, error_score="raise", n_jobs=1, **options)
    return search.fit(np.zeros((2, 1)))


def _fit_randomized_search(
    objective: Objective, space: Space, distributions: SearchSpace, budget: int, random_state: np.random.RandomState
) -> None:
    # `RandomizedSearchCV` draws all candidates before the first trial, which would exhaust a budget in seconds.
    # Batches that share a RandomState make the same draws, unless all values are lists: those it draws without
    # replacement.
    has_only_lists = all(isinstance(values, list) for branch in distributions for values in branch.values())
    batch_size = budget if has_only_lists else DRAW_BATCH_SIZE
    proxy = ProxyEstimator(objective, space)
    for completed_count in range(0, budget, max(batch_size, 1)):
        n_iter = min(batch_size, budget - completed_count)
        _fit_search(model_selection.RandomizedSearchCV, proxy, distributions, n_iter=n_iter, random_state=random_state)


def _fit_halving_search(
    class_name: str,
    objective: Objective,
    space: Space,
    search_space: SearchSpace,
    schedule: HalvingSchedule,
    **options: Any,
) -> None:
    # The halving classes exist in `model_selection` only after this import.
    importlib.import_module("sklearn.experimental.enable_halving_search_cv")
    _fit_search(
        getattr(model_selection, class_name),
        ProxyEstimator(objective, space, schedule.max_resource),
        search_space,
        resource=RESOURCE_NAME,
        factor=schedule.factor,
        min_resources=1,
        # scikit-learn counts rungs by flooring a logarithm, and log(243, 3) is just below 5. So the limit is one
        # less than the resource of a further rung, not the resource of the last rung.
        max_resources=schedule.max_resource * schedule.factor - 1,
        **options,
    )


def _build_param_grid(space: Space, budget: int) -> SearchSpace:
    return [
        {BRANCH: [branch_index]}
        | {
            name: list(map(dimension.get_index, grid[name])) if isinstance(dimension, Choice) else grid[name]
            for name, dimension in space.branches[branch_index].items()
        }
        for branch_index, grid in enumerate(build_grids(space, budget))
    ]


def _build_distributions(space: Space, get_range_prior: Callable[[Range], Any]) -> SearchSpace:
    return [
        {BRANCH: [branch_index]}
        | {
            name: get_default_prior(dimension) if isinstance(dimension, Choice) else get_range_prior(dimension)
            for name, dimension in branch.items()
            # A distribution with one value still advances the random state.
            if dimension.size > 1 or dimension.prior is not None
        }
        for branch_index, branch in enumerate(space.branches)
    ]
