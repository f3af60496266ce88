"""No command replaces or deletes a file that it did not write."""

import shutil
import sys
from pathlib import Path

import pytest

import tunebench as tb
from tunebench.cli import main
from tunebench.report.output_directory import MANIFEST_NAME

FIGURE_PATH = "figures/01-evaluate-parabola-convergence.svg"
REPORT_FILES = ["trials.csv", "runs.csv", "summary.csv", "verdict.json", "report.md", "report.html", FIGURE_PATH]


def evaluate_parabola(x):
    return x * x


def run_study(directory, repeats=1):
    return tb.compare_function(
        evaluate_parabola, {"x": [1, 2]}, ["grid-loop"], repeats=repeats, n_jobs=1, out=directory
    )


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def write_user_file(path):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text("the user's text")


@pytest.fixture(scope="module")
def finished_study(tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("study")).output_directory


@pytest.fixture
def study_copy(finished_study, tmp_path):
    return shutil.copytree(finished_study, tmp_path / "copy")


@pytest.mark.parametrize("name", [*REPORT_FILES, "figures"])
def test_compare_refuses_foreign_file_before_any_work(tmp_path, name):
    write_user_file(tmp_path / name)
    expected = read_tree(tmp_path)
    with pytest.raises(tb.StorageError, match=f"would replace .*{name}"):
        run_study(tmp_path)
    assert read_tree(tmp_path) == expected


@pytest.mark.parametrize("name", ["report.md", "trials.csv", FIGURE_PATH])
def test_write_report_refuses_edited_file(study_copy, name):
    with (study_copy / name).open("a") as file:
        file.write("a note")
    expected = read_tree(study_copy)
    with pytest.raises(tb.StorageError, match=name):
        tb.load(study_copy).write_report()
    assert read_tree(study_copy) == expected


def test_write_report_refuses_foreign_file_beside_copied_database(finished_study, tmp_path):
    shutil.copy(finished_study / "study.db", tmp_path)
    write_user_file(tmp_path / "report.md")
    with pytest.raises(tb.StorageError, match=r"report\.md"):
        tb.load(tmp_path).write_report()


@pytest.mark.parametrize("has_manifest", [True, False])
def test_compare_updates_own_files_and_keeps_others(study_copy, has_manifest):
    if not has_manifest:
        (study_copy / MANIFEST_NAME).unlink()
    user_files = [
        study_copy / name for name in ("figures/2024-sales.svg", FIGURE_PATH.replace(".", "-edited."), "data.csv")
    ]
    for path in user_files:
        write_user_file(path)
    run_study(study_copy, repeats=2)
    assert len((study_copy / "runs.csv").read_text().splitlines()) == 3
    assert {path.read_text() for path in user_files} == {"the user's text"}


def test_compare_keeps_tables_of_deleted_study(study_copy):
    (study_copy / "study.db").unlink()
    with pytest.raises(tb.StorageError, match=r"trials\.csv"):
        run_study(study_copy)


def test_reproduce_refuses_foreign_file_before_any_work(tmp_path, monkeypatch, capsys):
    write_user_file(tmp_path / "boston-svr" / "report.md")
    monkeypatch.setattr(sys, "argv", ["tunebench", "reproduce", "boston-svr", "--out", str(tmp_path)])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert capsys.readouterr().err.startswith(f"Error: The report would replace {Path(tmp_path, 'boston-svr')}")
