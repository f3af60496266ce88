"""`SearchCV` against scikit-learn's searches, on less common arguments."""

import itertools

import joblib
import numpy as np
import pytest
import sklearn
from scipy import sparse, stats
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer, make_scorer, r2_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ParameterSampler,
    RandomizedSearchCV,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import tunebench as tb
from tunebench.strategies import Strategy

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 2))
y = RNG.poisson(np.exp(X[:, 0])).astype(float)
ROW_INDICES = np.arange(len(y))
WEIGHTS = np.where(y > 2, 20.0, 1.0)
SPACE = {"alpha": [0.1, 10.0, 2000.0]}

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_same_results(search, reference):
    assert search.cv_results_.keys() == reference.cv_results_.keys()
    assert search.cv_results_["params"] == reference.cv_results_["params"]
    for key, expected in reference.cv_results_.items():
        if "_test_" in key:
            np.testing.assert_allclose(search.cv_results_[key], expected, atol=1e-9, err_msg=key)
    assert (search.multimetric_, type(search.scorer_)) == (reference.multimetric_, type(reference.scorer_))
    if reference.refit:
        assert search.best_index_ == reference.best_index_
        np.testing.assert_allclose(search.predict(X), reference.predict(X))


def compare_with_grid_search(estimator=None, space=SPACE, params=None, **options):
    arguments, options = (estimator or Ridge(), space), {"cv": 3} | options
    reference = GridSearchCV(*arguments, **options).fit(X, y, **params or {})
    search = tb.SearchCV(*arguments, strategy="grid-cv", **options).fit(X, y, **params or {})
    assert_same_results(search, reference)
    return search, reference


def compute_metrics(estimator, X, y):
    return {"r2": estimator.score(X, y), "shrinkage": estimator.alpha}


def score_unweighted(estimator, X, y):
    return estimator.score(X, y)


@pytest.mark.parametrize(
    "cv",
    [
        [(ROW_INDICES < 60, ROW_INDICES >= 60), (list(ROW_INDICES >= 30), list(ROW_INDICES < 30))],
        [(tuple(range(60)), tuple(range(60, 90)))],
        [(ROW_INDICES[:60], ROW_INDICES[60:] - 90)],
    ],
    ids=["masks", "tuples", "negative"],
)
def test_search_cv_explicit_splits(cv):
    compare_with_grid_search(cv=cv)


def test_search_cv_split_generator():
    search = tb.SearchCV(Ridge(), SPACE, strategy="grid-cv", cv=KFold(4).split(X)).fit(X, y)
    assert_same_results(search, GridSearchCV(Ridge(), SPACE, cv=4).fit(X, y))


@pytest.mark.parametrize("error_score", [np.nan, -1])
@pytest.mark.parametrize("refit", ["r2", "neg_mean_poisson_deviance"])
def test_search_cv_scorer_error_affects_only_its_metric(refit, error_score):
    with pytest.warns(UserWarning, match="Scoring failed in .* of 3 trials"):
        compare_with_grid_search(scoring=["r2", "neg_mean_poisson_deviance"], refit=refit, error_score=error_score)


def test_search_cv_raises_error_of_secondary_scorer():
    search = tb.SearchCV(Ridge(), SPACE, scoring=["r2", "accuracy"], refit="r2", error_score="raise")
    with pytest.raises(ValueError, match="continuous"):
        search.fit(X, y)


@pytest.mark.parametrize("value", [np.nan, -np.inf, np.array([0.5])])
def test_search_cv_reports_folds_after_unusual_score(value):
    compare_with_grid_search(
        scoring=lambda model, X_fold, y: value if X_fold[0, 0] == X[0, 0] else model.score(X_fold, y)
    )


@pytest.mark.parametrize("refit", ["shrinkage", False, lambda results: 1])
@pytest.mark.parametrize("error_score", [np.nan, 0])
def test_search_cv_scorer_returns_dict(refit, error_score):
    space = {"alpha": [-1.0, 0.1, 10.0]}
    search, reference = compare_with_grid_search(
        space=space, scoring=compute_metrics, refit=refit, error_score=error_score
    )
    if isinstance(refit, str):
        assert search.score(X, y) == reference.score(X, y)


@pytest.mark.parametrize(
    ("options", "error_type"),
    [
        ({"scoring": compute_metrics}, ValueError),
        ({"scoring": compute_metrics, "refit": "f1"}, ValueError),
        ({"scoring": ["r2"]}, ValueError),
        ({"scoring": lambda model, X, y: "0.5"}, ValueError),
        ({"refit": lambda results: -1}, IndexError),
        ({"refit": lambda results: 0.0}, TypeError),
    ],
)
def test_search_cv_rejects_what_grid_search_rejects(options, error_type):
    for search_class in (GridSearchCV, tb.SearchCV):
        with pytest.raises(error_type, match=r"refit|best_index_|must return a number"):
            search_class(Ridge(), SPACE, **options).fit(X, y)


def test_search_cv_sample_weight_per_scorer():
    params = {"sample_weight": WEIGHTS}
    scoring = {"weighted": "r2", "unweighted": make_scorer(lambda y, predictions: r2_score(y, predictions))}
    _, reference = compare_with_grid_search(params=params, scoring=scoring, refit="weighted")
    search = tb.SearchCV(
        Ridge(), SPACE, strategy="grid-cv", scoring=scoring | {"unweighted": score_unweighted}, refit="weighted"
    )
    with pytest.warns(UserWarning, match="unweighted does not support sample_weight"):
        assert_same_results(search.fit(X, y, **params), reference)


