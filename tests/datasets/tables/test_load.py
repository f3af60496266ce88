import numpy as np
import pandas as pd
import pytest

from tunebench.datasets.dataset import Dataset
from tunebench.datasets.subset import subsample_dataset
from tunebench.exceptions import ConfigError, DataError, use_command_line_names


def test_load_table_groups_are_exact_and_excluded_from_features(load_content, orders):
    patients = [10**17 + row // 4 for row in range(40)]
    dataset = load_content(orders.assign(patient=patients), groups="Patient")
    assert dataset.groups.tolist() == patients
    assert "patient" not in dataset.X


def test_load_table_time_sorts_stably_and_ranks_rows(load_content, orders):
    frame = orders.assign(day=["13/01/2024", "02/02/2023", "01/03/2024", "02/02/2023"] * 10, team=list("abcde") * 8)
    order = [*range(1, 40, 2), *range(0, 40, 4), *range(2, 40, 4)]
    dataset = load_content(frame, time="day", groups="team")
    assert dataset.times.tolist() == [0] * 20 + [1] * 10 + [2] * 10
    assert dataset.X.grams.tolist() == frame.grams[order].tolist()
    assert dataset.y.tolist() == frame.y[order].tolist()
    assert dataset.groups.tolist() == frame.team[order].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "shop"}, "line 5 .* groups='shop' needs a value"),
        ({"time": "ordered"}, "line 7 .* time='ordered' needs a value"),
        ({"time": "member"}, "time='member' needs numbers or dates"),
        ({"groups": "site"}, "is constant"),
    ],
)
def test_load_table_rejects_invalid_split_column(load_content, orders, options, message):
    with pytest.raises(DataError, match=message):
        load_content(orders.assign(site="north"), **options)


def test_load_table_rows_selects_seeded_subset_in_file_order(load_content, orders):
    expected_indices = np.sort(np.random.RandomState(42).permutation(40)[:15])
    dataset = load_content(orders, rows=15)
    assert dataset.X.grams.tolist() == orders.grams[expected_indices].tolist()
    assert dataset.y.tolist() == orders.y[expected_indices].tolist()
    assert dataset.notes == ("Used a random 15 of the 40 rows (rows).",)


def test_subsample_dataset_keeps_arrays_aligned():
    values = np.arange(50)
    dataset = Dataset("counter", values[:, None], values, "regression", groups=values, times=values)
    subset = subsample_dataset(dataset, 12)
    assert len(subset.y) == 12
    assert subset.X[:, 0].tolist() == subset.y.tolist() == subset.groups.tolist() == subset.times.tolist()
    assert subsample_dataset(dataset, 50) is dataset


@pytest.mark.parametrize(
    ("options", "python_message", "command_line_message"),
    [
        ({"target": None}, "target='NAME'. Columns: shop, net_price", "--target NAME. Columns: shop, net_price"),
        ({"drop": ["Y"]}, "target='y' conflicts with drop='y'", "--target y conflicts with --drop y"),
        ({"time": "y"}, "target='y' conflicts with time='y'", "--target y conflicts with --time y"),
        (
            {"drop": "shop", "keep": "SHOP"},
            "drop='shop' conflicts with keep='shop'",
            "--drop shop conflicts with --keep shop",
        ),
        ({"sheet": "Q1 data"}, "sheet='Q1 data' is for xlsx", "--sheet 'Q1 data' is for xlsx"),
        ({"encoding": "utf-9"}, "encoding='utf-9' is unknown", "--encoding utf-9 is unknown"),
        ({"rows": 3}, "rows=3 is too few", "--rows 3 is too few"),
        ({"split": "time"}, "^split cannot be 'time'", "^--split cannot be 'time'"),
    ],
)
def test_load_table_config_error_names_argument_or_flag(
    load_content, orders, options, python_message, command_line_message
):
    with pytest.raises(ConfigError, match=python_message):
        load_content(orders, **options)
    with use_command_line_names(), pytest.raises(ConfigError, match=command_line_message):
        load_content(orders, **options)


@pytest.mark.parametrize(
    ("cells", "options", "python_message", "command_line_message"),
    [
        (["1,250", "2,500"], {}, r"decimal='\.' or decimal=','$", r"--decimal \. or --decimal ,$"),
        (
            ["01/02/2024", "02/03/2024"],
            {},
            "dates='day-first' or dates='month-first'",
            "--dates day-first or --dates month-first",
        ),
        (["1", "2", "3", "4", "many"], {}, "drop='x', .* keep='x'", "--drop x, .* --keep x"),
        (["a", ""], {"groups": "x"}, "groups='x' needs a value", "--groups x needs a value"),
        (["a", "b"], {"target": "x", "task": "regression"}, "task='regression' needs", "--task regression needs"),
    ],
)
def test_load_table_data_error_names_argument_or_flag(
    load_content, cells, options, python_message, command_line_message
):
    frame = pd.DataFrame({"x": cells * 6, "y": [0, 1] * 3 * len(cells)})
    with pytest.raises(DataError, match=python_message):
        load_content(frame, **options)
    with use_command_line_names(), pytest.raises(DataError, match=command_line_message):
        load_content(frame, **options)


def test_load_table_notes_name_argument_or_flag(load_content, orders):
    frame = orders.assign(y=[1, 2, 3, 4] * 10, **{"order\nid": range(40)})
    kind_note, exclusion_note = load_content(frame).notes
    assert kind_note.endswith("task='regression' overrides that.")
    assert exclusion_note.endswith("pass keep='order id'.")
    with use_command_line_names():
        kind_note, exclusion_note = load_content(frame).notes
    assert kind_note.endswith("--task regression overrides that.")
    assert exclusion_note.endswith("pass --keep 'order id'.")


def test_load_table_suggests_nearest_column_name(load_content, orders):
    with pytest.raises(ConfigError, match=r"Column 'Shops' is not in table.csv. Did you mean 'shop'\? Columns: shop, "):
        load_content(orders, target="Shops")
