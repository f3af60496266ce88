"""An integer seed that carries a `RandomState`, so that `random-cv` can continue the user's random stream."""

import copy
from typing import Self

import numpy as np

MAX_SEED = 2**31 - 1


class StateSeed(int):
    """A seed drawn from a `RandomState`, which also keeps the state from before that draw."""

    source: np.random.RandomState
    initial_state: np.random.RandomState
    latest_copy: np.random.RandomState | None = None

    @classmethod
    def draw_from(cls, source: np.random.RandomState) -> Self:
        """Draw a seed, which advances `source`."""
        initial_state = copy.deepcopy(source)
        seed = cls(source.randint(MAX_SEED))
        seed.source, seed.initial_state = source, initial_state
        return seed

    def advance_source(self) -> None:
        """Advance the source past the strategy's draws, as if they had been made from it."""
        if self.latest_copy is not None:
            self.source.set_state(self.latest_copy.get_state(legacy=False))


def create_random_state(seed: int) -> np.random.RandomState:
    """Return a new `RandomState`, with the same stream on every call for the same `seed`."""
    if not isinstance(seed, StateSeed):
        return np.random.RandomState(seed)
    seed.latest_copy = copy.deepcopy(seed.initial_state)
    return seed.latest_copy
