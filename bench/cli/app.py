"""The commands and their parameters. Each docstring is a help text, and a part of the generated reference."""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import tunebench
from tunebench.cli import flags
from tunebench.cli.flags import EXECUTION_PANEL, TABLE_PANEL, declare_option
from tunebench.cli.interrupts import handle_interrupts
from tunebench.exceptions import TunebenchError, use_command_line_names
lazy from tunebench.cli.listing import print_catalog
lazy from tunebench.cli.predict import print_predictions
lazy from tunebench.cli.report import report_study
lazy from tunebench.cli.reproduce import reproduce_experiments
lazy from tunebench.cli.run import run_study_command
lazy from tunebench.cli.tune import tune_model

EXIT_ERROR = 2
DEFAULT_REPRODUCE_DIRECTORY = Path("reports/reproduce")

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def main() -> None:
    """Run the command line. A usage error or a `TunebenchError` is printed without a traceback."""
    # Set before NumPy is imported: idle BLAS threads busy-wait, and take CPU time from the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with use_command_line_names():
            sys.exit(app(prog_name="tunebench", standalone_mode=False))
    except TunebenchError as error:
        typer.echo(f"Error: {error}", err=True)
    except Exception as error:
        # typer's usage errors have this method. In standalone mode it would print them in a multi-line box.
        if not hasattr(error, "format_message"):
            raise
        if message := error.format_message():
            typer.echo(f"Error: {message}", err=True)
    sys.exit(EXIT_ERROR)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"tunebench {tunebench.__version__}")
        raise typer.Exit


