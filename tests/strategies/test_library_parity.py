"""Each adapter makes the same trials as a direct call of its library."""

import math

import numpy as np
import optuna
import pytest
import skopt
from bayes_opt import BayesianOptimization, acquisition
from joblib import parallel_config
from scipy import stats
from scipy.optimize import differential_evolution
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, ParameterSampler, RandomizedSearchCV
lazy from ConfigSpace import ConfigurationSpace

from tunebench.datasets.functions import FUNCTIONS, branin, mixed
from tunebench.strategies import Float, registry, strategy
from tunebench.strategies.adapters.smac import create_deterministic_maximizer
from tunebench.strategies.priors import to_space
from tunebench.testing import record_search

pytestmark = pytest.mark.filterwarnings("ignore")

SEED = 42
KINDS = ["a", "b", "c", "d"]


def run_adapter(name, function_name, budget, **options):
    if registry.get_strategy(name).missing_modules:
        pytest.skip(f"{name} is not installed")
    task = FUNCTIONS[function_name]
    return record_search(strategy(name, **options), task.function, task.space, budget, SEED).params


class RecordingFunction:
    """Wraps a function and records the parameters of each call."""

    def __init__(self, function):
        self.function = function
        self.calls = []

    def __call__(self, **params):
        self.calls.append(params)
        return self.function(**params)


class ConstantEstimator(BaseEstimator):
    def set_params(self, **params):
        return self

    def fit(self, X):
        return self

    def score(self, X):
        return 0.0


@pytest.mark.parametrize(
    "space",
    [
        {"gamma": stats.reciprocal(0.001, 0.1), "C": stats.uniform(1, 10)},
        {"C": stats.beta(2, 5), "fixed": ["rbf"], "degree": stats.randint(2, 5), "shrinking": [True, False]},
        {"C": [1, 10, 100], "kernel": ["rbf", "poly"]},
        [{"kernel": ["linear"], "C": stats.uniform(1, 10)}, {"kernel": ["poly"], "degree": [2, 3]}],
    ],
)
def test_random_cv_equals_randomized_search_cv(space):
    search = RandomizedSearchCV(ConstantEstimator(), space, n_iter=20, cv=2, random_state=SEED).fit(np.zeros((2, 1)))
    assert record_search(strategy("random-cv"), lambda **_: 0, space, 20, SEED).params == list(
        search.cv_results_["params"]
    )


def test_random_cv_equals_parameter_sampler_for_unbounded_prior():
    space = {"C": stats.expon(scale=1), "gamma": stats.expon(scale=0.01)}
    trial_params = record_search(strategy("random-cv"), lambda **_: 0, space, 30, SEED).params
    assert trial_params == list(ParameterSampler(space, 30, random_state=SEED))


def test_random_cv_batches_equal_parameter_sampler():
    assert run_adapter("random-cv", "mixed", 250) == list(
        ParameterSampler(FUNCTIONS["mixed"].space, 250, random_state=SEED)
    )


def test_random_cv_best_value_follows_order_statistic():
    # The best of n draws lies in the top fraction q with probability 1 - (1 - q)^n, so that quantity is uniform.
    space, draw_count = to_space({"x": Float(1e-4, 1, log=True)}), 5
    records = (record_search(strategy("random-cv"), lambda x: x, space, draw_count, seed) for seed in range(300))
    fractions = np.array([1 + math.log10(min(params["x"] for params in record.params)) / 4 for record in records])
    assert stats.kstest(1 - (1 - fractions) ** draw_count, "uniform").pvalue > 0.01


def test_grid_cv_runs_grid_search_cv_and_equals_grid_loop(monkeypatch):
    searches = []
    fit = GridSearchCV.fit
    monkeypatch.setattr(GridSearchCV, "fit", lambda search, X: searches.append(fit(search, X)))
    trial_params = run_adapter("grid-cv", "mixed", 60)
    assert trial_params == run_adapter("grid-loop", "mixed", 60)
    assert list(searches[0].cv_results_["mean_test_score"]) == [-mixed(**params) for params in trial_params]


@pytest.mark.parametrize(("name", "minimize"), [("skopt", skopt.gp_minimize), ("skopt-forest", skopt.forest_minimize)])
def test_skopt_equals_minimize_function(name, minimize):
    loss = RecordingFunction(mixed)
    library_space = [(1, 16), skopt.space.Categorical(range(4)), (1e-4, 1.0, "log-uniform"), (0.0, 1.0)]
    minimize(
        lambda x: loss(depth=x[0], kind=KINDS[x[1]], rate=x[2], share=x[3]),
        library_space,
        n_calls=13,
        random_state=SEED,
    )
    assert run_adapter(name, "mixed", 13) == loss.calls


