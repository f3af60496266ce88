"""The contract of `Task`, checked on every task type and on one that tunebench does not know."""

import json
import math
from dataclasses import dataclass, field, replace

import cloudpickle
import numpy as np
import pytest
from sklearn import get_config
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import tunebench as tb
from tunebench.datasets.dataset import Dataset
from tunebench.engines.protocol import FoldResult
from tunebench.exceptions import ConfigError, StorageError
from tunebench.records import Budget, TaskInfo
from tunebench.strategies import Space
from tunebench.strategies.priors import to_space
from tunebench.study.definition import Study, resolve_strategies
from tunebench.study.execution import run_study, validate_study
from tunebench.study.fingerprint import Fingerprinter
from tunebench.study.settings import Settings
from tunebench.tasks.function_task import FunctionTask
from tunebench.tasks.model_task import ModelTask
from tunebench.tasks.protocol import TaskEvaluator, ValidatedTask, describe_space, validate_task

SPACE = to_space({"C": [0.01, 0.1, 1.0, 10.0]})
PARAMS = {"C": 1.0}
BUDGET = Budget(amount=4, unit="trials")


@dataclass(frozen=True)
class LookupTask:
    """A tabular benchmark. It has a test score but no baseline, unlike both built-in task types."""

    losses: dict[float, float]
    space: Space = SPACE
    sklearn_config: dict = field(default_factory=get_config)
    key = ("table", "lookup")

    def get_identity_parts(self):
        return {"losses of table": self.losses, "space of table": self.space}

    def validate(self, split_seed, allows_fast_engine):
        info = TaskInfo(
            dataset="table",
            model="lookup",
            kind="tabular",
            scoring="loss",
            negated=True,
            tops_out_at_one=False,
            space=describe_space(self.space),
            engine="plain",
            folds=2,
            has_baseline=False,
        )
        return ValidatedTask(self, info)

    def create_evaluator(self, seed):
        return LookupEvaluator(self.losses)


class LookupEvaluator(TaskEvaluator):
    fold_count = 2

    def __init__(self, losses):
        self.losses = losses

    def score_folds(self, params, row_fraction, fold_count, trial_index):
        for fold_index in range(fold_count):
            yield FoldResult(-self.losses[params["C"]] - fold_index, 0.001)

    def score_test_set(self, params):
        return -2 * self.losses[params["C"]]


def compute_noisy_loss(C):
    return math.log(C) ** 2 + np.random.normal()  # noqa: NPY002


IRIS = Dataset("iris", *load_iris(return_X_y=True), "classification")
TASKS = {
    "model": ModelTask(IRIS, SVC(), SPACE, model="svm"),
    "function": FunctionTask("noisy", compute_noisy_loss, SPACE),
    "lookup": LookupTask({0.01: 9.0, 0.1: 3.0, 1.0: 5.0, 10.0: 7.0}),
}


@pytest.fixture(params=TASKS)
def task(request):
    return TASKS[request.param]


@pytest.fixture
def validated_task(task):
    return validate_task(task, BUDGET)


def score_trial(evaluator, params=PARAMS, trial_index=0):
    return [result.score for result in evaluator.score_folds(params, 1.0, evaluator.fold_count, trial_index)]


def run_task(task, output_directory=None, job_count=1):
    settings = Settings.parse({"budget": 4, "repeats": 2, "jobs": job_count})
    study = Study((task,), resolve_strategies(["grid-loop", "random-cv"]), settings)
    return run_study(study, validate_study(study), output_directory)


def test_task_info_agrees_with_task_and_evaluator(task, validated_task):
    info = validated_task.info
    assert (info.dataset, info.model) == task.key == validated_task.task.key
    assert [[axis.name for axis in branch] for branch in info.space] == [["C"]]
    assert info.folds == validated_task.task.create_evaluator(0).fold_count
    assert TaskInfo.model_validate_json(info.model_dump_json()) == info
    assert validated_task.memory_bytes >= 8 * info.rows * info.features


def test_task_validate_respects_plain_engine(task):
    assert validate_task(task, BUDGET, allows_fast_engine=False).info.engine == "plain"


