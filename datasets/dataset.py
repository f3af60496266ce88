"""The record that every data source returns."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

TaskKind = Literal["classification", "regression"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, a target, and the constraints on splitting them.

    Attributes:
        name: The name in reports.
        X: The features, one row per sample.
        y: The target.
        kind: "classification" or "regression".
        groups: Each row's group label. No group is on both sides of a split.
        times: Each row's rank in time, equal for equal times. A model is scored only on rows after its training rows.
        preprocessor: An unfitted scikit-learn transformer from `X` to a dense matrix without missing values.
        notes: Sentences on what the reader excluded or assumed, for the console and the report.
        credit: The attribution of a built-in dataset.
        copies: An identifier that each row shares with its copies, which stay on one side of every split.
        split_reason: A sentence on how the split was selected.
    """

    name: str
    X: Any
    y: Any
    kind: TaskKind
    groups: NDArray[Any] | None = None
    times: NDArray[Any] | None = None
    preprocessor: Any = None
    notes: tuple[str, ...] = ()
    credit: str = ""
    copies: NDArray[Any] | None = None
    split_reason: str = ""