@app.callback()
def handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Compare hyperparameter tuning strategies under equal budgets, and report which one to use."""


@app.command("run")
def handle_run(
    study_file: flags.StudyFile = None,
    datasets: flags.Datasets = None,
    models: flags.Models = None,
    scoring: flags.Scoring = None,
    rows: flags.Rows = None,
    data_dir: flags.DataDirectory = None,
    strategies: flags.Strategies = None,
    budget: flags.Budget = None,
    repeats: flags.Repeats = None,
    until_decided: flags.UntilDecided = False,
    folds: flags.Folds = None,
    seed: flags.Seed = None,
    margin: flags.Margin = None,
    target: flags.Target = None,
    task: flags.Task = None,
    drop: flags.Drop = None,
    keep: flags.Keep = None,
    groups: flags.Groups = None,
    time: flags.Time = None,
    split: flags.Split = None,
    positive_class: flags.PositiveClass = None,
    decimal: flags.Decimal = None,
    dates: flags.Dates = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    keep_all_rows: flags.KeepAllRows = False,
    jobs: flags.Jobs = None,
    engine: flags.Engine = None,
    trial_timeout: flags.TrialTimeout = None,
    scheduler: flags.Scheduler = None,
    out: flags.StudyDirectory = None,
    yes: flags.Yes = False,
) -> None:
    """Compare strategies and write a report. Repeating the command resumes an interrupted study.

    The exit status is 1 if every run of a task or a strategy failed, 2 after an error, and 130 after an interrupt.
    """
    overrides = _select_given_options(locals(), "study_file")
    with handle_interrupts("Finished trials are stored: run the same command to resume."):
        raise typer.Exit(run_study_command(study_file, overrides, _get_command_line()))


@app.command("report")
def handle_report(
    output_directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="The output directory of a finished, interrupted or running study.")
    ],
) -> None:
    """Regenerate the report of a study from its stored trials, without fitting any model."""
    report_study(output_directory)


@app.command("tune")
def handle_tune(
    study_file: flags.StudyFile = None,
    datasets: flags.Dataset = None,
    models: flags.Model = None,
    scoring: flags.Scoring = None,
    rows: flags.Rows = None,
    data_dir: flags.DataDirectory = None,
    strategies: flags.Strategy = None,
    study_directory: flags.FromStudy = None,
    budget: flags.Budget = None,
    search_rows: flags.SearchRows = None,
    folds: flags.Folds = None,
    seed: flags.Seed = None,
    target: flags.Target = None,
    task: flags.Task = None,
    drop: flags.Drop = None,
    keep: flags.Keep = None,
    groups: flags.Groups = None,
    time: flags.Time = None,
    split: flags.Split = None,
    positive_class: flags.PositiveClass = None,
    decimal: flags.Decimal = None,
    dates: flags.Dates = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    keep_all_rows: flags.KeepAllRows = False,
    jobs: flags.Jobs = None,
    engine: flags.Engine = None,
    model_path: flags.ModelPath = None,
    yes: flags.Yes = False,
) -> None:
    """Run one search with one strategy, and save the fitted pipeline.

    The printed scores come from the split of a study's first repeat. The saved pipeline is fitted on all rows.
    """
    overrides = _select_given_options(locals(), "study_file", "study_directory", "search_rows", "model_path")
    with handle_interrupts("No model was saved."):
        tune_model(study_file, overrides, study_directory, search_rows, model_path)


@app.command("predict")
def handle_predict(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file that 'tunebench tune' saved.")],
    input_path: Annotated[
        Path, typer.Argument(metavar="FILE", help="A CSV, TSV, Parquet or xlsx file with the model's feature columns.")
    ],
    out: Annotated[
        Path | None,
        declare_option("--out", "FILE", None, "The CSV file to write. It must not exist.", "standard output"),
    ] = None,
    probabilities: Annotated[
        bool,
        declare_option(
            "--probabilities", "", None, "Add a probability column for each class, if the model has predict_proba."
        ),
    ] = False,
    decimal: Annotated[
        str | None,
        declare_option(
            "--decimal", "MARK", TABLE_PANEL, "The decimal separator, '.' or ','.", "detected, or as in training"
        ),
    ] = None,
    dates: Annotated[
        str | None,
        declare_option(
            "--dates",
            "ORDER",
            TABLE_PANEL,
            "The field order of dates: day-first, month-first or year-first.",
            "as in training",
        ),
    ] = None,
    encoding: flags.Encoding = None,
    sheet: Annotated[
        str | None,
        declare_option(
            "--sheet", "NAME", TABLE_PANEL, "The worksheet of an xlsx file.", "the first with the model's first column"
        ),
    ] = None,
) -> None:
    """Write every row of a table as CSV, with the prediction of a saved model.

    The model file is a pickle, so loading it can run arbitrary code. Use only files from a trusted source.
    """
    options = _select_given_options(locals(), "model_path", "input_path", "out")
    with handle_interrupts("No predictions were saved."):
        print_predictions(model_path, input_path, out, **options)


@app.command("reproduce")
def handle_reproduce(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME]",
            help="One of iris-rbf, digits-random, boston-svr, mnist-svc and california-svr. Without it, all run.",
        ),
    ] = None,
    full: Annotated[
        bool,
        declare_option(
            "--full", "", None, "Include the refit on all of MNIST, and the search on all California training rows."
        ),
    ] = False,
    data_dir: flags.DataDirectory = None,
    jobs: flags.Jobs = None,
    out: Annotated[
        Path,
        declare_option(
            "--out",
            "DIR",
            EXECUTION_PANEL,
            "The output directory. Each experiment writes report.html, report.md and figures/ to DIR/NAME/.",
            DEFAULT_REPRODUCE_DIRECTORY.as_posix(),
        ),
    ] = DEFAULT_REPRODUCE_DIRECTORY,
) -> None:
    """Reproduce published experiments, and compare the measured values with the published ones.

    Without NAME, the command also writes an index of all values and claims to DIR/README.md.
    """
    with handle_interrupts("The pages of finished experiments are kept."):
        reproduce_experiments(name, full, data_dir, jobs, out, _get_command_line())


@app.command("list")
def handle_list() -> None:
    """List the available strategies, and the built-in datasets and models."""
    print_catalog()


def _select_given_options(parameters: Mapping[str, Any], *excluded_names: str) -> dict[str, Any]:
    """Return the `parameters` that the command line set. Their names are the keys of a study file."""
    return {
        name: value
        for name, value in parameters.items()
        if name not in excluded_names and value is not None and value is not False
    }


def _get_command_line() -> str:
    return shlex.join(["tunebench", *sys.argv[1:]])
