"""Display of stored scores with the sign of their metric, in text and on a figure's axis."""

import math
from dataclasses import dataclass

from tunebench.records import TaskInfo

MISSING = "–"
MAX_DECIMALS = 8


@dataclass(frozen=True)
class ScoreFormat:
    """How to display the scores of a task.

    Attributes:
        name: Name of the metric.
        sign: Factor that converts a stored score to the metric.
        margin: Margin of the comparison, which sets the precision.
        optimum: Best possible stored score, if known.
        time_label: Label of a time axis that the scores are plotted against.
    """

    name: str
    sign: int
    margin: float
    optimum: float | None = None
    time_label: str = "seconds"

    @property
    def direction(self) -> str:
        """A phrase that states whether higher or lower values are better."""
        return "higher is better" if self.sign > 0 else "lower is better"

    def format_score(self, stored_score: float) -> str:
        """Format a stored score with the sign of the metric."""
        return self.format_value(self.sign * stored_score)

    def format_value(self, value: float) -> str:
        """Format a number to a precision of 1% of the margin, without changing its sign."""
        if math.isnan(value):
            return MISSING
        decimals = 2 - math.floor(math.log10(self.margin)) if self.margin > 0 else 4
        is_fixed_point = decimals <= MAX_DECIMALS and abs(value) < 1e12
        return f"{value:z,.{max(decimals, 0)}f}" if is_fixed_point else f"{value:z.4g}"

    def format_interval(self, mean: float, low: float, high: float) -> str:
        """Format a mean stored score, with the half-width of its interval if that is positive."""
        score = self.format_score(mean)
        return f"{score} ± {self.format_value((high - low) / 2)}" if high > low else score


def get_score_format(task: TaskInfo, margin: float) -> ScoreFormat:
    """Return the format of a task's scores."""
    time_label = "estimated scikit-learn seconds" if task.engine == "fast" else "seconds"
    return ScoreFormat(task.scoring, task.sign, margin, task.optimum, time_label)
