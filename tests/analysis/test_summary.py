import pytest
from scipy import stats
from sklearn.datasets import load_diabetes, load_wine
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tunebench as tb


def test_summary_interval_equals_scipy_t_interval(analyse_task, sample_scores):
    scores = sample_scores(0.8, 1)
    row = analyse_task({"a": scores}).summary.iloc[0]
    expected = stats.ttest_1samp(scores, 0).confidence_interval(0.95)
    assert (row["test_score_low"], row["test_score_high"]) == pytest.approx(tuple(expected))


def test_mean_rank_is_shared_by_equal_scores(analyse_task):
    summary = analyse_task({"a": [0.3, 0.9], "b": [0.1 + 0.2, 0.8], "c": [0.1, 0.1]}).summary
    assert list(summary["mean_rank"]) == [1.25, 1.75, 3]


@pytest.mark.parametrize(
    ("load_dataset", "model", "dummy", "scoring"),
    [
        (load_wine, DecisionTreeClassifier(), DummyClassifier(), "neg_log_loss"),
        (load_diabetes, DecisionTreeRegressor(), DummyRegressor(), "r2"),
        (load_diabetes, DecisionTreeRegressor(), DummyRegressor(strategy="median"), "neg_mean_absolute_error"),
    ],
)
def test_dummy_score_equals_scikit_learn(load_dataset, model, dummy, scoring):
    X, y = load_dataset(return_X_y=True)
    result = tb.compare(model, {"max_depth": [2]}, X, y, ["grid-loop"], scoring=scoring, repeats=1, n_jobs=1)
    split_seed, stratify = int(result.runs["split_seed"][0]), y if load_dataset is load_wine else None
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=split_seed, stratify=stratify)
    expected = get_scorer(scoring)(dummy.fit(X_train, y_train), X_test, y_test)
    assert result.analysis.tasks[0].dummy_score == pytest.approx(expected)
