"""Application of the decision rule to one task, or to all tasks together."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from tunebench.analysis.results import TaskResults
from tunebench.records import Plan
from tunebench.stats.decision import Decision, decide_outcome
from tunebench.stats.sequential import SequentialTestState, get_interim_sample_sizes, run_sequential_test


@dataclass(frozen=True, eq=False)
class ComparisonInput:
    """The input of a comparison.

    Attributes:
        scores: One row per repeat and one column per strategy.
        repeats: The repeats that every strategy has finished.
        groups: The compared strategies, with identical ones in the same group.
        compute_margin: Returns the margin of the given repeats.
        compute_mean_seconds: Returns each strategy's mean `plain_seconds` over the given repeats.
    """

    scores: pd.DataFrame
    repeats: list[int]
    groups: list[list[str]]
    compute_margin: Callable[[list[int]], float]
    compute_mean_seconds: Callable[[list[int]], pd.Series[float]]


@dataclass(frozen=True, eq=False)
class ComparisonResult:
    """The result of a comparison. `dropped`, `active` and `next_sample_size` are as in `SequentialTestState`.

    Attributes:
        decision: The decision, naming every member of each group, or None if there is nothing to compare.
        repeats: The repeats that the decision is based on.
        groups: The compared strategies, with identical ones in the same group.
        mean_seconds: Each strategy's mean `plain_seconds` over `repeats`.
    """

    decision: Decision | None
    repeats: list[int]
    groups: list[list[str]]
    margin: float
    mean_seconds: pd.Series[float]
    dropped: Mapping[str, int]
    active: tuple[str, ...]
    next_sample_size: int | None


def compare_on_task(results: TaskResults) -> ComparisonResult:
    """Compare the strategies on one task, by the score that the verdict is based on."""
    return _run_comparison(_build_task_input(results, results.decision_column), results.plan)


def compare_validation_scores(results: TaskResults) -> ComparisonResult:
    """Compare the validation scores on one task. They never stop a study, so the test is not sequential."""
    fixed_plan = results.plan.model_copy(update={"until_decided": False})
    return _run_comparison(_build_task_input(results, "best_score"), fixed_plan)


def compare_across_tasks(tasks: Sequence[TaskResults]) -> ComparisonResult:
    """Compare the strategies by each repeat's mean score over tasks, in units of each task's margin.

    Args:
        tasks: Tasks that each have a compared strategy.

    Returns:
        The comparison of the strategies that succeeded on the largest number of tasks.
    """
    plan = tasks[0].plan
    shared_repeats = sorted(set.intersection(*(set(task.complete_repeats) for task in tasks)))
    # A margin of zero cannot be a divisor, so the default margin replaces it.
    units = [task.compute_margin(shared_repeats) or task.compute_default_margin(shared_repeats) for task in tasks]
    scaled_scores = [
        task.get_scores(task.decision_column).loc[shared_repeats] / unit
        for task, unit in zip(tasks, units, strict=True)
    ]
    success_counts = pd.Series(
        sum(task.is_successful.loc[shared_repeats].any().to_numpy(int) for task in tasks), index=plan.strategies
    )
    strategies = [name for name in plan.strategies if success_counts[name] == success_counts.max() > 0]

    def compute_total_seconds(repeats: list[int]) -> pd.Series[float]:
        return pd.DataFrame([_compute_mean_seconds(task, repeats) for task in tasks]).sum(skipna=False)

    scores = pd.concat(scaled_scores).groupby(level=0).mean().reindex(range(plan.repeats))
    margin = 0.0 if plan.margin == 0 else 1.0
    groups = _group_identical_strategies(strategies, tasks)
    inputs = ComparisonInput(scores, shared_repeats, groups, lambda _: margin, compute_total_seconds)
    return _run_comparison(inputs, plan)


def _build_task_input(results: TaskResults, column: str) -> ComparisonInput:
    return ComparisonInput(
        results.get_scores(column),
        results.complete_repeats,
        _group_identical_strategies(results.compared_strategies, [results]),
        results.compute_margin,
        lambda repeats: _compute_mean_seconds(results, repeats),
    )


def _compute_mean_seconds(results: TaskResults, repeats: list[int]) -> pd.Series[float]:
    return results.get_seconds("plain_seconds").loc[repeats].mean()


def _group_identical_strategies(names: Sequence[str], tasks: Sequence[TaskResults]) -> list[list[str]]:
    groups: list[list[str]] = []
    for name in names:
        group = next((group for group in groups if all(task.are_identical(group[0], name) for task in tasks)), None)
        if group is None:
            groups.append([name])
        else:
            group.append(name)
    return groups


def _run_comparison(inputs: ComparisonInput, plan: Plan) -> ComparisonResult:
    state = _test_groups(inputs, plan)
    decision, repeats = state.decision, inputs.repeats
    # Before the first interim analysis, the complete repeats need not be consecutive from 0.
    is_before_first_analysis = state.next_sample_size == get_interim_sample_sizes(plan.repeats)[0]
    if decision is not None and plan.until_decided and not is_before_first_analysis:
        repeats = list(range(decision.repeat_count))
    mean_seconds = inputs.compute_mean_seconds(repeats)
    members = {group[0]: group for group in inputs.groups}

    def expand_groups(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(member for name in names for member in members[name])

    if decision is not None:
        differences = decision.differences.loc[[name for name, group in members.items() for _ in group]]
        decision = replace(
            decision,
            recommended=min(members[decision.recommended], key=lambda name: mean_seconds[name]),
            contenders=expand_groups(decision.contenders),
            good_enough=expand_groups(decision.good_enough),
            differences=differences.set_axis(list(expand_groups(members))),
        )
    return ComparisonResult(
        decision=decision,
        repeats=repeats,
        groups=inputs.groups,
        margin=inputs.compute_margin(repeats),
        mean_seconds=mean_seconds,
        dropped={member: repeat_count for name, repeat_count in state.dropped.items() for member in members[name]},
        active=expand_groups(state.active),
        next_sample_size=state.next_sample_size,
    )


def _test_groups(inputs: ComparisonInput, plan: Plan) -> SequentialTestState:
    """Run the fixed or the sequential test, with each group under the name of its first member."""
    if not inputs.groups:
        return SequentialTestState(None, (), None, {})
    scores = pd.DataFrame({group[0]: inputs.scores[group].min(axis=1, skipna=False) for group in inputs.groups})

    def compute_costs(repeats: list[int]) -> dict[str, float]:
        mean_seconds = inputs.compute_mean_seconds(repeats)
        group_seconds = pd.Series({group[0]: mean_seconds[group].min() for group in inputs.groups})
        # If a group has no comparable time, the best mean score breaks a tie.
        return dict(group_seconds if group_seconds.notna().all() else -scores.loc[repeats].mean())

    repeats = inputs.repeats
    fixed_decision = decide_outcome(scores.loc[repeats], inputs.compute_margin(repeats), compute_costs(repeats))
    if not plan.until_decided:
        return SequentialTestState(fixed_decision, (), None, {})
    state = run_sequential_test(
        scores,
        lambda sample_size: inputs.compute_margin(list(range(sample_size))),
        lambda sample_size: compute_costs(list(range(sample_size))),
        plan.repeats,
    )
    return replace(state, decision=state.decision or _make_undecided(fixed_decision, state.next_sample_size))


def _make_undecided(decision: Decision, first_sample_size: int | None) -> Decision:
    """Remove all claims from a decision before the first interim analysis: they would inflate the error rate."""
    ranked_names = tuple(decision.differences["mean"].sort_values(ascending=False, kind="stable").index)
    return Decision(
        "undecided", ranked_names[0], ranked_names, (), decision.repeat_count, first_sample_size, decision.differences
    )
