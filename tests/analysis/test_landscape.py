import pytest

from tunebench.records import Axis

SCORES = [0.1, 0.2, 0.3, 0.4]


def test_landscape_surface_is_indexed_by_y_then_x(analyse_task):
    corners = [{"C": c, "x": x} for x in (0.0, 1.0) for c in (0.01, 100.0)]
    landscape = analyse_task({"a": [{"scores": SCORES, "params": corners}]}).landscape
    assert landscape.surface[[0, -1]][:, [0, -1]].tolist() == [[0.1, 0.2], [0.3, 0.4]]
    assert sorted(landscape.points["a"].tolist()) == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_histogram_of_conditional_parameter_uses_trials_that_have_it(analyse_task):
    kernels = [Axis(name="kernel", kind="choice", choices=(name,)) for name in ("linear", "poly")]
    space = ((kernels[0],), (kernels[1], Axis(name="degree", kind="choice", choices=(None, False, 0))))
    params = [{"kernel": "linear"}, *({"kernel": "poly", "degree": degree} for degree in (0, 0, False))]
    analysis = analyse_task({"a": [{"scores": SCORES, "params": params}]}, task_fields={"space": space})
    assert analysis.landscape is None
    fractions = {histogram.axis.name: list(histogram.fractions.loc["a"]) for histogram in analysis.trial_histograms}
    assert fractions == {"kernel": [0.25, 0.75], "degree": pytest.approx([0, 1 / 3, 2 / 3])}
