import csv
import io
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from tunebench.datasets.tables import load_table


def read_output(text):
    return pd.read_csv(io.StringIO(text), dtype=str, na_filter=False)


def get_predictions(result):
    assert result.exit_code == 0, result.stderr
    return read_output(result.stdout).prediction.astype(float).tolist()


@pytest.fixture
def orders(tmp_path):
    """Save a linear model of `y = price + 100 * (shop is café) + days since 2024-01-01`, and return its table."""
    rng = np.random.default_rng(0)
    days = rng.integers(0, 300, 40)
    frame = pd.DataFrame(
        {
            "net_price": rng.uniform(-50, 50, 40).round(3),
            "shop": rng.choice(["café", "007", "port"], 40),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y"),
        }
    )
    frame["y"] = frame.net_price + 100 * (frame.shop == "café") + days
    frame.to_csv(tmp_path / "orders.csv", index=False)
    dataset = load_table(tmp_path / "orders.csv", target="y")
    model = make_pipeline(dataset.preprocessor, LinearRegression()).fit(dataset.X, dataset.y)
    joblib.dump(model, tmp_path / "model.joblib")
    return frame


def test_predict_copies_input_columns_in_order(run_cli, orders):
    text = (
        "id,SHOP,Net Price,day,prediction\n"
        '003,Café,"-$1,200.50",01/02/2024,\n'
        "001,007,1.50,2024-01-02,NA\n"
        "Total,port,-1199,1 Jan 2024,old\n"
    )
    Path("new.csv").write_text(text)
    output = read_output(run_cli("predict model.joblib new.csv").stdout)
    pd.testing.assert_frame_equal(output.iloc[:, :-1], read_output(text))
    assert output.prediction_2.astype(float).tolist() == pytest.approx([-1200.5 + 100 + 31, 2.5, -1199])


@pytest.mark.parametrize(
    ("arguments", "write_table"),
    [
        ("new.tsv", lambda frame: frame.to_csv("new.tsv", sep="\t")),
        ("new.csv.gz", lambda frame: frame.to_csv("new.csv.gz")),
        ("new.csv", lambda frame: frame.to_csv("new.csv", sep=";", decimal=",")),
        ("new.csv --encoding cp1252", lambda frame: frame.to_csv("new.csv", encoding="cp1252")),
        ("new.parquet --decimal ,", lambda frame: frame.to_parquet("new.parquet")),
        ("new.xlsx --sheet data --decimal ,", lambda frame: frame.to_excel("new.xlsx", sheet_name="Data")),
        (
            "new.csv --dates month-first",
            lambda frame: frame.assign(day=frame.day.str.replace(r"(..)/(..)", r"\2/\1", n=1, regex=True)).to_csv(
                "new.csv"
            ),
        ),
    ],
)
def test_predict_reads_every_format(run_cli, orders, arguments, write_table):
    write_table(orders)
    assert get_predictions(run_cli(f"predict model.joblib {arguments}")) == pytest.approx(orders.y.tolist())


def test_predict_escapes_formulas_but_not_numbers(run_cli, orders):
    formulas, literals = ["=1+1", "@x", "-2+3", "+cmd|a", "-A1"], ["-5", "-1.234,5", "-$3", "+4%", "-1e-3", "-"]
    orders.head(11).assign(**{"=note": formulas + literals}).to_csv("new.csv", index=False)
    rows = csv.reader(io.StringIO(run_cli("predict model.joblib new.csv").stdout))
    assert [row[4] for row in rows] == [f"'{cell}" for cell in ["=note", *formulas]] + literals


def test_predict_keeps_rows_of_empty_cells(run_cli, orders):
    Path("new.csv").write_text("net_price,shop,day\n,,\n5,port,01/01/2024\n\n6,port,01/01/2024\n,,\n")
    output = read_output(run_cli("predict model.joblib new.csv").stdout)
    assert output.net_price.tolist() == ["", "5", "6", ""]
    assert output.prediction.astype(float).tolist()[1:3] == pytest.approx([5, 6])


