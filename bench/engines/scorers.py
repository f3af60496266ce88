"""Scorers for one metric or several."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sklearn import get_config
from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils.metadata_routing import process_routing


class MultiMetricScorer:
    """Returns a dict with each metric's score, or with the exception that its scorer raised."""

    def __init__(self, estimator: Any, scoring: Any) -> None:
        self._estimator = estimator
        self._combined_scorer = check_scoring(estimator, scoring)
        scorings = scoring if isinstance(scoring, Mapping) else {name: name for name in scoring}
        self.scorers = {name: check_scoring(estimator, metric) for name, metric in scorings.items()}

    def __call__(self, *arguments: Any, **params: Any) -> dict[str, Any]:
        """Score with `(estimator, X, y)`. Each scorer receives only the `params` that it accepts or requests."""
        if not params:
            # The combined scorer predicts once for all metrics, but stops at the first error.
            with suppress(Exception):
                return dict(self._combined_scorer(*arguments))
        scores = {}
        for name, scorer_params in self._route_params(params).items():
            try:
                scores[name] = self.scorers[name](*arguments, **scorer_params)
            except Exception as error:
                scores[name] = error
        return scores

    def get_metadata_routing(self) -> Any:
        """Return the metadata requests of all the scorers."""
        return self._combined_scorer.get_metadata_routing()

    def _route_params(self, params: dict[str, Any]) -> dict[str, Mapping[str, Any]]:
        if get_config()["enable_metadata_routing"]:
            routed_params = process_routing(self._combined_scorer, "score", **params)
            return {name: routed_params[name]["score"] for name in self.scorers}
        unweighted_params = {name: value for name, value in params.items() if name != "sample_weight"}
        return {
            name: params if accepts_sample_weight(scorer, self._estimator) else unweighted_params
            for name, scorer in self.scorers.items()
        }


def build_scorer(estimator: Any, scoring: Any) -> Any:
    """Return the scorer for any `scoring` that scikit-learn's searches accept."""
    if isinstance(scoring, list | tuple | set | dict):
        return MultiMetricScorer(estimator, scoring)
    return check_scoring(estimator, scoring)


def accepts_sample_weight(scorer: Any, estimator: Any) -> bool:
    """Return whether a scorer of one metric takes `sample_weight` when metadata routing is off."""
    if hasattr(estimator, "score") and type(scorer) is type(check_scoring(estimator)):
        return "sample_weight" in inspect.signature(estimator.score).parameters
    if is_metric_scorer(scorer):
        return "sample_weight" in scorer.get_metadata_routing().score.requests
    return "sample_weight" in inspect.signature(scorer).parameters


def is_metric_scorer(scorer: Any) -> bool:
    """Return whether `scorer` came from `make_scorer` or `get_scorer`."""
    return type(scorer) is type(get_scorer("accuracy"))
