import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest

from tunebench.exceptions import StorageError
from tunebench.model_selection.model_files import choose_destination, save_model


def test_save_model_numbers_names_in_a_directory(tmp_path):
    names = ["продажи", "клиенты", "销售", "बिक्री", "продажи", "../a b"]
    paths = [save_model(index, choose_destination(tmp_path, name, "svm")) for index, name in enumerate(names)]
    expected = ["продажи-svm", "клиенты-svm", "销售-svm", "बिक्री-svm", "продажи-svm-2", "a-b-svm"]
    assert paths == [tmp_path / f"{stem}.joblib" for stem in expected]
    assert list(map(joblib.load, paths)) == list(range(6))


@pytest.mark.parametrize("out", ["models", "model.joblib"])
def test_save_model_keeps_every_concurrent_model(tmp_path, out):
    destination = choose_destination(tmp_path / out, "iris", "svm")
    with ThreadPoolExecutor(8) as executor:
        paths = list(executor.map(lambda index: save_model(index, destination), range(8)))
    assert list(map(joblib.load, paths)) == list(range(8))


def test_save_model_replaces_only_the_model_that_was_validated(tmp_path):
    path = tmp_path / "model.pkl"
    save_model("first", choose_destination(path, "iris", "svm"))
    destination = choose_destination(path, "iris", "svm")
    assert save_model("second", destination) == path
    assert save_model("third", destination) == tmp_path / "model-2.pkl"
    assert joblib.load(path) == "second"


class CreatesFileOnLoad:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["model.joblib", "model.pkl"])
def test_choose_destination_rejects_foreign_pickle_without_loading_it(tmp_path, name):
    (tmp_path / name).write_bytes(pickle.dumps(CreatesFileOnLoad(tmp_path / "loaded")))
    with pytest.raises(StorageError, match="is not a saved model"):
        choose_destination(tmp_path / name, "iris", "svm")
    assert not (tmp_path / "loaded").exists()


def test_choose_destination_rejects_dangling_symlink(tmp_path):
    (tmp_path / "model.joblib").symlink_to(tmp_path / "absent")
    with pytest.raises(StorageError, match="exists"):
        choose_destination(tmp_path / "model.joblib", "iris", "svm")
