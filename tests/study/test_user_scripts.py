"""Comments, blank lines and `lazy import` in the user's script affect neither resuming nor workers."""

import subprocess
import sys

SCRIPT = """
import dataclasses, enum, typing
{lazy}import helper
{lazy}import xml.dom.minidom
{lazy}import xml.sax.saxutils
{lazy}from fractions import Fraction
lazy import package_that_is_not_installed
import tunebench as tb
tb.Result.write_report = lambda self, n_jobs: None  # It would take most of the time.
{comment}
@dataclasses.dataclass
class Settings:
    {comment}
    offset: float = 0.5
{comment}
class Scale(typing.NamedTuple):
    factor: int = 2
{comment}
class Sign(enum.Enum):
    POSITIVE: int = 1

def compute_loss(x: Fraction) -> NameForTypeCheckersOnly:
    {comment}
    class Local:
        exponent: int = 2
    {comment}
    if x > 100:
        package_that_is_not_installed.run()
    length = len(xml.sax.saxutils.escape("<") + xml.dom.minidom.parseString("<a/>").documentElement.tagName)
    distance = helper.shift_value(x) - Settings().offset + float(Fraction(1, 2))
    return Sign.POSITIVE.value * Scale().factor * distance**Local.exponent + length

space = dict(x=[0, 3])
result = tb.compare_function(compute_loss, space, ["grid-loop"], repeats={repeats}, n_jobs={n_jobs}, out="study")
print(result.trials["score"].tolist())
"""
SEARCH_SCRIPT = """
lazy import statistics
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier
import tunebench as tb

def score_depth(estimator, X, y):
    return statistics.fmean([estimator.max_depth, 0])

space = dict(max_depth=[1, 4])
search = tb.SearchCV(DecisionTreeClassifier(), space, strategy="grid-cv", scoring=score_depth, n_jobs=2)
print(search.fit(*load_iris(return_X_y=True)).best_score_)
"""


def run_script(directory, source):
    (directory / "script.py").write_text(source)
    return subprocess.run([sys.executable, "-B", "script.py"], cwd=directory, capture_output=True, text=True)


def test_resume_ignores_comments_and_lazy_imports_but_not_edits(tmp_path):
    helper_source = "lazy import math\ndef shift_value(x):\n    return math.fsum([x, -1])\n"
    (tmp_path / "helper.py").write_text(helper_source)
    first_process = run_script(tmp_path, SCRIPT.format(lazy="lazy ", comment="", repeats=1, n_jobs=2))
    assert first_process.stdout == "[-7.0, -13.0]\n", first_process.stderr

    second_process = run_script(tmp_path, SCRIPT.format(lazy="", comment="# comment\n" * 300, repeats=2, n_jobs=1))
    assert second_process.stdout == "[-7.0, -13.0, -7.0, -13.0]\n", second_process.stderr

    (tmp_path / "helper.py").write_text(helper_source.replace("-1", "-2"))
    assert (
        "function compute_loss changed"
        in run_script(tmp_path, SCRIPT.format(lazy="lazy ", comment="", repeats=2, n_jobs=1)).stderr
    )


def test_search_cv_workers_accept_lazy_imports(tmp_path):
    result = run_script(tmp_path, SEARCH_SCRIPT)
    assert result.stdout == "2.0\n", result.stderr
