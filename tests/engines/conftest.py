import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score, train_test_split

from tunebench.strategies.priors import to_space
from tunebench.tasks.arrays import create_dataset
from tunebench.tasks.model_task import ModelTask

SEED = 3


@pytest.fixture(scope="session")
def create_task():
    def create_model_task(estimator, space, X, y, scoring=None):
        dataset = create_dataset(estimator, X, y, None)
        return ModelTask(dataset, estimator, to_space(space), scoring=scoring, model="model")

    return create_model_task


@pytest.fixture(scope="session")
def assert_scores_equal_sklearn():
    """A function that checks a task's engine, and its scores against the manual's recipe for reproducing a trial."""

    def assert_scores(task, trials, expected_engine_class):
        evaluator = task.validate(SEED, allows_fast_engine=True).task.create_evaluator(SEED)
        assert type(evaluator.engine) is expected_engine_class
        # A fold of another class would mean that preparation failed, and a slower engine took over.
        assert type(evaluator.get_fold(0, 1)).__name__ == expected_engine_class.__name__.replace("Engine", "Fold")
        dataset = task.dataset
        is_classification = dataset.kind == "classification"
        X, _, y, _ = train_test_split(
            dataset.X, dataset.y, test_size=0.2, random_state=SEED, stratify=dataset.y if is_classification else None
        )
        cv = (StratifiedKFold if is_classification else KFold)(3, shuffle=True, random_state=SEED)
        for params in trials:
            model = clone(task.estimator).set_params(**{task.prefix + name: value for name, value in params.items()})
            expected = cross_val_score(model, X, y, cv=cv, scoring=task.scoring)
            scores = [result.score for result in evaluator.score_folds(params, 1, 3, 0)]
            np.testing.assert_allclose(scores, expected, rtol=1e-9, atol=1e-6)

    return assert_scores
