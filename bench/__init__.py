"""Which hyperparameter tuning method should I use? A fair comparison that ends in a verdict."""

from tunebench.exceptions import ConfigError, DataError, ExecutionError, StorageError, TunebenchError

# Importing scikit-learn takes a second, which `tunebench --help` must not spend.
lazy from tunebench.api import compare, compare_function, load, model
lazy from tunebench.datasets.tables import load_table
lazy from tunebench.model_selection.search_cv import SearchCV
lazy from tunebench.strategies import Choice, Float, Int, Objective, Space, register, strategy
lazy from tunebench.study.result import Result

__version__ = "0.2.0"

__all__ = [
    "Choice",
    "ConfigError",
    "DataError",
    "ExecutionError",
    "Float",
    "Int",
    "Objective",
    "Result",
    "SearchCV",
    "Space",
    "StorageError",
    "TunebenchError",
    "compare",
    "compare_function",
    "load",
    "load_table",
    "model",
    "register",
    "strategy",
]
