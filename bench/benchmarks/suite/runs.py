"""What is measured of a strategy on a task: its time, its memory and its quality."""

import pickle
from abc import ABC, abstractmethod
from pathlib import Path
from urllib.parse import quote

from tunebench import Result, compare_function
from tunebench.strategies import registry

from .losses import Losses, compute_losses, require_success


class TimingSettings:
    """Takes 6 to 10 samples of a call that lasts up to seconds, which asv needs for its significance test."""

    number = 1
    rounds = 2
    repeat = (3, 5, 5.0)
    warmup_time = 0.0


class Runs(TimingSettings, ABC):
    """Five benchmarks for each pair in a subclass's `params`: a list of task names, and a list of strategy names."""

    param_names = ("task", "strategy")

    @abstractmethod
    def compare(self, task: str, strategy: str) -> Result:
        """Run this one strategy on this one task, with `n_jobs=1`."""

    def setup_cache(self) -> Path:
        """Return a directory that asv keeps for one commit in one environment.

        It starts empty, so that `--bench` computes only the runs that it selects, and one failure affects no others.
        """
        return Path.cwd()

    def setup(self, cache_directory: Path, task: str, strategy: str) -> None:
        self.losses_path = cache_directory / quote(f"{type(self)} {task} {strategy}", safe="")
        skip_if_missing(strategy)

    def time_run(self, cache_directory: Path, task: str, strategy: str) -> None:
        require_success(self.compare(task, strategy))

    def peakmem_run(self, cache_directory: Path, task: str, strategy: str) -> None:
        self._run_and_cache_losses(task, strategy)

    def track_best_loss(self, cache_directory: Path, task: str, strategy: str) -> float:
        return self._load_losses(task, strategy).validation

    def track_held_out_loss(self, cache_directory: Path, task: str, strategy: str) -> float:
        return self._load_losses(task, strategy).test

    def track_area_under_curve(self, cache_directory: Path, task: str, strategy: str) -> float:
        return self._load_losses(task, strategy).area_under_curve

    # asv reads the settings of a single benchmark from the function's attributes.
    vars(time_run).update(setup=lambda cache_directory, task, strategy: warm_up_strategy(strategy))
    vars(track_best_loss).update(unit="loss")
    vars(track_held_out_loss).update(unit="loss")
    vars(track_area_under_curve).update(unit="loss")

    def _run_and_cache_losses(self, task: str, strategy: str) -> None:
        self.losses_path.write_bytes(pickle.dumps(compute_losses(require_success(self.compare(task, strategy)))))

    def _load_losses(self, task: str, strategy: str) -> Losses:
        if not self.losses_path.exists():
            self._run_and_cache_losses(task, strategy)
        losses: Losses = pickle.loads(self.losses_path.read_bytes())
        return losses


def skip_if_missing(strategy: str) -> None:
    """Have asv show n/a for a strategy that this commit or this environment lacks."""
    if strategy not in registry.list_names() or registry.get_strategy(strategy).missing_modules:
        raise NotImplementedError(f"{strategy} is not installed")


def warm_up_strategy(strategy: str) -> None:
    """Load a strategy's library before timing starts, as a study's worker does."""
    compare_function(lambda x: x, {"x": [0, 1]}, [strategy], budget=1, repeats=1, n_jobs=1)
