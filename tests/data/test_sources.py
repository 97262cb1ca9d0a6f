import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pydantic import ValidationError
from sklearn import datasets
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.utils import Bunch

from twinloop import InputError
from twinloop.data import named
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec


class AnySpec(DataSpec):
    needs_label = False


def test_built_in_sets_are_those_of_scikit_learn():
    digits, theirs = load_dataset(DataSpec(name="digits")), datasets.load_digits()
    assert np.array_equal(digits.x, theirs.images)
    assert np.array_equal(digits.y, theirs.target)
    cancer, theirs = load_dataset(DataSpec(name="breast-cancer")), datasets.load_breast_cancer(as_frame=True)
    pd.testing.assert_frame_equal(cancer.raw, theirs.data)
    assert np.array_equal(np.array(cancer.classes)[cancer.y], theirs.target_names[theirs.target])


def test_built_in_arrays_load_without_heavy_imports():
    code = """if True:
        import sys
        from twinloop.data.loading import DataSpec, load_dataset
        for name in ("digits", "synthetic"):
            load_dataset(DataSpec(name=name)).digest
        print({"sklearn", "pandas", "scipy", "pyarrow", "PIL"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_synthetic_classes_are_gaussians_that_follow_the_seed():
    first, again, other = (load_dataset(DataSpec(name="synthetic", rows=3000, classes=3, seed=n)) for n in (0, 0, 1))
    assert first.digest == again.digest != other.digest
    assert np.bincount(first.y) == pytest.approx([1000] * 3, abs=20)
    model = QuadraticDiscriminantAnalysis().fit(first.x[:2000], first.y[:2000])
    assert 0.9 < model.score(first.x[2000:], first.y[2000:]) < 1


def test_a_kind_that_needs_no_label_takes_rows_without_one():
    x = np.random.default_rng(0).normal(size=(40, 3))
    pd.DataFrame(x, columns=list("abc")).to_csv("plain.csv", index=False)
    pd.DataFrame(x, columns=list("abc")).assign(d=[0, 1] * 20).to_csv("classes.csv", index=False)
    np.save("x.npy", x)
    np.savez("x.npz", x=x)
    Path("flat").mkdir()
    for number in range(40):
        Image.new("L", (3, 1), number).save(f"flat/{number}.png")
    for path in ("plain.csv", "x.npy", "x.npz", "flat"):
        found = load_dataset(AnySpec(path=path))
        assert (found.x.size, found.y.tolist()) == (120, [0] * 40)
        assert found.describe().endswith("no labels")
        with pytest.raises(InputError):
            load_dataset(DataSpec(path=path))
    assert load_dataset(AnySpec(path="classes.csv")).classes == ("0", "1")
    assert list(load_dataset(AnySpec(path="classes.csv", label=False)).x) == list("abcd")


def test_a_label_named_0_is_not_false():
    assert DataSpec(path="t.csv", label=0).label == "0"
    with pytest.raises(ValidationError, match="needs a `label`"):
        DataSpec(path="t.csv", label=False)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.ones((4, 2))}, "needs x and y"),
        ({"x": np.ones((4, 2)), "y": np.eye(4)}, "one class for each of 4 rows"),
        ({"x": np.full((4, 2), np.inf), "y": np.arange(4)}, "not finite"),
        ({"x": np.ones((4, 2)), "y": np.array([{}] * 4)}, "Save plain numeric or text arrays"),
        ({"x": np.ones((4, 2)), "y": np.zeros(4)}, "one class only"),
        ({"x": np.ones((99, 2)), "y": np.arange(99) / 7}, "no class label"),
    ],
)
def test_bad_archives(arrays, message):
    np.savez("d.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load_dataset(DataSpec(path="d.npz"))


def test_a_named_set_is_downloaded_once_and_checked(monkeypatch):
    pixels, calls = np.arange(48).reshape(12, 4), []

    def openml(**options):
        calls.append(options["data_id"])
        return Bunch(data=pd.DataFrame(pixels), target=pd.Series(list("01" * 6), name="class"))

    monkeypatch.setattr("sklearn.datasets.fetch_openml", openml)
    monkeypatch.setitem(named.KNOWN, "tiny", named.Known("", "Someone", 7, (12, 2, 2), 4))
    for _ in range(2):
        dataset = load_dataset(DataSpec(name="tiny"))
    assert (calls, dataset.test_rows, dataset.credit) == ([7], 4, "Someone")
    assert np.array_equal(dataset.x, pixels.reshape(12, 2, 2))
    with pytest.raises(InputError, match=r"sent \(12, 4\)"):
        load_dataset(DataSpec(name="adult"))
    assert [path.name for path in named.folder().iterdir()] == ["tiny.npz"]
