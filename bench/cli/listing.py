"""The console output of `tunebench list`."""

from tunebench.cli.terminal import print_line, print_table
from tunebench.datasets import builtin
from tunebench.datasets.functions import FUNCTIONS
from tunebench.exceptions import TunebenchError
from tunebench.strategies import registry
from tunebench.tasks.models import MODELS


def print_catalog() -> None:
    """Print the strategies, datasets and models."""
    print_table(["Strategies", "", ""], map(_build_strategy_row, registry.list_names()), text_column_count=3)
    print_line()
    dataset_summaries = builtin.SUMMARIES | {name: function.summary for name, function in FUNCTIONS.items()}
    print_table(["Datasets", ""], dataset_summaries.items(), text_column_count=2)
    print_line(f"The defaults are {', '.join(builtin.DEFAULTS)}. --dataset also takes a file.\n")
    rows = []
    for name, models_by_kind in MODELS.items():
        param_names = sorted(
            {key for model in models_by_kind.values() for branch in model.space.branches for key in branch}
        )
        rows.append([name, ", ".join(models_by_kind), ", ".join(param_names)])
    print_table(["Models", "", "Tuned parameters"], rows, text_column_count=3)


def _build_strategy_row(name: str) -> list[str]:
    try:
        strategy = registry.get_strategy(name)
    except TunebenchError as error:
        return [name, "", str(error)]
    if strategy.missing_modules:
        return [name, strategy.summary, f"needs {', '.join(strategy.missing_modules)}: {strategy.install_command}"]
    return [name, strategy.summary, "default" if name in registry.DEFAULTS else ""]
