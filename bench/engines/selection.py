"""Engine selection. It depends on the task alone, never on the machine, so that scores are reproducible."""

import contextlib
from collections.abc import Sequence

from tunebench.datasets.subset import IndexPair
from tunebench.engines.fit_spec import FitSpec
from tunebench.engines.pipeline_cache import PipelineCacheEngine
from tunebench.engines.plain import PlainEngine
from tunebench.engines.protocol import Engine, Fold
from tunebench.engines.svm import SvmEngine

PLAIN_ENGINE: Engine = PlainEngine()
ENGINES: tuple[Engine, ...] = (SvmEngine(), PipelineCacheEngine(), PLAIN_ENGINE)
"""Every engine, fastest first."""


def select_engine(spec: FitSpec, pairs: Sequence[IndexPair], allows_fast_engine: bool = True) -> Engine:
    """Return the fastest engine that supports `spec` on the folds `pairs`, or the plain one if no other is allowed."""
    if not allows_fast_engine:
        return PLAIN_ENGINE
    return next(engine for engine in ENGINES if engine.supports_task(spec, pairs))


def prepare_fold(engine: Engine, spec: FitSpec, pair: IndexPair, seed: int | None) -> Fold:
    """Prepare a fold on `engine`, or on the next engine that can.

    Preparation fails if a fixed pipeline step raises, or if its output is sparse or has missing values. With the
    fallback, an error in the user's pipeline fails each trial, as it does in scikit-learn. `FoldResult.engine` tells
    which kind of engine prepared the fold.
    """
    for fast_engine in ENGINES[ENGINES.index(engine) : -1]:
        if fast_engine.supports_task(spec, [pair]):
            with contextlib.suppress(Exception):
                return fast_engine.prepare_fold(spec, pair, seed)
    return PLAIN_ENGINE.prepare_fold(spec, pair, seed)
