"""The random search of two exercises in chapter 5 of Aurélien Géron's Hands-On Machine Learning."""

from typing import Any

from scipy.stats import reciprocal, uniform

from tunebench.model_selection.search_cv import SearchCV
from tunebench.report.blocks import Block, Gallery, Heading
from tunebench.reproduce.claims import evaluate_claim, run_comparison
from tunebench.reproduce.plots import build_landscape_figure, build_prior_figure
from tunebench.reproduce.records import Claim, ExperimentConfig
from tunebench.reproduce.searches import build_ranking_table, prepend_scaler, run_search
from tunebench.study.result import Result

PRIORS = {"C": uniform(1, 10), "gamma": reciprocal(0.001, 0.1)}
TRIAL_COUNT = 10
FOLD_COUNT = 3
SEED = 42

SOURCE = "An exercise in chapter 5 of Aurélien Géron's Hands-On Machine Learning"
METHOD = (
    "RandomizedSearchCV runs 10 trials, with C uniform from 1 to 11 and gamma log-uniform from 0.001 to 0.1, "
    "and scores each on 3 unshuffled folds."
)


def run_published_search(estimator: Any, X: Any, y: Any, config: ExperimentConfig) -> SearchCV:
    """Run the random search of the book."""
    return run_search(
        estimator, PRIORS, X, y, "random-cv", budget=TRIAL_COUNT, cv=FOLD_COUNT, seed=SEED, n_jobs=config.n_jobs
    )


def compare_with_grid(estimator: Any, X: Any, y: Any, config: ExperimentConfig) -> tuple[Result, Claim]:
    """Compare the random search with a grid search over the same bounds. `X` is standardised inside each fold."""
    study = run_comparison(*prepend_scaler(estimator, PRIORS), X, y, ["random-cv", "grid-cv"], TRIAL_COUNT, config)
    return study, evaluate_claim("Random search beats grid search.", study, "random-cv", "grid-cv")


def build_extra_blocks(search: SearchCV, study: Result, score_name: str) -> list[Block]:
    """Build the sections with the trials and the priors of `search`, and the score landscape of `study`."""
    searches = {"random search": search}
    return [
        Heading("Trials"),
        build_ranking_table(searches, score_name),
        Heading("Sampled parameters"),
        Gallery([build_prior_figure(searches), build_landscape_figure(study, score_name)]),
    ]
