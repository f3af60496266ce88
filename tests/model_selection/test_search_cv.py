import pickle
import threading
import traceback

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, randint
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import tunebench as tb
from tunebench.strategies import registry

X, y = make_classification(120, 6, random_state=0, flip_y=0.1)
SPACE = {"C": loguniform(1e-2, 1e2), "gamma": loguniform(1e-3, 1)}

# scikit-learn's own tests expect RandomizedSearchCV to fail these.
EXPECTED_FAILED_CHECKS = {
    "check_supervised_y_2d": "as RandomizedSearchCV",
    "check_requires_y_none": "as RandomizedSearchCV",
}


def create_small_search(estimator, space):
    return tb.SearchCV(estimator, space, strategy="random-cv", budget=2, cv=2, error_score="raise", random_state=0)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        create_small_search(Ridge(), {"alpha": [0.1, 1.0]}),
        create_small_search(LogisticRegression(), {"alpha": [0.1, 1.0]}),
        create_small_search(SVR(), {"C": [0.5, 1.0]}),
    ],
    expected_failed_checks=lambda estimator: EXPECTED_FAILED_CHECKS,
)
def test_search_cv_passes_estimator_checks(estimator, check):
    check(estimator)


def assert_same_as_randomized_search(estimator, space, fit_params=None, data=(X, y), **settings):
    settings = {"cv": 3, "random_state": 7} | settings
    search = tb.SearchCV(estimator, space, strategy="random-cv", budget=6, **settings).fit(*data, **fit_params or {})
    reference = RandomizedSearchCV(estimator, space, n_iter=6, **settings).fit(*data, **fit_params or {})
    assert search.cv_results_.keys() == reference.cv_results_.keys()
    for key, expected in reference.cv_results_.items():
        if "_test_" in key:
            np.testing.assert_allclose(search.cv_results_[key], expected, atol=1e-9, err_msg=key)
        elif key.startswith("param_"):
            assert search.cv_results_[key].tolist() == expected.tolist()
    assert (search.best_index_, search.best_params_) == (reference.best_index_, reference.best_params_)
    assert search.best_score_ == pytest.approx(reference.best_score_)
    assert search.score(*data) == pytest.approx(reference.score(*data))
    return search


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_search_cv_random_cv_equals_randomized_search(n_jobs):
    assert_same_as_randomized_search(SVC(), SPACE, n_jobs=n_jobs)
    assert_same_as_randomized_search(
        DecisionTreeClassifier(random_state=0), {"max_depth": randint(1, 9)}, n_jobs=n_jobs
    )


@pytest.mark.parametrize("scoring", [None, "roc_auc", lambda model, X, y: model.score(X, y)])
@pytest.mark.filterwarnings("ignore:The scoring")
def test_search_cv_applies_sample_weight(scoring):
    weights = np.random.default_rng(0).uniform(0.1, 5, len(y))
    assert_same_as_randomized_search(SVC(), SPACE, {"sample_weight": weights}, scoring=scoring)


