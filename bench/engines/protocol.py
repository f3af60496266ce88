"""The `Engine` protocol, and the result of fitting and scoring one fold."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

from tunebench.datasets.subset import IndexPair
from tunebench.engines.fit_spec import FitSpec
from tunebench.strategies import Params

EngineKind = Literal["fast", "plain"]


class FoldResult(NamedTuple):
    """The outcome of one fit on one fold.

    Attributes:
        score: A number, or the exception that the scorer raised. With several metrics, a dict of these.
        fit_seconds: The duration of the fit.
        score_seconds: The duration of predicting and scoring.
        engine: The kind of engine that ran, which is "plain" where a fast engine could not prepare the fold.
    """

    score: Any
    fit_seconds: float
    score_seconds: float = 0.0
    engine: EngineKind = "plain"

    @property
    def seconds(self) -> float:
        """The duration of fitting and scoring together."""
        return self.fit_seconds + self.score_seconds


class Fold(Protocol):
    """Training and validation rows of `spec`, prepared for any number of trials. `seed` seeds the estimator."""

    spec: FitSpec
    seed: int | None

    def fit_and_score(self, params: Params) -> FoldResult:
        """Fit on the training rows, and score on the validation rows.

        Args:
            params: Parameter values, by their names in the search space.

        Returns:
            The score and the durations. An exception from the scorer is returned in place of the score.

        Raises:
            Exception: Whatever the estimator's `fit` raises.
        """


class Engine(Protocol):
    """A way to fit and score folds. Its scores equal those of `cross_val_score`. It is pickled with its task."""

    @property
    def kind(self) -> EngineKind:
        """The name under which a study stores the engine."""

    @property
    def releases_gil(self) -> bool:
        """Whether fits run in parallel in threads, which can then share the prepared folds."""

    def supports_task(self, spec: FitSpec, pairs: Sequence[IndexPair]) -> bool:
        """Return whether the engine applies. The answer never depends on the machine.

        Args:
            spec: What to fit.
            pairs: The training and validation indices of all the folds that are prepared at the same time.
        """

    def estimate_memory_bytes(self, spec: FitSpec, pairs: Sequence[IndexPair]) -> int:
        """Return the peak memory of a worker that has prepared all of `pairs` and fits on one of them."""

    def prepare_fold(self, spec: FitSpec, pair: IndexPair, seed: int | None) -> Fold:
        """Compute what all trials on one fold have in common.

        Args:
            spec: What to fit. The engine must support it.
            pair: The training and validation indices.
            seed: Replaces each `random_state` of the estimator that is None.

        Raises:
            Exception: If the data turns out to be unsuitable, or a pipeline step fails.
        """

    def close(self) -> None:
        """Free the calling thread's buffers. The engine and its folds remain usable."""
