"""Adapters for Optuna. A strategy's options go to its sampler."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

lazy import optuna

from tunebench.strategies import Choice, Int, Objective, Params, Space, register
from tunebench.strategies.dimensions import Dimension
from tunebench.strategies.space import BRANCH


@register("optuna", summary="Tree-structured Parzen estimator, Optuna", requires=("optuna",), warm_up=11)
def run_tpe(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run a study with `TPESampler`."""
    sampler = optuna.samplers.TPESampler(seed=seed, **options)
    _run_study(lambda trial: objective(_suggest_conditional_params(trial, space)), budget, sampler=sampler)


@register("optuna-cmaes", summary="CMA-ES, Optuna", requires=("optuna", "cmaes"), extra="cmaes", warm_up=8)
def run_cmaes(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run a study with `CmaEsSampler`."""
    sampler = optuna.samplers.CmaEsSampler(seed=seed, **options)
    _run_study(lambda trial: objective(_suggest_flat_params(trial, space)), budget, sampler=sampler)


@register("optuna-gp", summary="Gaussian process, Optuna", requires=("optuna", "torch"), extra="gp", warm_up=11)
def run_gaussian_process(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run a study with `GPSampler`."""
    sampler = optuna.samplers.GPSampler(seed=seed, **options)
    _run_study(lambda trial: objective(_suggest_flat_params(trial, space)), budget, sampler=sampler)


@register("optuna-qmc", summary="Scrambled Sobol sequence, Optuna", requires=("optuna",), warm_up=2)
def run_qmc(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run a study with `QMCSampler`."""

    def score_trial(trial: optuna.Trial) -> float:
        params = _suggest_flat_params(trial, space)
        if trial.number == 0:
            # The sampler infers the space from trial 0, which it draws at random. The sequence starts at trial 1.
            raise optuna.TrialPruned
        return objective(params)

    # An unscrambled sequence ignores the seed, so every repeat would evaluate the same points.
    options.setdefault("scramble", True)
    _run_study(score_trial, budget + 1, sampler=optuna.samplers.QMCSampler(seed=seed, **options))


@register("optuna-hyperband", summary="TPE with Hyperband pruning of folds, Optuna", requires=("optuna",), warm_up=11)
def run_hyperband(
    objective: Objective, space: Space, budget: int, seed: int, reduction_factor: int = 3, **options: Any
) -> None:
    """Run a study with `TPESampler` and a `HyperbandPruner` that can stop a trial after any fold."""

    def score_trial(trial: optuna.Trial) -> float:
        is_pruned = False

        def should_continue(fold_scores: Sequence[float]) -> bool:
            nonlocal is_pruned
            trial.report(fmean(fold_scores), step=len(fold_scores))
            is_pruned = trial.should_prune()
            return not is_pruned

        score = objective(_suggest_conditional_params(trial, space), keep_going=should_continue)
        if is_pruned:
            raise optuna.TrialPruned
        return score

    pruner = optuna.pruners.HyperbandPruner(max_resource=objective.folds, reduction_factor=reduction_factor)
    sampler = optuna.samplers.TPESampler(seed=seed, **options)
    # A pruned trial costs less than 1, so the trial count is unlimited and `BudgetSpent` ends the study.
    # The pruner assigns trials to brackets by a hash of `study_name`, so the name must derive from the seed.
    _run_study(score_trial, None, sampler=sampler, pruner=pruner, study_name=f"tunebench-{seed}")


def _run_study(score_trial: Callable[[optuna.Trial], float], trial_count: int | None, **study_options: Any) -> None:
    optuna.create_study(direction="maximize", **study_options).optimize(score_trial, n_trials=trial_count)


def _suggest_conditional_params(trial: optuna.Trial, space: Space) -> Params:
    """Suggest a branch, then only that branch's parameters."""
    branch_index = _suggest_value(trial, BRANCH, space.axes[BRANCH]) if BRANCH in space.axes else 0
    point = {axis: _suggest_value(trial, axis, space.axes[axis]) for axis in space.branch_axes[branch_index].values()}
    return space.to_params({BRANCH: branch_index, **point})


def _suggest_flat_params(trial: optuna.Trial, space: Space) -> Params:
    """Suggest every axis, for samplers that fall back to random sampling for a parameter that some trials lack."""
    return space.to_params({axis: _suggest_value(trial, axis, dimension) for axis, dimension in space.axes.items()})


def _suggest_value(trial: optuna.Trial, axis: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return trial.suggest_categorical(axis, list(range(dimension.size)))
    if isinstance(dimension, Int):
        return trial.suggest_int(axis, dimension.low, dimension.high, log=dimension.log)
    return trial.suggest_float(axis, dimension.low, dimension.high, log=dimension.log)
