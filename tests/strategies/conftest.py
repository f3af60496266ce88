"""Reduces the numerical effort of the slowest libraries, which tests of the adapters' logic do not depend on."""

from functools import partial, partialmethod
from importlib.util import find_spec

import pytest
lazy import skopt
lazy from bayes_opt.acquisition import UpperConfidenceBound
lazy from smac import HyperparameterOptimizationFacade
lazy from smac.model.random_forest import RandomForest

from tunebench.runtime.isolation import limit_threads

CANDIDATE_COUNT = 200


def reduce_optimizer_effort(monkeypatch):
    """Maximise each acquisition function over fewer candidates and restarts than the library's default."""
    skopt_options = {"n_points": CANDIDATE_COUNT, "n_restarts_optimizer": 1}
    monkeypatch.setattr(
        skopt.Optimizer, "__init__", partialmethod(skopt.Optimizer.__init__, acq_optimizer_kwargs=skopt_options)
    )
    monkeypatch.setattr(
        UpperConfidenceBound,
        "suggest",
        partialmethod(UpperConfidenceBound.suggest, n_random=CANDIDATE_COUNT, n_smart=1),
    )
    if find_spec("smac"):
        # By default, each tree allocates memory for 2**20 leaves.
        monkeypatch.setattr(RandomForest, "__init__", partialmethod(RandomForest.__init__, max_leaf_nodes=1000))
        create_maximizer = partial(
            HyperparameterOptimizationFacade.get_acquisition_maximizer,
            challengers=CANDIDATE_COUNT,
            local_search_iterations=2,
        )
        monkeypatch.setattr(
            HyperparameterOptimizationFacade, "get_acquisition_maximizer", staticmethod(create_maximizer)
        )


@pytest.fixture(autouse=True, scope="module")
def _single_thread():
    # As in a study. On matrices this small, BLAS threads only spin.
    with limit_threads():
        yield


@pytest.fixture
def low_effort_optimizers(monkeypatch):
    reduce_optimizer_effort(monkeypatch)
