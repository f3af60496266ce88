"""The expected values come from scripts in plain scikit-learn 1.9, or are computed here with scikit-learn."""

import itertools

import numpy as np
import pytest
from scipy.stats import reciprocal, uniform
from sklearn.datasets import load_iris
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import RandomizedSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR

import tunebench as tb
from tunebench.datasets.builtin import load_bundled_arrays
from tunebench.report.blocks import Table, collect_figures
from tunebench.reproduce import boston_svr, california_svr, claims, digits_random, geron, iris_rbf, mnist_svc, plots
from tunebench.reproduce.pages import build_experiment_page, summarise_agreement
from tunebench.reproduce.records import ExperimentConfig

DEFAULT_CONFIG = ExperimentConfig(n_jobs=1, repeat_count=2)
FULL_CONFIG = ExperimentConfig(full=True, n_jobs=1, repeat_count=2)


@pytest.fixture(autouse=True)
def small_studies(monkeypatch):
    """Limit the rows and the budget of the studies that test the claims. No measurement depends on them."""

    def compare_on_subset(estimator, space, X, y, strategies, **options):
        return tb.compare(estimator, space, X[:150], y[:150], strategies, **options | {"budget": 4})

    monkeypatch.setattr(claims, "compare", compare_on_subset)


def get_measured_values(result, name_fragment):
    return [measurement.measured for measurement in result.measurements if name_fragment in measurement.name]


def get_figure_names(result):
    return [figure.name for figure in collect_figures(build_experiment_page(result))]


def run_sklearn_search(estimator, X, y):
    priors = {"C": uniform(1, 10), "gamma": reciprocal(0.001, 0.1)}
    return RandomizedSearchCV(estimator, priors, n_iter=10, cv=3, random_state=42, refit=False).fit(X, y)