def test_search_cv_indexes_fit_params_as_grid_search_does():
    class CheckedRidge(Ridge):
        def fit(self, X, y, X_val, row_ids, matrix):
            return super().fit(X, y + len(X_val) + np.array(row_ids) + matrix.sum())

    compare_with_grid_search(CheckedRidge(), params={"X_val": X, "row_ids": range(90), "matrix": sparse.coo_array(X)})


@pytest.mark.parametrize("model", [Ridge, SVR])
@pytest.mark.parametrize(("fit_request", "score_request"), [(True, False), (False, True), (True, "other_weight")])
@sklearn.config_context(enable_metadata_routing=True)
def test_search_cv_routes_metadata(model, fit_request, score_request):
    params = {"sample_weight": WEIGHTS, "groups": ROW_INDICES // 10}
    if score_request == "other_weight":
        params["other_weight"] = WEIGHTS[::-1]
    scorer = get_scorer("r2").set_score_request(sample_weight=score_request)
    unweighted_scorer = get_scorer("r2").set_score_request(sample_weight=False)
    estimator = model().set_fit_request(sample_weight=fit_request)
    score_params = {"other_weight": WEIGHTS} if score_request == "other_weight" else {}
    for options in ({"scoring": scorer}, {"scoring": {"a": scorer, "b": unweighted_scorer}, "refit": "a"}):
        search, _ = compare_with_grid_search(estimator, {"tol": [1e-3]}, params, cv=GroupKFold(3), **options)
        expected = r2_score(y, search.predict(X), sample_weight=score_params.get("other_weight"))
        assert search.score(X, y, **score_params) == pytest.approx(expected)


@sklearn.config_context(enable_metadata_routing=True)
def test_search_cv_routes_metadata_inside_cross_validate():
    estimator = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    params = {"sample_weight": WEIGHTS, "groups": ROW_INDICES // 10}
    actual, expected = (
        cross_validate(search, X, y, cv=2, params=params, error_score="raise")["test_score"]
        for search in (
            tb.SearchCV(estimator, SPACE, strategy="grid-cv", cv=GroupKFold(2)),
            GridSearchCV(estimator, SPACE, cv=GroupKFold(2)),
        )
    )
    np.testing.assert_allclose(actual, expected)


@sklearn.config_context(enable_metadata_routing=True)
def test_search_cv_rejects_unrequested_metadata():
    with pytest.raises(TypeError, match="groups"):
        tb.SearchCV(Ridge(), SPACE).fit(X, y, groups=ROW_INDICES)


@pytest.mark.parametrize("threshold_name", ["MIN_ROWS_FOR_THREADS", "MIN_SHORT_FITS_FOR_PROCESSES"])
@sklearn.config_context(transform_output="pandas")
def test_search_cv_applies_sklearn_config_in_workers(monkeypatch, threshold_name):
    monkeypatch.setattr(f"tunebench.model_selection.evaluator.{threshold_name}", 0)
    data = load_wine(return_X_y=True, as_frame=True)
    # Selecting a column by name needs a DataFrame from the imputer.
    pipeline = make_pipeline(SimpleImputer(), make_column_transformer((StandardScaler(), ["hue"])), SVC())
    space = {"svc__C": [0.1, 10.0]}
    search = tb.SearchCV(pipeline, space, strategy="grid-cv", n_jobs=2).fit(*data)
    expected = GridSearchCV(pipeline, space, cv=3).fit(*data).cv_results_["mean_test_score"]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected)


def test_search_cv_matches_prefetched_fits_by_params():
    call_counter = itertools.count()

    def alternate_order(objective, space, budget, seed):
        for alpha in SPACE["alpha"][:: 1 if next(call_counter) else -1]:
            objective({"alpha": alpha})

    strategy = Strategy("alternating", alternate_order, blind=True)
    with joblib.parallel_config(backend="threading"):
        search = tb.SearchCV(Ridge(), SPACE, strategy=strategy, n_jobs=2).fit(X, y)
    assert_same_results(search, GridSearchCV(Ridge(), SPACE, cv=3).fit(X, y))


def test_search_cv_draws_beyond_quantile_bounds():
    space = {"alpha": stats.expon()}
    # The first draw of this seed lies in the tail that a study truncates.
    seed = next(seed for seed in itertools.count() if np.random.RandomState(seed).random() > 0.9995)
    assert next(iter(ParameterSampler(space, 1, random_state=seed)))["alpha"] > stats.expon.isf(0.001)
    search = tb.SearchCV(Ridge(), space, strategy="random-cv", budget=3, random_state=seed).fit(X, y)
    assert_same_results(search, RandomizedSearchCV(Ridge(), space, n_iter=3, cv=3, random_state=seed).fit(X, y))


def test_search_cv_continues_random_state_instance():
    space = {"alpha": stats.loguniform(0.1, 10)}
    search = tb.SearchCV(Ridge(), space, strategy="random-cv", budget=2, random_state=np.random.RandomState(0))
    reference = RandomizedSearchCV(Ridge(), space, n_iter=2, cv=3, random_state=np.random.RandomState(0))
    for _ in range(2):
        assert_same_results(search.fit(X, y), reference.fit(X, y))


def test_search_cv_handles_unpicklable_error_in_worker_process():
    class TwoArgumentError(Exception):
        def __init__(self, name, value):
            super().__init__(f"{name}={value}")

    def score_small_alpha(estimator, X, y):
        if estimator.alpha > 100:
            raise TwoArgumentError("alpha", estimator.alpha)
        return estimator.score(X, y)

    compare_with_grid_search(scoring=score_small_alpha, n_jobs=2)
