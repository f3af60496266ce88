import numpy as np
import pandas as pd
import pytest

from tunebench.exceptions import DataError


@pytest.mark.parametrize(
    ("values", "task", "kind", "dtype", "expected_note"),
    [
        (["a", "b"] * 19 + ["a", "rare"], None, "classification", "U", ""),
        ([True, False] * 20, None, "classification", "b", ""),
        ([0.0, 1.0] * 20, None, "classification", "i", ""),
        ([1, 2, 3, 4] * 10, None, "classification", "i", "task='regression'"),
        ([1, 2, 3, 4] * 10, "regression", "regression", "f", ""),
        (list(range(20)) * 2, None, "regression", "f", "task='classification'"),
        (list(range(20)) * 2, "classification", "classification", "i", ""),
        ([0.5, 1.5, 2.0, 7.25] * 10, None, "regression", "f", ""),
        (["1", "2", "3", "4", "5+"] * 8, "classification", "classification", "U", "as categories"),
    ],
)
def test_read_target_infers_kind_and_preserves_labels(load_content, orders, values, task, kind, dtype, expected_note):
    dataset = load_content(orders.assign(y=values), task=task)
    assert (dataset.kind, dataset.y.dtype.kind, dataset.y.tolist()) == (kind, dtype, values)
    assert (expected_note in dataset.notes[0]) if expected_note else not dataset.notes


@pytest.mark.parametrize(
    ("values", "task", "message"),
    [
        ("a", None, "no other value"),
        (None, None, "has 0 rows"),
        (["a", "b"] * 20, "regression", "'a' in line 2 .* needs numbers"),
        ([1, 2.5] * 20, "classification", "'2.5' in line 3 .* task='regression'"),
        ([f"text {row}" for row in range(40)], None, "too many to be classes"),
        (["2024-01-01", "2024-01-02"] * 20, None, "holds dates"),
        ([*range(39), "unsold"], None, "'unsold' in line 41"),
    ],
)
def test_read_target_rejects_unusable_column(load_content, orders, values, task, message):
    with pytest.raises(DataError, match=message):
        load_content(orders.assign(y=values), task=task)


@pytest.mark.parametrize("marker", ["", "NA", "?"])
@pytest.mark.parametrize("labels", [["yes", "no"], ["Y", "N"], [0, 1]])
def test_read_target_drops_and_counts_missing_values(load_content, orders, marker, labels):
    dataset = load_content(orders.assign(y=[marker, marker, *labels * 19]))
    assert dataset.y.tolist() == labels * 19
    assert dataset.X.grams.tolist() == orders.grams[2:].tolist()
    assert "Dropped 2 of 40 rows, which have no 'y'." in dataset.notes


@pytest.mark.parametrize(
    ("labels", "keep"), [(["None", "Mild"], []), (["NA", "EU"], []), (["+", "-"], []), (["NA", "Europe"], ["y"])]
)
def test_read_target_keeps_marker_as_class_label(load_content, orders, labels, keep):
    assert load_content(orders.assign(y=labels * 20), keep=keep).y.tolist() == labels * 20


@pytest.mark.parametrize(
    "labels",
    [
        ["missing", "present", "damaged", "present"],
        ["Missing", "Found"] * 2,
        ["null", "positive", "negative", "null"],
        ["Na", "K", "Ca", "Mg"],
        ["Nat", "Ann"] * 2,
    ],
)
def test_load_table_keeps_class_spelled_like_other_classes(load_content, orders, labels):
    assert load_content(orders.assign(y=labels * 10)).y.tolist() == labels * 10


@pytest.mark.parametrize(("marker", "count"), [("null", 2), ("nan", 20), ("N/A", 20), ("NULL", 20), ("?", 20)])
def test_load_table_drops_rare_or_generated_marker(load_content, orders, marker, count):
    labels = ["cat", "dog"] * (20 - count // 2)
    assert load_content(orders.assign(y=[marker] * count + labels)).y.tolist() == labels


@pytest.mark.parametrize("labels", [list(range(500)) * 4, list(range(0, 50_000, 100)) * 2, [*range(500), 0]])
def test_load_table_notes_many_integer_classes(load_content, labels):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "y": labels})
    note = load_content(frame).notes[0]
    assert "500 distinct integers, so the task is regression; task='classification'" in note
