import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from tunebench.engines.pipeline_cache import PipelineCacheEngine, PipelineCacheFold
from tunebench.engines.plain import PlainEngine
from tunebench.engines.selection import prepare_fold, select_engine
from tunebench.engines.svm import SvmEngine
from tunebench.study.build import build_study
from tunebench.study.options import Options

pytestmark = pytest.mark.filterwarnings("ignore")

X, y = make_classification(90, 6, random_state=0)
PAIR = np.arange(60), np.arange(60, 90)


class InvertedSVC(SVC):
    def predict(self, X):
        return 1 - super().predict(X)


def score_support_vectors(pipeline, X, y):
    return pipeline[-1].support_vectors_.sum() + X.sum()


def raise_transform_error(X):
    raise RuntimeError("transform failed")


@pytest.mark.parametrize(
    ("steps", "space", "scoring", "expected_engine_class"),
    [
        ([StandardScaler(), InvertedSVC()], {"s1__C": [2.0]}, None, PipelineCacheEngine),
        ([StandardScaler(), PCA(svd_solver="full"), SVC()], {"s1__n_components": [2, 4]}, None, PipelineCacheEngine),
        ([StandardScaler(), SVC()], {"s0__with_std": [True, False]}, None, PlainEngine),
        ([StandardScaler(), SVC()], {"s1": [SVC(C=0.1), InvertedSVC()]}, None, PipelineCacheEngine),
        ([StandardScaler(), SVC(kernel=lambda a, b: a @ b.T)], {"s1__C": [2.0]}, None, PipelineCacheEngine),
        ([StandardScaler(), SVC()], {"s1__C": [2.0]}, score_support_vectors, PlainEngine),
        (
            [FunctionTransformer(np.exp), StandardScaler(copy=False), SVC()],
            {"s1__with_std": [True, False]},
            None,
            PipelineCacheEngine,
        ),
    ],
)
def test_select_engine_avoids_svm_engine_if_scores_could_change(
    create_task, assert_scores_equal_sklearn, steps, space, scoring, expected_engine_class
):
    pipeline = Pipeline([(f"s{index}", step) for index, step in enumerate(steps)])
    trials = [{name: value} for name, values in space.items() for value in values]
    assert_scores_equal_sklearn(create_task(pipeline, space, X, y, scoring), trials, expected_engine_class)


def test_select_engine_avoids_svm_engine_for_probabilities(
    create_task, assert_scores_equal_sklearn, deprecation_recorder
):
    pipeline = make_pipeline(StandardScaler(), SVC(probability=True, random_state=0))
    task = create_task(pipeline, {"svc__C": [2.0]}, X, y, "neg_log_loss")
    # Users can still pass the deprecated `probability`.
    with deprecation_recorder():
        assert_scores_equal_sklearn(task, [{"svc__C": 2.0}], PipelineCacheEngine)


def test_select_engine_uses_plain_engine_for_sparse_data(create_task, assert_scores_equal_sklearn):
    assert_scores_equal_sklearn(create_task(SVC(), {"C": [2.0]}, sparse.csr_matrix(X), y), [{"C": 2.0}], PlainEngine)


@pytest.mark.parametrize(
    ("dataset_name", "expected_engine"), [("mnist-10k", SvmEngine()), ("california", PipelineCacheEngine())]
)
def test_select_engine_limits_kernel_memory(dataset_name, expected_engine):
    (task,) = build_study(Options.parse({"datasets": dataset_name})).tasks
    assert task.validate(0, allows_fast_engine=True).task.engine == expected_engine


def test_prepare_fold_falls_back_to_pipeline_cache_for_sparse_step_output(create_task):
    task = create_task(make_pipeline(FunctionTransformer(sparse.csr_matrix), SVC()), {"svc__C": [2.0]}, X, y)
    assert select_engine(task, [PAIR]) == SvmEngine()
    fold = prepare_fold(SvmEngine(), task, PAIR, 0)
    assert type(fold) is PipelineCacheFold
    assert fold.fit_and_score({"svc__C": 2.0}).engine == "fast"


def test_prepare_fold_reports_fallback_to_plain_engine(create_task):
    class UnreliableScaler(StandardScaler):
        fit_count = 0

        def fit(self, X, y=None):
            UnreliableScaler.fit_count += 1
            if UnreliableScaler.fit_count <= 2:
                raise MemoryError
            return super().fit(X)

    task = create_task(make_pipeline(UnreliableScaler(), SVC()), {"svc__C": [2.0]}, X, y)
    result = prepare_fold(SvmEngine(), task, PAIR, 0).fit_and_score({"svc__C": 2.0})
    expected = make_pipeline(StandardScaler(), SVC(C=2)).fit(X[:60], y[:60]).score(X[60:], y[60:])
    assert (result.engine, result.score) == ("plain", expected)


def test_prepare_fold_defers_pipeline_error_to_trial(create_task):
    task = create_task(make_pipeline(FunctionTransformer(raise_transform_error), SVC()), {"svc__C": [2.0]}, X, y)
    fold = prepare_fold(SvmEngine(), task, PAIR, 0)
    with pytest.raises(RuntimeError, match="transform failed"):
        fold.fit_and_score({"svc__C": 2.0})
