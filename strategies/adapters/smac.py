"""Adapter for SMAC."""

from typing import Any

lazy from ConfigSpace import Categorical, ConfigurationSpace, Float, InCondition, Integer
lazy from joblib import parallel_config
lazy from smac import HyperparameterOptimizationFacade, Scenario
lazy from smac.main.exceptions import ConfigurationSpaceExhaustedException
lazy from smac.runhistory import TrialValue

from tunebench.strategies import Choice, Int, Objective, Space, register
from tunebench.strategies.ask_tell import ask_and_tell
from tunebench.strategies.dimensions import Dimension
from tunebench.strategies.space import BRANCH


@register("smac", summary="Random forest, SMAC", requires=("smac",), extra="smac", warm_up=11)
def run_random_forest(objective: Objective, space: Space, budget: int, seed: int, **options: Any) -> None:
    """Run `HyperparameterOptimizationFacade`. `options` go to its `get_initial_design`."""
    scenario = _create_scenario(space, budget, seed)
    facade = HyperparameterOptimizationFacade(
        scenario,
        initial_design=HyperparameterOptimizationFacade.get_initial_design(scenario, **options),
        acquisition_maximizer=create_deterministic_maximizer(scenario),
        logging_level=False,
        overwrite=True,
    )

    def suggest_trial() -> Any:
        try:
            # By default the forest uses every core, and sums its trees' predictions in completion order.
            with parallel_config("sequential"):
                return facade.ask()
        except ConfigurationSpaceExhaustedException:
            return None

    ask_and_tell(
        suggest_trial,
        lambda trial: objective(space.to_params(dict(trial.config))),
        lambda trial, score: facade.tell(trial, TrialValue(cost=-score)),
        budget,
    )


def create_deterministic_maximizer(scenario: Scenario) -> Any:
    """Return the facade's default acquisition maximiser, with the starting points of its local search sorted."""
    # SMAC reads them from a set, whose order depends on PYTHONHASHSEED, and has no public option to change that.
    maximizer: Any = HyperparameterOptimizationFacade.get_acquisition_maximizer(scenario)
    local_search = maximizer._local_search
    get_starting_points = local_search._get_init_points_from_previous_configs
    local_search._get_init_points_from_previous_configs = lambda *args: sorted(get_starting_points(*args), key=repr)
    return maximizer


def _create_scenario(space: Space, budget: int, seed: int) -> Scenario:
    # At module level, this subclass would load SMAC when the strategies are listed.
    class InMemoryScenario(Scenario):
        """SMAC has no option to disable its output files, but its optimiser skips them if there is no directory."""

        def __post_init__(self) -> None:
            super().__post_init__()
            object.__setattr__(self, "output_directory", None)

        def save(self) -> None:
            """Write no scenario file."""

    return InMemoryScenario(_to_configuration_space(space), "tunebench", deterministic=True, n_trials=budget, seed=seed)


def _to_configuration_space(space: Space) -> ConfigurationSpace:
    """Convert each axis to a hyperparameter that is active only in the branches that use it."""
    configuration_space = ConfigurationSpace()
    configuration_space.add([_to_hyperparameter(axis, dimension) for axis, dimension in space.axes.items()])
    for axis in space.axes:
        branch_indices = [index for index, axes in enumerate(space.branch_axes) if axis in axes.values()]
        if 0 < len(branch_indices) < len(space.branches):
            configuration_space.add(InCondition(configuration_space[axis], configuration_space[BRANCH], branch_indices))
    return configuration_space


def _to_hyperparameter(axis: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return Categorical(axis, list(range(dimension.size)))
    if isinstance(dimension, Int):
        return Integer(axis, (dimension.low, dimension.high), log=dimension.log)
    return Float(axis, (dimension.low, dimension.high), log=dimension.log)
