"""Construction of the `Plan` that is stored with a study."""

import json
import platform
from collections.abc import Collection, Sequence

from tunebench.records import Plan, RunKey, StrategyInfo
from tunebench.strategies import Strategy, registry
from tunebench.study.definition import Study
from tunebench.tasks.protocol import ValidatedTask


def build_plan(
    study: Study, tasks: Sequence[ValidatedTask], stored_plan: Plan | None, finished_runs: Collection[RunKey]
) -> Plan:
    """Build the plan of `study`, extended to the strategies and repeats of every finished run.

    Args:
        study: The requested study.
        tasks: Its validated tasks.
        stored_plan: The plan of the study that is being resumed, or None for a new study.
        finished_runs: The runs that are already stored.
    """
    settings = study.settings
    expressions = {strategy.name: _format_python_expression(strategy) for strategy in study.strategies}
    strategy_info = {
        strategy.name: StrategyInfo(
            registered_name=registry.get_registered_name(strategy.search), has_options=bool(strategy.options)
        )
        for strategy in study.strategies
    }
    versions = {"Python": platform.python_version(), **study.versions}
    if stored_plan is not None:
        labels = expressions.keys() | {key.strategy for key in finished_runs}
        stored_expressions = {label: stored_plan.python[label] for label in stored_plan.strategies if label in labels}
        expressions = stored_expressions | expressions
        strategy_info = stored_plan.strategy_info | strategy_info
        versions = stored_plan.versions | versions
    return Plan(
        tasks=tuple(task.info for task in tasks),
        strategies=tuple(expressions),
        budget=settings.budget,
        repeats=max([settings.repeats, *(key.repeat + 1 for key in finished_runs)]),
        seed=settings.seed,
        margin=settings.margin,
        until_decided=settings.until_decided,
        command=study.command,
        python=expressions,
        strategy_info={label: strategy_info[label] for label in expressions if label in strategy_info},
        versions=versions,
    )


def _format_python_expression(strategy: Strategy) -> str:
    if registered_name := registry.get_registered_name(strategy.search):
        source = json.dumps(registered_name)
    else:
        function_name = getattr(strategy.search, "__name__", "")
        source = function_name if function_name.isidentifier() else "search"
    if not strategy.options:
        return source
    return f"tb.strategy({source}, {', '.join(f'{key}={value!r}' for key, value in strategy.options.items())})"
