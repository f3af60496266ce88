"""Adapter for FLAML."""

import itertools
from typing import Any

lazy import flaml.tune.sample as sample
lazy from flaml.tune import utils
lazy from flaml.tune.searcher.blendsearch import BlendSearch

from tunebench.strategies import Choice, Int, Objective, Space, register
from tunebench.strategies.ask_tell import ask_and_tell
from tunebench.strategies.dimensions import Dimension

MAX_SUGGEST_ATTEMPTS = 100
"""`suggest` returns None instead of a duplicate point. FLAML's own loop stops after this many consecutive Nones."""

Proposal = tuple[str, dict[str, Any]]
"""A trial ID and its configuration."""


@register("flaml", summary="BlendSearch, FLAML", requires=("flaml", "optuna"), extra="flaml", warm_up=11)
def run_blend_search(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run `BlendSearch(**options)`: local searches that start from the proposals of a global search."""
    # FLAML parses a slash in a name as nesting, so the axes are keyed by index.
    domains = {str(index): _to_domain(dimension) for index, dimension in enumerate(space.axes.values())}
    # FLAML adds offsets to its seed, and the sum must stay below 2**32.
    searcher = BlendSearch(metric="score", mode="max", space=domains, num_samples=budget, seed=seed % 2**31, **options)
    trial_ids = map(str, itertools.count())

    def suggest_proposal() -> Proposal | None:
        for trial_id in itertools.islice(trial_ids, MAX_SUGGEST_ATTEMPTS):
            if (config := searcher.suggest(trial_id)) is not None:
                return trial_id, config
        return None

    def evaluate_proposal(proposal: Proposal) -> float:
        _, config = proposal
        return objective(space.to_params({axis: config[key] for axis, key in zip(space.axes, domains, strict=True)}))

    def report_result(proposal: Proposal, score: float) -> None:
        trial_id, config = proposal
        result = {"score": score, "config": config, "training_iteration": 0}
        searcher.on_trial_result(trial_id, result)
        searcher.on_trial_complete(trial_id, result)

    ask_and_tell(suggest_proposal, evaluate_proposal, report_result, budget)


def _to_domain(dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        # By default FLAML treats a list of numbers as ordinal.
        return utils.choice(list(range(dimension.size)), order=False)
    if isinstance(dimension, Int):
        return (sample.lograndint if dimension.log else sample.randint)(dimension.low, dimension.high + 1)
    return (sample.loguniform if dimension.log else sample.uniform)(dimension.low, dimension.high)
