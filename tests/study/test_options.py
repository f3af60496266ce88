"""Under the command line, an error names the flag or the study file's key that the user wrote."""

import pytest

import tunebench as tb
from tunebench.exceptions import use_command_line_names
from tunebench.study.build import build_study
from tunebench.study.options import read_options

INVALID_OPTIONS = [
    ("jobs", 0, "--jobs"),
    ("folds", 1, "--folds"),
    ("trial_timeout", 0, "--trial-timeout"),
    ("engine", "turbo", "--engine"),
    ("datasets", [], "--dataset"),
]


@pytest.mark.parametrize(("key", "value", "flag"), INVALID_OPTIONS)
def test_read_options_error_names_the_flag(key, value, flag):
    with use_command_line_names(), pytest.raises(tb.ConfigError, match=f"^{flag} cannot be"):
        read_options(None, {key: value})


@pytest.mark.parametrize(("key", "value"), [*(option[:2] for option in INVALID_OPTIONS), ("budget", 0)])
def test_read_options_error_names_the_study_file_key(tmp_path, key, value):
    study_file = tmp_path / "study.toml"
    study_file.write_text(f"{key} = {value!r}")
    with use_command_line_names(), pytest.raises(tb.ConfigError, match=rf"study\.toml: (The )?{key} cannot be"):
        read_options(study_file, {})


def test_build_study_error_names_a_table_flag_without_a_table():
    with use_command_line_names(), pytest.raises(tb.ConfigError, match=r"^--keep-all-rows .* --dataset FILE"):
        build_study(read_options(None, {"datasets": ["iris"], "keep_all_rows": True}))
