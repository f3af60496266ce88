import json
import pickle

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tunebench as tb

X, y = load_wine(return_X_y=True)


@pytest.mark.parametrize("C", [1e-4, 0.3, 1, np.float32(8), 1e4])
def test_logistic_c_matches_scikit_learn_coefficients(C):
    model, _ = tb.model("logistic", "classification")
    with pytest.warns(FutureWarning, match="'C' was deprecated"):
        expected = make_pipeline(StandardScaler(), LogisticRegression(C=C, max_iter=1000)).fit(X, y)
    np.testing.assert_allclose(model.set_params(model__C=C).fit(X, y)[-1].coef_, expected[-1].coef_, atol=1e-9)


def test_logistic_space_keeps_name_and_range_in_workers():
    trials = tb.compare(*tb.model("logistic", "classification"), X, y, ["grid-loop"], budget=3, repeats=1).trials
    assert [json.loads(params) for params in trials["params"]] == [{"model__C": C} for C in (1e-4, 1, 1e4)]
    assert trials["score"][0] < 0.5 < 0.9 < trials["score"][1]


def test_logistic_fitted_model_pickles_without_tunebench():
    model = tb.model("logistic", "classification")[0].set_params(model__C=0.1).fit(X, y)
    payload = pickle.dumps(model)
    assert b"tunebench" not in payload
    np.testing.assert_array_equal(pickle.loads(payload).predict_proba(X), model.predict_proba(X))
