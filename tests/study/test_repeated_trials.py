from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import tunebench as tb


def repeat_trials(objective, space, budget, seed):
    objective({"max_depth": 1}, rows=0.5)
    objective({"max_depth": 1}, folds=1)
    for max_depth in (1, 1, 2, 1):
        objective({"max_depth": max_depth})


def test_report_counts_repeated_trials_of_equal_fidelity(tmp_path):
    space, data = {"max_depth": [1, 2]}, load_iris(return_X_y=True)
    tb.compare(DecisionTreeClassifier(), space, *data, [repeat_trials, "grid-loop"], repeats=2, n_jobs=1, out=tmp_path)
    report = (tmp_path / "report.md").read_text()
    assert "| Trials | Repeated trials |" in report
    assert "| repeat_trials | 6 | 2 |" in report
    assert "| grid-loop | 2 | 0 |" in report
