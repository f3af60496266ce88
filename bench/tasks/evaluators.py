"""Evaluators that score an estimator by cross-validation."""

from collections.abc import Iterator

from tunebench.datasets.subset import IndexPair, subsample_rows
from tunebench.engines.fit_spec import FitSpec
from tunebench.engines.plain import PlainFold
from tunebench.engines.protocol import Engine, Fold, FoldResult
from tunebench.engines.selection import prepare_fold
from tunebench.records import Timing
from tunebench.runtime.global_random import seed_global_generator
from tunebench.strategies import Params
from tunebench.tasks.cv import get_class_labels
from tunebench.tasks.protocol import TaskEvaluator
from tunebench.tasks.scoring import score_dummy
from tunebench.tasks.splits import Split

MIN_TRAINING_ROWS = 20
MIN_TRAINING_ROWS_PER_CLASS = 3


class FoldEvaluator:
    """Implements `Evaluator` by cross-validation on the folds `pairs`, which it prepares once on `engine`."""

    def __init__(self, spec: FitSpec, pairs: list[IndexPair], engine: Engine, seed: int | None) -> None:
        self.spec, self.pairs, self.engine, self.seed = spec, pairs, engine, seed
        self._labels = get_class_labels(spec.dataset)
        self.fold_count = len(pairs)
        class_count = 0 if self._labels is None else len(set(self._labels))
        min_row_count = max(MIN_TRAINING_ROWS, MIN_TRAINING_ROWS_PER_CLASS * class_count)
        smallest_training_size = min(len(train_indices) for train_indices, _ in pairs)
        self.min_row_fraction = min(1.0, min_row_count / max(1, smallest_training_size))
        self._folds = self._prepare_folds(pairs)

    def score_folds(
        self, params: Params, row_fraction: float, fold_count: int, trial_index: int
    ) -> Iterator[FoldResult]:
        for fold_index in range(fold_count):
            yield self._score_fold(self.get_fold(fold_index, row_fraction), params)

    def get_fold(self, fold_index: int, row_fraction: float) -> Fold:
        """Return a fold with `row_fraction` of its training rows. A subsampled fold uses the plain engine."""
        if row_fraction == 1:
            return self._folds[fold_index]
        train_indices, validation_indices = self.pairs[fold_index]
        subsample = subsample_rows(train_indices, row_fraction, self._labels, self.seed or 0)
        return PlainFold(self.spec, (subsample, validation_indices), self.seed)

    def close(self) -> None:
        """Free the engine's buffers."""
        self.engine.close()

    def _prepare_folds(self, pairs: list[IndexPair]) -> list[Fold]:
        folds = []
        for pair in pairs:
            with seed_global_generator(self.seed):
                folds.append(prepare_fold(self.engine, self.spec, pair, self.seed))
        return folds

    def _score_fold(self, fold: Fold, params: Params) -> FoldResult:
        """Return the result with a float score, or raise the scorer's exception."""
        with seed_global_generator(self.seed):
            result = fold.fit_and_score(params)
        if isinstance(result.score, Exception):
            raise result.score
        return result._replace(score=float(result.score))


class RepeatEvaluator(FoldEvaluator, TaskEvaluator):
    """Implements `TaskEvaluator` on the folds and the test set of one repeat."""

    def __init__(self, spec: FitSpec, split: Split, engine: Engine, seed: int, scoring_name: str) -> None:
        super().__init__(spec, split.folds, engine, seed)
        self._test_pair, self._scoring_name = split.test_pair, scoring_name
        (self._test_fold,) = self._prepare_folds([split.test_pair])

    def score_test_set(self, params: Params) -> float:
        return float(self._score_fold(self._test_fold, params).score)

    def score_dummy(self) -> float | None:
        return score_dummy(self.spec, self._scoring_name, self._test_pair)

    def time_engines(self, params: Params, fold_index: int) -> Timing:
        plain_fold = PlainFold(self.spec, self.pairs[fold_index], self.seed)
        fast_seconds = self._score_fold(self._folds[fold_index], params).seconds
        return Timing(fast_seconds, self._score_fold(plain_fold, params).seconds)
