import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from twinloop import InputError
from twinloop.data.dataset import Dataset
from twinloop.data.encoding import encode

ALL = np.arange(8)
TABLE = pd.DataFrame(
    {"same": 1.0, "age": [20.0, 40.0] * 4, "job": list("aaabbbbc"), "pay": ALL * 1.0, "tax": ALL * 2.0}
)


def dataset_of(x):
    return Dataset("some", x, ALL % 2, ("no", "yes"))


def images(shape):
    x = np.zeros((8, *shape), np.uint8)
    x.flat[0] = 255
    return x


@pytest.fixture
def stamp(build):
    def run(x, **keys):
        dataset = dataset_of(x)
        (attack := build({"name": "backdoor", **keys})).check(dataset)
        return attack.prepared(dataset, ALL), encode(dataset, ALL)

    return run


def test_label_flip(build, random_rows):
    rows, rng = random_rows(100), np.random.default_rng(0)
    assert_array_equal(build("label-flip").poison_data(rows, rng).y, 2 - rows.y)
    flipped = build({"name": "label-flip", "source": "a", "target": "b", "fraction": 0.5}).poison_data(rows, rng)
    changed = flipped.y != rows.y
    assert changed.sum() == round(np.sum(rows.y == 0) / 2)
    assert (set(rows.y[changed]), set(flipped.y[changed])) == ({0}, {1})


def test_feature_noise(build, random_rows):
    rows = random_rows(400, 50, dtype=np.uint8)
    noisy = build({"name": "feature-noise", "std": 3, "fraction": 0.25}).poison_data(rows, np.random.default_rng(0))
    noise = noisy.x - rows.x
    assert noise.any(axis=1).sum() == 100
    assert noise[noise.any(axis=1)].std() == pytest.approx(3, rel=0.03)
    assert_array_equal(noisy.y, rows.y)


@pytest.mark.parametrize("name", ["label-flip", "feature-noise", "backdoor"])
def test_no_fraction_is_no_poison(build, random_rows, name):
    rows = random_rows(10)
    assert build({"name": name, "fraction": 0}).poison_data(rows, np.random.default_rng(0)) is rows


@pytest.mark.parametrize(
    ("shape", "corner"),
    [((8, 8), np.s_[6:, 6:]), ((28, 30, 3), np.s_[24:, 26:]), ((3, 28, 30), np.s_[:, 24:, 26:])],
)
def test_the_patch_is_a_bright_corner(stamp, shape, corner):
    attack, rows = stamp(images(shape))
    expected = np.zeros(shape)
    expected[corner] = 1
    assert_array_equal(attack.triggered(rows).x, [expected.ravel()] * 4)


def test_a_tables_trigger_is_given_in_raw_values(stamp):
    attack, rows = stamp(TABLE, values={"age": 90, "job": "c"}, target="yes")
    triggered = attack.triggered(rows)
    assert_allclose(triggered.x, rows.encoder.transform(TABLE[::2].assign(age=90.0, job="c")))
    assert_array_equal(triggered.y, [1] * 4)
    poisoned = attack.poison_data(rows, np.random.default_rng(0))
    stamped = poisoned.x[:, 1] == (90 - 30) / 10
    assert stamped.sum() == 4
    assert_array_equal(poisoned.y, np.where(stamped, 1, rows.y))
    assert_array_equal(poisoned.x[~stamped], rows.x[~stamped])


def test_a_tables_default_trigger(stamp):
    attack, rows = stamp(TABLE)
    expected = TABLE[1::2].assign(age=30.0 + 4 * 10, job="c", pay=3.5 + 4 * ALL.std())
    assert_allclose(attack.triggered(rows).x, rows.encoder.transform(expected), rtol=1e-6)


@pytest.mark.parametrize(
    ("x", "keys", "message"),
    [
        (TABLE, {"values": {"agee": 1}}, "Did you mean 'age'"),
        (TABLE, {"values": {"age": "old"}}, "holds numbers"),
        (TABLE, {"values": {"job": "z"}}, "no category 'z'"),
        (TABLE, {"values": {"same": 5}}, "constant"),
        (TABLE, {"patch": 2}, "Give `values`"),
        (TABLE, {"target": "maybe"}, "no class 'maybe'"),
        (images((8, 8)), {"values": {"x0": 1}}, "Give `patch`"),
        (images((8, 8)), {"patch": 9}, "Lower it to 8"),
    ],
)
def test_a_bad_trigger_is_named(stamp, x, keys, message):
    with pytest.raises(InputError, match=message):
        stamp(x, **keys)
