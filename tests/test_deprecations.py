import warnings

import pytest
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import tunebench as tb


class DeprecatedClassifier(DecisionTreeClassifier):
    def fit(self, X, y):
        warnings.warn("deprecated on purpose", FutureWarning, stacklevel=1)
        return super().fit(X, y)


@pytest.mark.parametrize(
    "run_search",
    [
        lambda model, space, X, y: tb.compare(model, space, X, y, ["grid-loop"], repeats=1, n_jobs=1),
        lambda model, space, X, y: tb.SearchCV(model, space, strategy="grid-loop", refit=False).fit(X, y),
    ],
    ids=["compare", "SearchCV"],
)
def test_deprecation_check_sees_suppressed_warnings(run_search, deprecation_recorder):
    with deprecation_recorder() as deprecations:
        run_search(DeprecatedClassifier(), {"max_depth": [1]}, *load_iris(return_X_y=True))
    assert {str(warning.message) for warning in deprecations} == {"deprecated on purpose"}
