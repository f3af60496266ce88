"""The report tests use the synthetic studies of the analysis tests."""

import runpy
from pathlib import Path

import pytest

from tunebench.analysis import analyse_study
from tunebench.report import write_report

_analysis_fixtures = runpy.run_path(str(Path(__file__).parents[1] / "analysis" / "conftest.py"))
build_study = _analysis_fixtures["build_study"]
sample_scores = _analysis_fixtures["sample_scores"]
compute_verdict = _analysis_fixtures["compute_verdict"]


@pytest.fixture(scope="session")
def write_study_report(tmp_path_factory):
    def write_to_directory(study, output_directory=None):
        output_directory = output_directory or tmp_path_factory.mktemp("report")
        write_report(study, analyse_study(study), output_directory)
        return output_directory

    return write_to_directory


@pytest.fixture
def render_markdown(write_study_report, monkeypatch):
    """A function from a study to the text of its `report.md`. It skips the figures, which take most of the time."""
    monkeypatch.setattr("tunebench.report.sections.figures.render_svg", lambda *args: "<svg/>")
    return lambda study: (write_study_report(study) / "report.md").read_text()
