import csv
import io
from pathlib import Path

import pandas as pd
import pytest

from tunebench.exceptions import StorageError
from tunebench.report.files import format_csv, slugify, write_atomically


def test_write_atomically_keeps_old_file_and_removes_temporary_file_on_error(tmp_path, monkeypatch):
    def write_partial_content(path, content):
        path.write_text(content[:2].decode())
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "report.md", "old")
    monkeypatch.setattr(Path, "write_bytes", write_partial_content)
    with pytest.raises(StorageError, match=r"report\.md: No space left on device"):
        write_atomically(tmp_path / "report.md", "newer")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.md": "old"}


def test_format_csv_escapes_formulas_but_not_numbers():
    table = pd.DataFrame({"name": ["=1+1", "+a", "-a", "@a", "\t=a", "a=b", None], "score": [-0.5] * 7})
    _, *rows = csv.reader(io.StringIO(format_csv(table)))
    assert [row[0] for row in rows] == ["'=1+1", "'+a", "'-a", "'@a", "'\t=a", "a=b", ""]
    assert {row[1] for row in rows} == {"-0.5"}


@pytest.mark.parametrize(
    ("text", "expected"), [("../My Data.csv", "my-data-csv"), ("数据", "task"), ("a" * 300, "a" * 40)]
)
def test_slugify_returns_portable_file_name(text, expected):
    assert slugify(text) == expected
