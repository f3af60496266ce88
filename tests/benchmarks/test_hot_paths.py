"""The hot paths, for pytest-benchmark. Each checks its result; only `make benchmark-compare` checks times."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import tunebench as tb
from tunebench.datasets.functions import FUNCTIONS
from tunebench.records import Budget, Plan, RunKey, Trial
from tunebench.runtime.isolation import limit_threads, suppress_diagnostics
from tunebench.search.objective import BudgetedObjective, run_strategy
from tunebench.stats.decision import decide_outcome
from tunebench.storage import Store
from tunebench.strategies import registry
from tunebench.strategies.priors import to_space
from tunebench.study.build import build_study
from tunebench.study.execution import validate_study
from tunebench.study.options import Options
from tunebench.tasks.function_task import FunctionEvaluator

BRANIN = FUNCTIONS["branin"]
MIN_TRIAL_COUNT = 12
"""More than the random start-up trials of the default strategies."""


class SuggestionClock:
    """Advances only during a search's last suggestion, since a strategy has no call for a single suggestion."""

    seconds = 0.0

    @classmethod
    def get_seconds(cls):
        return cls.seconds


@pytest.fixture(autouse=True)
def _worker_environment():
    with suppress_diagnostics(), limit_threads():
        yield


@pytest.mark.benchmark(group="trial")
@pytest.mark.parametrize(("option", "engine"), [("auto", "fast"), ("plain", "plain")], ids=["fast", "plain"])
def test_evaluator_scores_equal_cross_val_score(benchmark, option, engine):
    (validated_task,) = validate_study(build_study(Options.parse({"datasets": "digits", "engine": option})))
    evaluator, dataset = validated_task.task.create_evaluator(seed=0), validated_task.task.dataset
    pipeline = tb.model("svm", "classification")[0].set_params(model__C=10.0, model__gamma=0.01)

    fold_results = benchmark(
        lambda: list(evaluator.score_folds({"C": 10.0, "gamma": 0.01}, 1, fold_count=3, trial_index=0))
    )

    assert validated_task.info.engine == engine
    assert [fold.score for fold in fold_results] == pytest.approx(
        cross_val_score(pipeline, dataset.X, dataset.y, cv=evaluator.pairs)
    )


@pytest.fixture
def out_of_bounds_proposals(monkeypatch):
    """The values that a library proposed outside a range. `Space` clips them, so no trial would show them."""
    proposals, get_nearest_value = [], tb.Float.get_nearest_value

    def record_proposal(dimension, value):
        nearest_value = get_nearest_value(dimension, value)
        if not math.isclose(value, nearest_value, abs_tol=1e-9):
            proposals.append(value)
        return nearest_value

    monkeypatch.setattr(tb.Float, "get_nearest_value", record_proposal)
    return proposals


def run_timed_search(strategy):
    """Search Branin, advance `SuggestionClock` by the last suggestion's time, and return the trials."""
    space, trial_count = to_space(BRANIN.space), max(MIN_TRIAL_COUNT, strategy.warm_up)
    budget = Budget(amount=trial_count, unit="trials")
    objective = BudgetedObjective(space, FunctionEvaluator(BRANIN.function, seed=0), budget, lambda event: None)
    run_strategy(strategy, objective, space, trial_count, seed=0)
    SuggestionClock.seconds += objective.trials[-1][1].optimizer_seconds
    return objective.trials


@pytest.mark.benchmark(group="suggestion", timer=SuggestionClock.get_seconds)
@pytest.mark.parametrize("name", registry.list_installed())
def test_strategy_suggestion_is_new_and_within_bounds(benchmark, name, out_of_bounds_proposals):
    trials = benchmark.pedantic(run_timed_search, [registry.strategy(name)], rounds=5, warmup_rounds=1)

    (first_params, _), *_, (last_params, last_trial) = trials
    assert len(trials) >= MIN_TRIAL_COUNT
    assert last_params != first_params
    assert not out_of_bounds_proposals
    assert last_trial.score == -BRANIN.function(**last_params)


def test_bounds_check_detects_adapter_with_wrong_bounds(out_of_bounds_proposals, monkeypatch):
    monkeypatch.setattr(
        "tunebench.strategies.adapters.optuna._suggest_value",
        lambda trial, axis, dimension: trial.suggest_float(axis, dimension.low, 2 * dimension.high),
    )
    run_timed_search(registry.strategy("optuna"))
    assert out_of_bounds_proposals


@pytest.mark.benchmark(group="store")
def test_store_reads_back_every_written_trial(benchmark, tmp_path):
    key, trial_indices = RunKey("iris", "svm", "optuna", 0), itertools.count()
    trial = Trial(0, json.dumps({"C": 1.0}), "ok", 0.5, 1.0, 1.0, (0.4, 0.5, 0.6), (0.1, 0.1, 0.1), 0.01, 0.3)
    with Store(tmp_path) as store:
        plan = Plan(tasks=(), strategies=("optuna",), budget=Budget(amount=30, unit="trials"), repeats=1, seed=0)
        store.begin_study(plan, identity={})

        def write_trial():
            store.add_trial(key, trial._replace(trial_index=next(trial_indices)), split_seed=0, machine="laptop")
            store.commit()

        benchmark(write_trial)

    with Store(tmp_path) as store:
        assert store.get_trials(key) == tuple(trial._replace(trial_index=index) for index in range(next(trial_indices)))


@pytest.mark.benchmark(group="verdict")
def test_decide_outcome_names_clear_winner(benchmark):
    scores = pd.DataFrame(np.random.default_rng(0).normal(0.8, 0.005, (10, 7)), columns=registry.DEFAULTS)
    scores["skopt"] += 0.1

    decision = benchmark(decide_outcome, scores, margin=0.01, costs=dict.fromkeys(scores, 1.0))

    assert (decision.outcome, decision.recommended) == ("winner", "skopt")


@pytest.mark.benchmark(group="verdict")
def test_result_verdict_names_clear_winner(benchmark):
    def sample_near_optimum(objective, space, budget, seed):
        for x in np.random.default_rng(seed).uniform(1, 2, budget):
            objective({"x": x})

    def sample_far_from_optimum(objective, space, budget, seed):
        for x in np.random.default_rng(seed).uniform(8, 9, budget):
            objective({"x": x})

    stored_study = tb.compare_function(
        lambda x: x, {"x": tb.Float(0, 10)}, [sample_far_from_optimum, sample_near_optimum], n_jobs=1
    ).stored

    verdict = benchmark(lambda: tb.Result(stored_study).verdict)

    assert (verdict.outcome, verdict.recommended) == ("winner", "sample_near_optimum")
