"""A for-loop grid search against Bayesian optimisation, on two classes of the iris data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.datasets import load_iris, make_moons
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from tunebench.model_selection.search_cv import SearchCV
from tunebench.report.blocks import Gallery, Heading, SvgFigure
from tunebench.report.style import render_svg
from tunebench.reproduce.claims import describe_study, evaluate_claim, run_comparison
from tunebench.reproduce.plots import LANDSCAPE_NAME, LANDSCAPE_TITLE, plot_decision_boundaries, plot_grid_scores
from tunebench.reproduce.records import Claim, ExperimentConfig, ExperimentResult, Explanation, Measurement
from tunebench.reproduce.searches import compute_fold_scores, get_param_values, prepend_scaler, run_search
from tunebench.strategies import Float

# From a public tutorial that compares a for-loop grid search with the bayes_opt package.
PUBLISHED_PARAMS = {"gamma": "about 0.1", "C": "about 4.4"}
BOUNDS = (0.01, 10)
GRID_SIZE = 100
SPACE = {"gamma": Float(*BOUNDS), "C": Float(*BOUNDS)}  # gamma is the outer loop
BUDGET = 25

STRATEGIES = ("bayes-opt", "grid-loop", "random-cv")
KERNELS = ("linear", "poly", "rbf", "sigmoid")
FEATURE_NAMES = ("sepal length", "sepal width")
ROUNDING = Explanation(
    "The tutorial gives its best parameters only approximately. The difference is less than one grid step.",
    max_difference=0.1,
)


def run_experiment(config: ExperimentConfig) -> ExperimentResult:
    """Run the full grid, then compare three strategies at the budget that the tutorial gives bayes_opt."""
    grid_search = run_full_grid(config.n_jobs)
    searches = {
        strategy: [run_tutorial_search(strategy, BUDGET, seed) for seed in range(config.repeat_count)]
        for strategy in STRATEGIES
    }
    study = run_comparison(*prepend_scaler(SVC(), SPACE), *_load_two_classes(), STRATEGIES, BUDGET, config)
    tie_count = np.sum(grid_search.cv_results_["mean_test_score"] == grid_search.best_score_)
    first_searches = {strategy: searches[strategy][0] for strategy in STRATEGIES}
    return ExperimentResult(
        title="iris-rbf: a for-loop grid against Bayesian optimisation",
        description=(
            "A public tutorial tunes an RBF SVC on the sepals of versicolor and virginica. It evaluates 100 values "
            "each of gamma and C from 0.01 to 10, then gives bayes_opt 5 random points and 20 UCB steps. Here the "
            f"grid's best accuracy is {grid_search.best_score_:.4f}. It is shared by {tie_count} of the "
            f"{GRID_SIZE**2:,} points, of which the first is selected."
        ),
        protocol_differences=(
            "The tutorial standardises before it splits, and tunes on the accuracy of its 20 test rows, with no "
            "cross-validation. Its best score therefore does not estimate the accuracy on new data. A study fits the "
            "scaler inside each fold, and no strategy has access to the test set."
        ),
        measurements=measure_best_params(grid_search),
        claim_method=(
            f"The first claim is tested on the tutorial's own split, the others in a study. {describe_study(study)}"
        ),
        claims=[
            _evaluate_optimum_claim(grid_search.best_score_, searches),
            evaluate_claim("Bayesian search beats grid search.", study, "bayes-opt", "grid-loop"),
            evaluate_claim("Bayesian search beats random search.", study, "bayes-opt", "random-cv"),
        ],
        extra_blocks=[
            Heading("Trials and best model"),
            Gallery(
                [_build_grid_figure(grid_search, first_searches), _build_boundary_figure(grid_search.best_params_)]
            ),
            Heading("Kernels"),
            _build_kernel_gallery(),
        ],
    )


def run_full_grid(n_jobs: int | None = None) -> SearchCV:
    """Score every point of the tutorial's grid, in the order of its loops."""
    return run_tutorial_search("grid-loop", GRID_SIZE**2, n_jobs=n_jobs)


def run_tutorial_search(strategy: str, budget: int, seed: int = 0, n_jobs: int | None = 1) -> SearchCV:
    """Run a search that scores each trial on the tutorial's test set."""
    X, y, train_indices, test_indices = load_tutorial_data()
    cv = [(train_indices, test_indices)]
    return run_search(SVC(), SPACE, X, y, strategy, budget=budget, cv=cv, seed=seed, n_jobs=n_jobs)


