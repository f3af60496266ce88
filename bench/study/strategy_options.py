"""Validation of a strategy's options before any run starts."""

from tunebench.exceptions import ConfigError, TunebenchError, format_error
from tunebench.executors.pickling import serialize_for_worker
from tunebench.executors.supervisor import Supervisor
from tunebench.records import Budget, RunKey, RunResult
from tunebench.runtime.isolation import suppress_diagnostics
from tunebench.search.events import RunRequest, WorkerError, discard_event
from tunebench.search.user_errors import USER_CODE_ERRORS
from tunebench.search.warm_up import TOY_TASK, search_toy_task
from tunebench.strategies import Strategy
from tunebench.tasks.protocol import validate_task


def validate_strategy_options(strategy: Strategy, timeout: float | None = None) -> None:
    """Run a strategy that has options on a toy task, to find out whether its library accepts them.

    Args:
        strategy: The strategy to check.
        timeout: The trial timeout in seconds. If set, the check runs in a worker process, which also detects options
            that make the optimiser hang.

    Raises:
        ConfigError: If the strategy fails on the toy task.
    """
    if not (strategy.options and strategy.warm_up):
        return
    try:
        with suppress_diagnostics():
            if timeout is None:
                search_toy_task(strategy, discard_event)
            else:
                _search_toy_task_in_worker(strategy, timeout)
    except USER_CODE_ERRORS as error:
        cause = str(error) if isinstance(error, TunebenchError) else format_error(error)
        raise ConfigError(f"The options of {strategy.name!r} do not work. {cause}") from error


def _search_toy_task_in_worker(strategy: Strategy, timeout: float) -> None:
    key, budget = RunKey(*TOY_TASK.key, strategy.name, 0), Budget(amount=strategy.warm_up, unit="trials")
    request = RunRequest(key, strategy, budget, seed=0, split_seed=0, timeout=timeout)
    supervisor = Supervisor()
    try:
        *_, last_event = supervisor.execute_run(request, lambda: serialize_for_worker(validate_task(TOY_TASK, budget)))
    finally:
        supervisor.release_worker()
    if isinstance(last_event, WorkerError):
        raise ConfigError(last_event.message)
    if isinstance(last_event, RunResult) and last_event.error:
        raise ConfigError(last_event.error)
