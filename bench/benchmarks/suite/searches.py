"""Each strategy tuning the default model, and its optimiser overhead as the budget grows."""

from tunebench import Result, compare, compare_function, model
from tunebench.datasets.builtin import load_builtin
from tunebench.datasets.functions import FUNCTIONS

from .losses import require_success
from .parameters import DATASETS, DEFAULT_STRATEGIES, OTHER_STRATEGIES
from .runs import Runs, TimingSettings, skip_if_missing, warm_up_strategy


class Defaults(Runs):
    """The first repeat of the default study, one run at a time."""

    params = (DATASETS, DEFAULT_STRATEGIES)

    def compare(self, task: str, strategy: str) -> Result:
        dataset = load_builtin(task)
        return compare(*model("svm", dataset.kind), dataset.X, dataset.y, [strategy], budget=30, repeats=1, n_jobs=1)


class Others(Defaults):
    """Every other strategy, on the cheapest dataset."""

    params = (["iris"], OTHER_STRATEGIES)


class Overhead(TimingSettings):
    """A function of negligible cost, so that the time is the strategy's and the harness's."""

    params = (DEFAULT_STRATEGIES, [15, 30, 60])
    param_names = ("strategy", "budget")

    def setup(self, strategy: str, budget: int) -> None:
        skip_if_missing(strategy)
        warm_up_strategy(strategy)

    def time_search(self, strategy: str, budget: int) -> None:
        branin = FUNCTIONS["branin"]
        require_success(compare_function(branin.function, branin.space, [strategy], budget=budget, repeats=1, n_jobs=1))
