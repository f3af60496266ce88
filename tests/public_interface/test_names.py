"""The public names. `names.json` lists them; a change to it needs an entry in the changelog."""

import ast
import dataclasses
import inspect
import json
import pkgutil
from annotationlib import Format
from pathlib import Path

import pytest
import typer

import tunebench as tb
from tunebench.cli.app import app
from tunebench.strategies import registry
from tunebench.study import options
from tunebench.tasks.models import MODELS

ROOT = Path(__file__).parents[2]
EXPECTED = json.loads(Path(__file__).with_name("names.json").read_text())


def format_signature(function):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return str(inspect.Signature(parameters))


def test_package_exports():
    assert sorted(tb.__all__) == EXPECTED["exports"]


@pytest.mark.parametrize("name", EXPECTED["signatures"])
def test_signature(name):
    assert format_signature(pkgutil.resolve_name(name)) == EXPECTED["signatures"][name]


@pytest.mark.parametrize("name", EXPECTED["attributes"])
def test_class_attributes(name):
    cls = pkgutil.resolve_name(name)
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    assert set(EXPECTED["attributes"][name]) <= {*dir(cls), *fields}


def test_register_keywords():
    assert {"summary", "requires", "warm_up", "plans_ahead", "blind"} <= vars(tb.strategy("optuna")).keys()


def test_command_flags():
    commands = typer.main.get_command(app).commands
    flags = {
        name: sorted(flag for parameter in command.params for flag in parameter.opts if flag.startswith("--"))
        for name, command in commands.items()
    }
    assert flags == EXPECTED["flags"]


def test_study_file_keys():
    tables = {
        "top level": options.Options,
        "models": options.ModelOption,
        "strategies": options.StrategyOption,
        "range": options.RangeOption,
    }
    assert {name: sorted(table.model_fields) for name, table in tables.items()} == EXPECTED["toml_keys"]


def test_strategy_and_model_names():
    assert set(EXPECTED["strategies"]) <= set(registry.list_names())
    parameters = {
        name: sorted({key for model in kinds.values() for branch in model.space.branches for key in branch})
        for name, kinds in MODELS.items()
    }
    assert parameters == EXPECTED["models"]


def test_csv_columns_and_verdict_keys(tmp_path):
    result = tb.compare_function(lambda x: x, {"x": [1]}, ["grid-loop"], repeats=1, n_jobs=1, out=tmp_path)
    for name, columns in EXPECTED["csv_columns"].items():
        assert (tmp_path / f"{name}.csv").read_text().partition("\n")[0] == columns
        assert ",".join(getattr(result, name).columns) == columns
    verdict = json.loads((tmp_path / "verdict.json").read_text())
    assert list(verdict) == list(vars(result.verdict)) == EXPECTED["verdict_keys"]
    assert list(verdict["tasks"][0]) == EXPECTED["task_verdict_keys"]


def test_asv_benchmark_names():
    names = []
    for module_name in ("searches", "stages"):
        module = pkgutil.resolve_name(f"tunebench.benchmarks.suite.{module_name}")
        for class_name, cls in inspect.getmembers(module, inspect.isclass):
            methods = [name for name in dir(cls) if name.startswith(("time_", "peakmem_", "track_"))]
            names += [] if inspect.isabstract(cls) else [f"{module_name}.{class_name}.{name}" for name in methods]
    assert names == EXPECTED["asv_benchmarks"]


@pytest.mark.parametrize("name", EXPECTED["benchmark_scripts"])
def test_benchmark_script_has_entry_point(name):
    last_statement = ast.parse((ROOT / "bench" / "benchmarks" / f"{name}.py").read_text()).body[-1]
    assert ast.unparse(last_statement.test) == "__name__ == '__main__'"
