"""The task of tuning a scikit-learn estimator on a dataset."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone
from sklearn.metrics import check_scoring, get_scorer_names

from tunebench.engines.fit_spec import FitSpec
from tunebench.engines.protocol import Engine
from tunebench.engines.selection import PLAIN_ENGINE, select_engine
from tunebench.exceptions import ConfigError, create_unknown_name_error, format_argument, format_error
from tunebench.records import TaskInfo
from tunebench.tasks.evaluators import RepeatEvaluator
from tunebench.tasks.protocol import ValidatedTask, describe_space
from tunebench.tasks.scoring import describe_scoring
from tunebench.tasks.splits import create_split


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelTask(FitSpec):
    """Implements `Task` for an estimator on a dataset.

    Attributes:
        model: The name of the model in the study.
        cv: A result of `normalize_cv`.
        usage: The options of `tunebench tune` that select this task.
        scoring_name: The scikit-learn scoring that `scoring` was built from, if it is a scorer object.
        has_builtin_model: Whether `tunebench.model` returns this estimator and space.
        is_from_table: Whether the dataset was read from a table file.
        engine: The engine of the full-size folds. `validate` selects it.
        metric_name: The value of `TaskInfo.scoring`. `validate` sets it.
    """

    model: str
    cv: Any = 3
    usage: tuple[str, ...] = ()
    scoring_name: str | None = None
    has_builtin_model: bool = False
    is_from_table: bool = False
    engine: Engine = PLAIN_ENGINE
    metric_name: str = "score"

    @property
    def key(self) -> tuple[str, str]:
        return self.dataset.name, self.model

    def get_identity_parts(self) -> dict[str, object]:
        dataset = self.dataset
        return {
            f"data of {dataset.name}": (dataset.X, dataset.y, dataset.groups, dataset.times, dataset.kind),
            f"copied rows of {dataset.name}": dataset.copies,
            f"estimator {self.model} on {dataset.name}": clone(self.estimator),
            f"space of {self.model} on {dataset.name}": self.space,
            f"scoring of {dataset.name}": self.scoring,
            "folds": self.cv,
        }

    def validate(self, split_seed: int, allows_fast_engine: bool) -> ValidatedTask:
        validate_model(self)
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ConfigError(
                f"A study compares strategies on one score. Give {format_argument('scoring')} one name or one scorer."
            )
        dataset = self.dataset
        split = create_split(dataset, self.cv, split_seed)
        pairs = [*split.folds, split.test_pair]
        engine = select_engine(self, pairs, allows_fast_engine)
        scoring = describe_scoring(self.scoring_name or self.scoring, self.estimator, dataset)
        info = TaskInfo(
            dataset=dataset.name,
            model=self.model,
            kind=dataset.kind,
            scoring=scoring.name,
            negated=scoring.is_negated,
            tops_out_at_one=scoring.has_unit_maximum,
            space=describe_space(self.space),
            engine=engine.kind,
            folds=len(split.folds),
            rows=self.row_count,
            test_rows=len(split.test_pair[1]),
            features=self.feature_count,
            notes=(*dataset.notes, *filter(None, [dataset.split_reason])),
            credit=dataset.credit,
            usage=self.usage,
            scoring_argument=self.scoring if isinstance(self.scoring, str) else self.scoring_name,
            has_builtin_model=self.has_builtin_model,
            is_from_table=self.is_from_table,
        )
        validated_task = replace(self, engine=engine, metric_name=scoring.name)
        return ValidatedTask(validated_task, info, engine.estimate_memory_bytes(self, pairs))

    def create_evaluator(self, seed: int) -> RepeatEvaluator:
        split = create_split(self.dataset, self.cv, seed)
        return RepeatEvaluator(replace(self, is_single_threaded=True), split, self.engine, seed, self.metric_name)


def validate_model(spec: FitSpec) -> None:
    """Check that the estimator can be scored, and accepts every parameter of the space.

    Raises:
        ConfigError: If the scoring or a parameter name is unknown, or the estimator rejects either.
    """
    if isinstance(spec.scoring, str) and spec.scoring not in get_scorer_names():
        raise create_unknown_name_error("scoring", spec.scoring, get_scorer_names())
    try:
        check_scoring(spec.estimator, spec.scoring)
        for branch in spec.space.branches:
            spec.build_estimator({name: dimension.from_unit(0.0) for name, dimension in branch.items()})
    except (TypeError, ValueError, AttributeError) as error:
        prefixed_names = (name for name in spec.estimator.get_params() if name.startswith(spec.prefix))
        valid_names = [name.removeprefix(spec.prefix) for name in prefixed_names]
        unknown_names = [name for branch in spec.space.branches for name in branch if name not in valid_names]
        if unknown_names:
            raise create_unknown_name_error("parameter", unknown_names[0], valid_names) from error
        raise ConfigError(format_error(error)) from error
