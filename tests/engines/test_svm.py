import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from tunebench.engines.svm import SvmEngine
from tunebench.study.build import build_study
from tunebench.study.options import Options

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("dataset_name", "model_name"),
    [
        *((name, "svm") for name in ("iris", "digits", "california", "mnist")),
        *((name, "svm-kernels") for name in ("iris", "digits", "california")),
    ],
)
def test_svm_engine_scores_equal_cross_val_score(assert_scores_equal_sklearn, dataset_name, model_name):
    # The training folds of 600 rows span several blocks of `BLOCK_SIZE` entries.
    source = f"{dataset_name}-2k" if dataset_name in ("california", "mnist") else dataset_name
    (task,) = build_study(Options.parse({"datasets": source, "models": model_name, "rows": 600})).tasks
    rng = np.random.default_rng(0)
    corners = [task.space.from_unit([position] * len(task.space.axes)) for position in (0, 1)]
    samples = [task.space.sample(rng) for _ in range(4 if dataset_name == "mnist" else 10)]
    assert_scores_equal_sklearn(task, corners + samples, SvmEngine)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    class_count=st.sampled_from([2, 3, 5]),
    svc_params=st.fixed_dictionaries(
        {
            "kernel": st.sampled_from(["rbf", "rbf", "linear", "poly", "sigmoid"]),
            "gamma": st.sampled_from(["scale", "auto", 0.03, 40.0]),
            "class_weight": st.sampled_from([None, "balanced", {0: 5}]),
            "coef0": st.sampled_from([0.0, -0.5]),
            "degree": st.integers(0, 3),
            "shrinking": st.booleans(),
            "break_ties": st.booleans(),
            "max_iter": st.sampled_from([20, 5000]),
        }
    ),
    scoring=st.sampled_from([None, "balanced_accuracy", "roc_auc", make_scorer(f1_score, average="macro")]),
    steps=st.sampled_from([[], [StandardScaler()], [StandardScaler(), PCA(3, svd_solver="full")]]),
    dtype=st.sampled_from([np.float64, np.float32, np.int64]),
)
def test_svm_engine_preserves_scores_for_any_svc_params(
    create_task, assert_scores_equal_sklearn, class_count, svc_params, scoring, steps, dtype
):
    class_count = 2 if scoring == "roc_auc" else class_count
    X, y = make_classification(90, 6, n_informative=4, n_classes=class_count, random_state=1)
    # Duplicate rows give exactly tied decision values, to which ranking metrics are sensitive.
    X, y = np.vstack([X, X[:30]]), np.append(y, y[30:60])
    pipeline = make_pipeline(*steps, SVC(**svc_params))
    task = create_task(pipeline, {"svc__C": [0.01, 30.0]}, (3 * X).astype(dtype), y, scoring)
    assert_scores_equal_sklearn(task, [{"svc__C": 0.01}, {"svc__C": 30.0}], SvmEngine)


def test_svm_engine_preserves_scores_for_large_offset_and_string_labels(create_task, assert_scores_equal_sklearn):
    X, y = make_classification(120, 4, random_state=0)
    task = create_task(SVC(), {"gamma": [0.1, 5.0]}, X + 1e6, np.array(["b", "a"])[y])
    assert_scores_equal_sklearn(task, [{"gamma": 0.1}, {"gamma": 5.0}], SvmEngine)


def test_svm_engine_preserves_scores_for_scaled_target(create_task, assert_scores_equal_sklearn):
    X, y = make_regression(120, 4, noise=20, random_state=0)
    pipeline = make_pipeline(StandardScaler(), TransformedTargetRegressor(SVR(), transformer=StandardScaler()))
    name = "transformedtargetregressor__regressor__C"
    task = create_task(pipeline, {name: [3.0]}, X, y, "neg_mean_absolute_error")
    assert_scores_equal_sklearn(task, [{name: 3.0}], SvmEngine)


@pytest.mark.parametrize("invalid_params", [{"C": -1.0}, {"gamma": -1.0}, {"gamma": "wide"}, {"C": "1"}])
def test_svm_fold_rejects_invalid_params_after_valid_trial(create_task, invalid_params):
    task = create_task(SVC(), {"C": [1.0], "gamma": [1.0]}, *make_classification(60, 4, random_state=0))
    fold = SvmEngine().prepare_fold(task, (np.arange(40), np.arange(40, 60)), 0)
    fold.fit_and_score({"C": 1.0, "gamma": 1.0})
    with pytest.raises(ValueError, match=f"The '{next(iter(invalid_params))}' parameter of SVC"):
        fold.fit_and_score({"C": 1.0, "gamma": 1.0} | invalid_params)
