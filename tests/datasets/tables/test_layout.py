import numpy as np
import pandas as pd
import pytest

from tunebench.exceptions import DataError

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {"region": RNG.choice(["north", "south"], 60), "x": RNG.integers(1, 50, 60), "y": RNG.integers(1000, 9999, 60)}
)
LINES = FRAME.to_csv(index=False).splitlines()


def edit_lines(templates):
    """Return the file's text, with the given 1-based lines formatted from their three fields."""
    return "".join(
        templates.get(line_number, "{},{},{}").format(*line.split(",")) + "\n"
        for line_number, line in enumerate(LINES, start=1)
    )


@pytest.mark.parametrize(
    ("templates", "message"),
    [
        ({11: '"{},{},{}', 51: '"{},{},{}'}, "quote in line 11 .* line 51"),
        ({11: '"{},{},{}', 51: '{}",{},{}'}, "quote in line 11 .* line 51"),
        ({11: '{},{},"{}', 12: '{},{},{}"'}, "quote in line 11 .* line 12"),
        ({11: '",{1},{2}', 12: '",{1},{2}'}, "quote in line 11 .* line 12"),
        ({11: '"{},{},{}', 20: '{},{},{}"'}, "quote in line 11 .* line 20"),
        ({2: '"{},{},{}', 61: '{}",{},{}'}, "quote in line 2 .* line 61"),
        ({11: '{},"{},{}'}, "quote in line 11 .* never closed"),
        ({11: '"{},{}",{}'}, "too few values in line 11"),
        ({6: "{0},{2}"}, "too few values in line 6 of table.csv: 2, expected 3"),
        ({61: "{0},{2}"}, "too few values in line 61"),
        ({6: "{0}"}, "too few values in line 6"),
        ({3: '"a,\nb",{1},{2}', 6: '"c,d",{2}'}, "too few values in line 7"),
        ({3: "{},{},", 6: "{},{},5,"}, "more values than column names in line 6"),
    ],
)
def test_load_table_rejects_malformed_row(load_content, templates, message):
    with pytest.raises(DataError, match=message):
        load_content(edit_lines(templates))


@pytest.mark.parametrize(
    "text", ["two\nlines", "12 Main St, Apt 4, rear\nSpringfield, IL", 'a "quote",\n\nb,c,d\ne', '5" pipe', "a\n"]
)
@pytest.mark.parametrize("row_slice", [slice(3, 3), slice(None)])
def test_load_table_reads_multiline_text(load_content, text, row_slice):
    frame = FRAME.copy()
    frame.loc[row_slice, "region"] = text
    dataset = load_content(frame, keep=["region"])
    assert dataset.y.tolist() == FRAME.y.tolist()
    assert dataset.X.region[3] == text.strip()


def test_load_table_ignores_trailing_separator(load_content):
    assert load_content(edit_lines({6: "{},{},{},"})).y.tolist() == FRAME.y.tolist()


def test_load_table_skips_repeated_header(load_content):
    assert load_content("\n".join([*LINES[:30], LINES[0], *LINES[30:]])).y.tolist() == FRAME.y.tolist()


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME[["x", "y"]],
        pd.DataFrame(RNG.normal(size=(60, 3))),
        pd.DataFrame(RNG.integers(0, 2, (60, 5))),
        pd.DataFrame(RNG.choice(["red", "green", "blue"], (60, 3))),
        FRAME.assign(region=["east", *FRAME.region[1:]], z=0.5),
        FRAME.assign(region=pd.date_range("2024-01-01", periods=60), x=FRAME.x.map("${}".format)),
    ],
)
def test_load_table_rejects_missing_header(load_content, frame):
    with pytest.raises(DataError, match="no header: the values in line 1 "):
        load_content(frame.to_csv(index=False, header=False))


@pytest.mark.parametrize(
    "names",
    [(0, 1, 2), (1, 2, 3), (2019, 2020, 2021), (1990, 2005, 2010), (400.5, 402.1, 407.7), (0, 1, "y"), ("id", 7, 3)],
)
@pytest.mark.parametrize("high", [3, 50])
def test_load_table_accepts_numeric_header(load_content, names, high):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, high, (60, 3)), columns=names)
    assert load_content(frame, target=str(names[-1])).y.tolist() == frame[names[-1]].tolist()


@pytest.mark.parametrize("names", [("region", 2019, 2020), (0, 1, 2)])
def test_load_table_accepts_numeric_header_beside_text(load_content, names):
    assert load_content(FRAME.set_axis(names, axis=1), target=str(names[-1])).y.tolist() == FRAME.y.tolist()
