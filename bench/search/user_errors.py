"""Exceptions from a model or a strategy: which ones are caught, and how their tracebacks are stored."""

import traceback
from collections.abc import Iterator

from tunebench.engines.protocol import FoldResult
from tunebench.strategies import Params
from tunebench.tasks.protocol import Evaluator

USER_CODE_ERRORS = (Exception, SystemExit)
"""What a model or a strategy may raise without ending the study. Some libraries call `sys.exit` on invalid input."""

MAX_TRACEBACK_FRAMES = 12
MAX_TRACEBACK_LENGTH = 4000
MAX_ENTRY_LENGTH = 800
"""The limit for one frame or message, so that a long message cannot displace the frames."""


def format_traceback(error: BaseException) -> str:
    """Return the innermost frames of `error` and of its causes, in at most `MAX_TRACEBACK_LENGTH` characters."""
    entries = traceback.format_exception(error, limit=-MAX_TRACEBACK_FRAMES)
    text = "".join(_truncate_middle(entry, MAX_ENTRY_LENGTH) for entry in entries)
    # A path may contain lone surrogates, which SQLite cannot store.
    return _truncate_middle(text.rstrip().encode(errors="backslashreplace").decode(), MAX_TRACEBACK_LENGTH)


def _truncate_middle(text: str, max_length: int) -> str:
    if len(text) <= max_length:
        return text
    marker = " [...] "
    part_length = (max_length - len(marker)) // 2
    return text[:part_length] + marker + text[-part_length:]


def convert_system_exit(error: SystemExit) -> RuntimeError:
    """Return an `Exception` that describes `error`."""
    return RuntimeError(f"The model raised SystemExit({error.code!r}).")


class ExitGuard:
    """An `Evaluator` that raises `RuntimeError` where `evaluator` raises `SystemExit`, so that one trial fails."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.fold_count, self.min_row_fraction = evaluator.fold_count, evaluator.min_row_fraction
        self._evaluator = evaluator

    def score_folds(
        self, params: Params, row_fraction: float, fold_count: int, trial_index: int
    ) -> Iterator[FoldResult]:
        try:
            yield from self._evaluator.score_folds(params, row_fraction, fold_count, trial_index)
        except SystemExit as error:
            raise convert_system_exit(error) from error
