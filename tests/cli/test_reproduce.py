import warnings
from pathlib import Path

import pytest

from tunebench.report.output_directory import write_files
from tunebench.reproduce import EXPERIMENTS
from tunebench.reproduce.records import ExperimentConfig, ExperimentResult, Measurement

NAMES = ["iris-rbf", "digits-random", "boston-svr", "mnist-svc", "california-svr"]
WARNING_TEXT = "A warning from a library."


@pytest.fixture
def recorded_configs(monkeypatch):
    """Replace every experiment with a stub that records its configuration and emits a warning."""
    configs = []

    def run_stub(config):
        configs.append(config)
        warnings.warn(WARNING_TEXT, stacklevel=1)
        measurements = [Measurement("Score", "0.5", 0.5)]
        return ExperimentResult("Title", "", "", measurements, "", [], [], skipped_steps="The slow step.")

    for name in EXPERIMENTS:
        monkeypatch.setitem(EXPERIMENTS, name, run_stub)
    return configs


def test_reproduce_one_experiment_prints_and_writes_published_and_measured_values(run_cli):
    result = run_cli("reproduce boston-svr --jobs 1 --out .")
    (directory,) = Path().iterdir()
    assert directory.name == "boston-svr"
    assert (directory / "figures" / "training-against-test-r.svg").exists()
    for text in (result.stdout, (directory / "report.html").read_text(), (directory / "report.md").read_text()):
        for expected in ("0.64251", "0.64990", "wrong entry", "built on race", "before it creates the folds", "Holds"):
            assert expected in text


def test_reproduce_all_experiments_writes_pages_and_index(run_cli, recorded_configs):
    arguments = "reproduce --full --data-dir data --jobs 2 --out pages"
    result = run_cli(arguments)
    assert recorded_configs == [ExperimentConfig(True, Path("data"), 2)] * 5
    assert all("The slow step." in Path("pages", name, "report.html").read_text() for name in NAMES)
    index_path = Path("pages", "README.md")
    assert result.stdout.endswith(f"Index: {index_path}\n")
    assert f"\ntunebench {arguments}\n" in index_path.read_text()
    assert all(f"]({name}/report.md)" in index_path.read_text() for name in NAMES)


def test_reproduce_suppresses_warnings_of_experiments(run_cli, recorded_configs):
    with warnings.catch_warnings(record=True, action="always") as records:
        run_cli("reproduce")
        assert (len(recorded_configs), records) == (5, [])
        EXPERIMENTS["iris-rbf"](ExperimentConfig())
    assert [str(record.message) for record in records] == [WARNING_TEXT]


def test_reproduce_replaces_own_index_but_not_edited_index(run_cli, recorded_configs):
    run_cli("reproduce --out .")
    assert run_cli("reproduce --out . --full").exit_code == 0
    assert "reproduce --out . --full" in Path("README.md").read_text()
    Path("README.md").write_text("edited")
    result = run_cli("reproduce --out .")
    assert (result.exit_code, len(recorded_configs), Path("README.md").read_text()) == (2, 10, "edited")
    assert "would replace README.md" in result.stderr


def test_reproduce_keeps_figures_of_study_in_output_directory(run_cli, recorded_configs):
    write_files(Path(), {"figures/01-iris-scores.svg": "<svg/>"})
    assert run_cli("reproduce --out .").exit_code == 0
    assert Path("figures/01-iris-scores.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("iris", f"Did you mean 'iris-rbf'? Choose from: {', '.join(NAMES)}"),
        ("--jobs 0", "jobs cannot be 0"),
        ("--jobs -1", "jobs cannot be -1"),
    ],
)
def test_reproduce_rejects_invalid_argument_before_any_work(run_cli, recorded_configs, arguments, message):
    result = run_cli(f"reproduce {arguments}")
    assert (result.exit_code, recorded_configs, list(Path().iterdir())) == (2, [], [])
    assert message in result.stderr


def test_reproduce_rejects_unwritable_directory_of_last_experiment_before_any_work(run_cli, recorded_configs):
    Path("california-svr").touch()
    result = run_cli("reproduce --out .")
    assert (result.exit_code, recorded_configs) == (2, [])
    assert "Cannot write to the directory california-svr" in result.stderr
