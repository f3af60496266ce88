"""Seeds derived from names, so that they depend neither on the execution order nor on the other runs."""

import hashlib


def derive_seed(*names: object) -> int:
    """Return a seed that every library accepts, and that depends on `names` alone."""
    return int.from_bytes(hashlib.sha256(repr(names).encode()).digest()[:4]) >> 1


def derive_split_seed(seed: int, repeat: int) -> int:
    """Return the seed of a repeat's train/test split and folds."""
    return derive_seed(seed, "split", repeat)


def derive_strategy_seed(seed: int, strategy: str, repeat: int) -> int:
    """Return a run's seed. It does not depend on the dataset's name, so a renamed file gets the same trials."""
    return derive_seed(seed, "strategy", strategy, repeat)
