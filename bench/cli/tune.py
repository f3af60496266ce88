"""The console output of `tunebench tune`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunebench.cli.preflight import run_preflight_checks
from tunebench.cli.terminal import format_number, print_line, print_table, show_spinner
from tunebench.model_selection.model_files import choose_destination, save_model
from tunebench.model_selection.tune import TuningResult, tune_task
from tunebench.records import TaskInfo
from tunebench.runtime.isolation import limit_threads, suppress_diagnostics
from tunebench.strategies import Params
from tunebench.study.single_search import build_single_search

MAX_PRINTED_TRIALS = 30


def tune_model(
    study_file: Path | None,
    overrides: Mapping[str, Any],
    study_directory: Path | None,
    search_rows: int | None,
    output_path: Path | None,
) -> None:
    """Run one search, save the fitted pipeline, and print the trials and the scores."""
    with suppress_diagnostics(), limit_threads():
        search = build_single_search(study_file, overrides, study_directory, search_rows)
        task, strategy, options, info = search.task, search.strategy, search.options, search.search_task.info
        if study_directory is not None:
            directory = shlex.quote(str(study_directory))
            print_line(f"The study in {directory} recommends {strategy.name} ({search.verdict_outcome}).")
        destination = choose_destination(output_path, *task.key)
        run_preflight_checks(search.study, [search.search_task], is_confirmed=options.yes, rows_flag="--search-rows")
        with show_spinner(f"Tuning {task.model} on {task.dataset.name} with {strategy.name}, budget {options.budget}"):
            result = tune_task(
                task,
                strategy,
                budget=options.budget,
                seed=options.seed,
                n_jobs=options.jobs,
                engine=options.engine,
                search_rows=search_rows,
                scoring_name=info.scoring,
            )
    model_path = save_model(result.pipeline, destination)
    _print_trials(result, info)
    _print_scores(result, info)
    print_line(f"Saved, fitted on all {task.row_count:,} rows: {model_path}")


def _print_trials(result: TuningResult, info: TaskInfo) -> None:
    rows = [
        [
            str(rank),
            str(trial.trial_index),
            _format_params(trial.params),
            format_number(info.sign * trial.mean_score),
            format_number(trial.std_score),
        ]
        for rank, trial in enumerate(result.ranked_trials[:MAX_PRINTED_TRIALS], 1)
    ]
    print_table(["rank", "trial", "parameters", info.scoring, "std"], rows, text_column_count=3)
    if len(result.ranked_trials) > MAX_PRINTED_TRIALS:
        print_line(f"... and {len(result.ranked_trials) - MAX_PRINTED_TRIALS} more")
    best_params = result.ranked_trials[0].params
    print_line(f"\nBest parameters: {', '.join(f'{name}={value!r}' for name, value in best_params.items())}", "bold")


def _print_scores(result: TuningResult, info: TaskInfo) -> None:
    scores = {"training": result.training_score, "validation": result.validation_score, "test": result.test_score}
    formatted_scores = ", ".join(f"{subset} {format_number(info.sign * score)}" for subset, score in scores.items())
    print_line(f"{info.scoring}: {formatted_scores}")
    if result.dummy_score is not None:
        dummy_score = format_number(info.sign * result.dummy_score)
        warning = " The tuned model does not beat it." if result.test_score <= result.dummy_score else ""
        print_line(f"A dummy predictor scores {dummy_score} on the test set.{warning}")


def _format_params(params: Params) -> str:
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}" for name, value in params.items()
    )