@pytest.mark.parametrize(
    ("options", "acquisition_function"),
    [
        ({}, None),
        ({"kappa": 10}, acquisition.UpperConfidenceBound(kappa=10)),
        ({"acquisition": "ei", "xi": 0.1}, acquisition.ExpectedImprovement(xi=0.1)),
    ],
)
def test_bayes_opt_equals_maximize_on_cube(options, acquisition_function):
    loss = RecordingFunction(branin)
    bounds = {"u": (0, 10), "v": (0, 10)}
    optimizer = BayesianOptimization(
        lambda u, v: -loss(x1=u / 10 * 15 - 5, x2=v / 10 * 15), bounds, acquisition_function, random_state=SEED
    )
    optimizer.maximize(n_iter=4)
    assert run_adapter("bayes-opt", "branin", 9, **options) == loss.calls


@pytest.mark.parametrize(
    ("name", "sampler_name", "options"),
    [
        ("optuna", "TPESampler", {}),
        ("optuna", "TPESampler", {"n_startup_trials": 5}),
        ("optuna-hyperband", "TPESampler", {}),
        ("optuna-qmc", "QMCSampler", {"scramble": True}),
        ("optuna-cmaes", "CmaEsSampler", {}),
        ("optuna-gp", "GPSampler", {}),
    ],
)
def test_optuna_equals_direct_study(name, sampler_name, options):
    trial_params = run_adapter(name, "mixed", 14, **options)
    skipped_count = 1 if name == "optuna-qmc" else 0
    study = optuna.create_study(
        direction="maximize", sampler=getattr(optuna.samplers, sampler_name)(seed=SEED, **options)
    )
    study.optimize(
        lambda trial: (
            -mixed(
                trial.suggest_int("depth", 1, 16),
                trial.suggest_categorical("kind", KINDS),
                trial.suggest_float("rate", 1e-4, 1, log=True),
                trial.suggest_float("share", 0, 1),
            )
        ),
        n_trials=14 + skipped_count,
    )
    assert trial_params == [trial.params for trial in study.trials[skipped_count:]]


def test_differential_evolution_equals_scipy():
    loss = RecordingFunction(branin)
    differential_evolution(lambda x: loss(x1=x[0], x2=x[1]), [(-5, 10), (0, 15)], rng=SEED, maxiter=2)
    assert run_adapter("differential-evolution", "branin", 90) == [pytest.approx(params) for params in loss.calls[:90]]


def test_hyperopt_equals_fmin():
    hyperopt = pytest.importorskip("hyperopt")
    loss = RecordingFunction(branin)
    library_space = {"x1": hyperopt.hp.uniform("x1", -5, 10), "x2": hyperopt.hp.uniform("x2", 0, 15)}
    hyperopt.fmin(
        lambda params: loss(**params), library_space, hyperopt.tpe.suggest, 30, rstate=np.random.default_rng(SEED)
    )
    assert run_adapter("hyperopt", "branin", 30) == loss.calls


def test_flaml_equals_tune_run():
    flaml = pytest.importorskip("flaml")
    loss = RecordingFunction(branin)
    library_space = {"x1": flaml.tune.uniform(-5, 10), "x2": flaml.tune.uniform(0, 15)}
    optimizer = flaml.BlendSearch(metric="loss", mode="min", space=library_space, seed=SEED)
    flaml.tune.run(lambda params: {"loss": loss(**params)}, search_alg=optimizer, num_samples=40, verbose=0)
    assert run_adapter("flaml", "branin", 40) == loss.calls


@pytest.mark.usefixtures("low_effort_optimizers")
def test_smac_equals_facade_with_deterministic_maximizer(tmp_path):
    smac = pytest.importorskip("smac")
    loss = RecordingFunction(branin)
    library_space = ConfigurationSpace({"x1": (-5.0, 10.0), "x2": (0.0, 15.0)})
    scenario = smac.Scenario(library_space, output_directory=tmp_path, deterministic=True, n_trials=8, seed=SEED)
    with parallel_config("sequential"):
        smac.HyperparameterOptimizationFacade(
            scenario,
            lambda config, seed: loss(**config),
            acquisition_maximizer=create_deterministic_maximizer(scenario),
            logging_level=False,
        ).optimize()
    assert run_adapter("smac", "branin", 8) == loss.calls