def test_search_cv_passes_groups_to_splitter():
    assert_same_as_randomized_search(SVC(), SPACE, {"groups": np.arange(len(y)) // 10}, cv=GroupKFold(3))


def test_search_cv_reports_multiple_metrics_and_optimizes_refit_metric():
    assert_same_as_randomized_search(SVC(), SPACE, scoring=["f1", "roc_auc"], refit="roc_auc")


def test_search_cv_masks_params_of_other_branches():
    space = [{"kernel": ["linear"], "C": SPACE["C"]}, {"kernel": ["rbf"], **SPACE}]
    search = assert_same_as_randomized_search(SVC(), space)
    assert search.cv_results_["param_gamma"].mask.any()


def test_search_cv_indexes_precomputed_kernel_on_both_axes():
    assert_same_as_randomized_search(SVC(kernel="precomputed"), {"C": SPACE["C"]}, data=(X @ X.T, y))


def test_search_cv_accepts_unsupervised_estimator():
    assert_same_as_randomized_search(KMeans(random_state=0), {"n_clusters": randint(2, 9)}, data=(X,))


@pytest.mark.parametrize("error_score", [np.nan, 0])
def test_search_cv_failed_fit_gets_error_score_and_warning(error_score):
    search = tb.SearchCV(SVC(), {"C": [-1.0, 1.0]}, strategy="grid-loop", budget=2, error_score=error_score)
    with pytest.warns(FitFailedWarning, match="'C' parameter"):
        search.fit(X, y)
    np.testing.assert_equal(search.cv_results_["mean_test_score"][0], error_score)
    assert search.best_params_ == {"C": 1.0}


def test_search_cv_error_score_raise_propagates_estimator_error():
    with pytest.raises(ValueError, match=r"^The 'C' parameter of SVC"):
        tb.SearchCV(SVC(), {"C": [-1.0, 1.0]}, strategy="grid-cv", error_score="raise").fit(X, y)


def test_search_cv_raises_if_all_fits_fail():
    with pytest.raises(tb.ExecutionError, match=r"All the 3 fits failed.*'C' parameter") as raised:
        tb.SearchCV(SVC(), {"C": [-1.0]}, strategy="grid-cv").fit(X, y)
    assert "in validate_parameter_constraints" in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_search_cv_failures_include_traceback(n_jobs):
    def score_inverse_alpha(estimator, X, y):
        return 1 / estimator.alpha

    search = tb.SearchCV(Ridge(), {"alpha": [-1, 0, 1]}, strategy="grid-cv", scoring=score_inverse_alpha, n_jobs=n_jobs)
    with (
        pytest.warns(FitFailedWarning, match="in validate_parameter_constraints") as records,
        pytest.warns(UserWarning, match=r"(?s)Scoring failed.*in score_inverse_alpha"),
    ):
        search.fit(X, y)
    assert {record.filename for record in records} == {__file__}
    with pytest.raises(ValueError, match="'alpha' parameter") as raised:
        search.set_params(error_score="raise").fit(X, y)
    assert "in validate_parameter_constraints" in "".join(traceback.format_exception(raised.value))


def test_search_cv_raises_error_of_unpicklable_scorer():
    lock = threading.Lock()
    search = tb.SearchCV(Ridge(), {"alpha": [1, 2]}, scoring=lambda *arguments: lock.locked(), budget=2, n_jobs=2)
    with pytest.raises(tb.TunebenchError, match="cannot pickle"):
        search.fit(X, y)


@pytest.mark.parametrize("options", [{"engine": "fast"}, {"budget": 0}, {"error_score": "warn"}, {"search_rows": 5}])
def test_search_cv_error_names_invalid_argument(options):
    (name,) = options
    with pytest.raises(tb.ConfigError, match=f"^{name} cannot be"):
        tb.SearchCV(SVC(), SPACE, **options).fit(X, y)


@pytest.mark.parametrize("name", registry.list_installed())
def test_search_cv_best_score_equals_cross_val_score(name):
    search = tb.SearchCV(SVC(), SPACE, strategy=name, budget=4, random_state=0).fit(X, y)
    assert search.best_score_ == pytest.approx(cross_val_score(SVC(**search.best_params_), X, y, cv=3).mean())


def test_search_cv_best_estimator_differs_only_in_best_params():
    search = tb.SearchCV(SVC(), SPACE, budget=3, random_state=0).fit(X, y)
    assert search.best_estimator_.get_params() == SVC(**search.best_params_).get_params()


def test_search_cv_supports_clone_pickle_and_nesting():
    search = make_pipeline(StandardScaler(), tb.SearchCV(SVC(), SPACE, budget=5, random_state=0))
    iris = load_iris(return_X_y=True, as_frame=True)
    fitted_search = pickle.loads(pickle.dumps(clone(search).fit(*iris)))
    assert (fitted_search.predict(iris[0]) == clone(search).fit(*iris).predict(iris[0])).all()
    assert cross_val_score(search, *iris, cv=2).min() > 0.8
    assert len(pd.DataFrame(fitted_search[-1].cv_results_)) == 5


@pytest.mark.parametrize("search_rows", [60, 0.2])
def test_search_cv_search_rows_subsamples_search_but_not_refit(search_rows):
    row_counts = []

    class RowCountingRidge(Ridge):
        def fit(self, X, y):
            row_counts.append(len(X))
            return super().fit(X, y)

    data = make_regression(300, 4, random_state=0)
    tb.SearchCV(
        RowCountingRidge(), {"alpha": [1.0]}, strategy="grid-loop", search_rows=search_rows, random_state=0
    ).fit(*data)
    assert (sum(row_counts[:3]), row_counts[3]) == (2 * 60, 300)


@pytest.mark.parametrize("threshold_name", ["MIN_ROWS_FOR_THREADS", "MIN_SHORT_FITS_FOR_PROCESSES"])
def test_search_cv_keeps_order_of_parallel_fits(monkeypatch, threshold_name):
    monkeypatch.setattr(f"tunebench.model_selection.evaluator.{threshold_name}", 0)
    monkeypatch.setattr("tunebench.model_selection.evaluator.SHORT_FIT_BATCH_SIZE", 2)
    assert_same_as_randomized_search(SVC(), SPACE, n_jobs=2)
