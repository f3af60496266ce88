import math

import pytest
import sklearn

from tunebench.report.markdown import render_markdown_page
from tunebench.reproduce.pages import build_index_page, build_measurement_table, summarise_agreement
from tunebench.reproduce.records import UNEXPLAINED, Claim, ExperimentResult, Explanation, Measurement

OTHER_FOLDS = Explanation("Other folds.", max_difference=0.01)


@pytest.mark.parametrize(
    ("measurement", "expected"),
    [
        (Measurement("equal after rounding", "0.763", 0.7634, OTHER_FOLDS), None),
        (Measurement("significant trailing zero", "0.7630", 0.7634, OTHER_FOLDS), OTHER_FOLDS),
        (Measurement("above max_difference", "0.763", 0.78, OTHER_FOLDS), UNEXPLAINED),
        (Measurement("no cause", "0.763", 0.765), UNEXPLAINED),
        (Measurement("confirmed cause", "0.763", 0.765, OTHER_FOLDS, legacy_value=0.7631), OTHER_FOLDS),
        (Measurement("refuted cause", "0.763", 0.765, OTHER_FOLDS, legacy_value=0.764), UNEXPLAINED),
        (Measurement("rounds to an approximate value", "about 1", 0.6, OTHER_FOLDS), UNEXPLAINED),
        (Measurement("failed fit", "0.763", math.nan, Explanation("Other samples.")), UNEXPLAINED),
    ],
)
def test_measurement_explanation_must_account_for_difference(measurement, expected):
    assert measurement.explanation == expected


def test_build_measurement_table_has_four_decimals_or_more_and_one_note_per_explanation():
    table = build_measurement_table(
        [
            Measurement("a", "0.5", 0.5),
            Measurement("b", "0.865", 0.863, OTHER_FOLDS),
            Measurement("c", "0.123456", 0.123556, OTHER_FOLDS),
        ]
    )
    assert table.header == ["Quantity", "Published", "Measured", "Difference", "Explanation"]
    assert table.rows == [
        ["a", "0.5", "0.5000", "none", ""],
        ["b", "0.865", "0.8630", "-0.0020", "note 1"],
        ["c", "0.123456", "0.123556", "+0.000100", "note 1"],
    ]


def test_summarise_agreement_fails_on_one_unexplained_value():
    equal, explained, unexplained = (Measurement("a", "0.500", value, OTHER_FOLDS) for value in (0.5, 0.497, 0.6))
    assert summarise_agreement([equal]) == "Reproduced in every published digit"
    assert summarise_agreement([equal, explained]) == "Reproduced to 0.003, with an explanation for each difference"
    expected = "Not reproduced: no known cause accounts for 1 of the 3 values"
    assert summarise_agreement([equal, explained, unexplained]) == expected


def test_build_index_page_combines_measurements_and_claims_of_all_experiments():
    claim = Claim("A beats B.", 25, "Holds.", "0.9 against 0.8.")
    results = {
        "first": ExperimentResult("First", "", "", [Measurement("R²", "0.865", 0.863, OTHER_FOLDS)], "", [claim], []),
        "second": ExperimentResult("Second", "", "", [Measurement("R²", "0.5", 0.7)], "", [], [], "The refit."),
    }
    markdown = render_markdown_page(build_index_page(results, "tunebench reproduce --jobs 2", 7))
    expected_lines = {
        "tunebench reproduce --jobs 2",
        "- [Second.](second/report.md) Not reproduced: no known cause accounts for 1 of the 1 values.",
        "| first: R² | 0.865 | 0.8630 | -0.0020 | note 1 |",
        "| second: R² | 0.5 | 0.7000 | +0.2000 | note 2 |",
        "**Note 1.** Other folds.",
        f"**Note 2.** {UNEXPLAINED.text}",
        "**second: Skipped without --full.** The refit.",
        "| first | A beats B. | 25 | Holds. | 0.9 against 0.8. |",
    }
    assert expected_lines - set(markdown.splitlines()) == set()
    assert f"scikit-learn {sklearn.__version__}" in markdown
    assert "7 repeats" in markdown
