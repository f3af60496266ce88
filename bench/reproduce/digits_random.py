"""GridSearchCV against RandomizedSearchCV, on the digits data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import expon
from sklearn.datasets import load_digits
from sklearn.model_selection import PredefinedSplit
from sklearn.svm import SVC

from tunebench.model_selection.search_cv import SearchCV
from tunebench.report.blocks import Gallery, Heading
from tunebench.reproduce.claims import describe_study, evaluate_claim, run_comparison
from tunebench.reproduce.plots import build_landscape_figure, build_prior_figure
from tunebench.reproduce.records import ExperimentConfig, ExperimentResult, Explanation, Measurement
from tunebench.reproduce.searches import build_ranking_table, compute_fold_scores, run_search
from tunebench.strategies import Float


@dataclass(frozen=True)
class PublishedSearch:
    """A random search of the tutorial: its priors, and the mean accuracy and parameters of its best trial."""

    priors: dict[str, Any]
    best_score: str
    best_params: dict[str, float]


# From a public tutorial on scikit-learn's two searches. The grid's mean accuracies are keyed by (C, gamma).
PUBLISHED_GRID_SCORES = {
    (10, 0.001): "0.972732",
    (1, 0.001): "0.971619",
    (0.1, 0.001): "0.943239",
    (10, 0.01): "0.705620",
    (1, 0.01): "0.695047",
    (0.1, 0.01): "0.111297",
    (10, 0.1): "0.104062",
    (1, 0.1): "0.104062",
    (0.1, 0.1): "0.102393",
}
PUBLISHED_SEARCHES = {
    "first round": PublishedSearch(
        {"C": expon(scale=1), "gamma": expon(scale=0.01)}, "0.972732", {"C": 2.62231, "gamma": 0.000465122}
    ),
    "second round": PublishedSearch(
        {"C": expon(scale=3), "gamma": expon(scale=0.001)}, "0.974402", {"C": 4.17858, "gamma": 0.000512401}
    ),
}
GRID = {"C": [0.1, 1, 10], "gamma": [0.001, 0.01, 0.1]}
FOLD_COUNT = 5
TRIAL_COUNT = 30

# A 4 × 4 grid over these bounds contains the tutorial's nine points, and the bounds contain both published optima.
STUDY_SPACE = {
    "C": Float(0.01, 10, log=True, prior=PUBLISHED_SEARCHES["first round"].priors["C"]),
    "gamma": Float(0.0001, 0.1, log=True, prior=PUBLISHED_SEARCHES["first round"].priors["gamma"]),
}
STUDY_BUDGET = 16
STUDY_STRATEGIES = ("grid-cv", "random-cv-expon", "random-refine")

LEGACY_FOLDS = Explanation(
    "An older scikit-learn assigned rows to folds differently, and weighted the mean by fold size. "
    "The legacy value is measured that way."
)
DIFFERENT_SAMPLES = Explanation(
    "The published searches had no seed, so these are other samples from the same priors, on the current folds.",
    max_difference=0.01,
)


def run_experiment(config: ExperimentConfig) -> ExperimentResult:
    """Run the grid search and both rounds of random search, then compare the strategies at an equal budget."""
    X, y = load_digits(return_X_y=True)
    options: dict[str, Any] = {"cv": FOLD_COUNT, "n_jobs": config.n_jobs}
    grid_search = run_search(SVC(), GRID, X, y, "grid-cv", budget=len(PUBLISHED_GRID_SCORES), **options)
    measurements = _measure_grid(grid_search, X, y)
    random_searches = {}
    for seed, (name, published) in enumerate(PUBLISHED_SEARCHES.items()):
        search = run_search(SVC(), published.priors, X, y, "random-cv-expon", budget=TRIAL_COUNT, seed=seed, **options)
        random_searches[name] = search
        measurements += [
            Measurement(
                f"Accuracy at the {name}'s published parameters",
                published.best_score,
                compute_fold_scores(SVC(), published.best_params, X, y, FOLD_COUNT).mean(),
                LEGACY_FOLDS,
                _score_on_legacy_folds(published.best_params, X, y),
            ),
            Measurement(
                f"Best accuracy of the {name}'s {TRIAL_COUNT} trials",
                published.best_score,
                search.best_score_,
                DIFFERENT_SAMPLES,
            ),
        ]

    study = run_comparison(SVC(), STUDY_SPACE, X, y, STUDY_STRATEGIES, STUDY_BUDGET, config)
    return ExperimentResult(
        title="digits-random: GridSearchCV against RandomizedSearchCV",
        description=(
            "A public tutorial tunes an RBF SVC on the unscaled digits, with 5 unshuffled folds. It evaluates a grid "
            "of nine points, then 30 samples from exponential priors (scales 1 for C and 0.01 for gamma), then 30 "
            "more from priors moved toward the best trial (scales 3 and 0.001)."
        ),
        protocol_differences=(
            "The tutorial gives grid search 9 trials and random search 60, runs each once, and has no test set. "
            "A study gives every strategy the same budget, repeats on shuffled splits, and compares test scores."
        ),
        measurements=measurements,
        claim_method=(
            f"{describe_study(study)} C ranges from 0.01 to 10 and gamma from 0.0001 to 0.1, so the grid includes the "
            "tutorial's nine points. The random searches start from the tutorial's first priors."
        ),
        claims=[
            evaluate_claim("Random search beats grid search.", study, "random-cv-expon", "grid-cv"),
            evaluate_claim("A second round around the best trial helps.", study, "random-refine", "random-cv-expon"),
        ],
        extra_blocks=[
            Heading("Best trials"),
            build_ranking_table({"grid": grid_search, **random_searches}, "accuracy"),
            Heading("Sampled parameters"),
            Gallery([build_prior_figure(random_searches), build_landscape_figure(study, "accuracy")]),
        ],
    )


def _measure_grid(grid_search: SearchCV, X: Any, y: Any) -> list[Measurement]:
    trials = zip(grid_search.cv_results_["params"], grid_search.cv_results_["mean_test_score"], strict=True)
    return [
        Measurement(
            f"Accuracy at C {params['C']}, gamma {params['gamma']}",
            PUBLISHED_GRID_SCORES[params["C"], params["gamma"]],
            score,
            LEGACY_FOLDS,
            _score_on_legacy_folds(params, X, y),
        )
        for params, score in sorted(trials, key=lambda trial: -trial[1])
    ]


def _score_on_legacy_folds(params: dict[str, float], X: Any, y: Any) -> float:
    """Cross-validate as an older scikit-learn did: split each class separately, and weight the folds by size."""
    fold_indices = np.empty(len(y), dtype=int)
    for label in np.unique(y):
        for fold_index, row_indices in enumerate(np.array_split(np.flatnonzero(y == label), FOLD_COUNT)):
            fold_indices[row_indices] = fold_index
    fold_scores = compute_fold_scores(SVC(), params, X, y, PredefinedSplit(fold_indices))
    return float(np.average(fold_scores, weights=np.bincount(fold_indices)))
