"""The built-in models and their default spaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn import ensemble, linear_model, neighbors, neural_network, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from tunebench.datasets.dataset import TaskKind
from tunebench.exceptions import ConfigError, create_unknown_name_error
from tunebench.strategies import Choice, Float, Int, Space
from tunebench.strategies.dimensions import Dimension
from tunebench.tasks.logistic import LogisticRegression


@dataclass(frozen=True)
class Model:
    """An estimator with its search space, from which a task's pipeline is built.

    Attributes:
        estimator: The unfitted final step.
        space: The search space, with the parameter names of `estimator`.
        scale: Whether a `StandardScaler` precedes the estimator.
        calibration_folds: The `cv` of a `CalibratedClassifierCV` that adds `predict_proba`, or None for no calibration.
    """

    estimator: Any
    space: Space
    scale: bool = True
    calibration_folds: int | None = None

    def build_pipeline(self, preprocessor: Any = None, scale_target: bool = False) -> tuple[Any, str]:
        """Return the pipeline, and the prefix that converts a name in `space` to a parameter of the pipeline.

        Args:
            preprocessor: A transformer to use as the first step, if any.
            scale_target: Whether to standardise the target of a regressor.
        """
        estimator, prefix = clone(self.estimator), "model__"
        if scale_target:
            estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler(), check_inverse=False)
            prefix += "regressor__"
        if self.calibration_folds is not None:
            estimator = CalibratedClassifierCV(estimator, cv=self.calibration_folds, ensemble=False)
            prefix += "estimator__"
        steps = [] if preprocessor is None else [("columns", preprocessor)]
        if self.scale:
            steps.append(("scale", StandardScaler()))
        return Pipeline([*steps, ("model", estimator)]), prefix


def prefix_space(space: Space, prefix: str) -> Space:
    """Return a copy of `space` with `prefix` before each parameter name."""
    return Space(tuple({prefix + name: dimension for name, dimension in branch.items()} for branch in space.branches))


def _create_log_range(low: float, high: float) -> Float:
    return Float(low, high, log=True)


def _create_space(*branches: Mapping[str, Dimension]) -> Space:
    # GridSearchCV sorts the names, so sorted spaces make grid-loop and grid-cv agree trial for trial.
    return Space(tuple(dict(sorted(branch.items())) for branch in branches))


def _create_kernel_space(**shared_dimensions: Dimension) -> Space:
    """Return a conditional space with one branch per SVM kernel."""
    gamma, coef0 = _create_log_range(1e-4, 0.1), Float(0, 1)
    kernel_dimensions: dict[str, dict[str, Dimension]] = {
        "linear": {},
        "poly": {"gamma": gamma, "coef0": coef0, "degree": Int(2, 4)},
        "rbf": {"gamma": _create_log_range(1e-5, 1)},
        "sigmoid": {"gamma": gamma, "coef0": Float(-1, 1)},
    }
    return _create_space(
        *(
            {"kernel": Choice((kernel,)), **shared_dimensions, **dimensions}
            for kernel, dimensions in kernel_dimensions.items()
        )
    )


def _create_model_pair(
    classifier: Any, regressor: Any, scale: bool = True, **dimensions: Dimension
) -> dict[TaskKind, Model]:
    """Return a classifier and a regressor that share one search space."""
    space = _create_space(dimensions)
    return {"classification": Model(classifier, space, scale), "regression": Model(regressor, space, scale)}


# libsvm has no default limit, and a linear or polynomial kernel with a large C can take hours to converge.
SVM_MAX_ITERATIONS = 200_000

MODELS: dict[str, dict[TaskKind, Model]] = {
    "svm": {
        "classification": Model(
            svm.SVC(), _create_space({"C": _create_log_range(1e-2, 1e3), "gamma": _create_log_range(1e-5, 1)})
        ),
        "regression": Model(
            svm.SVR(),
            _create_space(
                {
                    "C": _create_log_range(1e-2, 1e2),
                    "gamma": _create_log_range(1e-4, 10),
                    "epsilon": _create_log_range(1e-3, 1),
                }
            ),
        ),
    },
    "svm-kernels": {
        "classification": Model(
            svm.SVC(max_iter=SVM_MAX_ITERATIONS), _create_kernel_space(C=_create_log_range(1e-2, 1e2))
        ),
        "regression": Model(
            svm.SVR(max_iter=SVM_MAX_ITERATIONS),
            _create_kernel_space(C=_create_log_range(1e-2, 10), epsilon=_create_log_range(1e-2, 1)),
        ),
    },
    "linear-svm": {
        "classification": Model(svm.LinearSVC(), _create_space({"C": _create_log_range(1e-4, 1e2)})),
        "regression": Model(
            svm.LinearSVR(), _create_space({"C": _create_log_range(1e-4, 1e2), "epsilon": _create_log_range(1e-3, 1)})
        ),
    },
    "sgd": _create_model_pair(
        linear_model.SGDClassifier(penalty="elasticnet"),
        linear_model.SGDRegressor(penalty="elasticnet"),
        alpha=_create_log_range(1e-6, 1),
        l1_ratio=Float(0, 1),
    ),
    "logistic": {
        "classification": Model(LogisticRegression(max_iter=1000), _create_space({"C": _create_log_range(1e-4, 1e4)}))
    },
    "ridge": _create_model_pair(
        linear_model.RidgeClassifier(), linear_model.Ridge(), alpha=_create_log_range(1e-4, 1e4)
    ),
    "knn": _create_model_pair(
        neighbors.KNeighborsClassifier(),
        neighbors.KNeighborsRegressor(),
        n_neighbors=Int(1, 30, log=True),
        p=Choice((1, 2)),
        weights=Choice(("uniform", "distance")),
    ),
    "random-forest": _create_model_pair(
        ensemble.RandomForestClassifier(),
        ensemble.RandomForestRegressor(),
        scale=False,
        max_features=_create_log_range(0.03, 1),
        max_samples=Float(0.3, 1),
        min_samples_leaf=Int(1, 20, log=True),
    ),
    "gradient-boosting": _create_model_pair(
        # The default enables early stopping above 10,000 rows, and its stratified split fails on a class of one row.
        ensemble.HistGradientBoostingClassifier(early_stopping=False),
        ensemble.HistGradientBoostingRegressor(early_stopping=False),
        scale=False,
        l2_regularization=_create_log_range(1e-3, 10),
        learning_rate=_create_log_range(0.01, 0.5),
        max_leaf_nodes=Int(4, 64, log=True),
        min_samples_leaf=Int(2, 50, log=True),
    ),
    "mlp": _create_model_pair(
        neural_network.MLPClassifier(),
        neural_network.MLPRegressor(),
        alpha=_create_log_range(1e-6, 10),
        hidden_layer_sizes=Choice(((32,), (128,), (64, 64))),
        learning_rate_init=_create_log_range(1e-4, 0.1),
    ),
}


def get_builtin_model(name: str, kind: TaskKind) -> Model:
    """Return the built-in model `name` for classification or regression.

    Raises:
        ConfigError: If `name` is unknown, or the model does not support `kind`.
    """
    if name not in MODELS:
        raise create_unknown_name_error("model", name, MODELS)
    if kind not in MODELS[name]:
        alternatives = ", ".join(model_name for model_name, variants in MODELS.items() if kind in variants)
        raise ConfigError(f"The model {name!r} does not support {kind}. Models that do: {alternatives or 'none'}.")
    return MODELS[name][kind]
