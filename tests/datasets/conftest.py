import numpy as np
import pandas as pd
import pytest

from tunebench.datasets.tables import load_table


@pytest.fixture
def orders():
    """Forty rows with every type of column, and missing values."""
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 40), "D")
    frame = pd.DataFrame(
        {
            "shop": rng.choice(["Old Town", "Harbour", "Airport"], 40),
            "net_price": rng.normal(500, 3000, 40).round(2),
            "ordered": days.strftime("%Y-%m-%d"),
            "grams": rng.integers(1000, 9000, 40),
            "member": rng.random(40) > 0.5,
            "y": rng.choice(["kept", "returned"], 40),
        }
    )
    for row, name in enumerate(["shop", "net_price", "ordered"], start=3):
        frame.loc[row, name] = np.nan
    return frame


@pytest.fixture
def load_content(tmp_path):
    """Return a function that saves a DataFrame or text as a file and loads it, by default with the target `y`."""

    def save_and_load(content, suffix=".csv", **options):
        path = tmp_path / f"table{suffix}"
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            writers = {".csv": content.to_csv, ".parquet": content.to_parquet, ".xlsx": content.to_excel}
            writers[suffix](path, index=False)
        return load_table(path, **{"target": "y", **options})

    return save_and_load
