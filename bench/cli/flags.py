"""The options of the commands. None means "not given", so that a study file's value or the default applies."""

from pathlib import Path
from typing import Annotated, Any

import typer

DATA_PANEL, TABLE_PANEL, SEARCH_PANEL, EXECUTION_PANEL = (
    "Data and model",
    "Table files",
    "Search",
    "Execution and output",
)


def declare_option(flag: str, metavar: str, panel: str | None, help_text: str, default_text: str | None = None) -> Any:
    """Declare an option. `default_text` appears in the help only, and does not set the value."""
    return typer.Option(
        flag, metavar=metavar, rich_help_panel=panel, help=help_text, show_default=default_text or False
    )


StudyFile = Annotated[
    Path | None,
    typer.Argument(metavar="[STUDY.toml]", help="A TOML study file. Options on the command line override its keys."),
]

Datasets = Annotated[
    list[str] | None,
    declare_option(
        "--dataset",
        "NAME|FILE",
        DATA_PANEL,
        "A built-in dataset or test function, or a CSV, TSV, Parquet or xlsx file. Repeatable.",
        "iris, digits, california-2k, mnist-2k",
    ),
]
Dataset = Annotated[
    list[str] | None,
    declare_option(
        "--dataset",
        "NAME|FILE",
        DATA_PANEL,
        "A built-in dataset, or a CSV, TSV, Parquet or xlsx file. Required, unless the study file has one.",
    ),
]
Models = Annotated[
    list[str] | None,
    declare_option(
        "--model",
        "NAME",
        DATA_PANEL,
        "A built-in model, or a model of the study file. Each model on each dataset is a task. Repeatable.",
        "svm",
    ),
]
Model = Annotated[
    list[str] | None,
    declare_option("--model", "NAME", DATA_PANEL, "A built-in model, or a model of the study file.", "svm"),
]
Scoring = Annotated[
    str | None,
    declare_option(
        "--scoring",
        "NAME",
        DATA_PANEL,
        "A scikit-learn scorer name. For a table file with imbalanced classes, the default is balanced_accuracy.",
        "accuracy or R²",
    ),
]
Rows = Annotated[
    int | None,
    declare_option(
        "--rows", "N", DATA_PANEL, "Use a random subsample of N rows, the same on every invocation.", "all rows"
    ),
]
DataDirectory = Annotated[
    Path | None,
    declare_option(
        "--data-dir",
        "DIR",
        DATA_PANEL,
        "A directory that contains mnist.npz, for more than 10,000 MNIST images.",
        "download from OpenML",
    ),
]

Target = Annotated[
    str | None, declare_option("--target", "COLUMN", TABLE_PANEL, "The column to predict. Required for a table file.")
]
Task = Annotated[
    str | None,
    declare_option(
        "--task", "KIND", TABLE_PANEL, "The task type: classification or regression.", "inferred from the target"
    ),
]
Drop = Annotated[
    list[str] | None, declare_option("--drop", "COLUMN", TABLE_PANEL, "Exclude a column from the features. Repeatable.")
]
Keep = Annotated[
    list[str] | None,
    declare_option(
        "--keep",
        "COLUMN",
        TABLE_PANEL,
        "Use a column that would be excluded, such as an identifier or suspected target leakage, or read a column "
        "that mixes numbers and text as categorical. Repeatable.",
    ),
]
Groups = Annotated[
    str | None,
    declare_option(
        "--groups",
        "COLUMN",
        TABLE_PANEL,
        "A column of group labels. No group is on both sides of a split, and the column is not a feature.",
    ),
]
Time = Annotated[
    str | None,
    declare_option(
        "--time",
        "COLUMN",
        TABLE_PANEL,
        "A column of dates or numbers that orders the rows. Models are scored only on later rows.",
    ),
]
Split = Annotated[
    str | None,
    declare_option(
        "--split",
        "auto|random",
        TABLE_PANEL,
        "auto splits by duplicate rows, groups or time where the data requires it. random disables that detection.",
        "auto",
    ),
]
PositiveClass = Annotated[
    str | None,
    declare_option(
        "--positive-class",
        "LABEL",
        TABLE_PANEL,
        "The positive class of a binary scorer such as f1, precision or recall.",
        "1 if it is a class, else the rarer",
    ),
]
Decimal = Annotated[
    str | None,
    declare_option(
        "--decimal",
        "MARK",
        TABLE_PANEL,
        "The decimal separator, '.' or ','. Needed if the file is ambiguous.",
        "detected",
    ),
]
Dates = Annotated[
    str | None,
    declare_option(
        "--dates",
        "ORDER",
        TABLE_PANEL,
        "The field order of dates: day-first, month-first or year-first. Needed if a column is ambiguous.",
        "detected",
    ),
]
Encoding = Annotated[
    str | None,
    declare_option(
        "--encoding", "NAME", TABLE_PANEL, "The encoding of a text file, such as cp1252 or utf-16.", "UTF-8"
    ),
]
Sheet = Annotated[
    str | None,
    declare_option(
        "--sheet", "NAME", TABLE_PANEL, "The worksheet of an xlsx file.", "the first with the target column"
    ),
]
KeepAllRows = Annotated[
    bool, declare_option("--keep-all-rows", "", TABLE_PANEL, "Read rows that look like totals or comments as data.")
]

