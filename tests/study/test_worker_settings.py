"""What a study's workers take from the caller: scikit-learn's configuration, and the one-thread rule."""

import pytest
import sklearn
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import tunebench as tb
from tunebench.strategies.priors import to_space
from tunebench.study.definition import Study, resolve_strategies
from tunebench.study.settings import Settings
from tunebench.tasks.function_task import FunctionTask

IRIS = load_iris(return_X_y=True)


def get_score(estimator, space, scoring, n_jobs=1):
    result = tb.compare(estimator, space, *IRIS, ["grid-loop"], scoring=scoring, budget=1, repeats=1, n_jobs=n_jobs)
    return result.runs["best_score"].item()


def get_identity(distribution=(1,)):
    task = FunctionTask("function", abs, to_space({"x": distribution}))
    return Study((task,), resolve_strategies("grid-loop"), Settings.parse({})).identity


def test_compare_applies_sklearn_config_in_workers():
    with sklearn.config_context(working_memory=7):
        score = get_score(LogisticRegression(), {"tol": [1.0]}, lambda *_: sklearn.get_config()["working_memory"], 2)
    assert score == 7


def test_study_identity_includes_only_config_that_changes_results():
    default_identity = get_identity()
    with sklearn.config_context(display="text"):
        assert get_identity() == default_identity
    with sklearn.config_context(transform_output="pandas"):
        identity = get_identity()
    assert [name for name in identity if identity[name] != default_identity[name]] == ["scikit-learn configuration"]


def test_study_identity_includes_shape_of_custom_distribution():
    first, second, third = (
        get_identity(stats.rv_discrete(values=([1, 5], weights))) for weights in ([0.5, 0.5], [0.5, 0.5], [0.1, 0.9])
    )
    assert first == second != third


@pytest.mark.parametrize(
    ("params", "expected"), [({}, 1), ({"n_jobs": -1}, 1), ({"n_jobs": 3}, 3), ({"nthread": 1}, 1)]
)
def test_compare_limits_lightgbm_threads(params, expected):
    model = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=1, verbose=-1, **params)

    def get_thread_count(pipeline, X, y):
        return pipeline[-1].booster_.params["num_threads"]

    assert get_score(make_pipeline(model), {"lgbmclassifier__num_leaves": [2]}, get_thread_count) == expected
    assert get_score(make_pipeline(LogisticRegression()), {"logisticregression": [model]}, get_thread_count) == expected
    assert model.n_jobs == params.get("n_jobs")