def load_tutorial_data() -> tuple[Any, Any, Any, Any]:
    """Return the standardised features, the labels, and the tutorial's training and test indices."""
    X, y = _load_two_classes()
    train_indices, test_indices = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0)
    return scale(X), y, train_indices, test_indices


def measure_best_params(grid_search: SearchCV) -> list[Measurement]:
    """Compare the best parameters of `grid_search` with the published ones."""
    return [
        Measurement(f"Best {name} of the grid", published, grid_search.best_params_[name], ROUNDING)
        for name, published in PUBLISHED_PARAMS.items()
    ]


def _load_two_classes() -> tuple[Any, Any]:
    X, y = load_iris(return_X_y=True)
    return X[y > 0, :2], y[y > 0]


def _evaluate_optimum_claim(best_score: float, searches: Mapping[str, Sequence[SearchCV]]) -> Claim:
    """Test whether bayes-opt reaches `best_score`. `searches` has one search per seed for each strategy."""
    success_counts = {
        strategy: sum(search.best_score_ >= best_score for search in searches[strategy]) for strategy in searches
    }
    success_count, seed_count = success_counts["bayes-opt"], len(searches["bayes-opt"])
    conclusion = {0: "Does not hold with any seed.", seed_count: "Holds with every seed."}.get(
        success_count, f"Holds with only {success_count} of {seed_count} seeds."
    )
    formatted_counts = ", ".join(f"{strategy} {count}" for strategy, count in success_counts.items())
    evidence = (
        f"Runs of {BUDGET} trials that reach {best_score:.4f}, out of {seed_count}: {formatted_counts}. "
        "Grid search is the same for every seed."
    )
    return Claim("Bayesian search finds the best score of the full grid.", BUDGET, conclusion, evidence)


def _build_grid_figure(grid_search: SearchCV, searches: Mapping[str, SearchCV]) -> SvgFigure:
    scores = grid_search.cv_results_["mean_test_score"].reshape(GRID_SIZE, GRID_SIZE)
    points = {
        strategy: np.column_stack([get_param_values(search, name) for name in SPACE])
        for strategy, search in searches.items()
    }
    points["best of the full grid"] = np.array([[grid_search.best_params_[name] for name in SPACE]])
    caption = f"Test accuracy at all {scores.size:,} points, and each strategy's {BUDGET} trials with the first seed."
    return SvgFigure(LANDSCAPE_NAME, caption, render_svg(plot_grid_scores, LANDSCAPE_TITLE, scores, BOUNDS, points))


def _build_boundary_figure(params: Mapping[str, float]) -> SvgFigure:
    X, y, train_indices, test_indices = load_tutorial_data()
    classifier = SVC(**params).fit(X[train_indices], y[train_indices])
    panels = {
        "training set": (classifier, X[train_indices], y[train_indices]),
        "test set": (classifier, X[test_indices], y[test_indices]),
    }
    caption = f"The grid's best model, gamma {params['gamma']:.5g} and C {params['C']:.5g}, fitted on the training set."
    svg = render_svg(plot_decision_boundaries, "Decision boundary", panels, FEATURE_NAMES, ["versicolor", "virginica"])
    return SvgFigure("the-decision-boundary", caption, svg)


def _build_kernel_gallery() -> Gallery:
    iris = load_iris()
    X, y = make_moons(200, noise=0.15, random_state=42)
    return Gallery(
        [
            _build_kernel_figure("moons", X, y, ["first feature", "second feature"], ["upper moon", "lower moon"]),
            _build_kernel_figure("iris", iris.data[:, :2], iris.target, FEATURE_NAMES, list(iris.target_names)),
        ]
    )


def _build_kernel_figure(
    dataset_name: str, X: Any, y: Any, feature_names: Sequence[str], class_names: Sequence[str]
) -> SvgFigure:
    X = scale(X)
    panels = {}
    for kernel in KERNELS:
        accuracy = compute_fold_scores(SVC(), {"kernel": kernel}, X, y, cv=5).mean()
        panels[f"{kernel}: {accuracy:.4f}"] = SVC(kernel=kernel).fit(X, y), X, y
    caption = (
        "An SVC with each kernel at default parameters, fitted on all rows of two standardised features. "
        "The number is its accuracy by 5-fold cross-validation."
    )
    svg = render_svg(plot_decision_boundaries, f"Four kernels on {dataset_name}", panels, feature_names, class_names)
    return SvgFigure(f"four-kernels-on-{dataset_name}", caption, svg)
