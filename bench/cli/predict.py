"""The console output of `tunebench predict`."""

import sys
from pathlib import Path
from typing import Any

from tunebench.cli.terminal import print_line
from tunebench.model_selection.predict import predict_file


def print_predictions(model_path: Path, input_path: Path, output_path: Path | None, **options: Any) -> None:
    """Write predictions to `output_path`, or to standard output if it is None. Notes go to standard error."""
    predictions = predict_file(model_path, input_path, out=output_path, **options)
    for note in predictions.notes:
        print_line(note, stderr=True)
    if output_path is None:
        sys.stdout.buffer.write(predictions.csv)
        sys.stdout.flush()
    else:
        print_line(f"Saved {predictions.row_count:,} predictions: {output_path}", stderr=True)
