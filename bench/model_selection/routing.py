"""Distributes the keyword arguments of `SearchCV.fit` among the estimator, the scorer and the splitter."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from tunebench.engines.scorers import MultiMetricScorer, accepts_sample_weight


class RoutedParams(NamedTuple):
    """The keyword arguments of the estimator's `fit`, of the scorer, and of the splitter's `split`."""

    fit: Mapping[str, Any]
    score: Mapping[str, Any]
    split: Mapping[str, Any]


def build_router(search: Any, scorer: Any) -> Any:
    """Return the `MetadataRouter` of a search, with the routes of scikit-learn's searches."""
    score_mapping = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
    return (
        MetadataRouter(owner=search)
        .add(estimator=search.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        .add(scorer=scorer, method_mapping=score_mapping)
        .add(splitter=search.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    )


def route_fit_params(search: Any, scorer: Any, params: Mapping[str, Any]) -> RoutedParams:
    """Follow the metadata requests. Without routing, `groups` goes to the splitter and the rest to the estimator."""
    if get_config()["enable_metadata_routing"]:
        routed_params = process_routing(search, "fit", **params)
        return RoutedParams(
            dict(routed_params.estimator.fit), dict(routed_params.scorer.score), dict(routed_params.splitter.split)
        )
    fit_params = dict(params)
    split_params = {"groups": fit_params.pop("groups", None)}
    weights = params.get("sample_weight")
    is_weighted = weights is not None and _check_weight_support(scorer, search.estimator)
    return RoutedParams(fit_params, {"sample_weight": weights} if is_weighted else {}, split_params)


def route_score_params(search: Any, params: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the keyword arguments of `SearchCV.score` that go to the scorer."""
    if get_config()["enable_metadata_routing"]:
        return dict(process_routing(search, "score", **params).scorer.score)
    return params


def _check_weight_support(scorer: Any, estimator: Any) -> bool:
    """Warn of each scorer that does not accept `sample_weight`, and return whether any does."""
    scorers = scorer.scorers if isinstance(scorer, MultiMetricScorer) else {repr(scorer): scorer}
    unweighted_names = [name for name, metric in scorers.items() if not accepts_sample_weight(metric, estimator)]
    for name in unweighted_names:
        warnings.warn(f"The scoring {name} does not support sample_weight, so its scores are unweighted.", stacklevel=4)
    return len(unweighted_names) < len(scorers)
