"""The request that starts a run, and the events that the run emits."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from tunebench.records import Budget, RunKey, RunResult, Trial
from tunebench.strategies import Strategy

SETUP_TIMEOUT_MULTIPLIER = 30
"""The multiple of the trial timeout for a step of many fits, such as the pilot trials."""


@dataclass(frozen=True)
class RunRequest:
    """The inputs of one run, apart from its task.

    Attributes:
        key: Identifies the run within its study.
        strategy: The strategy to run.
        budget: What the run may spend.
        seed: The seed of the strategy.
        split_seed: The seed of the repeat's split, which all strategies have in common.
        timeout: The trial timeout in seconds, or None.
        timing_count: The number of folds to time on both engines after the search.
        planned_count: The trial count that an earlier attempt planned for. Replay needs the same plan.
        stored_trials: The trials of an earlier attempt, which are replayed.
        cached_trials: The successful trials of the same repeat, keyed by their parameters.
    """

    key: RunKey
    strategy: Strategy
    budget: Budget
    seed: int
    split_seed: int
    timeout: float | None = None
    timing_count: int = 0
    planned_count: int | None = None
    stored_trials: tuple[Trial, ...] = ()
    cached_trials: Mapping[str, Trial] = field(default_factory=dict)


class StepStarted(NamedTuple):
    """The run calls the user's model. `fallback` is recorded if the worker crashes or times out in this step.

    The timeout of the step is `timeout_multiplier` times the trial timeout.
    """

    fallback: Trial | RunResult
    timeout_multiplier: float = 1.0


class StepFinished(NamedTuple):
    """The run has made progress with nothing to record, and is outside the user's model."""


class RunPlanned(NamedTuple):
    """The strategy is about to start, and plans for `trial_count` full trials."""

    trial_count: int


class WorkerError(NamedTuple):
    """A worker cannot execute any run of this study."""

    message: str


class WorkerLost(NamedTuple):
    """The worker left the cluster, so its run must be rescheduled."""


Event = StepStarted | StepFinished | RunPlanned | Trial | RunResult | WorkerError | WorkerLost
EventHandler = Callable[[Event], None]


def discard_event(event: Event) -> None:
    """Implement `EventHandler` for a search that is neither supervised nor stored."""


@contextmanager
def report_step(emit: EventHandler, fallback: RunResult, timeout_multiplier: float) -> Iterator[None]:
    """Emit `StepStarted` before the block, and `StepFinished` if it completes."""
    emit(StepStarted(fallback, timeout_multiplier))
    yield
    emit(StepFinished())


def create_heartbeat_handler(emit: EventHandler) -> EventHandler:
    """Wrap `emit` for trials that are not part of the run. Each only restarts the optimiser's timeout."""

    def emit_heartbeat(event: Event) -> None:
        if isinstance(event, Trial):
            emit(StepFinished())

    return emit_heartbeat
