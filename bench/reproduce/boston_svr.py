"""An SVR that overfits, on the Boston housing data."""

from dataclasses import dataclass
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVR

from tunebench.datasets.builtin import load_bundled_arrays
from tunebench.report.blocks import Gallery, Heading, SvgFigure
from tunebench.report.style import render_svg
from tunebench.reproduce.claims import compute_score_difference, format_conclusion
from tunebench.reproduce.plots import plot_training_and_test_scores
from tunebench.reproduce.records import Claim, ExperimentConfig, ExperimentResult, Explanation, Measurement
from tunebench.reproduce.searches import compute_fold_scores, prepend_scaler
from tunebench.stats.intervals import FloatArray


@dataclass(frozen=True)
class PublishedModel:
    """A model of the tutorial, with its published test R² in each fold."""

    estimator: Any
    params: dict[str, Any]
    test_scores: tuple[str, ...]


LINEAR_REGRESSION, OVERFITTED_SVR, BASELINE_SVR = "linear regression", "overfitted SVR", "baseline SVR"

# From a public tutorial on support vector regression.
MODELS = {
    LINEAR_REGRESSION: PublishedModel(
        LinearRegression(), {"fit_intercept": True}, ("0.763", "0.647", "0.792", "0.651", "0.735")
    ),
    OVERFITTED_SVR: PublishedModel(
        SVR(), {"gamma": 1, "C": 100, "epsilon": 0}, ("0.76427", "0.62257", "0.53557", "0.64251", "0.61426")
    ),
    BASELINE_SVR: PublishedModel(SVR(), {"gamma": "auto"}, ("0.86738", "0.81298", "0.85346", "0.75874", "0.82619")),
}
PUBLISHED_TRAINING_SCORE = "about 1"
SPLITTER = KFold(5, shuffle=True, random_state=1)

# scikit-learn's copy of the data had this crime rate at this (row, column) until its pull request 10795.
LEGACY_CELL, LEGACY_VALUE = (445, 0), 0.6718

DATA_CORRECTION = Explanation(
    "Before version 0.20, scikit-learn's copy of the data had one wrong entry: a crime rate of 0.6718 for 10.6718. "
    "tunebench ships the corrected data. The legacy value is measured with the wrong entry restored."
)

DATA_NOTICE = (
    "The Boston housing data (Harrison and Rubinfeld, 1978) has a variable built on race, and scikit-learn withdrew "
    "it. The published values cannot be checked on any other data, so tunebench uses it for this experiment only and "
    "does not offer it for studies."
)


def run_experiment(config: ExperimentConfig) -> ExperimentResult:
    """Score the three models on the tutorial's folds, then on repeated splits."""
    arrays = load_bundled_arrays("boston")
    X, y = arrays["X"], arrays["y"]
    X_legacy = X.copy()
    X_legacy[LEGACY_CELL] = LEGACY_VALUE
    folds = list(SPLITTER.split(X))
    folds_by_subset = {"training": [(train_indices, train_indices) for train_indices, _ in folds], "test": folds}
    scores = {
        name: {subset: _score_as_published(model, X, y, cv) for subset, cv in folds_by_subset.items()}
        for name, model in MODELS.items()
    }

    training_score = scores[OVERFITTED_SVR]["training"].mean()
    measurements = [Measurement(f"Training R², {OVERFITTED_SVR}", PUBLISHED_TRAINING_SCORE, training_score)]
    for name, model in MODELS.items():
        legacy_scores = _score_as_published(model, X_legacy, y, folds)
        measurements += [
            Measurement(f"Test R², {name}, fold {fold_number}", published, measured, DATA_CORRECTION, legacy_score)
            for fold_number, (published, measured, legacy_score) in enumerate(
                zip(model.test_scores, scores[name]["test"], legacy_scores, strict=True), 1
            )
        ]

    figure = SvgFigure(
        "training-against-test-r",
        "Each line is one fold. The longer it is, the more the model overfits.",
        render_svg(plot_training_and_test_scores, "Training against test R²", scores),
    )
    return ExperimentResult(
        title="boston-svr: an SVR that overfits",
        description=(
            "A public tutorial scores three models on 5 shuffled folds of the Boston housing data: linear regression, "
            'an overfitted SVR (gamma=1, C=100, epsilon=0) and a baseline SVR (gamma="auto").'
        ),
        protocol_differences=(
            "The tutorial standardises the features and the target before it creates the folds, and shuffles once. "
            "A study fits its scalers inside each fold, and repeats on other splits."
        ),
        measurements=measurements,
        claim_method=(
            f"Nothing is tuned, so each model is fitted once in each of {config.repeat_count} repeats. Each repeat "
            "uses a different 20% of the rows as the test set, and fits the scalers on the rest."
        ),
        claims=_evaluate_claims(X, y, config.repeat_count),
        extra_blocks=[Heading("Overfitting"), Gallery([figure])],
        data_notice=DATA_NOTICE,
    )


def _score_as_published(model: PublishedModel, X: FloatArray, y: FloatArray, cv: Any) -> FloatArray:
    """Score each fold of `cv` after standardising all rows, as the tutorial does."""
    return compute_fold_scores(model.estimator, model.params, scale(X), scale(y), cv)


def _evaluate_claims(X: FloatArray, y: FloatArray, repeat_count: int) -> list[Claim]:
    splitter = ShuffleSplit(repeat_count, test_size=0.2, random_state=0)
    scores = {}
    for name, model in MODELS.items():
        estimator = TransformedTargetRegressor(model.estimator, transformer=StandardScaler())
        params = {f"regressor__{key}": value for key, value in model.params.items()}
        scores[name] = compute_fold_scores(*prepend_scaler(estimator, params), X, y, splitter)
    statements = {
        OVERFITTED_SVR: "The SVR with the better training score has the worse test score.",
        LINEAR_REGRESSION: "The baseline SVR beats linear regression.",
    }
    claims = []
    for reference, statement in statements.items():
        difference = compute_score_difference(scores[BASELINE_SVR], scores[reference])
        evidence = f"Test R², {BASELINE_SVR} against {reference}: {difference}."
        claims.append(Claim(statement, 1, format_conclusion(difference), evidence))
    return claims
