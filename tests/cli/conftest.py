import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tunebench.cli import main
from tunebench.study.result import Result


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Return a function that runs the command line in this process, in a temporary working directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(arguments):
        monkeypatch.setattr(sys, "argv", ["tunebench", *arguments.split()])
        with pytest.raises(SystemExit) as exit_info:
            main()
        stdout, stderr = capsys.readouterr()
        return SimpleNamespace(exit_code=exit_info.value.code or 0, stdout=stdout, stderr=stderr)

    return run_command


@pytest.fixture
def skip_report(monkeypatch):
    """Write no report, which takes longer than a small study."""
    monkeypatch.setattr(Result, "write_report", lambda *args, **kwargs: None)


@pytest.fixture
def houses(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"id": range(120), "area": rng.uniform(30, 200, 120).round(1), "town": rng.choice(list("abc"), 120)}
    )
    table["price"] = (3000 * table["area"] + 90_000 * (table["town"] == "a") + rng.normal(0, 30_000, 120)).round()
    table.loc[::17, "area"] = np.nan
    table.to_csv(tmp_path / "houses.csv", index=False)
    return table
