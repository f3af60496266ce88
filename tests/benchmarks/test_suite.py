"""The values that the asv suite reports, and its handling of failures. `make asv-smoke` runs it under asv."""

import math
import re
import runpy
import sys
from pathlib import Path

import pytest

import tunebench as tb
from tunebench.benchmarks.suite import parameters
from tunebench.benchmarks.suite.install import build_constraints
from tunebench.benchmarks.suite.losses import compute_losses, require_success
from tunebench.benchmarks.suite.runs import Runs
from tunebench.benchmarks.suite.searches import Defaults, Others
from tunebench.strategies import registry


def run_fixed_points(*points, function=lambda x: x, **settings):
    def evaluate_points(objective, space, budget, seed):
        for x in points:
            objective({"x": x})

    return tb.compare_function(
        function, {"x": tb.Float(-10, 10)}, [evaluate_points], budget=5, repeats=2, n_jobs=1, **settings
    )


def test_compute_losses_returns_regrets_and_extends_curve_to_budget():
    losses = compute_losses(run_fixed_points(7, 9, 3, minimum=1))
    assert (losses.validation, losses.area_under_curve) == pytest.approx((2, (6 + 6 + 2 + 2 + 2) / 5))
    assert math.isnan(losses.test)


def test_compute_losses_rejects_score_above_maximum():
    with pytest.raises(tb.TunebenchError, match="no known best"):
        compute_losses(run_fixed_points(-1))


def test_require_success_rejects_failed_trial():
    with pytest.raises(tb.TunebenchError, match="evaluate_points failed"):
        require_success(run_fixed_points(1, -1, function=lambda x: math.sqrt(x)))


@pytest.mark.parametrize("name", [name for name in vars(Runs) if name.startswith(("time_", "peakmem_", "track_"))])
def test_runs_benchmark_fails_if_strategy_crashes(name, tmp_path):
    class CrashingRuns(Runs):
        def compare(self, task, strategy):
            return run_fixed_points(1, 2, "not a number")

    benchmark, arguments = CrashingRuns(), (tmp_path, "task", "optuna")
    benchmark.setup(*arguments)
    with pytest.raises(tb.TunebenchError, match="crashed"):
        getattr(benchmark, name)(*arguments)


def test_tracked_losses_equal_error_rates_of_run(tmp_path):
    benchmark, arguments = Defaults(), (tmp_path, "iris", "grid-loop")
    benchmark.setup(*arguments)
    run = benchmark.compare("iris", "grid-loop").runs.iloc[0]
    assert benchmark.track_best_loss(*arguments) == pytest.approx(1 - run["best_score"])
    assert benchmark.track_held_out_loss(*arguments) == pytest.approx(1 - run["test_score"])
    assert benchmark.track_area_under_curve(*arguments) > 1 - run["best_score"]


def test_suite_covers_every_registered_strategy():
    module_globals = runpy.run_path(parameters.__file__)
    assert [*module_globals["DEFAULT_STRATEGIES"], *module_globals["OTHER_STRATEGIES"]] == registry.list_names()
    assert (Defaults.params[1], Others.params[1]) == (parameters.DEFAULT_STRATEGIES, parameters.OTHER_STRATEGIES)


def test_suite_parameters_are_fixed_at_discovery(monkeypatch, tmp_path):
    monkeypatch.setenv("ASV_CONF_DIR", str(tmp_path))
    for command, strategy_names in (("discover", ["added", "old"]), ("run", ["old"])):
        monkeypatch.setattr(sys, "argv", ["benchmark.py", command])
        monkeypatch.setattr(registry, "list_names", strategy_names.copy)
        assert runpy.run_path(parameters.__file__)["OTHER_STRATEGIES"] == ["added", "old"]


def test_build_constraints_overrides_only_matrix_pins():
    pins = "cmaes==0.12\noptuna==5.1.0\noptuna-dashboard==1\nScikit_Learn==1.9.1 ; python_version > '3'"
    matrix = {"optuna": "5.0.0", "pip+scikit-learn": "1.9.0", "cmaes": ""}
    assert build_constraints(pins, matrix) == [
        "cmaes==0.12",
        "optuna-dashboard==1",
        "optuna==5.0.0",
        "scikit-learn==1.9.0",
    ]


def test_documented_custom_benchmark_runs(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "benchmarks.md").read_text(encoding="utf-8")
    (source,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    module_globals = {"__name__": "wine", "__package__": parameters.__package__}
    exec(source, module_globals)
    benchmark, arguments = module_globals["Wine"](), (tmp_path, "wine", "random-cv")
    benchmark.setup(*arguments)
    assert 0 < benchmark.track_best_loss(*arguments) < 0.2
