"""Published experiments, reproduced with tunebench's own searches. Each has a module with its published values."""

from collections.abc import Callable

from tunebench.reproduce import boston_svr, california_svr, digits_random, iris_rbf, mnist_svc
from tunebench.reproduce.records import ExperimentConfig, ExperimentResult

EXPERIMENTS: dict[str, Callable[[ExperimentConfig], ExperimentResult]] = {
    "iris-rbf": iris_rbf.run_experiment,
    "digits-random": digits_random.run_experiment,
    "boston-svr": boston_svr.run_experiment,
    "mnist-svc": mnist_svc.run_experiment,
    "california-svr": california_svr.run_experiment,
}
