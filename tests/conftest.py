"""Fails any test that triggers a deprecation, also where the product suppresses warnings."""

import re
import warnings
from contextlib import contextmanager

import pytest

from tunebench.runtime.diagnostics import SuppressedWarning

DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
# Deprecations that one library triggers in another, whatever we pass to it: (file name pattern, message pattern).
THIRD_PARTY_DEPRECATIONS = [
    ("hyperopt", "Setting the shape on a NumPy array"),
]


def is_third_party(warning):
    return any(
        re.search(path, warning.filename) and re.search(message, str(warning.message))
        for path, message in THIRD_PARTY_DEPRECATIONS
    )


@contextmanager
def record_deprecations():
    """Yield a list that holds the deprecations of the block once it has ended."""
    simplefilter, deprecations = warnings.simplefilter, []

    def enable_deprecations():
        for category in DEPRECATIONS:
            simplefilter("always", category)

    def add_filter_except_deprecations(action, category=Warning, *args, **kwargs):
        simplefilter(action, category, *args, **kwargs)
        if action == "ignore" and category in (Warning, SuppressedWarning):
            enable_deprecations()

    with warnings.catch_warnings(record=True) as records, pytest.MonkeyPatch.context() as patch:
        patch.setattr(warnings, "simplefilter", add_filter_except_deprecations)
        enable_deprecations()
        yield deprecations
    deprecations += [record for record in records if issubclass(record.category, DEPRECATIONS)]


@pytest.fixture
def deprecation_recorder():
    return record_deprecations


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with record_deprecations() as deprecations:
        result = yield
    own_deprecations = [warning for warning in deprecations if not is_third_party(warning)]
    if lines := {f"{warning.filename}:{warning.lineno}: {warning.message}" for warning in own_deprecations}:
        pytest.fail("Deprecated calls:\n" + "\n".join(sorted(lines)), pytrace=False)
    return result


pytest_runtest_setup = pytest_runtest_call
