"""The contract of `Engine`, checked on every engine with tasks that they all support."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification, make_regression
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import SVC, SVR

from tunebench.datasets.dataset import Dataset
from tunebench.engines.fit_spec import FitSpec
from tunebench.engines.selection import ENGINES
from tunebench.strategies.priors import to_space

SPACE = to_space({"C": [0.1, 10.0], "gamma": [0.01, 0.5]})
TRIALS = [{"C": 0.1, "gamma": 0.5}, {"C": 10.0, "gamma": 0.01}, {}]
PAIRS = list(KFold(3, shuffle=True, random_state=0).split(range(120)))
CLASSIFICATION = FitSpec(
    Dataset("data", *make_classification(120, 6, n_informative=4, n_classes=3, random_state=0), "classification"),
    make_pipeline(StandardScaler(copy=False), SVC()),
    SPACE,
    prefix="svc__",
)
REGRESSION = FitSpec(
    Dataset("data", *make_regression(120, 6, noise=5, random_state=0), "regression"),
    make_pipeline(StandardScaler(), SVR()),
    SPACE,
    prefix="svr__",
    scoring="neg_mean_absolute_error",
)


@pytest.fixture(params=ENGINES, ids=lambda engine: type(engine).__name__)
def engine(request):
    yield request.param
    request.param.close()


def score_trials(fold, trials=TRIALS):
    return [fold.fit_and_score(params).score for params in trials]


@pytest.mark.parametrize("spec", [CLASSIFICATION, REGRESSION], ids=["classification", "regression"])
def test_engine_scores_equal_cross_val_score(engine, spec):
    assert engine.supports_task(spec, PAIRS)
    folds = [engine.prepare_fold(spec, pair, 0) for pair in PAIRS]
    for params in TRIALS:
        model = clone(spec.estimator).set_params(**{spec.prefix + name: value for name, value in params.items()})
        expected = cross_val_score(model, spec.dataset.X, spec.dataset.y, cv=PAIRS, scoring=spec.scoring)
        np.testing.assert_allclose([fold.fit_and_score(params).score for fold in folds], expected, rtol=1e-9)


def test_engine_scores_several_metrics(engine):
    spec = replace(CLASSIFICATION, scoring=["accuracy", "f1_macro"])
    expected = cross_validate(spec.estimator, spec.dataset.X, spec.dataset.y, cv=PAIRS[:1], scoring=spec.scoring)
    scores = engine.prepare_fold(spec, PAIRS[0], 0).fit_and_score({}).score
    assert scores == {name: expected[f"test_{name}"][0] for name in spec.scoring}


def test_engine_reports_kind_and_durations(engine):
    result = engine.prepare_fold(CLASSIFICATION, PAIRS[0], 0).fit_and_score({})
    assert result.engine == engine.kind
    assert 0 < result.fit_seconds < result.seconds


def test_engine_scores_do_not_depend_on_earlier_trials_or_close(engine):
    fold = engine.prepare_fold(REGRESSION, PAIRS[0], 0)
    expected = score_trials(fold)
    engine.close()
    assert score_trials(fold, TRIALS[::-1]) == expected[::-1]


def test_engine_fold_can_be_shared_by_threads(engine):
    fold = engine.prepare_fold(REGRESSION, PAIRS[0], 0)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(fold.fit_and_score, TRIALS * 5))
    assert [result.score for result in results] == score_trials(fold) * 5


def test_engine_and_fold_survive_pickling(engine):
    fold = engine.prepare_fold(REGRESSION, PAIRS[0], 0)
    assert pickle.loads(pickle.dumps(engine)) == engine
    assert score_trials(pickle.loads(pickle.dumps(fold))) == score_trials(fold)


def test_engine_seeds_unset_random_state(engine):
    spec = replace(REGRESSION, estimator=make_pipeline(GaussianRandomProjection(3), SVR()))
    model = make_pipeline(GaussianRandomProjection(3, random_state=7), SVR())
    expected = cross_val_score(model, spec.dataset.X, spec.dataset.y, cv=PAIRS[:1], scoring=spec.scoring)
    assert score_trials(engine.prepare_fold(spec, PAIRS[0], 7), [{}]) == pytest.approx(expected, rel=1e-9)


def test_engine_does_not_modify_spec(engine):
    spec = pickle.loads(pickle.dumps(CLASSIFICATION))
    original_bytes = pickle.dumps((spec.dataset, spec.estimator))
    score_trials(engine.prepare_fold(spec, PAIRS[0], 0))
    assert pickle.dumps((spec.dataset, spec.estimator)) == original_bytes


def test_engine_raises_fit_error(engine):
    with pytest.raises(ValueError, match="The 'C' parameter of SVC"):
        engine.prepare_fold(CLASSIFICATION, PAIRS[0], 0).fit_and_score({"C": -1.0})


def test_engine_returns_scorer_error(engine):
    spec = replace(CLASSIFICATION, scoring=make_scorer(lambda y_true, y_pred: 1 / 0))
    assert isinstance(engine.prepare_fold(spec, PAIRS[0], 0).fit_and_score({}).score, ZeroDivisionError)


def test_engine_memory_estimate_approximates_peak_allocation(engine):
    spec = replace(
        CLASSIFICATION, dataset=Dataset("data", *make_classification(450, 200, random_state=0), "classification")
    )
    pairs = list(KFold(3).split(spec.dataset.X))
    tracemalloc.start()
    try:
        folds = [engine.prepare_fold(spec, pair, 0) for pair in pairs]
        folds[0].fit_and_score({})
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes <= engine.estimate_memory_bytes(spec, pairs) <= 4 * peak_bytes
