"""The strategies by name: built in, registered by the user, or installed through an entry point."""

import functools
import importlib
import importlib.metadata
import importlib.util
import inspect
import pkgutil
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tunebench.exceptions import ConfigError, create_unknown_name_error, format_error
from tunebench.strategies import adapters
from tunebench.strategies.contract import Objective, SearchFunction
from tunebench.strategies.space import Space

DEFAULTS = ("grid-loop", "grid-cv", "random-cv", "random-cv-expon", "bayes-opt", "skopt", "optuna")
ENTRY_POINT_GROUP = "tunebench.strategies"


@dataclass(frozen=True)
class Strategy:
    """A search function with its name, options and metadata. `register` documents the metadata fields.

    Attributes:
        name: The name in results and reports.
        search: The search function.
        options: Keyword arguments for `search`.
    """

    name: str
    search: SearchFunction
    summary: str = ""
    requires: tuple[str, ...] = ()
    extra: str | None = None
    warm_up: int = 0
    plans_ahead: bool = False
    blind: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, objective: Objective, space: Space, budget: int, seed: int) -> None:
        """Run the search."""
        self.search(objective, space, budget, seed, **self.options)

    @property
    def missing_modules(self) -> list[str]:
        """The required modules that are not installed."""
        return [module for module in self.requires if importlib.util.find_spec(module) is None]

    @property
    def install_command(self) -> str:
        """The command that installs `missing_modules`."""
        return f'pip install ".[{self.extra}]"' if self.extra else f"pip install {' '.join(self.missing_modules)}"


StrategyLike = str | Strategy | SearchFunction

_registered: dict[str, Strategy] = {}


def register[Search: SearchFunction](name: str, **traits: Any) -> Callable[[Search], Search]:
    """Return a decorator that registers a search function under `name`.

    The function is called as `search(objective, space, budget, seed, **options)` and returns nothing. `budget` is the
    number of full trials to plan for, and `seed`, which is below 2**32, must be its only source of randomness.

    Args:
        name: The name that selects the strategy, as in `strategies=["hill-climb"]`.
        **traits: Optional metadata. `summary` is the description in `tunebench list`. `requires` is a tuple of the
            modules that the function imports; the strategy is unavailable while one is missing. `extra` is the extra
            of tunebench that installs them. `warm_up` is the number of trials after which the library has loaded all
            its code; they run once per process, untimed, on a test function. `plans_ahead=True` declares that the
            function allocates its trials from `budget`, as a grid does, so it gets an estimate under a budget in
            seconds. `blind=True` declares that all trials are full trials that do not depend on the scores, so
            `SearchCV` may fit them in parallel.

    Returns:
        A decorator that returns the function unchanged.

    Raises:
        ConfigError: From the decorator, if a function of another module is registered under `name`.
    """

    def register_search(search: Search) -> Search:
        if not search.__module__.startswith(adapters.__name__):
            _import_adapters()
        existing = _registered.get(name)
        # A notebook cell that is run again may replace its own function, but not that of another module.
        if existing is not None and existing.search.__module__ != search.__module__:
            raise ConfigError(f"The strategy name {name!r} is taken by {existing.search.__module__}. Choose another.")
        _registered[name] = Strategy(name, search, **traits)
        return search

    return register_search


def list_names() -> list[str]:
    """List every known strategy, the defaults first."""
    _import_adapters()
    other_names = {*_registered, *_get_entry_points().names} - set(DEFAULTS)
    return [*DEFAULTS, *sorted(other_names)]


def list_installed() -> list[str]:
    """List the strategies whose libraries are installed."""
    return [name for name in list_names() if not get_strategy(name).missing_modules]


def get_strategy(name: str) -> Strategy:
    """Return the strategy called `name`, even if its library is missing. Raise ConfigError if there is none."""
    if name not in list_names():
        raise create_unknown_name_error("strategy", name, list_names())
    if name not in _registered:
        try:
            search = _get_entry_points()[name].load()
        except Exception as error:
            raise ConfigError(f"The installed strategy {name!r} cannot be loaded. {format_error(error)}") from error
        _registered.setdefault(name, Strategy(name, search, summary=(search.__doc__ or "").split("\n")[0]))
    return _registered[name]


def get_registered_name(search: SearchFunction) -> str | None:
    """Return the name that a search function is registered under, if any."""
    return next((name for name, entry in _registered.items() if entry.search is search), None)


def strategy(source: StrategyLike, /, label: str | None = None, **options: Any) -> Strategy:
    """Configure a strategy with options and a label.

    Labels let one study compare several configurations of a strategy, such as `"optuna"` and
    `strategy("optuna", label="tpe-5", n_startup_trials=5)`.

    Args:
        source: A registered name, a search function, or the result of an earlier call.
        label: The name in results and reports. By default it is the name of `source`, followed by any `options`.
        **options: Keyword arguments for the search function. Built-in strategies pass them to their library.

    Returns:
        A strategy to pass to `compare`, `compare_function` or `SearchCV`.

    Raises:
        ConfigError: If the name is unknown, a required library is missing, or the search function cannot be called
            with `(objective, space, budget, seed, **options)`.
    """
    if isinstance(source, str):
        base_strategy = get_strategy(source)
    elif isinstance(source, Strategy):
        base_strategy = source
    elif callable(source):
        base_strategy = Strategy(getattr(source, "__name__", type(source).__name__), source)
    else:
        raise ConfigError(f"A strategy is a name or a search function, not {source!r}.")
    if base_strategy.missing_modules:
        raise ConfigError(
            f"The strategy {base_strategy.name!r} needs {', '.join(base_strategy.missing_modules)}. "
            f"In a clone of tunebench, run: {base_strategy.install_command}"
        )
    _validate_signature(base_strategy, options)
    if options and label is None:
        label = f"{base_strategy.name}({', '.join(f'{key}={value}' for key, value in options.items())})"
    return replace(base_strategy, name=label or base_strategy.name, options={**base_strategy.options, **options})


def _validate_signature(base_strategy: Strategy, options: Mapping[str, Any]) -> None:
    signature = inspect.signature(base_strategy.search, annotation_format=Format.STRING)
    try:
        signature.bind("objective", "space", "budget", "seed", **{**base_strategy.options, **options})
    except TypeError as error:
        raise ConfigError(
            f"The strategy {base_strategy.name!r} is called with (objective, space, budget, seed) and its options, "
            f"but takes ({', '.join(signature.parameters)}): {error}."
        ) from None


@functools.cache
def _import_adapters() -> None:
    for module in pkgutil.iter_modules(adapters.__path__):
        importlib.import_module(f"{adapters.__name__}.{module.name}")


@functools.cache
def _get_entry_points() -> importlib.metadata.EntryPoints:
    return importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)
