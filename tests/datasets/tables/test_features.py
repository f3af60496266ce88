import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

ROW_COUNT = 120
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=ROW_COUNT)
CLASSES = pd.Series(RNG.integers(0, 2, ROW_COUNT))
PRICES = pd.Series(RNG.lognormal(8, 1, ROW_COUNT).round(2))
IS_MISSING = RNG.random(ROW_COUNT) < 0.2
DISTINCT_INTEGERS = RNG.choice(100_000, ROW_COUNT, replace=False)
IDENTIFIER, LEAKAGE = "is an identifier", "is target leakage"


@pytest.mark.parametrize(
    ("name", "values", "y", "reason"),
    [
        ("passenger", np.arange(ROW_COUNT) + 501, CLASSES, IDENTIFIER),
        ("filtered", np.delete(np.arange(ROW_COUNT + 2), [5, 50]), CLASSES, IDENTIFIER),
        ("shuffled", RNG.permutation(ROW_COUNT), CLASSES, IDENTIFIER),
        ("customerID", DISTINCT_INTEGERS, CLASSES, IDENTIFIER),
        ("name", [f"car {row % 100}" for row in range(ROW_COUNT)], CLASSES, IDENTIFIER),
        ("alive", CLASSES.map({0: "no", 1: "yes"}), CLASSES, LEAKAGE),
        ("alive", CLASSES.map({0: "no", 1: "yes"}).mask(IS_MISSING, "?"), CLASSES, LEAKAGE),
        ("died", (1 - CLASSES).mask(IS_MISSING), CLASSES, LEAKAGE),
        ("finer", CLASSES.map({0: "a", 1: "b"}) + np.where(IS_MISSING, "x", "y"), CLASSES, LEAKAGE),
        ("refund", PRICES.where(CLASSES == 1), CLASSES, LEAKAGE),
        ("thousands", (PRICES / 1000).round(1), PRICES, LEAKAGE),
        ("cheapness", -np.log(PRICES).mask(IS_MISSING), PRICES, LEAKAGE),
        ("constant", 7, CLASSES, "is constant"),
        ("blank", None, CLASSES, "is empty"),
    ],
)
def test_select_features_excludes_unusable_column_unless_kept(load_content, name, values, y, reason):
    frame = pd.DataFrame({"noise": NOISE, name: values, "y": y})
    dataset = load_content(frame)
    assert list(dataset.X) == ["noise"]
    assert dataset.notes == (f"Excluded {name!r}: it {reason}. To use it, pass keep={name!r}.",)
    dataset_with_keep = load_content(frame, keep=[name])
    assert list(dataset_with_keep.X) == ["noise", name]
    assert np.isfinite(dataset_with_keep.preprocessor.fit_transform(dataset_with_keep.X)).all()


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("paid", DISTINCT_INTEGERS, CLASSES),
        ("sorted_weight", np.sort(DISTINCT_INTEGERS), CLASSES),
        ("price_index", DISTINCT_INTEGERS, CLASSES),
        ("day", pd.date_range("2024-01-01", periods=ROW_COUNT), PRICES.sort_values(ignore_index=True)),
        ("estimate", PRICES * (1 + NOISE / 50), PRICES),
        ("luxury", PRICES > 5000, PRICES),
        ("test", CLASSES.mask(np.arange(ROW_COUNT) < 3, 1 - CLASSES).map({0: "low", 1: "high"}), CLASSES),
    ],
)
def test_select_features_keeps_valid_column(load_content, name, values, y):
    assert list(load_content(pd.DataFrame({name: values, "y": y})).X) == [name]


def test_select_features_keeps_measurements_that_separate_classes(load_content):
    iris = load_iris(as_frame=True)
    assert list(load_content(iris.frame.head(100), target="target").X) == iris.feature_names


@pytest.mark.parametrize(
    ("name", "start", "y"),
    [
        ("year", 1901, CLASSES),
        ("Jahr", 1901, CLASSES),
        ("year", 1901, PRICES.sort_values(ignore_index=True)),
        ("age", 0, CLASSES),
        ("dayOfStudy", 1, CLASSES),
        ("week_no", 1, CLASSES),
        ("temperature", 20, np.arange(ROW_COUNT) + 20 * NOISE),
    ],
)
def test_load_table_keeps_consecutive_measurement(load_content, name, start, y):
    assert list(load_content(pd.DataFrame({name: np.arange(ROW_COUNT) + start, "y": y})).X) == [name]


@pytest.mark.parametrize(
    ("name", "start", "y"),
    [
        ("customer_id", 1901, CLASSES),
        ("day_ticket_no", 1, CLASSES),
        ("message", 1, CLASSES),
        ("sample", 501, CLASSES.sort_values(ignore_index=True)),
        ("sample", 501, PRICES),
        ("sample", 1, np.arange(ROW_COUNT) + 20 * NOISE),
    ],
)
def test_load_table_drops_row_counter(load_content, name, start, y):
    assert list(load_content(pd.DataFrame({"noise": NOISE, name: np.arange(ROW_COUNT) + start, "y": y})).X) == ["noise"]
