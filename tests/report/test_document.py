import json
import re
import shutil
import warnings
from math import nan
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from tunebench.analysis import analyse_study
from tunebench.records import Axis
from tunebench.report import render_notebook_html, write_report
from tunebench.stats.sequential import get_interim_sample_sizes

MARKUP_NAMES = ["<script>document.title='x'</script>", "$\\frac{a$", "_hidden", "=1+1", "a|b *c*", "数据\x07"]
FIND_OVERLAPPING_TEXT_SCRIPT = """() => {
    const frame = document.querySelector("svg").getBoundingClientRect();
    const texts = [...document.querySelectorAll("text")].map(t => [t.textContent, t.getBoundingClientRect()]);
    const overlaps = (a, b) => a.left + 1 < b.right && b.left + 1 < a.right
        && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    const isClipped = a => a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1
        || a.bottom > frame.bottom + 1;
    return texts.filter(([, a], i) => isClipped(a) || texts.slice(0, i).some(([, b]) => overlaps(a, b)))
        .map(([text]) => text);
}"""


@pytest.fixture(scope="module")
def report_directory(build_study, sample_scores, write_study_report):
    """A report on two tasks and twenty strategies, with markup in names, notes and errors."""
    long_names = [f"optuna(multivariate=True, n_startup_trials={count})" for count in range(13)]
    names = [*MARKUP_NAMES, "random-cv", *long_names]
    runs = {name: sample_scores(0.8 - 0.001 * seed, seed, repeat_count=3) for seed, name in enumerate(names)}
    runs["_hidden"][0] = {"test_score": nan, "error": "<img src=x> failed"}
    three_axes = tuple(Axis(name=name, kind="float", low=0, high=50) for name in ("C", "x", "$<y>$"))
    task_fields = {
        "../<b>plane</b>": {"notes": ("<i>A note.</i>",), "credit": "By <u>us</u>."},
        "box": {"space": (three_axes,)},
    }
    study = build_study(
        dict.fromkeys(task_fields, runs), task_fields=task_fields.get, untuned=[0.7] * 3, command="tunebench run '<s>'"
    )
    with warnings.catch_warnings(action="error"):
        return write_study_report(study)


