from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tunebench.records import Budget
from tunebench.reproduce.claims import compute_score_difference, evaluate_claim

NOISE = np.array([-2, -1, 0, 1, 2] * 2) / 1000


def create_study(test_difference, validation_difference, noise_scale):
    runs = [
        pd.DataFrame(
            {
                "strategy": name,
                "repeat": range(10),
                "test_score": 0.8 + weight * (test_difference + noise_scale * NOISE),
                "best_score": 0.9 + weight * (validation_difference + noise_scale * NOISE),
            }
        )
        for name, weight in (("new", 1), ("old", 0))
    ]
    plan = SimpleNamespace(budget=Budget(amount=16, unit="trials"))
    return SimpleNamespace(runs=pd.concat(runs).sample(frac=1, random_state=0), stored=SimpleNamespace(plan=plan))


@pytest.mark.parametrize(
    ("test_difference", "validation_difference", "noise_scale", "expected"),
    [
        (0.05, 0, 1, "Holds."),
        (0.005, 0, 1, "Holds, by less than 0.01."),
        (-0.05, 0.05, 1, "Does not hold: the reverse does."),
        (0, 0.05, 1, "Holds for validation scores only."),
        (0, -0.05, 1, "Not shown, and for validation scores the reverse holds."),
        (0, 0, 1, "Not shown, and any gain on the test set is below 0.01."),
        (0.02, 0.02, 50, "Not shown: the confidence bounds include zero."),
    ],
)
def test_evaluate_claim_conclusion_follows_scores(test_difference, validation_difference, noise_scale, expected):
    study = create_study(test_difference, validation_difference, noise_scale)
    claim = evaluate_claim("New beats old.", study, "new", "old")
    assert (claim.conclusion, claim.trial_count) == (expected, 16)
    assert f"new against old: {0.8 + test_difference:.4f} against 0.8000" in claim.evidence


def test_compute_score_difference_equals_paired_t_interval_for_symmetric_noise():
    reference_scores = np.linspace(0.5, 0.9, 10)
    candidate_scores = reference_scores + 0.003 + NOISE
    difference = compute_score_difference(candidate_scores, reference_scores)
    expected = stats.ttest_rel(candidate_scores, reference_scores).confidence_interval(0.98)
    assert (difference.low, difference.high) == pytest.approx(expected)
