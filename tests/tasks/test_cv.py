import numpy as np
import pytest
from sklearn.model_selection import KFold, PredefinedSplit, ShuffleSplit, check_cv

from tunebench.datasets.dataset import Dataset
from tunebench.exceptions import ConfigError
from tunebench.tasks.cv import normalize_cv, split_all_rows

X, y = np.zeros((30, 1)), np.repeat([0, 1, 2], 10)


@pytest.mark.parametrize("kind", ["classification", "regression"])
@pytest.mark.parametrize(
    "cv",
    [None, 3, np.int64(2), ShuffleSplit(2, random_state=0), PredefinedSplit(y), tuple(KFold(2).split(X))],
)
def test_split_all_rows_equals_check_cv(cv, kind):
    expected = list(check_cv(cv, y, classifier=kind == "classification").split(X, y))
    np.testing.assert_equal(split_all_rows(Dataset("data", X, y, kind), cv), expected)


def test_split_all_rows_rejects_exhausted_generator():
    with pytest.raises(ConfigError, match="cv yields no folds"):
        split_all_rows(Dataset("data", X, y, "regression"), iter(()))


@pytest.mark.parametrize("cv", ["3", 2.5, KFold.split])
def test_normalize_cv_rejects_other_types(cv):
    with pytest.raises(ConfigError, match="cv cannot be"):
        normalize_cv(cv)