def test_iris_experiment_equals_for_loop_on_coarse_grid(monkeypatch):
    monkeypatch.setattr(iris_rbf, "GRID_SIZE", 10)
    monkeypatch.setattr(iris_rbf, "BUDGET", 4)
    monkeypatch.setattr(plots, "MESH_SIZE", 20)
    result = iris_rbf.run_experiment(DEFAULT_CONFIG)

    X, y = load_iris(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(scale(X[50:, :2]), y[50:], test_size=0.2, random_state=0)
    points = list(itertools.product(np.linspace(0.01, 10, 10), repeat=2))
    scores = [SVC(gamma=gamma, C=C).fit(X_train, y_train).score(X_test, y_test) for gamma, C in points]
    assert get_measured_values(result, "Best") == pytest.approx(points[np.argmax(scores)])
    assert f"{max(scores):.4f}. It is shared by {scores.count(max(scores))} of the 100 points" in result.description
    assert get_figure_names(result) == [
        "the-score-over-the-plane",
        "the-decision-boundary",
        "four-kernels-on-moons",
        "four-kernels-on-iris",
    ]


def test_iris_grid_reaches_published_parameters_in_its_first_two_rows(monkeypatch):
    values = np.linspace(*iris_rbf.BOUNDS, iris_rbf.GRID_SIZE)
    monkeypatch.setitem(iris_rbf.SPACE, "gamma", values[:2].tolist())
    search = iris_rbf.run_tutorial_search("grid-loop", 2 * iris_rbf.GRID_SIZE)
    measurements = iris_rbf.measure_best_params(search)
    assert [measurement.measured for measurement in measurements] == pytest.approx([0.11091, 4.45], abs=5e-6)
    assert search.best_score_ == 0.75
    assert summarise_agreement(measurements).startswith("Reproduced")


def test_digits_experiment_equals_sklearn_and_published_values_on_legacy_folds(monkeypatch):
    monkeypatch.setattr(digits_random, "TRIAL_COUNT", 2)
    result = digits_random.run_experiment(DEFAULT_CONFIG)
    expected = [0.972187, 0.972185, 0.943251, 0.706787, 0.695665, 0.117994, 0.102953, 0.102396, 0.101838]
    assert get_measured_values(result, "at C") == pytest.approx(expected, abs=5e-7)
    assert get_measured_values(result, "published parameters") == pytest.approx([0.972739, 0.974407], abs=5e-7)
    fixed_points = [measurement for measurement in result.measurements if "trials" not in measurement.name]
    assert [f"{point.legacy_value:.6f}" for point in fixed_points] == [point.published for point in fixed_points]

    ranking = next(block for block in result.extra_blocks if isinstance(block, Table))
    means = [float(row[1]) for row in ranking.rows]
    assert means == sorted(means, reverse=True)
    best_score = max(get_measured_values(result, "at C") + get_measured_values(result, "trials"))
    assert means[0] == pytest.approx(best_score, abs=5e-7)
    assert get_figure_names(result) == ["the-priors", "the-score-over-the-plane"]


def test_boston_experiment_equals_sklearn_and_published_values_on_legacy_data():
    result = boston_svr.run_experiment(ExperimentConfig(n_jobs=1))
    for name, expected, tolerance in [
        ("Test R², linear", [0.763, 0.647, 0.792, 0.651, 0.735], 5e-4),
        ("Test R², overfitted", [0.76316, 0.62208, 0.53348, 0.64990, 0.61510], 5e-6),
        ("Test R², baseline", [0.86726, 0.81329, 0.85064, 0.75801, 0.82672], 5e-6),
        ("Training", [1], 1e-4),
    ]:
        assert get_measured_values(result, name) == pytest.approx(expected, abs=tolerance)
    svr_folds = [measurement for measurement in result.measurements if "SVR, fold" in measurement.name]
    assert len(svr_folds) == 10
    assert [f"{fold.legacy_value:.5f}" for fold in svr_folds] == [fold.published for fold in svr_folds]
    assert [claim.conclusion for claim in result.claims] == ["Holds.", "Holds."]


def test_mnist_experiment_equals_sklearn_and_skips_refit_by_default(monkeypatch):
    monkeypatch.setattr(mnist_svc, "load_permuted_mnist", lambda data_dir: pytest.fail("All of MNIST was loaded."))
    result = mnist_svc.run_experiment(DEFAULT_CONFIG)
    assert get_measured_values(result, "published parameters") == pytest.approx([0.863], abs=5e-5)
    assert summarise_agreement(result.measurements).startswith("Reproduced")
    assert "60,000" in result.skipped_steps


def test_mnist_experiment_full_refits_on_training_set_and_scores_test_set(monkeypatch):
    arrays = load_bundled_arrays("mnist")
    X, y = arrays["X"][:500], arrays["y"][:500]
    monkeypatch.setattr(mnist_svc, "load_permuted_mnist", lambda data_dir: (X[:300], y[:300], X[300:], y[300:]))
    monkeypatch.setattr(mnist_svc, "SEARCH_ROW_COUNT", 150)
    result = mnist_svc.run_experiment(FULL_CONFIG)

    X = (X - arrays["mean"]) / arrays["scale"]
    classifier = SVC(C=8.852316058423087, gamma=0.001766074650481071).fit(X[:300], y[:300])
    assert get_measured_values(result, "refit") == pytest.approx([classifier.score(X[300:], y[300:])])
    expected_best_score = run_sklearn_search(SVC(), X[:150], y[:150]).best_score_
    assert get_measured_values(result, "10 trials") == pytest.approx([expected_best_score])
    assert not result.skipped_steps


def test_mnist_experiment_full_reports_missing_file_before_any_search(monkeypatch, tmp_path):
    monkeypatch.setattr(geron, "run_published_search", lambda *_: pytest.fail("The search started."))
    with pytest.raises(tb.TunebenchError, match=r"mnist\.npz"):
        mnist_svc.run_experiment(ExperimentConfig(full=True, data_dir=tmp_path))


@pytest.mark.parametrize(("config", "row_count"), [(DEFAULT_CONFIG, 150), (FULL_CONFIG, 400)])
def test_california_experiment_equals_sklearn_on_subset(monkeypatch, config, row_count):
    X, y = (load_bundled_arrays("california")[name][:500] for name in "Xy")
    monkeypatch.setattr(california_svr, "load_bundled_arrays", lambda name: {"X": X, "y": y})
    monkeypatch.setattr(california_svr, "SUBSET_ROW_COUNT", 150)
    result = california_svr.run_experiment(config)

    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
    scaler = StandardScaler().fit(X_train)
    X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)
    best_params = run_sklearn_search(SVR(), X_train[:row_count], y_train[:row_count]).best_params_
    regressor = SVR(C=4.745401188473625, gamma=0.07969454818643935).fit(X_train, y_train)
    training_mse = mean_squared_error(y_train, regressor.predict(X_train))
    test_rmse = np.sqrt(mean_squared_error(y_test, regressor.predict(X_test)))
    expected_params = [best_params["C"], best_params["gamma"]]
    assert get_measured_values(result, f"on {row_count} rows") == pytest.approx(expected_params)
    assert get_measured_values(result, "published parameters") == pytest.approx([training_mse, test_rmse], abs=1e-6)
    assert bool(result.skipped_steps) != config.full
    assert summarise_agreement(result.measurements).startswith("Not reproduced")


def test_run_published_search_selects_published_parameters_on_california():
    arrays = load_bundled_arrays("california")
    X, _, y, _ = train_test_split(arrays["X"], arrays["y"], test_size=0.2, random_state=42)
    search = geron.run_published_search(SVR(), StandardScaler().fit_transform(X)[:2000], y[:2000], DEFAULT_CONFIG)
    assert search.best_params_ == pytest.approx({"C": 4.745401188473625, "gamma": 0.07969454818643935}, abs=1e-12)
