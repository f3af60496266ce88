"""The configuration and the result of an experiment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tunebench.report.blocks import Block

APPROXIMATE_PREFIX = "about "
DEFAULT_DECIMAL_COUNT = 4


@dataclass(frozen=True)
class ExperimentConfig:
    """The settings of an experiment.

    Attributes:
        full: Whether to include the steps that need all of MNIST or take many minutes.
        data_dir: The directory that contains `mnist.npz`, or None to download the data.
        n_jobs: The number of worker processes, or None for all cores.
        repeat_count: The number of repeats that test each claim.
    """

    full: bool = False
    data_dir: Path | None = None
    n_jobs: int | None = None
    repeat_count: int = 10


@dataclass(frozen=True)
class Explanation:
    """A cause of a difference from a published value, and the largest absolute difference that it accounts for."""

    text: str
    max_difference: float = math.inf


UNEXPLAINED = Explanation("No known cause accounts for this difference. The installed libraries may have changed.")


@dataclass(frozen=True)
class Measurement:
    """A measured value and its published counterpart.

    Attributes:
        name: The name of the quantity.
        published: The published value as text, which preserves its precision: "0.865", or "about 1".
        measured: The measured value.
        expected_cause: The known cause of a difference, if there is one.
        legacy_value: The value measured with the older data or folds that `expected_cause` describes. If it is set, the
            cause is accepted only if this value equals the published one.
    """

    name: str
    published: str
    measured: float
    expected_cause: Explanation = UNEXPLAINED
    legacy_value: float | None = None

    @property
    def decimal_count(self) -> int:
        """The number of decimals that must agree: all that were published, or four for an approximate value."""
        if self.published.startswith(APPROXIMATE_PREFIX):
            return DEFAULT_DECIMAL_COUNT
        return len(self.published.partition(".")[2])

    @property
    def published_value(self) -> float:
        """The published value as a number."""
        return float(self.published.removeprefix(APPROXIMATE_PREFIX))

    @property
    def difference(self) -> float:
        """The measured value minus the published value."""
        return self.measured - self.published_value

    @property
    def explanation(self) -> Explanation | None:
        """The cause of the difference, or None if the values agree."""
        if self._matches_published(self.measured):
            return None
        is_confirmed = self.legacy_value is None or self._matches_published(self.legacy_value)
        if is_confirmed and abs(self.difference) <= self.expected_cause.max_difference:
            return self.expected_cause
        return UNEXPLAINED

    def _matches_published(self, value: float) -> bool:
        # A parameter is published at full float precision, where the last digits depend on the platform.
        return abs(value - self.published_value) <= max(0.5 * 0.1**self.decimal_count, 1e-12)


@dataclass(frozen=True)
class Claim:
    """A statement that an experiment suggests, tested with `trial_count` trials per run, and the outcome."""

    statement: str
    trial_count: int
    conclusion: str
    evidence: str


@dataclass(frozen=True)
class ExperimentResult:
    """The content of an experiment's page.

    Attributes:
        title: The title of the page.
        description: The published experiment.
        protocol_differences: How its protocol differs from that of a study.
        measurements: The published and measured values.
        claim_method: How the claims were tested.
        claims: The claims and their outcomes.
        extra_blocks: The figures and tables at the end of the page, with their headings.
        skipped_steps: The steps that were skipped because `ExperimentConfig.full` is false.
        data_notice: What a reader must know about the dataset.
    """

    title: str
    description: str
    protocol_differences: str
    measurements: Sequence[Measurement]
    claim_method: str
    claims: Sequence[Claim]
    extra_blocks: Sequence[Block]
    skipped_steps: str = ""
    data_notice: str = ""
