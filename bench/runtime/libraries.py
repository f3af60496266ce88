"""Classification of modules as installed libraries or user code, and the versions of the libraries."""

import importlib.metadata
import sys
from functools import cache
from pathlib import Path

_DISTRIBUTION_NAMES = {"sklearn": "scikit-learn", "skopt": "scikit-optimize", "bayes_opt": "bayesian-optimization"}


def is_library(module: str) -> bool:
    """Return whether an imported module belongs to Python, to tunebench or to an installed distribution."""
    package = module.partition(".")[0]
    if package == "__main__":
        return False
    file = getattr(sys.modules.get(package), "__file__", None) or getattr(sys.modules.get(module), "__file__", None)
    return package == "tunebench" or package in sys.stdlib_module_names or _is_in_site_packages(file or "")


def get_versions(modules: set[str]) -> dict[str, str]:
    """Return the version of each distribution that provides one of the top-level `modules`."""
    names = {name for module in modules - sys.stdlib_module_names for name in _find_distributions(module)}
    return {name: _get_version(name) for name in sorted(names)}


@cache
def _is_in_site_packages(file: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


@cache
def _get_version(distribution: str) -> str:
    return importlib.metadata.version(distribution)


@cache
def _find_distributions(module: str) -> list[str]:
    try:
        _get_version(name := _DISTRIBUTION_NAMES.get(module, module))
    except importlib.metadata.PackageNotFoundError:
        # This reads the file list of every installed package, which takes most of a second.
        return list(importlib.metadata.packages_distributions().get(module, []))
    return [name]
