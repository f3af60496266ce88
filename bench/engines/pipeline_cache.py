"""The fast engine for pipelines: the steps before the first tuned step are fitted once per fold."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.pipeline import Pipeline

from tunebench.datasets.subset import IndexPair
from tunebench.engines.fit_spec import FitSpec
from tunebench.engines.plain import DATA_COPY_COUNT, PlainFold
from tunebench.engines.protocol import EngineKind
from tunebench.engines.scorers import is_metric_scorer
from tunebench.strategies import Params

MAX_CACHED_FOLDS = 30


@dataclass(frozen=True)
class PipelineCacheEngine:
    """Implements `Engine` for a pipeline whose first step is not tuned."""

    kind: ClassVar[EngineKind] = "fast"
    releases_gil: ClassVar[bool] = False

    def supports_task(self, spec: FitSpec, pairs: Sequence[IndexPair]) -> bool:
        return is_cacheable(spec, pairs) and count_fixed_steps(spec) > 0

    def estimate_memory_bytes(self, spec: FitSpec, pairs: Sequence[IndexPair]) -> int:
        return (DATA_COPY_COUNT + len(pairs)) * spec.data_bytes

    def prepare_fold(self, spec: FitSpec, pair: IndexPair, seed: int | None) -> PipelineCacheFold:
        return PipelineCacheFold(spec, pair, seed)

    def close(self) -> None:
        pass


class PipelineCacheFold(PlainFold):
    """Caches the output of the fixed steps, and fits only the remaining steps in each trial."""

    engine_kind = "fast"

    def __init__(self, spec: FitSpec, pair: IndexPair, seed: int | None) -> None:
        super().__init__(spec, pair, seed)
        self.X_train, self.X_validation = map(self.take_features, pair)
        if step_count := count_fixed_steps(spec):
            fixed_steps, self.template = self.template[:step_count], self.template[step_count:]
            self.X_train = fixed_steps.fit_transform(self.X_train, *self.take_target(self.train_indices))
            self.X_validation = fixed_steps.transform(self.X_validation)

    def fit(self, params: Params) -> tuple[Any, Any]:
        model = self.spec.build_estimator(params, self.seed, self.template)
        # A step with copy=False modifies its input, which would corrupt the cache.
        model.fit(deepcopy(self.X_train), *self.take_target(self.train_indices))
        return model, deepcopy(self.X_validation)


def is_cacheable(spec: FitSpec, pairs: Sequence[IndexPair]) -> bool:
    """Return whether the folds `pairs` can be transformed in advance without changing a score."""
    if spec.fit_params or spec.score_params or spec.sklearn_config["array_api_dispatch"]:
        return False
    return _uses_only_predictions(spec.scoring) and len(pairs) <= MAX_CACHED_FOLDS


def count_fixed_steps(spec: FitSpec) -> int:
    """Count the leading steps of a pipeline that no tuned parameter affects."""
    # A subclass may fit its steps differently, as imbalanced-learn's does.
    if type(spec.estimator) is not Pipeline:
        return 0
    step_names = [name for name, _ in spec.estimator.steps]
    tuned_step_names = {name.partition("__")[0] for name in spec.tuned_names}
    return min((step_names.index(name) if name in step_names else 0 for name in tuned_step_names), default=0)


def _uses_only_predictions(scoring: Any) -> bool:
    # A custom callable receives the estimator and X, both of which differ under a fast engine.
    if isinstance(scoring, Mapping):
        return all(map(_uses_only_predictions, scoring.values()))
    return not callable(scoring) or is_metric_scorer(scoring)
