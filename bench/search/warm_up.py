"""Runs a strategy on a toy task, so that its library's start-up time is not counted as optimiser overhead."""

import importlib
from contextlib import suppress

from tunebench.exceptions import ConfigError, format_error
from tunebench.records import Budget
from tunebench.search.events import EventHandler, StepFinished, create_heartbeat_handler, discard_event
from tunebench.search.objective import BudgetedObjective, run_strategy
from tunebench.strategies import Float, Space, Strategy
from tunebench.tasks.function_task import FunctionTask

TOY_TASK = FunctionTask("toy", lambda x, y: x * x + y * y, Space(({"x": Float(-1, 1), "y": Float(-1, 1)},)))

_warmed_up_functions: set[object] = set()


def warm_up_strategy(strategy: Strategy, emit: EventHandler = discard_event) -> None:
    """Import the modules that `strategy` requires, and run its warm-up trials once per process.

    Raises:
        ConfigError: If a required module fails to import.
    """
    for module_name in strategy.requires:
        try:
            importlib.import_module(module_name)
        except Exception as error:
            raise ConfigError(
                f"{strategy.name} needs {module_name}, which fails to import. {format_error(error)}"
            ) from error
    emit(StepFinished())
    if strategy.warm_up and strategy.search not in _warmed_up_functions:
        _warmed_up_functions.add(strategy.search)
        # A strategy that fails here fails again in its run, where the error is recorded.
        with suppress(Exception):
            search_toy_task(strategy, emit)


def search_toy_task(strategy: Strategy, emit: EventHandler = discard_event) -> None:
    """Run `strategy.warm_up` trials on `TOY_TASK`. Exceptions from the strategy propagate."""
    budget = Budget(amount=strategy.warm_up, unit="trials")
    objective = BudgetedObjective(TOY_TASK.space, TOY_TASK.create_evaluator(0), budget, create_heartbeat_handler(emit))
    run_strategy(strategy, objective, TOY_TASK.space, strategy.warm_up, 0)
