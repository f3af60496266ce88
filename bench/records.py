"""The records that pass between the stages. Scores are greater-is-better throughout."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["ok", "failed", "timeout", "pruned"]

UNTUNED = "(untuned)"
"""The strategy name of the baseline runs, which use default parameters. They are not compared as a strategy."""

FAILED_TRIALS_TO_ABANDON = 20
"""A task gets no more runs once a whole repeat has finished and it has this many trials, none with a score."""


class RunKey(NamedTuple):
    """One strategy on one task in one repeat."""

    dataset: str
    model: str
    strategy: str
    repeat: int


class Trial(NamedTuple):
    """One set of parameters, cross-validated. It is stored by position.

    A trial that is scored on a subset of the rows or folds has the status `pruned`. `cost` is in full trials.
    `traceback` is set if the model raised an exception, and `engine` is the engine that ran the folds.
    """

    trial_index: int
    params: str
    status: Status
    score: float | None
    row_fraction: float
    cost: float
    fold_scores: tuple[float, ...]
    fold_seconds: tuple[float, ...]
    optimizer_seconds: float
    evaluation_seconds: float
    error: str | None = None
    traceback: str | None = None
    engine: Literal["fast", "plain"] = "plain"


class Timing(NamedTuple):
    """The duration of one fold of one trial on the fast engine and on the plain engine."""

    fast_seconds: float
    plain_seconds: float


class RunResult(NamedTuple):
    """The outcome of a run. `planned_count` is the number of full trials that its strategy planned for."""

    trial_count: int
    planned_count: int
    test_score: float | None = None
    error: str | None = None
    timings: tuple[Timing, ...] = ()
    dummy_score: float | None = None
    traceback: str | None = None


class Record(BaseModel):
    """A record stored as JSON. It is validated when read, because a study file is untrusted input."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Budget(Record):
    """The resource limit of each run."""

    amount: float
    unit: Literal["trials", "fits", "seconds"]

    def __str__(self) -> str:
        return f"{self.amount:g} {self.unit.removesuffix('s') if self.amount == 1 else self.unit}"

    def to_trial_count(self, fold_count: int) -> float | None:
        """Convert the budget to full trials of `fold_count` folds. Return None for a time budget."""
        return {"trials": self.amount, "fits": self.amount / fold_count, "seconds": None}[self.unit]


class Axis(Record):
    """One parameter of a search space: a range from `low` to `high`, or `choices` as `Trial.params` stores them."""

    name: str
    kind: Literal["float", "int", "choice"]
    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: tuple[Any, ...] = ()


class TaskInfo(Record):
    """The stored description of a task.

    Attributes:
        scoring: Name of the metric, without a `neg_` prefix.
        negated: Whether the stored score is the negative of the metric.
        tops_out_at_one: Whether the best possible score is 1.
        space: The axes of each branch of the search space.
        rows: Number of rows of the dataset, including the `test_rows` of the test set. It is 0 without a dataset.
        optimum: Best possible stored score, if known.
        usage: Arguments of `tunebench tune` that select this task. It is empty for a task built in Python.
        has_test_score: Whether the best parameters of a run are scored on a test set.
        has_baseline: Whether the task can run with default parameters.
        is_deterministic: Whether equal parameters get equal scores within a repeat.
        scoring_argument: The scikit-learn scorer name that the task was given, if any.
        has_builtin_model: Whether `tunebench.model` returns the estimator and the search space of this task.
        is_from_table: Whether the dataset was read from a table file, and so has its own preprocessing.
    """

    dataset: str
    model: str
    kind: str
    scoring: str
    negated: bool
    tops_out_at_one: bool
    space: tuple[tuple[Axis, ...], ...]
    engine: Literal["fast", "plain"]
    folds: int
    rows: int = 0
    test_rows: int = 0
    features: int = 0
    optimum: float | None = None
    notes: tuple[str, ...] = ()
    credit: str = ""
    usage: tuple[str, ...] = ()
    has_test_score: bool = True
    has_baseline: bool = True
    is_deterministic: bool = True
    scoring_argument: str | None = None
    has_builtin_model: bool = False
    is_from_table: bool = False

    @property
    def sign(self) -> int:
        """The factor that converts a stored score to the metric, and back."""
        return -1 if self.negated else 1

    @property
    def has_dataset(self) -> bool:
        """Whether the task fits a model to data. If not, it evaluates an objective function directly."""
        return self.rows > 0


class StrategyInfo(Record):
    """The origin of a strategy, which its label need not show. An unregistered function has no `registered_name`."""

    registered_name: str | None
    has_options: bool = False


class Plan(Record):
    """The configuration of a study.

    Attributes:
        strategies: Label of each strategy.
        repeats: Number of repeats, or the maximum number if `until_decided` is set.
        margin: The margin that the user set, or None for each task's default.
        command: Shell command that reproduces the study.
        python: Python expression that creates each strategy, by label. It is displayed and never evaluated.
        strategy_info: Origin of each strategy, by label.
    """

    tasks: tuple[TaskInfo, ...]
    strategies: tuple[str, ...]
    budget: Budget
    repeats: int
    seed: int
    margin: float | None = None
    until_decided: bool = False
    command: str = ""
    python: dict[str, str] = {}
    strategy_info: dict[str, StrategyInfo] = {}
    versions: dict[str, str] = {}

    def get_strategy_info(self, label: str) -> StrategyInfo:
        """Return the origin of a strategy. Without an entry in `strategy_info`, `label` is its registered name."""
        return self.strategy_info.get(label, StrategyInfo(registered_name=label))


@dataclass(frozen=True)
class StoredStudy:
    """A study as tables.

    Attributes:
        trials: The rows of `trials.csv`. They include the trials of unfinished runs.
        runs: The rows of `runs.csv`: finished runs only.
        untuned: Scores of the default parameters and of the dummy predictor, for each task and repeat.
        timings: Folds that were timed on both the fast and the plain engine.
    """

    plan: Plan
    trials: pd.DataFrame
    runs: pd.DataFrame
    untuned: pd.DataFrame
    timings: pd.DataFrame
