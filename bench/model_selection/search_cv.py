"""`SearchCV`: any registered strategy as a scikit-learn search."""

import time
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from tunebench.datasets.subset import IndexPair, subsample_rows
from tunebench.engines.fit_spec import FitSpec
from tunebench.engines.scorers import MultiMetricScorer, build_scorer
from tunebench.engines.selection import select_engine
from tunebench.exceptions import ConfigError, format_argument
from tunebench.model_selection.cv_results import (
    Refit,
    build_cv_results,
    get_metric_names,
    select_best_index,
    select_metric,
)
from tunebench.model_selection.evaluator import FitAborted, SearchEvaluator
from tunebench.model_selection.fits import report_failures, seed_fit
from tunebench.model_selection.routing import build_router, route_fit_params, route_score_params
from tunebench.records import Budget, Trial
from tunebench.runtime.isolation import suppress_diagnostics
from tunebench.search.budget import is_fast_engine_allowed, parse_budget
from tunebench.search.driver import run_search
from tunebench.strategies import Params, Space, Strategy, registry
from tunebench.strategies.priors import SpaceLike, remove_truncation, to_space
from tunebench.strategies.random_state import MAX_SEED, StateSeed
from tunebench.tasks.arrays import create_dataset
from tunebench.tasks.cv import get_class_labels, restrict_pairs, split_all_rows
from tunebench.tasks.model_task import validate_model


def _create_delegate(name: str) -> Any:
    """Return a method that calls the best estimator's method `name`, and is available only if that one is."""

    def has_method(search: SearchCV) -> bool:
        return bool(search.refit) and hasattr(getattr(search, "best_estimator_", search.estimator), name)

    def call_best_estimator(search: SearchCV, X: Any) -> Any:
        check_is_fitted(search)
        return getattr(search.best_estimator_, name)(X)

    call_best_estimator.__name__, call_best_estimator.__doc__ = name, f"Call `{name}` on the best estimator."
    return available_if(has_method)(call_best_estimator)


