from sklearn.datasets import load_iris
from sklearn.svm import SVC

import tunebench as tb
from tunebench.records import UNTUNED, RunResult, Trial
from tunebench.strategies.priors import to_space
from tunebench.study.definition import Study, resolve_strategies
from tunebench.study.dispatcher import StudyCallback
from tunebench.study.execution import run_study, validate_study
from tunebench.study.settings import Settings
from tunebench.tasks.arrays import create_dataset
from tunebench.tasks.function_task import FunctionTask
from tunebench.tasks.model_task import ModelTask

SPACE = to_space({"C": tb.Float(0.1, 1)})


class RecordingCallback(StudyCallback):
    def __init__(self):
        self.queued_runs, self.cancelled_runs, self.finished_runs, self.trial_count = [], [], [], 0

    def on_runs_queued(self, runs):
        self.queued_runs += runs

    def on_runs_cancelled(self, runs):
        self.cancelled_runs += runs

    def on_event(self, key, event):
        self.trial_count += isinstance(event, Trial)
        if isinstance(event, RunResult):
            self.finished_runs.append(key)


def record_study(tasks, **settings):
    study, callback = Study(tasks, resolve_strategies("grid-loop"), Settings(jobs=1, **settings)), RecordingCallback()
    run_study(study, validate_study(study), None, callback=callback)
    return callback


def test_callback_receives_every_run_and_trial_with_a_baseline_only_where_the_task_has_one():
    model_task = ModelTask(create_dataset(SVC(), *load_iris(return_X_y=True), None), SVC(), SPACE, model="SVC")
    callback = record_study((FunctionTask("identity", lambda C: C, SPACE), model_task), budget=2, repeats=1)
    expected = [("data", "SVC", UNTUNED, 0), ("data", "SVC", "grid-loop", 0), ("identity", "function", "grid-loop", 0)]
    assert sorted(callback.queued_runs) == sorted(callback.finished_runs) == expected
    assert (callback.trial_count, callback.cancelled_runs) == (1 + 2 + 2, [])


def test_callback_receives_the_cancelled_runs_of_a_failing_task():
    tasks = FunctionTask("failing", lambda C: C / 0, SPACE), FunctionTask("identity", lambda C: C, SPACE)
    callback = record_study(tasks, budget=20, repeats=3)
    assert [(key.dataset, key.repeat) for key in callback.cancelled_runs] == [("failing", 1), ("failing", 2)]
    assert sorted(callback.finished_runs + callback.cancelled_runs) == sorted(callback.queued_runs)
