"""Random search for an SVC on 1,000 MNIST images, with a refit on all training images."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.svm import SVC

from tunebench.datasets.builtin import load_bundled_arrays, load_permuted_mnist
from tunebench.reproduce import geron
from tunebench.reproduce.claims import describe_study
from tunebench.reproduce.records import ExperimentConfig, ExperimentResult, Explanation, Measurement
from tunebench.reproduce.searches import compute_fold_scores

# From Géron, Hands-On Machine Learning, the exercises of chapter 5.
PUBLISHED_PARAMS = {"C": 8.852316058423087, "gamma": 0.001766074650481071}
PUBLISHED_VALIDATION_SCORE = "0.865"
PUBLISHED_TEST_SCORE = "0.9705"
SEARCH_ROW_COUNT = 1000

LEGACY_FOLDS = Explanation(
    "Probably the folds, though that is not confirmed: scikit-learn has changed how it assigns rows to them. "
    "One image changes the accuracy by 0.001.",
    max_difference=0.005,
)
DIFFERENT_SAMPLES = Explanation(
    "These ten trials are sampled from the book's priors with seed 42, and are not the book's own ten.",
    max_difference=0.02,
)


def run_experiment(config: ExperimentConfig) -> ExperimentResult:
    """Run the search and score the published parameters. With `config.full`, refit them on all training images."""
    arrays = load_bundled_arrays("mnist")
    # Loaded first, so that a missing file raises before any search starts.
    full_dataset = load_permuted_mnist(config.data_dir) if config.full else None
    pixels, y = arrays["X"][:SEARCH_ROW_COUNT].astype(float), arrays["y"][:SEARCH_ROW_COUNT]
    X = _standardise_pixels(pixels, arrays)
    search = geron.run_published_search(SVC(), X, y, config)
    validation_score = compute_fold_scores(SVC(), PUBLISHED_PARAMS, X, y, geron.FOLD_COUNT).mean()
    measurements = [
        Measurement("Accuracy at the published parameters", PUBLISHED_VALIDATION_SCORE, validation_score, LEGACY_FOLDS),
        Measurement("Best accuracy of 10 trials", PUBLISHED_VALIDATION_SCORE, search.best_score_, DIFFERENT_SAMPLES),
    ]
    skipped_steps = ""
    if full_dataset is None:
        skipped_steps = f"The refit on all 60,000 images, whose published test accuracy is {PUBLISHED_TEST_SCORE}."
    else:
        test_score = _score_refit(*full_dataset, arrays)
        measurements.append(Measurement("Test accuracy after the refit", PUBLISHED_TEST_SCORE, test_score))

    study, claim = geron.compare_with_grid(SVC(), pixels, y, config)
    return ExperimentResult(
        title="mnist-svc: tune on 1,000 images, refit on 60,000",
        description=(
            f"{geron.SOURCE} tunes an RBF SVC on the first 1,000 of MNIST's shuffled training images (LeCun, Cortes "
            f"and Burges), and refits the best model on all 60,000. {geron.METHOD}"
        ),
        protocol_differences=(
            "The book fits its scaler on all 60,000 images, those of the validation folds included, and searches once. "
            "A study fits the scaler inside each fold, and repeats on shuffled splits."
        ),
        measurements=measurements,
        claim_method=(
            f"{describe_study(study)} It uses the same 1,000 images. The largest grid within the budget is 3 × 3."
        ),
        claims=[claim],
        extra_blocks=geron.build_extra_blocks(search, study, "accuracy"),
        skipped_steps=skipped_steps,
    )


def _standardise_pixels(pixels: Any, pixel_statistics: Mapping[str, Any]) -> Any:
    return (pixels - pixel_statistics["mean"]) / pixel_statistics["scale"]


def _score_refit(X_train: Any, y_train: Any, X_test: Any, y_test: Any, pixel_statistics: Mapping[str, Any]) -> float:
    X, y = _standardise_pixels(np.vstack([X_train, X_test]), pixel_statistics), np.concatenate([y_train, y_test])
    train_indices, test_indices = np.split(np.arange(len(y)), [len(y_train)])
    return float(compute_fold_scores(SVC(), PUBLISHED_PARAMS, X, y, [(train_indices, test_indices)])[0])
