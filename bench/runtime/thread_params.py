"""The one-thread rule for estimators that size their own thread pool and ignore threadpoolctl, as LightGBM does."""

from collections import defaultdict
from numbers import Integral
from typing import Any

THREAD_PARAMS = frozenset(("n_jobs", "nthread", "nthreads", "n_threads", "num_thread", "num_threads", "thread_count"))


def limit_estimator_threads(estimator: Any) -> None:
    """Set to 1 each thread parameter, nested ones included, that may mean all cores. A positive count is kept."""
    params = estimator.get_params()
    counts_by_path: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, value in params.items():
        path, _, param_name = name.rpartition("__")
        if param_name in THREAD_PARAMS and isinstance(value, Integral | None):
            counts_by_path[path][name] = value
    for path, counts in counts_by_path.items():
        # LightGBM and XGBoost have several names for one setting, so a count under any of them is the user's.
        limit = max(1, *(count or 0 for count in counts.values()))
        # In scikit-learn None already means one, and some estimators deprecate any other value.
        is_sklearn = type(params.get(path, estimator)).__init__.__module__.startswith("sklearn.")
        estimator.set_params(**{name: limit for name, count in counts.items() if count is not None or not is_sklearn})
