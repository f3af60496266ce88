"""Converts the stored rows to the tables that users and the analysis read."""

import math
import sqlite3
from pathlib import Path

import pandas as pd

from tunebench.records import UNTUNED, Plan, StoredStudy
from tunebench.storage.connection import create_corruption_error, get_format_version
from tunebench.storage.plan import read_plan

KEY_COLUMNS = ["dataset", "model", "strategy", "repeat"]
TRIAL_COLUMNS = [
    *KEY_COLUMNS, "split_seed", "trial", "params", "status", "score", "best_score", "optimizer_seconds",
    "evaluation_seconds", "engine", "rows", "cost", "fold_scores", "fold_seconds", "error",
]  # fmt: skip
RUN_COLUMNS = [
    *KEY_COLUMNS, "split_seed", "status", "trials", "best_params", "best_score", "test_score", "wall_seconds",
    "optimizer_seconds", "evaluation_seconds", "cost", "planned", "machine", "error",
]  # fmt: skip
UNTUNED_COLUMNS = ["dataset", "model", "repeat", "score", "test_score", "dummy_score"]

_DTYPES = {"TEXT": "str", "INTEGER": "int64", "REAL": "float64"}


def read_tables(connection: sqlite3.Connection, path: Path | None) -> StoredStudy:
    """Read a study. Rows are in the order of its plan, which is independent of the order of execution."""
    plan = read_plan(connection, path)
    is_format_1 = get_format_version(connection) == 1
    # A study gives the same CSV files as in the release that stored it.
    added_columns = [] if is_format_1 else ["traceback"]
    try:
        trials, runs, timings = (_read_table(connection, name) for name in ("trials", "runs", "timings"))
        trials = _add_best_scores(_sort_by_plan(trials, plan, ["repeat", "trial"]))
        runs = _add_run_totals(_sort_by_plan(runs, plan, ["repeat"]), trials)
        untuned = runs[runs["strategy"] == UNTUNED]
        if is_format_1:
            untuned = untuned.assign(dummy_score=math.nan)
        else:
            untuned = untuned.merge(_read_table(connection, "dummy_scores"), how="left")
        return StoredStudy(
            plan=plan,
            trials=trials.loc[trials["strategy"] != UNTUNED, TRIAL_COLUMNS + added_columns].reset_index(drop=True),
            runs=runs.loc[runs["strategy"] != UNTUNED, RUN_COLUMNS + added_columns].reset_index(drop=True),
            untuned=untuned.rename(columns={"best_score": "score"})[UNTUNED_COLUMNS].reset_index(drop=True),
            timings=timings,
        )
    except (KeyError, TypeError, ValueError) as error:
        raise create_corruption_error(path, "its tables do not match the schema") from error


def _read_table(connection: sqlite3.Connection, table_name: str) -> pd.DataFrame:
    column_info = connection.execute(f"PRAGMA table_info({table_name})")
    dtypes = {column: _DTYPES[sql_type] for _, column, sql_type, *_ in column_info}
    rows = connection.execute(f"SELECT * FROM {table_name}").fetchall()
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)


def _sort_by_plan(table: pd.DataFrame, plan: Plan, secondary_columns: list[str]) -> pd.DataFrame:
    """Drop the rows outside `plan`, and sort the rest by its tasks and strategies, then by `secondary_columns`."""
    keys = [(task.dataset, task.model, strategy) for task in plan.tasks for strategy in (*plan.strategies, UNTUNED)]
    order = pd.DataFrame(keys, columns=KEY_COLUMNS[:3]).reset_index(names="order")
    planned_rows = table[table["repeat"] < plan.repeats].merge(order)
    return planned_rows.sort_values(["order", *secondary_columns], ignore_index=True)


def _add_best_scores(trials: pd.DataFrame) -> pd.DataFrame:
    """Add each run's running maximum over its successful full trials."""
    trials = trials.assign(best_score=trials["score"].where(trials["status"] == "ok"))
    trials["best_score"] = trials.groupby(KEY_COLUMNS)["best_score"].cummax()
    trials["best_score"] = trials.groupby(KEY_COLUMNS)["best_score"].ffill()
    return trials


def _add_run_totals(runs: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Add each run's status, its best trial, its machines, and its sums over the trials."""
    trials_by_run = trials.groupby(KEY_COLUMNS)
    totals = trials_by_run[["optimizer_seconds", "evaluation_seconds", "cost"]].sum()
    totals["trials"] = trials_by_run.size()
    # idxmax returns the first of equal scores.
    best_indices = trials[trials["status"] == "ok"].groupby(KEY_COLUMNS)["score"].idxmax()
    best_trials = trials.loc[best_indices, [*KEY_COLUMNS, "params", "score"]]
    machines = pd.concat([runs, trials])[[*KEY_COLUMNS, "machine"]].drop_duplicates().sort_values("machine")
    runs = (
        runs.drop(columns="machine")
        .merge(totals.reset_index(), how="left")
        .fillna(dict.fromkeys(totals.columns, 0))
        .merge(best_trials.rename(columns={"params": "best_params", "score": "best_score"}), how="left")
        .merge(machines.groupby(KEY_COLUMNS)["machine"].agg(" + ".join).reset_index(), how="left")
    )
    return runs.assign(
        trials=runs["trials"].astype("int64"),
        status=runs["error"].isna().map({True: "ok", False: "failed"}).astype("str"),
        wall_seconds=runs["optimizer_seconds"] + runs["evaluation_seconds"],
    )