@pytest.fixture(scope="module")
def page(report_directory):
    chromium_path = shutil.which("chromium")
    if chromium_path is None:
        pytest.skip("Chromium is not installed.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium_path).new_page()
        page.goto((report_directory / "report.html").as_uri())
        yield page


@pytest.mark.parametrize("width", [1400, 360])
def test_page_fits_viewport_with_verdict_on_top(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".callout").bounding_box()["y"] < 200
    image_widths = page.evaluate("[...document.images].map(image => image.naturalWidth && image.width)")
    assert len(image_widths) == 14
    assert min(image_widths) >= 320


def test_page_escapes_user_text(page):
    assert page.locator("script, b, i, u, s, img:not([src^='data:']), a, link").count() == 0
    text = page.locator("main").inner_text()
    for expected in [*MARKUP_NAMES[:5], "<img src=x> failed", "<i>A note.</i>", "By <u>us</u>.", "tunebench run '<s>'"]:
        assert expected in text


def test_figure_text_neither_overlaps_nor_is_clipped(page, report_directory):
    figure_page = page.context.browser.new_page()
    for path in sorted(report_directory.glob("figures/*.svg")):
        figure_page.goto(path.as_uri())
        assert figure_page.evaluate(FIND_OVERLAPPING_TEXT_SCRIPT) == [], path.name


def test_figures_and_csv_files_escape_user_text(report_directory):
    (figure_path,) = report_directory.glob("figures/01-*-convergence.svg")
    assert {"$\\frac{a$", "_hidden", "=1+1"} <= set(ElementTree.parse(figure_path).getroot().itertext())
    for table_name in ("trials", "runs", "summary"):
        assert "'=1+1" in set(pd.read_csv(report_directory / f"{table_name}.csv")["strategy"])


def test_markdown_links_exactly_the_written_figures(report_directory):
    linked_paths = re.findall(r"^!\[.*\]\((.*)\)$", (report_directory / "report.md").read_text(), re.MULTILINE)
    assert {report_directory / path for path in linked_paths} == set((report_directory / "figures").iterdir())


def test_write_report_deletes_stale_figures_but_not_user_files(build_study, write_study_report):
    directory = write_study_report(build_study({"old": {"a": [0.5]}}))
    (directory / "figures" / "user.svg").write_text("")
    write_study_report(build_study({"new": {"a": [None]}}), directory)
    assert [path.name for path in (directory / "figures").iterdir()] == ["user.svg"]


def test_write_report_neither_reads_nor_changes_global_state(build_study, write_study_report):
    def get_global_state():
        return dict(matplotlib.rcParams.copy()), str(np.random.get_state())  # noqa: NPY002

    study = build_study({"d": {"a": [0.5, 0.6], "b": [0.7, 0.6]}})
    expected_page = (write_study_report(study) / "report.html").read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        expected_state = get_global_state()
        assert (write_study_report(study) / "report.html").read_bytes() == expected_page
        assert get_global_state() == expected_state


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ({"a": [None], "b": [None]}, "This study is partial."),
        ({"a": [nan], "b": [nan]}, "Every run failed"),
        ({"a": [0.5]}, "a is the only strategy with results"),
        ({"a": [0.5], "b": [0.6]}, "One repeat gives no intervals."),
        ({"a": [1.0, 1.0], "b": [1.0, 1.0], "c": [nan, nan]}, "| c | – | – | – | 2 | always failed |"),
        ({"a": [{"test_score": 0.5, "machine": "server"}], "b": [0.5]}, "different machine types"),
        ({"a": [{"scores": [0.5], "seconds": 0}]}, "Of 4 trials, a left 3."),
    ],
)
def test_report_of_degenerate_study_has_no_nan(build_study, write_study_report, runs, expected):
    directory = write_study_report(build_study({"d": runs}))
    text = (directory / "report.md").read_text()
    assert expected in text
    assert not re.search(r"\b(nan|inf|None)\b", text)
    verdict = json.loads((directory / "verdict.json").read_text(), parse_constant=pytest.fail)
    assert {"outcome", "recommended", "contenders"} <= verdict.keys() & verdict["tasks"][0].keys()


def test_report_of_function_restores_sign_and_has_no_tune_command(build_study, write_study_report):
    task_fields = {"optimum": -2, "usage": ("--dataset", "f")}
    directory = write_study_report(build_study({"f": {"a": [-2.5, -2.5]}}, is_function=True, task_fields=task_fields))
    text = (directory / "report.md").read_text()
    assert "| a | 2.50000 | 0.5 | recommended |" in text
    assert "The optimum is 2." in text
    assert "tunebench tune" not in text
    assert pd.read_csv(directory / "summary.csv")["best_score"].item() == -2.5


def test_report_lists_dropped_strategies(build_study, sample_scores, write_study_report):
    sample_size = get_interim_sample_sizes(30)[0]
    runs = {
        "a": sample_scores(0.8, 1, 30, 0.05),
        "b": sample_scores(0.8, 2, 30, 0.05),
        "inferior": sample_scores(0.3, 3, sample_size),
    }
    directory = write_study_report(build_study({"d": runs}, until_decided=True))
    text = (directory / "report.md").read_text()
    assert f"stopped early: inferior after {sample_size} repeats" in text
    assert "partial" not in text
    assert "inferior" not in next(directory.glob("figures/*-differences.svg")).read_text()


def test_write_report_gives_same_page_with_workers(build_study, write_study_report, tmp_path, monkeypatch):
    monkeypatch.setattr("tunebench.report.document.MIN_TASKS_PER_WORKER", 1)
    study = build_study({"d": {"a": [0.5]}, "e": {"a": [0.6]}})
    write_report(study, analyse_study(study), tmp_path, n_jobs=2)
    assert (tmp_path / "report.html").read_text() == (write_study_report(study) / "report.html").read_text()


def test_notebook_html_has_verdict_and_curves(build_study, sample_scores):
    study = build_study({"d": {"<a>": sample_scores(0.9, 1), "b": sample_scores(0.5, 2)}})
    html = render_notebook_html(study, analyse_study(study))
    assert "Winner: use &lt;a&gt;" in html
    assert html.count("<img") == 1
