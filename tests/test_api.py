import json
import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.stats import expon, loguniform, randint
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import tunebench as tb

X, y = load_iris(return_X_y=True)
SPACE = {"C": loguniform(0.1, 10)}


def run_comparison(estimator, space, X, y, **settings):
    defaults = {"strategies": ["random-cv"], "budget": 3, "repeats": 2, "n_jobs": 1}
    return tb.compare(estimator, space, X, y, **defaults | settings)


@pytest.mark.parametrize(
    "convert", [lambda X: pd.DataFrame(X, index=range(500, 350, -1)), sparse.coo_matrix, np.ndarray.tolist]
)
def test_compare_gives_equal_scores_for_frames_sparse_matrices_and_lists(convert):
    target = pd.Series(y, index=range(500, 350, -1))
    expected = run_comparison(SVC(), SPACE, X, y).trials["score"]
    np.testing.assert_allclose(run_comparison(SVC(), SPACE, convert(X), target).trials["score"], expected)


@pytest.mark.parametrize(
    ("estimator", "space", "X", "settings"),
    [
        (LGBMClassifier(n_estimators=5), {"num_leaves": randint(2, 9), "subsample": [0.5]}, X, {"n_jobs": 2}),
        (
            make_pipeline(CountVectorizer(), MultinomialNB()),
            {"multinomialnb__alpha": expon()},
            [f"word{n}" for n in y],
            {},
        ),
        (SVC(), [{"kernel": ["linear"]}, {"kernel": ["rbf"], "gamma": expon(scale=0.1)}], X, {"scoring": "f1_macro"}),
        (SVC(), SPACE, X, {"cv": GroupKFold(3), "groups": np.arange(150) % 10}),
        (*tb.model("knn", "classification"), X, {"cv": ShuffleSplit(2).split(X)}),
    ],
)
def test_compare_accepts_any_estimator_space_and_cv_without_output(estimator, space, X, settings, capfd):
    runs = run_comparison(estimator, space, X, y, **settings).runs
    assert runs["test_score"].min() > 0.8
    assert capfd.readouterr() == ("", "")


def test_compare_modifies_neither_its_arguments_nor_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = make_pipeline(LogisticRegression()), {"logisticregression": [SVC(), LogisticRegression()]}, X.copy(), y
    cv = ShuffleSplit(2)
    initial_state = pickle.dumps((arguments, cv, np.random.get_state()))  # noqa: NPY002
    run_comparison(*arguments, cv=cv)
    assert pickle.dumps((arguments, cv, np.random.get_state())) == initial_state  # noqa: NPY002
    assert not list(tmp_path.iterdir())


def test_compare_function_negates_the_loss_and_renders_html():
    result = tb.compare_function(lambda x: x + 2, {"x": tb.Float(0, 1)}, ["grid-loop"], budget=2, repeats=2, n_jobs=1)
    assert result.runs["best_score"].tolist() == [-2, -2]
    assert json.loads(result.runs["best_params"][0]) == {"x": 0}
    assert "grid-loop" in result._repr_html_()
    assert "<img" in result._repr_html_()


def test_compare_function_stops_early_and_raises_the_error_when_every_trial_fails():
    calls = []

    def raise_key_error(x):
        calls.append(x)
        raise KeyError("no such column")

    with pytest.raises(
        tb.ExecutionError, match=r"Every trial of raise_key_error failed \(30 of 30\). KeyError: 'no such column'"
    ):
        tb.compare_function(raise_key_error, {"x": tb.Float(0, 1)}, ["random-cv"], repeats=100, n_jobs=1)
    assert len(calls) == 30


@pytest.mark.parametrize(
    ("arguments", "settings", "expected_message"),
    [
        ((SVC, SPACE, X, y), {}, "Expected a scikit-learn estimator"),
        ((SVC(), {"c": [1]}, X, y), {}, "Did you mean 'C'"),
        ((SVC(), {"C": 1}, X, y), {}, "Expected a list of values"),
        ((SVC(), SPACE, X, y[:9]), {}, "one entry for each row"),
        ((SVC(), SPACE, X, y), {"cv": "five"}, "cv cannot be"),
        ((SVC(), SPACE, X, y), {"cv": 1}, "cannot be split"),
        ((SVC(), SPACE, X, y), {"scoring": ["f1", "accuracy"]}, "one score"),
        ((SVC(), SPACE, X, y), {"strategies": []}, "at least one strategy"),
        ((SVC(), SPACE, X, y), {"strategies": [lambda *a: 1, lambda *a: 2]}, "Two strategies are named"),
        ((SVC(), SPACE, X, y), {"budget": 2.5}, "budget cannot be"),
    ],
)
def test_compare_rejects_invalid_input(arguments, settings, expected_message):
    with pytest.raises(tb.TunebenchError, match=expected_message):
        run_comparison(*arguments, **settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_jobs", 0),
        ("n_jobs", "many"),
        ("cv", "five"),
        ("cv", 1),
        ("repeats", 0),
        ("seed", -1),
        ("budget", 0),
        ("margin", -1),
        ("engine", "turbo"),
        ("trial_timeout", 0),
        ("until_decided", "perhaps"),
        ("split", "alphabetical"),
        ("out", 3),
        ("scheduler", 3),
    ],
)
def test_compare_error_names_the_argument(name, value):
    with pytest.raises(tb.TunebenchError, match=rf"(?<![\w-]){name}\b") as error:
        run_comparison(SVC(), SPACE, X, y, **{name: value})
    assert "--" not in str(error.value)


def test_compare_storage_errors_name_the_arguments(tmp_path, monkeypatch):
    monkeypatch.setattr(tb.Result, "write_report", lambda self, n_jobs: None)
    assert run_comparison(SVC(), SPACE, X, y, out=str(tmp_path)).output_directory == tmp_path
    with pytest.raises(tb.StorageError, match=r"\bcv\b.* out\b"):
        run_comparison(SVC(), SPACE, X, y, out=tmp_path, cv=4)
    with pytest.raises(tb.StorageError, match=r" out\b"):
        run_comparison(SVC(), SPACE, X, y, out=tmp_path / "study.db")


def test_write_report_requires_an_output_directory():
    with pytest.raises(tb.ConfigError, match="`out`"):
        run_comparison(SVC(), SPACE, X, y).write_report()
