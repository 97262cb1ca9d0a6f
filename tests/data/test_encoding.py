import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from twinloop import InputError
from twinloop.data.dataset import Dataset
from twinloop.data.encoding import Encoder, encode

TABLE = pd.DataFrame({"n": [1, 3, np.nan, 1000], "same": [0.1, 0.1, 0.1, 9], "c": ["b", "a", None, "unseen"]})


def test_encoding_is_fitted_on_training_rows_only():
    rows = encode(Dataset("", TABLE, np.zeros(4, int), ("y",)), np.arange(3))
    assert rows.x.tolist() == [[-1, 0, 0, 0, 1], [1, 0, 0, 1, 0], [0, 0, 1, 0, 0], [998, 0, 0, 0, 0]]
    images = np.uint8([[[0, 4]], [[2, 200]]])
    rows = encode(Dataset("", images, np.zeros(2, int), ("y",)), np.arange(1))
    assert rows.x.tolist() == rows.encoder.transform(images).tolist() == [[0, 1], [0.5, 50]]


def test_features_know_their_columns():
    encoder = pickle.loads(pickle.dumps(Encoder.fit(TABLE.head(3))))
    assert encoder.names == ("n", "same", "c=(missing)", "c=a", "c=b")
    assert (encoder.sources.tolist(), encoder.numeric.tolist()) == ([0, 1, 2, 2, 2], [True, True, False, False, False])
    assert [part.tolist() for part in encoder.value("n", 5)] == [[0], [3]]
    assert [part.tolist() for part in encoder.value("c", "a")] == [[2, 3, 4], [0, 1, 0]]
    for column, raw in (("c", "z"), ("n", "z"), ("z", 1)):
        with pytest.raises(InputError, match="'z'"):
            encoder.value(column, raw)


def test_columns_are_matched_by_name():
    encoder = Encoder.fit(TABLE)
    assert np.array_equal(encoder.transform(TABLE.iloc[:, ::-1].assign(more=1)), encoder.transform(TABLE))
    assert np.array_equal(encoder.transform(TABLE.to_numpy()), encoder.transform(TABLE))
    with pytest.raises(InputError, match=r"lack columns.*same"):
        encoder.transform(TABLE.drop(columns="same"))


def test_arrays_are_standardized_as_scikit_learn_does():
    x = np.random.default_rng(0).normal(1e6, 3, (50, 4))
    encoder = Encoder.fit(x[:30])
    expected = StandardScaler().fit(x[:30]).transform(x)
    for given in (x, x.tolist(), pd.DataFrame(x)):
        assert encoder.transform(given) == pytest.approx(expected, abs=1e-5)
    assert encoder.transform(x) * encoder.spread + encoder.offset == pytest.approx(x, abs=1e-4)


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, 3, None], "Int64"),
        pd.array([False, True, None], "boolean"),
        pd.array([1.5, 3, None], "float32[pyarrow]"),
        pd.array([1, 2.5, None], object),
        [Decimal(1), Decimal(3), None],
        pd.to_datetime(["2026-01-01", "2026-03-01", None], utc=True),
        pd.to_timedelta([1, 3, None], "D"),
    ],
    ids=lambda column: str(pd.Series(column).dtype),
)
def test_numbers_of_any_dtype(column):
    table = pd.DataFrame({7: column})
    assert Encoder.fit(table).transform(table).ravel().tolist() == [-1, 1, 0]


def test_categories_of_any_dtype():
    table = pd.DataFrame({"code": pd.Categorical([3, 10, 3]), "mixed": [1, "a", [2]]})
    encoder = Encoder.fit(table)
    assert encoder.names == ("code=10", "code=3", "mixed=1", "mixed=[2]", "mixed=a")
    later = pd.DataFrame({"code": [3.0, np.nan], "mixed": ["a", "b"]})
    assert encoder.transform(later).tolist() == [[0, 1, 0, 0, 1], [0, 0, 0, 0, 0]]


def test_an_id_column_makes_no_features():
    table = pd.DataFrame(
        {"id": [f"u{n}" for n in range(500)], "n": np.arange(500), "z": [f"z{n // 3}" for n in range(500)]}
    )
    assert np.bincount(Encoder.fit(table).sources).tolist() == [0, 1, 100]
