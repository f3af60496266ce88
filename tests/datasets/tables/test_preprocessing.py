import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

UNPICKLE_SCRIPT = """
import pickle, sys

class ImportBlocker:
    def find_spec(self, name, path, target=None):
        if name in ("tunebench", "pyarrow"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, ImportBlocker())
import numpy as np, pandas as pd

for preprocessor, columns, expected in pickle.load(sys.stdin.buffer):
    preprocessor = pickle.loads(pickle.dumps(preprocessor))
    raw = pd.DataFrame(columns)
    np.testing.assert_array_equal(preprocessor.transform(raw), expected)
    np.testing.assert_array_equal(preprocessor.transform(raw.drop(columns=["y", "id"]).iloc[:, ::-1]), expected)
    for row in range(8):
        single_row = pd.DataFrame([raw.iloc[row].to_dict()])
        np.testing.assert_array_equal(preprocessor.transform(single_row), expected[[row]])
"""


def test_preprocessor_unpickles_without_tunebench_or_pyarrow(load_content, orders, tmp_path):
    frame = orders.assign(
        id=range(40),
        paid=pd.array([True, None, False, True] * 10, "boolean"),
        garage=pd.Categorical(["None", "Small", "NA", None, "?"] * 8),
        drive=["2WD", "4WD", "4WD", "2WD"] * 10,
        power=["?", *map(str, range(300, 105, -5))],
        shipped=["31/01/2024", "-", "01/02/2024", "02/03/2024"] * 10,
        revenue=["$1.5M", "$800K", "$950", "$1,200.50"] * 10,
        opened=["08:30", "2:15 PM", "?", "23:59:30"] * 10,
        seen=pd.date_range("2024-01-01", periods=40, freq="7h"),
    )
    cases = []
    for suffix, read_frame in {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".xlsx": pd.read_excel}.items():
        dataset = load_content(frame, suffix)
        assert set(frame) - set(dataset.X) == {"id", "y"}
        fitted = clone(dataset.preprocessor).fit(dataset.X)
        raw = read_frame(tmp_path / f"table{suffix}")
        np.testing.assert_array_equal(fitted.transform(raw), fitted.transform(dataset.X))
        cases.append((fitted, raw.to_dict("list"), fitted.transform(dataset.X)))
    command = [sys.executable, "-W", "error", "-c", UNPICKLE_SCRIPT]
    result = subprocess.run(command, input=pickle.dumps(cases), capture_output=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr.decode()


def test_preprocessor_imputes_from_training_rows_only(load_content, orders):
    dataset = load_content(orders)
    fitted = dataset.preprocessor.fit(dataset.X[20:])
    assert fitted.transform(dataset.X[4:5])[0, 0] == orders.net_price[20:].median()


@pytest.mark.filterwarnings("error")
def test_preprocessor_limits_categories_and_accepts_new_ones(load_content):
    dataset = load_content(pd.DataFrame({"town": [f"town {row % 51}" for row in range(204)], "y": [0, 1] * 102}))
    matrix = dataset.preprocessor.fit(dataset.X).transform(pd.DataFrame({"town": ["elsewhere", np.nan]}))
    assert matrix.shape == (2, 30)
    assert matrix.sum(axis=1).tolist() == [1, 1]


def test_preprocessor_distinguishes_category_named_none(load_content, orders):
    dataset = load_content(orders.assign(garage=["None", "Small", "Large", "Small"] * 10)[["garage", "y"]])
    assert dataset.X.garage[0] == "None"
    assert dataset.preprocessor.fit_transform(dataset.X)[:3].tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]
