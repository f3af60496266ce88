import math
import threading
import warnings

import numpy as np
import pandas as pd
import pytest

from tunebench.analysis.landscape import TrialHistogram
from tunebench.records import Axis
from tunebench.report.figures import convergence, intervals, layout, space
from tunebench.report.scale import ScoreFormat
from tunebench.report.style import assign_plot_styles, render_svg, truncate_label

ACCURACY = ScoreFormat("accuracy", 1, 0.01)
LOSS = ScoreFormat("log loss", -1, 0.01)
STYLES = assign_plot_styles("abcd")


def create_curve(*means):
    means = np.array(means)
    return pd.DataFrame({"x": np.arange(len(means)) + 1.0, "mean": means, "low": means - 0.001, "high": means + 0.001})


def plot_curves(curves, score_format, baseline_score=math.nan):
    return convergence.plot_convergence("title", curves, {}, baseline_score, score_format, STYLES)


def get_legend_labels(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_plot_convergence_excludes_early_trials_and_outlying_baseline_from_limits():
    curves = {"a": create_curve(0.1, *[0.95] * 8, 0.96), "b": create_curve(0.1, *[0.94] * 9)}
    figure = plot_curves(curves, ACCURACY, baseline_score=0.3)
    low, high = figure.axes[0].get_ylim()
    assert 0.9 < low < 0.94 < 0.96 < high < 1
    assert get_legend_labels(figure) == ["a", "b", "defaults: 0.3, off axis"]


@pytest.mark.parametrize(
    ("baseline_score", "expected"),
    [(math.nan, []), (-0.3, ["default parameters"]), (-12345, ["defaults: 1.23e+04, off axis"])],
)
def test_plot_convergence_labels_baseline_without_truncation(baseline_score, expected):
    assert get_legend_labels(plot_curves({"a": create_curve(-0.5, -0.3)}, LOSS, baseline_score)) == ["a", *expected]


def test_plot_convergence_draws_loss_as_positive_steps():
    line = plot_curves({"a": create_curve(-0.5, -0.3)}, LOSS).axes[0].lines[-1]
    assert (list(line.get_ydata()), line.get_drawstyle()) == ([0.5, 0.3], "steps-post")


def test_plot_convergence_draws_regret_on_log_scale():
    axes = plot_curves({"a": create_curve(10, 0.01)}, ScoreFormat("value", -1, 0.01, optimum=0)).axes[0]
    assert (axes.get_yscale(), list(axes.lines[-1].get_ydata())) == ("log", [10, 0.01])


@pytest.mark.parametrize("score_format", [ACCURACY, LOSS])
def test_plot_differences_annotates_outlier_at_axis_limit(score_format):
    means = pd.Series([0, -0.002, -0.004, -0.7], index=list("abcd"))
    differences = pd.DataFrame({"mean": means, "low": means - 0.003, "high": means + 0.003})
    axes = intervals.plot_differences("title", differences, score_format, STYLES).axes[0]
    assert np.ptp(axes.get_xlim()) < 0.02
    assert f"{-0.7 * score_format.sign}" in [text.get_text() for text in axes.texts]


@pytest.mark.parametrize(
    ("low", "high", "log"),
    [(1e-5, 1, True), (1.1, 1.2, True), (1e-30, 1e30, True), (0.3, 0.7, False), (-5, 1e6, False)],
)
def test_plot_trial_histograms_tick_positions_match_labels(low, high, log):
    axis = Axis(name="x", kind="float", low=low, high=high, log=log)
    histogram = TrialHistogram(axis, pd.DataFrame([[1.0]], index=["a"]))
    ticks = space.plot_trial_histograms("title", [histogram], STYLES).axes[0].get_xticklabels()
    positions = np.array([tick.get_position()[0] for tick in ticks])
    assert len(ticks) >= 2
    expected = low * (high / low) ** positions if log else low + (high - low) * positions
    assert [float(tick.get_text()) for tick in ticks] == pytest.approx(list(expected), rel=1e-6, abs=0 if log else 1e-9)


def test_assign_plot_styles_has_twenty_distinct_colours():
    assert len({style.colour for style in assign_plot_styles([str(index) for index in range(20)]).values()}) == 20


def test_truncate_label_keeps_distinct_suffixes():
    first, second = (truncate_label(f"optuna(multivariate=True, n_startup_trials={count})") for count in (5, 9))
    assert first != second


def test_render_svg_suppresses_warnings_of_calling_thread_only():
    def plot_while_other_thread_warns():
        thread = threading.Thread(target=warnings.warn, args=["Glyph 1 missing in another thread"])
        thread.start()
        thread.join()
        return layout.create_row_figure("title", ["数据"])[0]

    with warnings.catch_warnings(record=True, action="always") as records:
        assert "数据" in render_svg(plot_while_other_thread_warns)
    assert [str(record.message) for record in records] == ["Glyph 1 missing in another thread"]
