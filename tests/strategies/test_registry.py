import subprocess
import sys

import pytest

from tunebench.exceptions import ConfigError
from tunebench.strategies import Strategy, register, registry, strategy

MISSING_LIBRARIES_SCRIPT = """
import sys

# A None entry makes the import fail, and `find_spec` return None.
sys.modules.update(dict.fromkeys(["cmaes", "torch", "hyperopt", "flaml", "smac", "ConfigSpace"]))

from tunebench.strategies import Float, Space, registry

print(*[name for name in registry.list_names() if name not in registry.list_installed()])
trial_params = []
registry.strategy("optuna")(lambda params: trial_params.append(params) or 0.0, Space(({"x": Float(0, 1)},)), 2, 0)
print(len(trial_params))
"""


def echo_arguments(objective, space, budget, seed, step=1):
    objective((space, budget, seed, step))


@pytest.fixture(autouse=True)
def isolated_registry(monkeypatch):
    registry.list_names()
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))
    registry._get_entry_points.cache_clear()
    yield
    registry._get_entry_points.cache_clear()


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "walker_plugin.py").write_text('def search(objective, space, budget, seed):\n    """Walks."""\n')
    metadata = tmp_path / "walker-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: walker\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[tunebench.strategies]\nwalker = walker_plugin:search\nbroken = walker_plugin:absent\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


def test_list_names_starts_with_defaults():
    defaults = ["grid-loop", "grid-cv", "random-cv", "random-cv-expon", "bayes-opt", "skopt", "optuna"]
    assert registry.list_names()[:7] == defaults


def test_list_installed_imports_no_tuning_library():
    code = "import sys; from tunebench.strategies import registry; registry.list_installed(); print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded_modules = set(process.stdout.split())
    libraries = {module for name in registry.list_names() for module in registry.get_strategy(name).requires}
    assert {"tunebench.strategies.adapters.sklearn", "tunebench.strategies.adapters.smac"} <= loaded_modules
    assert not loaded_modules & {*libraries, "ConfigSpace"}


def test_strategies_run_without_optional_libraries():
    process = subprocess.run([sys.executable, "-c", MISSING_LIBRARIES_SCRIPT], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    unavailable_names, trial_count = process.stdout.splitlines()
    assert unavailable_names.split() == ["flaml", "hyperopt", "optuna-cmaes", "optuna-gp", "smac"]
    assert trial_count == "2"


def test_strategy_suggests_nearest_name():
    with pytest.raises(ConfigError, match=r"Did you mean 'optuna'\?.*grid-loop"):
        strategy("optuma")


def test_strategy_from_function_uses_its_name_and_passes_options():
    calls = []
    strategy(echo_arguments, step=2)(calls.append, "space", 30, 7)
    assert calls == [("space", 30, 7, 2)]
    assert strategy(echo_arguments).name == "echo_arguments"


def test_strategy_name_includes_options_unless_labelled():
    assert strategy("optuna", n_startup_trials=5).name == "optuna(n_startup_trials=5)"
    assert strategy("optuna", label="tpe-5", n_startup_trials=5).name == "tpe-5"
    assert strategy("optuna").options == {}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [("grid-cv", {"step": 2}, "'step'"), (lambda objective: None, {}, r"takes \(objective\)"), (3, {}, "not 3")],
)
def test_strategy_rejects_invalid_source_or_options(source, options, message):
    with pytest.raises(ConfigError, match=message):
        strategy(source, **options)


def test_register_replaces_only_function_of_same_module():
    register("echo")(echo_arguments)
    register("echo", summary="Again")(echo_arguments)
    assert strategy("echo") == Strategy("echo", echo_arguments, summary="Again")
    with pytest.raises(ConfigError, match="taken"):
        register("optuna")(echo_arguments)


def test_get_registered_name_ignores_label():
    assert registry.get_registered_name(strategy("optuna", label="tpe").search) == "optuna"
    assert registry.get_registered_name(echo_arguments) is None


def test_strategy_error_has_install_command_for_missing_library():
    register("heavy", requires=("not_installed_here",), extra="heavy")(echo_arguments)
    assert set(registry.list_names()) - set(registry.list_installed()) >= {"heavy"}
    with pytest.raises(ConfigError, match=r'needs not_installed_here.*pip install "\.\[heavy\]"'):
        strategy("heavy")


@pytest.mark.usefixtures("plugin")
def test_strategy_loads_entry_point():
    assert strategy("walker").summary == "Walks."


@pytest.mark.usefixtures("plugin")
def test_strategy_reports_broken_entry_point():
    with pytest.raises(ConfigError, match="'broken' cannot be loaded"):
        strategy("broken")
