"""Random search for an SVR, on the California housing data."""

import math

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from tunebench.datasets.builtin import load_bundled_arrays
from tunebench.reproduce import geron
from tunebench.reproduce.claims import describe_study
from tunebench.reproduce.records import ExperimentConfig, ExperimentResult, Measurement
from tunebench.reproduce.searches import compute_fold_scores

# From Géron, Hands-On Machine Learning, the exercises of chapter 5.
PUBLISHED_PARAMS = {"C": 4.745401188473625, "gamma": 0.07969454818643935}
PUBLISHED_TRAINING_MSE = "0.3280454"
PUBLISHED_TEST_RMSE = "0.5929168"

SUBSET_ROW_COUNT = 2000


def run_experiment(config: ExperimentConfig) -> ExperimentResult:
    """Run the search, on a subset unless `config.full`, and fit the published parameters on all training rows."""
    arrays = load_bundled_arrays("california")
    X_unscaled, y = arrays["X"], arrays["y"]
    train_indices, test_indices = train_test_split(np.arange(len(y)), test_size=0.2, random_state=42)
    X = StandardScaler().fit(X_unscaled[train_indices]).transform(X_unscaled)
    subset_indices = train_indices[:SUBSET_ROW_COUNT]
    search_indices = train_indices if config.full else subset_indices
    search = geron.run_published_search(SVR(), X[search_indices], y[search_indices], config)
    folds = [(train_indices, train_indices), (train_indices, test_indices)]
    training_mse, test_mse = -compute_fold_scores(
        SVR(), PUBLISHED_PARAMS, X, y, folds, scoring="neg_mean_squared_error", n_jobs=config.n_jobs
    )
    measurements = [
        Measurement(f"Best {name}, on {len(search_indices):,} rows", str(published), search.best_params_[name])
        for name, published in PUBLISHED_PARAMS.items()
    ]
    measurements += [
        Measurement("Training MSE at the published parameters", PUBLISHED_TRAINING_MSE, training_mse),
        Measurement("Test RMSE at the published parameters", PUBLISHED_TEST_RMSE, math.sqrt(test_mse)),
    ]
    skipped_steps = (
        f"The search on all {len(train_indices):,} training rows. The same ten trials were scored on the first "
        f"{len(subset_indices):,}. The MSE and the RMSE do come from a fit on all training rows."
    )

    study, claim = geron.compare_with_grid(SVR(), X_unscaled[subset_indices], y[subset_indices], config)
    return ExperimentResult(
        title="california-svr: ten random trials for an SVR",
        description=(
            f"{geron.SOURCE} tunes an RBF SVR on 80% of the California housing data (Pace and Barry, 1997), and tests "
            f"the best model on the rest. {geron.METHOD} The split and the search both have seed 42."
        ),
        protocol_differences=(
            "The book fits its scaler on all training rows, those of the validation folds included, and searches once. "
            "A study fits the scaler inside each fold, and repeats on shuffled splits."
        ),
        measurements=measurements,
        claim_method=(
            f"{describe_study(study)} It uses the first {len(subset_indices):,} training rows and scores by R². "
            "The largest grid within the budget is 3 × 3."
        ),
        claims=[claim],
        extra_blocks=geron.build_extra_blocks(search, study, "R²"),
        skipped_steps="" if config.full else skipped_steps,
    )
