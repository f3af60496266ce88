"""The harness's own work: evaluating a trial, reading a table, rendering the report."""

from pathlib import Path

import numpy as np
import pandas as pd

from tunebench import load
from tunebench.datasets.tables import load_table
from tunebench.runtime.isolation import limit_threads
from tunebench.study.build import build_study
from tunebench.study.execution import run_study, validate_study
from tunebench.study.options import Options

from .losses import require_success
from .parameters import DATASETS
from .runs import TimingSettings


class Engines(TimingSettings):
    """The default model at fixed parameters, on each engine."""

    params = (DATASETS, ["fast", "plain"])
    param_names = ("dataset", "engine")

    def setup(self, dataset: str, engine: str) -> None:
        options = Options.parse({"datasets": dataset, "engine": "auto" if engine == "fast" else "plain"})
        (validated_task,) = validate_study(build_study(options))
        assert validated_task.info.engine == engine
        with limit_threads():
            self.evaluator = validated_task.task.create_evaluator(seed=0)

    def time_trial(self, dataset: str, engine: str) -> None:
        with limit_threads():
            list(self.evaluator.score_folds({"C": 10.0, "gamma": 0.001}, 1, self.evaluator.fold_count, trial_index=0))


class Table(TimingSettings):
    """A CSV file of numbers, categories, dates and missing values, at two sizes."""

    params = (10_000, 100_000)
    param_names = ("rows",)

    def setup_cache(self) -> Path:
        for row_count in self.params:
            _generate_orders(row_count).to_csv(f"{row_count}.csv", index=False)
        return Path.cwd()

    def time_read(self, cache_directory: Path, row_count: int) -> None:
        assert len(load_table(cache_directory / f"{row_count}.csv", target="returned").X) == row_count

    def peakmem_read(self, cache_directory: Path, row_count: int) -> None:
        self.time_read(cache_directory, row_count)


class Report(TimingSettings):
    """What `tunebench report` does, for three strategies and ten repeats of one task."""

    warmup_time = 0.1  # One untimed call, because the first imports the plotting libraries.

    def setup_cache(self) -> Path:
        strategies = ["grid-loop", "random-cv", "optuna"]
        study = build_study(Options.parse({"datasets": "iris", "strategies": strategies, "budget": 12, "jobs": 1}))
        require_success(run_study(study, validate_study(study), Path.cwd()))
        return Path.cwd()

    def time_draw(self, cache_directory: Path) -> None:
        load(cache_directory).write_report()


def _generate_orders(row_count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "price": rng.lognormal(3, 1, row_count).round(2),
            "weight": np.where(rng.random(row_count) < 0.1, np.nan, rng.gamma(2, 1, row_count).round(3)),
            "items": rng.integers(1, 10, row_count),
            "region": rng.choice(["north", "east", "south", "west"], row_count),
            "day": np.datetime64("2020-01-01") + rng.integers(0, 1000, row_count),
            "returned": rng.choice(["yes", "no"], row_count),
        }
    )
