import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils import Bunch

from twinloop import InputError
from twinloop.data import named
from twinloop.data.dataset import Dataset
from twinloop.data.encoding import encode
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.data.splits import stratified


@given(st.lists(st.integers(0, 4), min_size=1, max_size=200), st.floats(0.05, 0.95))
def test_a_split_is_stratified_and_keeps_every_class(labels, share):
    y = np.array(labels)
    kept, held = stratified(y, share, np.random.default_rng(0))
    assert sorted([*kept, *held]) == list(range(len(y)))
    assert set(y[kept]) == set(y)
    assert np.abs(np.bincount(y[held], minlength=5) - share * np.bincount(y, minlength=5)).max() <= 1


def test_encoding_is_fitted_on_training_rows_only():
    table = pd.DataFrame({"n": [1, 3, np.nan, 1000], "same": [0.1, 0.1, 0.1, 9], "c": ["b", "a", None, "unseen"]})
    rows = encode(Dataset("", table, np.zeros(4, int), ("y",)), np.arange(3))
    assert rows.x.tolist() == [[-1, 0, 0, 0, 1], [1, 0, 0, 1, 0], [0, 0, 1, 0, 0], [998, 0, 0, 0, 0]]
    images = np.uint8([[[0, 4]], [[2, 200]]])
    assert encode(Dataset("", images, np.zeros(2, int), ("y",)), np.arange(1)).x.tolist() == [[0, 1], [0.5, 50]]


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