def test_task_identity_survives_pickling_and_covers_space(task):
    def get_fingerprint(value):
        return Fingerprinter().compute_fingerprint(value.get_identity_parts())

    assert get_fingerprint(cloudpickle.loads(cloudpickle.dumps(task))) == get_fingerprint(task)
    assert get_fingerprint(replace(task, space=to_space({"C": [1.0]}))) != get_fingerprint(task)


def test_evaluator_yields_one_result_per_requested_fold(validated_task):
    evaluator = validated_task.task.create_evaluator(0)
    full_scores = score_trial(evaluator)
    for fold_count in range(1, evaluator.fold_count + 1):
        results = list(evaluator.score_folds(PARAMS, 1.0, fold_count, 0))
        assert [result.score for result in results] == full_scores[:fold_count]
        assert {(type(result.score), result.engine) for result in results} == {(float, validated_task.info.engine)}
        assert all(result.seconds > 0 for result in results)


def test_evaluator_scores_min_row_fraction(validated_task):
    evaluator = validated_task.task.create_evaluator(0)
    assert 0 < evaluator.min_row_fraction <= 1
    (result,) = evaluator.score_folds(PARAMS, evaluator.min_row_fraction, 1, 0)
    assert math.isfinite(result.score)


def test_evaluator_reproduces_scores_after_pickling_task(validated_task):
    unpickled_task = cloudpickle.loads(cloudpickle.dumps(validated_task)).task
    assert score_trial(unpickled_task.create_evaluator(1)) == score_trial(validated_task.task.create_evaluator(1))


def test_evaluator_matches_is_deterministic(validated_task):
    evaluator = validated_task.task.create_evaluator(0)
    has_equal_scores = score_trial(evaluator, trial_index=0) == score_trial(evaluator, trial_index=1)
    assert has_equal_scores == validated_task.info.is_deterministic


def test_evaluator_matches_has_test_score(validated_task):
    evaluator = validated_task.task.create_evaluator(0)
    assert math.isfinite(evaluator.score_test_set(PARAMS)) == validated_task.info.has_test_score


def test_evaluator_matches_has_baseline(validated_task):
    evaluator = validated_task.task.create_evaluator(0)
    if validated_task.info.has_baseline:
        assert evaluator.score_dummy() < evaluator.score_test_set({})
    else:
        assert evaluator.score_dummy() is None


def test_evaluator_times_both_engines_of_fast_task(validated_task):
    timing = validated_task.task.create_evaluator(0).time_engines(PARAMS, 0)
    assert (timing is not None and min(timing) > 0) == (validated_task.info.engine == "fast")


def test_evaluator_raises_for_invalid_params_and_remains_usable(validated_task):
    evaluator = validated_task.task.create_evaluator(0)
    expected = score_trial(evaluator)
    with pytest.raises((ValueError, KeyError), match="-1"):
        score_trial(evaluator, {"C": -1.0})
    evaluator.close()
    assert score_trial(evaluator) == expected


def test_run_study_follows_task_info(task, validated_task):
    result, info = run_task(task), validated_task.info
    assert result.runs["status"].tolist() == ["ok"] * 4
    assert result.runs["test_score"].notna().tolist() == [info.has_test_score] * 4
    assert len(result.stored.untuned) == (2 if info.has_baseline else 0)


def test_run_study_supports_new_task_type_in_workers_and_reports(tmp_path):
    result = run_task(TASKS["lookup"], tmp_path, job_count=2)

    assert [json.loads(params) for params in result.runs["best_params"]] == [{"C": 0.1}] * 4
    assert result.runs["best_score"].tolist() == [-3.5] * 4
    assert result.runs["test_score"].tolist() == [-6.0] * 4
    assert tb.load(tmp_path).verdict == result.verdict
    assert "| grid-loop | 6.0000 | 3.5000 |" in (tmp_path / "report.md").read_text()
    with pytest.raises(StorageError, match="losses of table"):
        run_task(LookupTask(dict.fromkeys(TASKS["lookup"].losses, 1.0)), tmp_path)


def test_validate_task_rejects_budget_below_one_trial():
    with pytest.raises(ConfigError, match="2 fits is less than one trial, which takes 3 fits"):
        validate_task(TASKS["model"], Budget(amount=2, unit="fits"))
