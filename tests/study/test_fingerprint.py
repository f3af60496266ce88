import os
import subprocess
import sys

import pytest

SCRIPT = """
import functools, re, threading
import numpy as np, pandas as pd
from scipy.stats import loguniform
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from tunebench.study.fingerprint import Fingerprinter

LIMIT, TABLE, WORDS, LOCK = 1, pd.DataFrame({"a": ["x", None], "b": [1.5, 2]}), {"p", "q", "r"}, threading.Lock()
FITTED = StandardScaler().fit([[1], [20]]), re.compile("a+")

def transform_value(x, power=2):
    with LOCK:
        return min(x, LIMIT) ** power + len(TABLE) + len(WORDS) + len(re.compile("abc").pattern)

class Base(BaseEstimator):
    def fit(self, X, y):
        return [transform_value(value) for value in X]

class Model(Base):
    offset = 10
    def __init__(self, depth=1):
        self.depth = depth
    def fit(self, X, y):
        return super().fit(X, y)

pipeline = make_pipeline(FunctionTransformer(np.log), Model(depth=3))
parts = pipeline, loguniform(1, 50), KFold(4), make_scorer(lambda a, b: 7)
parts += functools.partial(transform_value, power=6), FITTED
initial_fingerprint = Fingerprinter().compute_fingerprint(parts)
clone(pipeline).fit([1, 2], [1, 2]), parts[1].rvs(), repr(pipeline)
assert Fingerprinter().compute_fingerprint(parts) == initial_fingerprint, "the fingerprint changed after use"
print(initial_fingerprint)
"""

EDITS = [
    ("LIMIT, TABLE, WORDS, LOCK = 1", "LIMIT, TABLE, WORDS, LOCK = 2"),
    ('["x", None]', '["y", None]'),
    ("min(x, LIMIT)", "max(x, LIMIT)"),
    ("power=2", "power=3"),
    ("power=6", "power=5"),
    ("offset = 10", "offset = 11"),
    ("depth=3", "depth=4"),
    ("np.log)", "np.exp)"),
    ("(1, 50)", "(1, 60)"),
    ("KFold(4)", "KFold(5)"),
    ("[20]", "[21]"),
    ("a+", "b+"),
    ("b: 7", "b: 8"),
]


def compute_fingerprint(script, capsys):
    exec(script, {"__name__": "script"})
    return capsys.readouterr().out


@pytest.mark.parametrize(("old", "new"), EDITS)
def test_fingerprint_changes_with_an_edit_that_could_change_a_score(old, new, capsys):
    assert compute_fingerprint(SCRIPT.replace(old, new), capsys) != compute_fingerprint(SCRIPT, capsys)


def test_fingerprint_is_independent_of_the_process_and_of_comments(tmp_path):
    fingerprints = set()
    for hash_seed in (1, 2):
        script = tmp_path / f"script{hash_seed}.py"
        script.write_text("# a comment\n" * hash_seed + SCRIPT)
        fingerprints.add(
            subprocess.check_output([sys.executable, script], env=os.environ | {"PYTHONHASHSEED": str(hash_seed)})
        )
    assert len(fingerprints) == 1
