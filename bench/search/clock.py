"""The time source of a search. It measures optimiser overhead, failed fits and pilot trials."""

import time
from dataclasses import dataclass
from typing import Protocol


class Clock(Protocol):
    """A monotonic clock."""

    def get_time(self) -> float:
        """Return the seconds since an arbitrary origin. The value never decreases."""


class RealClock:
    """Implements `Clock` with wall time."""

    def get_time(self) -> float:
        return time.perf_counter()


@dataclass
class SimulatedClock:
    """Implements `Clock` with a time that changes only through `advance_time`.

    An evaluator that simulates its fits advances the clock by the duration that it reports for each fold.
    """

    seconds: float = 0.0

    def get_time(self) -> float:
        return self.seconds

    def advance_time(self, seconds: float) -> None:
        """Add `seconds` to the time.

        Raises:
            ValueError: If `seconds` is negative or NaN.
        """
        if not seconds >= 0:
            raise ValueError(f"seconds must be at least 0, but is {seconds}.")
        self.seconds += seconds


REAL_CLOCK: Clock = RealClock()
