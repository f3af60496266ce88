"""The default split. Each leaky table has a target that cannot be predicted, so a good score would be leakage."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

import tunebench as tb
from tunebench.exceptions import use_command_line_names


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def create_noise(rng, row_count=200):
    frame = pd.DataFrame(rng.normal(size=(row_count, 5)).round(3)).add_prefix("x")
    return frame.assign(y=rng.choice(["yes", "no"], row_count))


def create_visits(rng, identifiers, visit_count=4, name="patient_id"):
    frame = pd.concat([create_noise(rng, len(identifiers)).assign(**{name: identifiers})] * visit_count)
    frame.iloc[:, :5] += rng.normal(scale=0.05, size=(len(frame), 5))
    return frame.reset_index(drop=True)


def create_random_walk(rng):
    dates = pd.date_range("2020-01-01", periods=400)
    return pd.DataFrame({"date": dates, "x": rng.normal(size=400), "y": rng.normal(size=400).cumsum()})


def score_nearest_neighbour(X, y, **options):
    space = {"n_neighbors": [1]}
    result = tb.compare(KNeighborsClassifier(), space, X, y, ["grid-loop"], repeats=3, n_jobs=1, **options)
    return result.runs[["best_score", "test_score"]].mean()


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_compare_keeps_copies_together(rng, convert):
    frame = pd.concat([create_noise(rng)] * 3)
    assert score_nearest_neighbour(convert(frame.drop(columns="y").to_numpy()), frame.y).max() < 0.62


@pytest.mark.parametrize("options", [{"split": "random"}, {"cv": KFold(3, shuffle=True)}, {"groups": range(600)}])
def test_compare_explicit_split_overrides_detection(rng, options):
    frame = pd.concat([create_noise(rng)] * 3)
    assert score_nearest_neighbour(frame.drop(columns="y"), frame.y, **options).min() > 0.8


def test_compare_groups_data_frame_by_identifier_in_index(rng):
    frame = create_visits(rng, range(200)).set_index("patient_id")
    assert score_nearest_neighbour(frame.drop(columns="y"), frame.y).max() < 0.62


def test_load_table_finds_copies_with_distinct_row_identifiers(rng, load_content):
    dataset = load_content(pd.concat([create_noise(rng)] * 2).assign(id=range(400)))
    assert dataset.copies.tolist() == [*range(200)] * 2
    assert "200 of the 400 rows are copies" in dataset.split_reason


@pytest.mark.parametrize(
    ("name", "identifiers"),
    [
        ("patient_id", [f"P{index}" for index in range(150)]),
        ("SubjectID", range(12)),
        ("userId", [10**17 + index for index in range(150)]),
        ("name", [f"person {index}" for index in range(150)]),
        ("animal", range(150)),
    ],
)
@pytest.mark.parametrize("drop", [False, True])
def test_load_table_groups_by_repeated_identifier(rng, load_content, name, identifiers, drop):
    dataset = load_content(create_visits(rng, identifiers, name=name), drop=[name] * drop)
    assert pd.factorize(dataset.groups)[0].tolist() == [*range(len(identifiers))] * 4
    assert name not in dataset.X
    assert repr(name) in dataset.split_reason
    assert repr(name) not in "".join(dataset.notes)


def test_load_table_groups_by_scattered_integers_and_keeps_them_as_feature(rng, load_content):
    frame = create_visits(rng, rng.choice(10**6, 150, replace=False), name="mrn")
    dataset = load_content(frame)
    assert pd.factorize(dataset.groups)[0].tolist() == [*range(150)] * 4
    assert "mrn" in dataset.X
    assert "'patient_id'" in load_content(frame.assign(patient_id=[*range(150)] * 4)).split_reason


def test_load_table_prefers_coarser_identifier_and_separates_missing_ones(rng, load_content):
    frame = create_visits(rng, [f"P{index}" for index in range(100)]).assign(visit_id=[*range(200)] * 2)
    frame.loc[[0, 1], "patient_id"] = [None, "NA"]
    assert len(set(load_content(frame).groups)) == 102


def test_load_table_ignores_categories_measurements_and_irrelevant_dates(rng, load_content):
    frame = create_noise(rng, 1000).assign(
        state=rng.choice([f"state {index}" for index in range(50)], 1000),
        region_id=rng.integers(12, size=1000),
        age=rng.integers(18, 80, 1000),
        date=pd.date_range("2020-01-01", periods=1000),
    )
    frame.iloc[:, :5] += frame[["age"]].to_numpy() / 4
    frame["y"] = frame.age / 10 + frame.region_id / 3 + frame.state.str[-1].astype(int) / 2 + rng.normal(size=1000)
    dataset = load_content(frame)
    assert (dataset.groups, dataset.times, dataset.copies) == (None, None, None)
    assert dataset.split_reason.startswith("Split: random")


@pytest.mark.parametrize("is_classification", [False, True])
def test_load_table_splits_by_date_of_drift(rng, load_content, is_classification):
    frame = create_random_walk(rng)
    frame["y"] = frame.y > frame.y.median() if is_classification else frame.y
    dataset = load_content(frame.assign(born=rng.permutation(frame.date)).sample(frac=1, random_state=0))
    assert dataset.times.tolist() == [*range(400)]
    assert dataset.X.x.tolist() == frame.x.tolist()
    assert "drifts along 'date'" in dataset.split_reason


def test_load_table_puts_rows_without_date_first(rng, load_content):
    frame = create_random_walk(rng)
    frame.loc[[300, 399], "date"] = None
    dataset = load_content(frame)
    assert dataset.times[dataset.X.date.isna()].tolist() == [0, 0]


def test_load_table_splits_panel_by_time(rng, load_content):
    walk = create_random_walk(rng).head(50)
    panel = pd.concat([walk.assign(store_id=index, y=walk.y + rng.normal(size=50)) for index in range(40)])
    dataset = load_content(panel)
    assert dataset.groups is None
    assert dataset.times.max() == 49


def test_load_table_does_not_mistake_clustered_visits_for_drift(rng, load_content):
    first_visits = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=60), "D")
    dataset = load_content(create_visits(rng, range(60), 10).assign(date=np.tile(first_visits, 10)))
    assert dataset.times is None


def test_load_table_split_random_and_time_override_detection(rng, load_content):
    frame = create_random_walk(rng).assign(step=np.arange(400)[::-1] // 2)
    assert load_content(frame, split="random").times is None
    assert load_content(frame, time="step").times.max() == 199
    with pytest.raises(tb.ConfigError, match="both random and by time 'step'"):
        load_content(frame, time="step", split="random")


def test_compare_names_split_argument_in_note_and_error(rng):
    frame = pd.concat([create_noise(rng, 30)] * 3)
    arguments = (KNeighborsClassifier(), {"n_neighbors": [1]}, frame.drop(columns="y"), frame.y, ["grid-loop"])
    (task,) = tb.compare(*arguments, repeats=1, n_jobs=1).stored.plan.tasks
    assert task.notes[-1].endswith("use split='random'.")
    with pytest.raises(tb.ConfigError, match="Omit split='random'"):
        tb.compare(*arguments, split="random", groups=range(90))


def test_load_table_names_split_flag_on_command_line(rng, load_content):
    with use_command_line_names():
        assert load_content(create_random_walk(rng)).split_reason.endswith("use --split random.")