Strategies = Annotated[
    list[str] | None,
    declare_option(
        "--strategy",
        "NAME",
        SEARCH_PANEL,
        "A strategy name, a label from the study file, or 'all' for every installed strategy. Repeatable.",
        "the seven that 'tunebench list' marks",
    ),
]
Strategy = Annotated[
    list[str] | None,
    declare_option("--strategy", "NAME", SEARCH_PANEL, "A strategy name, or a label from the study file.", "optuna"),
]
FromStudy = Annotated[
    Path | None,
    declare_option(
        "--from-study",
        "DIR",
        SEARCH_PANEL,
        "Use the strategy that the study in DIR recommends for this task, or overall if it lacks this task. "
        "Cannot be combined with --strategy.",
    ),
]
Budget = Annotated[
    str | None,
    declare_option(
        "--budget",
        "N",
        SEARCH_PANEL,
        "The budget of each search, in trials (30), fits (90fits) or seconds (20s). At most 100,000 trials.",
        "30",
    ),
]
Repeats = Annotated[
    int | None,
    declare_option(
        "--repeats",
        "N",
        SEARCH_PANEL,
        "The number of runs of each strategy on each task, each with a different split. At most 10,000.",
        "10",
    ),
]
UntilDecided = Annotated[
    bool,
    declare_option(
        "--until-decided",
        "",
        SEARCH_PANEL,
        "Treat --repeats as a maximum, and stop when a sequential test reaches a verdict.",
    ),
]
SearchRows = Annotated[
    int | None,
    declare_option(
        "--search-rows", "N", SEARCH_PANEL, "Search on a subsample of N rows, then refit on all rows.", "all rows"
    ),
]
Folds = Annotated[
    int | None,
    declare_option("--folds", "N", SEARCH_PANEL, "The number of cross-validation folds, from 2 to 1,000.", "3"),
]
Seed = Annotated[
    int | None,
    declare_option(
        "--seed",
        "N",
        SEARCH_PANEL,
        "The random seed of the splits and the strategies. The same seed gives the same trials.",
        "0",
    ),
]
Margin = Annotated[
    float | None,
    declare_option(
        "--margin",
        "X",
        SEARCH_PANEL,
        "The smallest score difference that matters to the verdict. The default is 0.01 for a score bounded by 1, "
        "and otherwise relative to the scores.",
    ),
]

Jobs = Annotated[
    int | None, declare_option("--jobs", "N", EXECUTION_PANEL, "The number of worker processes.", "all cores")
]
Engine = Annotated[
    str | None,
    declare_option(
        "--engine",
        "auto|plain",
        EXECUTION_PANEL,
        "auto uses a fast engine, which gives the same scores, where one supports the task. "
        "plain fits every trial from scratch with scikit-learn.",
        "auto",
    ),
]
TrialTimeout = Annotated[
    float | None,
    declare_option(
        "--trial-timeout",
        "SECONDS",
        EXECUTION_PANEL,
        "Stop a trial that runs longer than this, and record it as timed out.",
        "none",
    ),
]
Scheduler = Annotated[
    str | None,
    declare_option(
        "--scheduler",
        "ADDRESS",
        EXECUTION_PANEL,
        "The address of a Dask scheduler whose workers run the study.",
        "run locally",
    ),
]
StudyDirectory = Annotated[
    Path | None,
    declare_option(
        "--out",
        "DIR",
        EXECUTION_PANEL,
        "The output directory. A study that is already there is resumed. The default's hash covers the settings "
        "and the data.",
        "reports/<name>-<hash>",
    ),
]
ModelPath = Annotated[
    Path | None,
    declare_option(
        "--out",
        "FILE",
        EXECUTION_PANEL,
        "The file or directory to save the model in. An existing file is replaced only if tune saved it and --out "
        "names it.",
        "<dataset>-<model>.joblib",
    ),
]
Yes = Annotated[
    bool, declare_option("--yes", "", EXECUTION_PANEL, "Start even if the time estimate of a task exceeds two hours.")
]
