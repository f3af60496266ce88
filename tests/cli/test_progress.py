import time

from tunebench.cli import progress
from tunebench.records import RunKey, Trial
from tunebench.search.events import StepStarted


def test_progress_callback_prints_parameters_of_slow_trial(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SLOW_TRIAL_SECONDS", 0)
    key, trial = RunKey("iris", "svm", "optuna", 0), Trial(0, '{"C": 7}', "ok", 1, 1, 1, (), (), 0, 1e-9)
    with progress.ProgressCallback() as callback:
        callback.on_event(key, trial)
        callback.on_event(key, StepStarted(trial))
        while not callback._printed_message_ids:
            time.sleep(0.05)
    assert 'optuna on iris with {"C": 7}' in capsys.readouterr().err
