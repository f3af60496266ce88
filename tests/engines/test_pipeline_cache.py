from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def test_pipeline_cache_fits_fixed_steps_once_per_fold(create_task):
    training_sizes = []

    class RecordingScaler(StandardScaler):
        def fit(self, X, y=None):
            training_sizes.append(len(X))
            return super().fit(X)

    task = create_task(make_pipeline(RecordingScaler(), Ridge()), {"ridge__alpha": [1.0, 2.0]}, *make_regression(75, 3))
    evaluator = task.validate(0, allows_fast_engine=True).task.create_evaluator(0)
    for alpha in (1.0, 2.0):
        list(evaluator.score_folds({"ridge__alpha": alpha}, 1, 3, 0))
    assert training_sizes == [40, 40, 40, 60]