def test_predict_writes_new_file(run_cli, orders):
    result = run_cli("predict model.joblib orders.csv --out results/new.csv")
    assert (result.exit_code, result.stdout) == (0, "")
    assert pd.read_csv("results/new.csv").prediction.tolist() == pytest.approx(orders.y.tolist())


def test_predict_probabilities_of_model_without_column_names(run_cli):
    X, y = load_iris(return_X_y=True)
    model = LogisticRegression(max_iter=1000).fit(X, y)
    joblib.dump(model, "iris.joblib")
    pd.DataFrame(X, columns=list("abcd")).assign(species="unknown").to_csv("iris.csv")
    output = pd.read_csv(io.StringIO(run_cli("predict iris.joblib iris.csv --probabilities").stdout))
    np.testing.assert_array_equal(output.prediction, model.predict(X))
    np.testing.assert_allclose(output[[f"probability_{label}" for label in range(3)]], model.predict_proba(X))
    pd.DataFrame(X, columns=list("abcd")).assign(id=range(150)).to_csv("iris.csv")
    assert "exactly 4 numeric columns" in run_cli("predict iris.joblib iris.csv").stderr


def test_predict_with_model_from_first_release(run_cli, orders):
    date_steps = make_pipeline(
        FunctionTransformer(pd.DataFrame.apply, kw_args={"func": pd.to_datetime, "format": "%d/%m/%Y", "utc": True}),
        FunctionTransformer(pd.DataFrame.sub, kw_args={"other": pd.Timestamp("1899-12-30", tz="UTC")}),
        FunctionTransformer(pd.DataFrame.truediv, kw_args={"other": pd.Timedelta(days=1)}),
    )
    preprocessor = ColumnTransformer(
        [
            ("numbers0", "passthrough", ["net_price"]),
            ("dates1", date_steps, ["day"]),
            ("categories", make_pipeline(OneHotEncoder(sparse_output=False)), ["shop"]),
        ]
    )
    joblib.dump(make_pipeline(preprocessor, LinearRegression()).fit(orders.drop(columns="y"), orders.y), "old.joblib")
    Path("new.csv").write_text("Shop,net price,day\nCAFÉ,$5,01/02/2024\n007,$6,02/01/2024\n")
    assert get_predictions(run_cli("predict old.joblib new.csv")) == pytest.approx([5 + 100 + 31, 6 + 1])
    Path("new.csv").write_text("shop,net_price,day\nport,5,01/02/2024\nport,six,02/01/2024\n")
    assert "'six' in line 3" in run_cli("predict old.joblib new.csv").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.joblib orders.csv", "Cannot read absent.joblib"),
        ("orders.csv model.joblib", "is not a model"),
        ("list.joblib orders.csv", "is not a model"),
        ("model.joblib absent.csv", "Cannot read absent.csv"),
        ("model.joblib orders.csv --probabilities", "no probabilities"),
        ("model.joblib orders.csv --dates first", "--dates cannot be 'first'"),
        ("model.joblib no_shop.csv", "needs: 'shop'"),
        ("model.joblib bad_cell.csv --out new.csv", "'net_price' has 'cheap' in line 4"),
        ("model.joblib orders.csv --out orders.csv", "orders.csv exists"),
        ("absent.joblib orders.csv --out no_shop.csv", "no_shop.csv exists"),
        ("model.joblib orders.csv --out new.xlsx", "the output is CSV"),
        ("model.joblib orders.csv --out orders.csv/new.csv", "Cannot write"),
    ],
)
def test_predict_reports_error_and_changes_no_file(run_cli, orders, arguments, message):
    joblib.dump([1], "list.joblib")
    orders.drop(columns="shop").to_csv("no_shop.csv", index=False)
    orders.assign(net_price=[1, 2, "cheap", *range(37)]).to_csv("bad_cell.csv", index=False)
    expected = {path: path.read_bytes() for path in Path().iterdir()}
    result = run_cli(f"predict {arguments}")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == expected
