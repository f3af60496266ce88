"""The definition of a study, and the identity that decides whether stored trials belong to it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tunebench.exceptions import ConfigError
from tunebench.records import UNTUNED
from tunebench.runtime.libraries import get_versions
from tunebench.strategies import Choice, Space, Strategy, registry
from tunebench.strategies.dimensions import Dimension
from tunebench.strategies.supports import SAMPLE_SIZE, draw_sample, is_named_distribution
from tunebench.study.fingerprint import Fingerprinter
from tunebench.study.settings import Settings
from tunebench.tasks.protocol import Task

VERSION_PREFIX = "version of "
CORE_LIBRARIES = {"tunebench", "numpy", "scipy", "sklearn", "pandas"}
CONFIG_KEY = "scikit-learn configuration"
RESULT_CONFIG_DEFAULTS = {
    "array_api_dispatch": False,
    "assume_finite": False,
    "enable_cython_pairwise_dist": True,
    "enable_metadata_auto_requests": True,
    "enable_metadata_routing": False,
    "pairwise_dist_chunk_size": 256,
    "skip_parameter_validation": False,
    "sparse_interface": "spmatrix",
    "transform_output": "default",
    "working_memory": 1024,
}
"""The options of `sklearn.set_config` that can change a trial's result, with their defaults."""


@dataclass(frozen=True, eq=False)
class Study:
    """The definition of one comparison: every strategy runs on every task, once per repeat.

    Attributes:
        command: The shell command that reproduces the study, if it was started from the command line.

    Raises:
        ConfigError: If there is no strategy, or two strategies or two tasks have the same name.
    """

    tasks: tuple[Task, ...]
    strategies: tuple[Strategy, ...]
    settings: Settings
    command: str = ""

    def __post_init__(self) -> None:
        if not self.strategies:
            raise ConfigError("A study needs at least one strategy.")
        if name := _find_duplicate([UNTUNED, *(strategy.name for strategy in self.strategies)]):
            raise ConfigError(f"Two strategies are named {name!r}. Remove one, or give it a label.")
        if name := _find_duplicate(" with ".join(task.key) for task in self.tasks):
            raise ConfigError(f"The study has the task {name} twice. Remove one, or rename its model.")

    @cached_property
    def identity(self) -> dict[str, str]:
        """Everything that could change a trial, by name. A stored study is resumed only if its values match."""
        fingerprinter = Fingerprinter()
        # A name that is missing from an identity is not compared, so the default configuration is stored too.
        identity = {CONFIG_KEY: "default"} | self._build_shared_identity(fingerprinter)
        for strategy in self.strategies:
            identity[f"strategy {strategy.name}"] = _format_part((strategy.search, strategy.options), fingerprinter)
        versions = get_versions(fingerprinter.libraries | self._required_modules)
        return identity | {VERSION_PREFIX + name: version for name, version in versions.items()}

    @property
    def versions(self) -> dict[str, str]:
        """The library versions that every worker must have."""
        return get_versions(self._required_modules)

    @property
    def default_output_directory(self) -> Path:
        """A path from the dataset names and a hash of the identity, excluding the strategies and the versions."""
        dataset_names = dict.fromkeys(task.key[0] for task in self.tasks)
        slug = re.sub(r"[^\w.]+", "-", "-".join(dataset_names))[:48].strip("-.")
        digest = Fingerprinter().compute_fingerprint(self._build_shared_identity(Fingerprinter()))
        return Path("reports") / f"{slug}-{digest[:8]}"

    @property
    def _required_modules(self) -> set[str]:
        return CORE_LIBRARIES.union(*(strategy.requires for strategy in self.strategies))

    def _build_shared_identity(self, fingerprinter: Fingerprinter) -> dict[str, str]:
        """Return the part of the identity that is the same for every strategy."""
        parts: dict[str, object] = {
            "tasks": ", ".join(sorted(" with ".join(task.key) for task in self.tasks)),
            "budget": str(self.settings.budget),
            "seed": self.settings.seed,
            "engine": self.settings.engine,
            "trial timeout": self.settings.trial_timeout,
        }
        for task in self.tasks:
            for name, part in task.get_identity_parts().items():
                parts[name] = _describe_space(part) if isinstance(part, Space) else part
            if changes := _format_config_changes(task):
                parts[CONFIG_KEY] = changes
        return {name: _format_part(parts[name], fingerprinter) for name in sorted(parts)}


def resolve_strategies(sources: Iterable[registry.StrategyLike] | registry.StrategyLike | None) -> tuple[Strategy, ...]:
    """Convert names and search functions to strategies, without duplicates.

    Args:
        sources: One or several strategies. None selects the defaults, and "all" every installed strategy.

    Raises:
        ConfigError: If a name is unknown, or its library is not installed.
    """
    if sources is None:
        sources = registry.DEFAULTS
    unique_sources: list[registry.StrategyLike] = []
    for source in [sources] if isinstance(sources, str) or not isinstance(sources, Iterable) else sources:
        expanded_sources = registry.list_installed() if source == "all" else [source]
        unique_sources += [candidate for candidate in expanded_sources if candidate not in unique_sources]
    return tuple(map(registry.strategy, unique_sources))


def _describe_space(space: Space) -> object:
    return [[(name, _describe_dimension(dimension)) for name, dimension in branch.items()] for branch in space.branches]


def _format_config_changes(task: Task) -> str:
    config = task.sklearn_config
    return ", ".join(
        f"{name}={config[name]!r}" for name, value in RESULT_CONFIG_DEFAULTS.items() if config[name] != value
    )


def _describe_dimension(dimension: Dimension) -> object:
    prior = dimension.prior
    if prior is not None and not is_named_distribution(prior):
        # Its type and arguments do not determine its shape, and its state may include the global generator.
        prior = draw_sample(prior, SAMPLE_SIZE)
    if isinstance(dimension, Choice):
        return dimension.values if prior is None else (dimension.values, prior)
    return repr(dimension), prior


def _format_part(value: object, fingerprinter: Fingerprinter) -> str:
    is_scalar = isinstance(value, int | float | str | None)
    return str(value) if is_scalar else f"checksum {fingerprinter.compute_fingerprint(value)}"


def _find_duplicate(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