class SearchCV(MetaEstimatorMixin, BaseEstimator):
    """Tune an estimator with any strategy. It can replace `RandomizedSearchCV`, and has the same attributes.

    Args:
        estimator: Any scikit-learn estimator or pipeline.
        space: The search space, in any form that `RandomizedSearchCV` accepts.
        strategy: A name, a search function, or what `tunebench.strategy` returns.
        budget: A number of trials (30), of model fits ("90fits") or of seconds ("20s").
        cv: As in scikit-learn, so a number gives folds that are not shuffled.
        scoring: As in scikit-learn. With several metrics, `refit` names the one to optimise.
        refit: Whether to fit `best_estimator_` on all rows; or a metric's name; or a function of `cv_results_`.
        random_state: Seeds the strategy, and the estimator during the search where its own is unset.
        n_jobs: As in scikit-learn, so None is one worker.
        error_score: The score of a fit that fails, or "raise".
        search_rows: The number or fraction of rows to search on, sampled at random. The refit uses all rows.
        engine: "plain" disables the fast engines, which compute the same scores in less time.
    """

    _evaluator_class = SearchEvaluator

    def __init__(
        self,
        estimator: Any,
        space: SpaceLike,
        *,
        strategy: registry.StrategyLike = "optuna",
        budget: int | str = 30,
        cv: Any = 3,
        scoring: Any = None,
        refit: Refit = True,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        error_score: float | Literal["raise"] = np.nan,
        search_rows: int | float | None = None,
        engine: Literal["auto", "plain"] = "auto",
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.strategy = strategy
        self.budget = budget
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.error_score = error_score
        self.search_rows = search_rows
        self.engine = engine

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search, then refit the best estimator.

        Args:
            X: The training features.
            y: The target, or None for an unsupervised estimator.
            **params: With metadata routing, each goes where it is requested. Without it, `groups` goes to the
                splitter, the rest to the estimator, and `sample_weight` also to each scorer that accepts it.

        Returns:
            The fitted search.

        Raises:
            ConfigError: If an argument is invalid, or the budget does not cover one full trial.
            ExecutionError: If every fit fails.
        """
        budget, strategy = parse_budget(self.budget), registry.strategy(self.strategy)
        self._validate_options()
        spec = self._build_spec(X, y)
        scorer = build_scorer(self.estimator, spec.scoring)
        if isinstance(scorer, MultiMetricScorer):
            select_metric(self.refit, scorer.scorers)
        routed_params = route_fit_params(self, scorer, params)
        spec = replace(spec, fit_params=routed_params.fit, score_params=routed_params.score)
        pairs = split_all_rows(spec.dataset, self.cv, **routed_params.split)
        seed = self._draw_seed()
        fit_seed = None if self.random_state is None else int(seed)
        pairs = self._subsample_pairs(spec, pairs, seed)

        engine = select_engine(spec, pairs, is_fast_engine_allowed(self.engine, budget))
        evaluator = self._evaluator_class(
            spec, pairs, engine, fit_seed, self.n_jobs, self.refit, raises_errors=self.error_score == "raise"
        )
        trials = _search_trials(strategy, evaluator, budget, seed)
        error_score = np.nan if isinstance(self.error_score, str) else self.error_score
        report_failures([trial for _, trial in trials], evaluator.fits, error_score)
        if isinstance(seed, StateSeed):
            seed.advance_source()

        self.cv_results_ = build_cv_results(trials, evaluator.fits, len(pairs), error_score)
        self.n_splits_ = len(pairs)
        self.scorer_ = scorer.scorers if isinstance(scorer, MultiMetricScorer) else scorer
        self._select_best_trial(get_metric_names(evaluator.fits))
        if self.refit:
            self._refit_estimator(spec, fit_seed)
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score the best estimator.

        Args:
            X: The features.
            y: The target, or None for an unsupervised estimator.
            **params: Metadata for the scorer.

        Returns:
            The value of `scoring`. With several metrics, it is that of the one that was optimised.

        Raises:
            NotFittedError: If `fit` has not been called.
            AttributeError: If the search has `refit=False`.
        """
        check_is_fitted(self)
        scorer = build_scorer(self.estimator, self.scorer_) if isinstance(self.scorer_, dict) else self.scorer_
        score = scorer(self._get_best_estimator(), X, y, **route_score_params(self, params))
        if isinstance(score, dict):
            score = score[self._metric]
        if isinstance(score, Exception):
            raise score
        return float(score)

    def get_metadata_routing(self) -> Any:
        """Return the `MetadataRouter` that leads to the estimator, the scorer and the splitter."""
        return build_router(self, build_scorer(self.estimator, self.scoring))

    predict = _create_delegate("predict")
    predict_proba = _create_delegate("predict_proba")
    predict_log_proba = _create_delegate("predict_log_proba")
    decision_function = _create_delegate("decision_function")
    score_samples = _create_delegate("score_samples")
    transform = _create_delegate("transform")
    inverse_transform = _create_delegate("inverse_transform")

    @property
    def classes_(self) -> Any:
        """The best estimator's classes."""
        return self._get_best_estimator().classes_

    @property
    def n_features_in_(self) -> Any:
        """The number of features that the best estimator was fitted on."""
        return self._get_best_estimator().n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """The names of the features that the best estimator was fitted on."""
        return self._get_best_estimator().feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags, estimator_tags = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        return replace(
            tags,
            estimator_type=estimator_tags.estimator_type,
            classifier_tags=estimator_tags.classifier_tags,
            regressor_tags=estimator_tags.regressor_tags,
            input_tags=replace(
                tags.input_tags, pairwise=estimator_tags.input_tags.pairwise, sparse=estimator_tags.input_tags.sparse
            ),
        )

    def _get_best_estimator(self) -> Any:
        if not hasattr(self, "best_estimator_"):
            raise AttributeError("This SearchCV has no best estimator: it is not fitted yet, or has refit=False.")
        return self.best_estimator_

    def _validate_options(self) -> None:
        if self.engine not in ("auto", "plain"):
            raise ConfigError(f"engine cannot be {self.engine!r}. Give 'auto' or 'plain'.")
        if not (self.error_score == "raise" or isinstance(self.error_score, Real)):
            raise ConfigError(f"error_score cannot be {self.error_score!r}. Give a number or 'raise'.")
        if not (isinstance(self.refit, bool | np.bool_ | str) or callable(self.refit)):
            raise ConfigError(f"refit cannot be {self.refit!r}. Give a boolean, a metric's name or a function.")

    def _build_spec(self, X: Any, y: Any) -> FitSpec:
        # Only the strategies of a study need common bounds. A `Space` states its own.
        space = self.space if isinstance(self.space, Space) else remove_truncation(to_space(self.space))
        scoring = sorted(self.scoring) if isinstance(self.scoring, set) else self.scoring
        dataset = create_dataset(self.estimator, X, y, None)
        spec = FitSpec(dataset, self.estimator, space, scoring=scoring)
        validate_model(spec)
        return spec

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        if isinstance(self.random_state, np.random.RandomState):
            return StateSeed.draw_from(self.random_state)
        return int(check_random_state(self.random_state).randint(MAX_SEED))

    def _subsample_pairs(self, spec: FitSpec, pairs: list[IndexPair], seed: int) -> list[IndexPair]:
        if self.search_rows is None:
            return pairs
        is_count = isinstance(self.search_rows, Integral)
        if not (self.search_rows >= 2 * len(pairs) if is_count else 0 < self.search_rows <= 1):
            raise ConfigError(
                f"search_rows cannot be {self.search_rows!r}. "
                f"Give at least {2 * len(pairs)} rows, or a fraction up to 1."
            )
        fraction = self.search_rows / spec.row_count if is_count else self.search_rows
        row_indices = subsample_rows(np.arange(spec.row_count), fraction, get_class_labels(spec.dataset), seed)
        return restrict_pairs(pairs, row_indices)

    def _select_best_trial(self, metric_names: list[str]) -> None:
        # An earlier fit may have set these under another value of `refit`.
        for attribute in ("best_score_", "best_estimator_", "refit_time_"):
            self.__dict__.pop(attribute, None)
        self.multimetric_ = bool(metric_names)
        self._metric = select_metric(self.refit, metric_names) if metric_names else "score"
        self.best_index_ = select_best_index(self.refit, self._metric, self.cv_results_)
        if not callable(self.refit):
            self.best_score_ = float(self.cv_results_[f"mean_test_{self._metric}"][self.best_index_])
        self.best_params_ = self.cv_results_["params"][self.best_index_]

    def _refit_estimator(self, spec: FitSpec, fit_seed: int | None) -> None:
        start_time, dataset = time.perf_counter(), spec.dataset
        self.best_estimator_ = spec.build_estimator(self.best_params_)
        with seed_fit(fit_seed):
            self.best_estimator_.fit(dataset.X, *(() if dataset.y is None else (dataset.y,)), **spec.fit_params)
        self.refit_time_ = time.perf_counter() - start_time


def _search_trials(
    strategy: Strategy, evaluator: SearchEvaluator, budget: Budget, seed: int
) -> list[tuple[Params, Trial]]:
    """Run the search and close `evaluator`. An exception that ended the search is raised unchanged."""
    prefetch = evaluator.prefetch_trials if evaluator.worker_count > 1 else None
    try:
        with suppress_diagnostics(), closing(evaluator):
            result = run_search(strategy, evaluator.spec.space, evaluator, budget, seed, prefetch=prefetch)
        error = result.error
    except FitAborted as abort:
        error = abort.error
    # Raised outside the handler, so that `FitAborted` does not become its context.
    if error is not None:
        raise error
    if all(trial.status == "pruned" for _, trial in result.trials):
        raise ConfigError(f"A budget of {budget} does not cover one full trial. Increase {format_argument('budget')}.")
    return result.trials
