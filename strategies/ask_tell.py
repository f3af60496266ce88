"""The optimisation loop for libraries whose surrogate model requires finite scores."""

import math
from collections.abc import Callable


def ask_and_tell[Point](
    ask: Callable[[], Point | None],
    evaluate: Callable[[Point], float],
    tell: Callable[[Point, float], object],
    budget: int,
) -> None:
    """Run up to `budget` trials, imputing the worst finite score so far for each failed one.

    Failures are buffered until a trial succeeds, because there is no score to impute before that.

    Args:
        ask: Returns the next point, or None if the space is exhausted.
        evaluate: Returns a point's score, or `-inf` if its trial failed.
        tell: Reports a point and its finite score to the library.
        budget: Maximum number of trials.
    """
    worst_score = math.inf
    pending_results: list[tuple[Point, float]] = []
    for _ in range(budget):
        if math.isfinite(worst_score):
            for point, score in pending_results:
                tell(point, max(score, worst_score))
            pending_results.clear()
        proposal = ask()
        if proposal is None:
            return
        score = evaluate(proposal)
        pending_results.append((proposal, score))
        if math.isfinite(score):
            worst_score = min(worst_score, score)
